#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"

namespace clearslice::viewer {

void draw_overlays_panel(View& view, const Header& header) {
  const float second_column = ImGui::GetCursorPosX() + ImGui::GetContentRegionAvail().x / 2;
  int count = 0;
  const auto add_toggle = [&](const char* key, bool& value) {
    if (count++ % 2 == 1) ImGui::SameLine(second_column);
    draw_view_toggle(key, value);
  };
  if (header.is_volume()) add_toggle("show-crosshair", view.show_crosshair);
  if (header.geometry.is_patient_space) add_toggle("show-letters", view.show_letters);
  add_toggle("show-scale-bar", view.show_scale_bar);
  add_toggle("show-color-bar", view.show_colour_bar);
  add_toggle("show-labels", view.show_labels);
  add_toggle("show-measurements", view.show_measurements);
  add_toggle("show-values", view.show_values);
  add_toggle("panel-letters", view.has_panel_letters);
  if (header.kind == ChannelKind::separate) add_toggle("split-channels", view.splits_channels);
}

}  // namespace clearslice::viewer
