#pragma once

#include <imgui.h>

#include <glm/common.hpp>
#include <glm/vec2.hpp>

#include "app/viewer/widgets/containers.hpp"

namespace clearslice::viewer {

// Converts between ImGui coordinates and canvas pixels, which differ if the desktop scales the framebuffer.
struct CanvasSpace {
  explicit CanvasSpace(const Area& area)
      : ratio(ImGui::GetIO().DisplayFramebufferScale.x),
        corner(glm::round(area.begin * ratio)),
        size(glm::max(glm::ivec2(glm::round(area.end * ratio)) - corner, 1)) {}

  glm::dvec2 to_canvas(glm::vec2 point) const { return glm::dvec2(point * ratio - glm::vec2(corner)) + 0.5; }
  glm::vec2 to_screen(glm::vec2 pixel) const { return (pixel + glm::vec2(corner)) / ratio; }

  float ratio;
  glm::ivec2 corner;  // in framebuffer pixels
  glm::ivec2 size;
};

}  // namespace clearslice::viewer
