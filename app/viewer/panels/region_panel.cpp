#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"

namespace clearslice::viewer {
namespace {

void draw_crop_controls(Session& session) {
  Document& document = session.get_document();
  const ViewField& field = get_view_field("crop");
  begin_row(field.label, field.help);
  if (const auto text = draw_text_field(field.label, field.print(document.get_view()), "none")) {
    session.services.notices.try_run([&] {
      View next = document.get_view();
      field.parse(next, *text);
      check_view(next, document.get_header());
      document.get_view() = next;
    });
  }
  begin_row("");
  const float width = compute_equal_width(2);
  draw_action_button(session, "crop", "Drag a box", width);
  ImGui::SameLine();
  if (draw_button("Clear crop", width)) document.get_view().crop.reset();
}

void draw_curve_controls(Session& session) {
  Document& document = session.get_document();
  View& view = document.get_view();
  begin_row("Curve", "Two or more points give a straightened slice in place of the 3D pane");
  const float width = compute_equal_width(2);
  draw_action_button(session, "curve", "Add points", width);
  ImGui::SameLine();
  ImGui::BeginDisabled(view.curve.empty());
  if (draw_button("Remove last", width)) view.curve.pop_back();
  begin_row("");
  if (draw_button("Clear curve", width)) view.curve.clear();
  draw_view_slider(document, "curve-angle", &View::curve_angle, -180, 180, "°");
  ImGui::EndDisabled();
}

}  // namespace

void draw_region_panel(Session& session) {
  draw_crop_controls(session);
  draw_curve_controls(session);
}

}  // namespace clearslice::viewer
