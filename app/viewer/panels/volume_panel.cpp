#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/widgets/histogram.hpp"

namespace clearslice::viewer {

void draw_volume_panel(Document& document, const PreviewFrame& shown) {
  View& view = document.get_view();
  const View before = view;

  int mode = static_cast<int>(view.volume_mode);
  draw_choice_row("Rendering", get_view_field("volume").help, std::to_array<std::string_view>({"shaded", "maximum"}),
                  mode);
  view.volume_mode = static_cast<VolumeMode>(mode);
  const auto& histograms = shown.measurements.histograms;
  if (view.volume_mode == VolumeMode::shaded && histograms) draw_opacity_editor(*histograms, view.opacity);

  std::vector<std::string> planes{"None"};
  for (const PaneId id : slice_panes) planes.push_back(get_pane_title(document.get_header(), id));
  int clip = static_cast<int>(view.clip);
  begin_row(get_view_field("clip").label, get_view_field("clip").help);
  draw_dropdown("Clip", planes, clip);
  view.clip = static_cast<ClipPlane>(clip);

  draw_view_slider(document, "azimuth", &View::azimuth, -180, 180, "°");
  draw_view_slider(document, "elevation", &View::elevation, -90, 90, "°");
  begin_row("");
  if (draw_button("Reset the opacity", ImGui::GetContentRegionAvail().x)) view.opacity = document.defaults.view.opacity;

  // Switch to a layout with the 3D pane, so that the change is visible.
  const bool is_shown = view.layout == Layout::single ? view.main_pane == PaneId::volume : view.layout != Layout::row;
  if (view != before && !is_shown) view.layout = Layout::grid;
}

}  // namespace clearslice::viewer
