#pragma once

#include <imgui.h>

#include <map>
#include <string>
#include <string_view>

#include "core/render/rect.hpp"

namespace clearslice::viewer {

// The rectangles of a frame's widgets by name. The window tests use them to position mouse input.
using WidgetRects = std::map<std::string, Rect>;

// Records the last item's rectangle under `name`, if the item is visible and ImGuiIO::UserData points to WidgetRects.
inline void record_widget_rect(std::string_view name) {
  auto* const widget_rects = static_cast<WidgetRects*>(ImGui::GetIO().UserData);
  if (!widget_rects || !ImGui::IsItemVisible()) return;
  (*widget_rects)[std::string(name)] = {glm::vec2(ImGui::GetItemRectMin()), glm::vec2(ImGui::GetItemRectMax())};
}

}  // namespace clearslice::viewer
