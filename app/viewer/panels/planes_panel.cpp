#include <cmath>
#include <format>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "core/base/text.hpp"
#include "core/render/navigation.hpp"

namespace clearslice::viewer {
namespace {

void draw_slice_slider(Document& document, PaneId id) {
  const Header& header = document.get_header();
  View& view = document.get_view();
  const int axis = find_nearest_axis(header.geometry, get_pane_plane(view, header, id));
  glm::dvec3 index = header.geometry.to_index(view.crosshair);
  int slice = static_cast<int>(std::lround(index[axis]));
  const std::string title = get_pane_title(header, id);
  const std::string last = std::format("/ {}", header.size[axis] - 1);
  const Slider track{title.c_str(),
                     "The stored slice that the crosshair is in, counted from 0",
                     0,
                     header.size[axis] - 1.0,
                     SliderScale::integer,
                     last};
  if (!draw_slider(track, slice, header.size[axis] / 2)) return;
  index[axis] = slice;
  move_crosshair(view, header, header.geometry.to_world(index));
}

void draw_angle_fields(Document& document) {
  glm::dvec3 degrees = get_plane_angles(document.get_view(), document.get_header());
  for (int axis = 0; axis < 3; ++axis) degrees[axis] = round_for_span(degrees[axis], 1);
  begin_row("Angles", "How far the planes are turned about x, then y, then z. You can also drag the crosshair's arms.");
  const float width = compute_equal_width(3);
  bool typed = false;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis > 0) ImGui::SameLine();
    ImGui::SetNextItemWidth(width);
    typed |= draw_number_field(std::array{"Angle x", "Angle y", "Angle z"}[axis], degrees[axis], "°");
  }
  if (typed) set_plane_angles(document.get_view(), document.get_header(), degrees);
}

void draw_slab_slider(Document& document, Notices& notices) {
  const Geometry& geometry = document.get_header().geometry;
  const ViewField& field = get_view_field("slab");
  View next = document.get_view();
  const double finest = geometry.get_min_spacing(true);
  const double unit_per_pixel = geometry.unit == LengthUnit::none ? 1 : finest;
  const double max_thickness =
      std::max(8.0, document.get_header().size.z * geometry.spacing.z / finest / 2) * unit_per_pixel;
  const SliderInput input = draw_slider_input({field.label, field.help, 0, max_thickness, SliderScale::quadratic},
                                              geometry.to_pixels(next.slab, true) * unit_per_pixel,
                                              next.slab.value == 0 ? "off" : format_length_label(next.slab));
  if (input.dragged_value) next.slab = {*input.dragged_value, geometry.unit};
  if (input.reset) next.slab = {};
  notices.try_run([&] {
    if (input.typed_text) field.parse(next, normalize_keyword(*input.typed_text) == "off" ? "0" : *input.typed_text);
    if (next.slab != document.get_view().slab) check_view(next, document.get_header());
    document.get_view().slab = next.slab;
  });
}

}  // namespace

void draw_planes_panel(Session& session) {
  Document& document = session.get_document();
  draw_view_choice("interpolation", document.get_view().interpolation);
  if (!document.get_header().is_volume()) return;

  for (const PaneId id : slice_panes) draw_slice_slider(document, id);
  draw_angle_fields(document);
  begin_row("");
  const float width = compute_equal_width(2);
  draw_action_button(session, "three-points", "Three points", width);
  ImGui::SameLine();
  draw_action_button(session, "reset-planes", "Reset", width);
  begin_row("");
  draw_action_button(session, "align-planes", "Align with the slices", ImGui::GetContentRegionAvail().x);
  draw_view_toggle("shared-scale", document.get_view().shares_scale);
  ImGui::SameLine(0, scale_size(16));
  draw_view_toggle("split-all-panes", document.get_view().splits_all_panes);
  draw_slab_slider(document, session.services.notices);
  ImGui::BeginDisabled(document.get_view().slab.value == 0);
  draw_view_choice("combine", document.get_view().combine);
  ImGui::EndDisabled();
}

}  // namespace clearslice::viewer
