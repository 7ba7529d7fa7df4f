#pragma once

#include <glm/common.hpp>
#include <glm/vec2.hpp>

#include "core/base/host_device.hpp"

namespace clearslice {

// The pixels in the half-open range [begin, end). y = 0 is the top row.
// The centre of pixel (i, j) is at (i + 0.5, j + 0.5).
struct Rect {
  glm::ivec2 begin{0};
  glm::ivec2 end{0};

  CLEARSLICE_HOST_DEVICE glm::ivec2 size() const { return end - begin; }
  bool empty() const { return end.x <= begin.x || end.y <= begin.y; }
  glm::dvec2 get_centre() const { return glm::dvec2(begin + end) * 0.5; }
  Rect clip_to(const Rect& bounds) const { return {glm::max(begin, bounds.begin), glm::min(end, bounds.end)}; }
  bool contains(glm::dvec2 position) const {
    return position.x >= begin.x && position.y >= begin.y && position.x < end.x && position.y < end.y;
  }
  bool operator==(const Rect&) const = default;
};

}  // namespace clearslice
