#pragma once

#include <cstdint>
#include <glm/common.hpp>
#include <glm/vec3.hpp>

#include "core/base/host_device.hpp"

namespace clearslice {

CLEARSLICE_HOST_DEVICE std::int64_t count_voxels(glm::ivec3 size) { return std::int64_t{size.x} * size.y * size.z; }

// The half-open range [begin, end) of voxel indices.
struct Box {
  glm::ivec3 begin{0};
  glm::ivec3 end{0};

  CLEARSLICE_HOST_DEVICE glm::ivec3 size() const { return end - begin; }
  CLEARSLICE_HOST_DEVICE bool empty() const { return end.x <= begin.x || end.y <= begin.y || end.z <= begin.z; }
  CLEARSLICE_HOST_DEVICE std::int64_t get_voxel_count() const { return empty() ? 0 : count_voxels(size()); }
  CLEARSLICE_HOST_DEVICE Box expand_by(glm::ivec3 margin) const { return {begin - margin, end + margin}; }
  CLEARSLICE_HOST_DEVICE Box clip_to(const Box& b) const { return {glm::max(begin, b.begin), glm::min(end, b.end)}; }
  bool contains(const Box& other) const { return other.clip_to(*this) == other; }
  bool operator==(const Box&) const = default;
};

CLEARSLICE_HOST_DEVICE Box make_box(glm::ivec3 size) { return {glm::ivec3(0), size}; }

}  // namespace clearslice
