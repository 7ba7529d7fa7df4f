#include <utility>

#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

// A section that opens, and scrolls into view, when its feature comes into use.
bool draw_feature_header(const char* title, bool is_in_use) {
  ImGui::PushID("in use");
  bool& was_in_use = *ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID(title), is_in_use);
  ImGui::PopID();
  const bool is_new = !std::exchange(was_in_use, is_in_use) && is_in_use;
  const bool is_open = draw_section_header(title, is_in_use);
  if (is_new && ImGui::GetCursorScreenPos().y + scale_size(220) > ImGui::GetWindowPos().y + ImGui::GetWindowHeight())
    ImGui::SetScrollHereY(0.5F);
  return is_open;
}

}  // namespace

Area draw_side_bar(Session& session, const Area& area, const WindowInfo& window_info) {
  const FixedWindow surface("settings", area, colours::panel, scale_size(14, 8), ImGuiWindowFlags_None);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRectFullScreen();
  list.AddRectFilled(area.begin, {area.begin.x + scale_size(1), area.end.y}, colours::line);
  list.PopClipRect();

  Document& document = session.get_document();
  const bool is_volume = document.get_header().is_volume();
  if (draw_section_header("Filter", true)) draw_filter_panel(session, window_info.hides_names);
  if (draw_section_header("Display", true)) draw_display_panel(document, session.services.preview.get_frame());
  if (draw_section_header(is_volume ? "Planes" : "Sampling", false)) draw_planes_panel(session);
  if (is_volume && draw_section_header("3D", false)) draw_volume_panel(document, session.services.preview.get_frame());
  const View& view = document.get_view();
  const Tool tool = session.interaction.tool;
  const float layers_top = ImGui::GetCursorScreenPos().y;
  if (draw_feature_header("Layers", !view.layers.empty())) draw_layers_panel(session, window_info.hides_names);
  const Area layers{{area.begin.x, layers_top}, {area.end.x, ImGui::GetCursorScreenPos().y}};
  if (draw_feature_header("Threshold", view.threshold.has_value())) draw_threshold_panel(session);
  if (draw_feature_header("Crop and curve",
                          view.crop || !view.curve.empty() || tool == Tool::crop || tool == Tool::curve))
    draw_region_panel(session);
  if (draw_section_header("Annotations", !view.annotations.empty())) draw_annotations_panel(session);
  if (draw_feature_header("Bookmarks", !view.bookmarks.empty())) draw_bookmarks_panel(session);
  if (draw_section_header("Overlays", false)) draw_overlays_panel(document.get_view(), document.get_header());
  if (draw_section_header("Data", false)) draw_data_panel(session, window_info.hides_names);
  if (draw_section_header("Device", false)) draw_device_panel(session, window_info);
  return layers;
}

}  // namespace clearslice::viewer
