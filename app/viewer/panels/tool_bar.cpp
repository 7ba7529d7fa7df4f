#include <initializer_list>

#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "core/render/extent.hpp"

namespace clearslice::viewer {
namespace {

void draw_icon_group(Session& session, std::initializer_list<std::pair<const char*, Icon>> icons) {
  if (ImGui::GetCursorPosX() > scale_size(20)) {
    const glm::vec2 top = glm::vec2(ImGui::GetCursorScreenPos()) + scale_size(5, 3);
    ImGui::GetWindowDrawList()->AddRectFilled(top, top + scale_size(1, 18), colours::hovered);
    ImGui::SetCursorPosX(ImGui::GetCursorPosX() + scale_size(15));
  }
  for (const auto& [id, icon] : icons) {
    draw_action_icon(session, id, icon);
    ImGui::SameLine(0, scale_size(4));
  }
}

void draw_comparison_control(Document& document) {
  ImGui::BeginDisabled(!document.settings.filter);
  draw_compare_choice(document.get_view().compare, document.settings.pinned.has_value());
  ImGui::EndDisabled();
  show_tooltip(
      "How the original and the result are compared. Removed is the one minus the other: it should look like "
      "noise, with no structure in it. Hold O for the original.");
}

void draw_zoom_button(Session& session) {
  const std::optional<Pane> pane = find_keyboard_pane(session);
  if (!pane || pane->id == PaneId::volume) return;
  const double zoom =
      get_min_spacing_in_plane(session.get_document().get_header(), pane->plane) / pane->plane.pixel_size;
  ImGui::PushStyleColor(ImGuiCol_Button, 0);
  draw_action_button(session, "actual-size", std::format("{:.{}f}%", 100 * zoom, zoom < 0.1 ? 1 : 0).c_str(),
                     scale_size(56));
  ImGui::PopStyleColor();
  ImGui::SameLine(0, scale_size(4));
}

}  // namespace

void draw_tool_bar(Session& session, const Area& area) {
  const FixedWindow surface("tools", area, colours::panel, compute_bar_padding(area));
  const bool is_volume = session.get_document().get_header().is_volume();
  draw_icon_group(session, {{"navigate", Icon::crosshair}, {"levels", Icon::contrast}});
  draw_icon_group(
      session, {{"line", Icon::line}, {"box", Icon::box}, {"ellipse", Icon::ellipse}, {"measurements", Icon::chart}});
  draw_icon_group(session, {{"inset", Icon::inset}});
  if (is_volume) {
    draw_icon_group(session, {{"single", Icon::layout_single},
                              {"2x2", Icon::layout_grid},
                              {"1+3", Icon::layout_one_and_three},
                              {"row", Icon::layout_row}});
  }
  draw_icon_group(session, {{"fit", Icon::fit}});
  draw_zoom_button(session);
  draw_comparison_control(session.get_document());
}

}  // namespace clearslice::viewer
