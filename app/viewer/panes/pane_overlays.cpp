#include "app/viewer/panes/pane_overlays.hpp"

#include <cmath>
#include <utility>

#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

void draw_overlay(ImDrawList& list, const Overlay& overlay, const CanvasSpace& space) {
  for (const Stroke& stroke : overlay.strokes) {
    for (const glm::vec2 point : stroke.points) list.PathLineTo(space.to_screen(point));
    list.PathStroke(pack_colour(stroke.colour), stroke.is_closed ? ImDrawFlags_Closed : 0, stroke.width / space.ratio);
  }
  for (const FilledRect& bar : overlay.filled_rects) {
    list.AddRectFilled(space.to_screen(bar.begin), space.to_screen(bar.end), pack_colour(bar.colour));
  }
  for (const Text& label : overlay.texts) {
    const float height = std::round(label.height / space.ratio);
    const glm::vec2 size = ImGui::GetFont()->CalcTextSizeA(height, FLT_MAX, 0, label.text.c_str());
    list.AddText(nullptr, height, glm::round(space.to_screen(label.position) - label.anchor * size),
                 pack_colour(label.colour), label.text.c_str());
  }
}

void draw_badge(ImDrawList& list, glm::vec2 centre, std::string_view label) {
  const glm::vec2 half(measure_text_width(label) / 2 + scale_size(10), scale_size(11));
  list.AddRectFilled(glm::round(centre - half), glm::round(centre + half), colours::scrim, half.y);
  draw_text_at(centre, {0.5F, 0.5F}, label, colours::warning);
}

void draw_handle(ImDrawList& list, glm::vec2 centre, float radius, bool is_highlighted) {
  list.AddCircleFilled(centre, scale_size(radius + 1), colours::scrim);
  list.AddCircleFilled(centre, scale_size(radius), is_highlighted ? colours::accent_hovered : colours::text);
}

void draw_handles(ImDrawList& list, const Session& session, const Pane& pane, Handle::Kind hovered_handle,
                  const CanvasSpace& space) {
  const Document& document = session.get_document();
  for (const Measurement& solid : document.get_view().measurements) {
    if (!solid.is_solid() || !document.get_view().show_measurements) continue;
    for (const auto point : list_draggable_points(solid, pane, document.get_header()))
      draw_handle(list, space.to_screen(pane.to_pixel(solid.*point)), 3, false);
  }
  if (const std::optional<int> x = pane.get_divider_x()) {
    const glm::vec2 centre = space.to_screen({*x, pane.rect.begin.y + 0.72 * pane.rect.size().y});
    draw_handle(list, centre, 9, hovered_handle == Handle::Kind::split);
    draw_icon(list, Icon::split, centre, colours::on_accent);
  }
  for (const glm::dvec2 handle : compute_arm_handles(session.get_document(), session.interaction, pane)) {
    draw_handle(list, space.to_screen(handle), 4, hovered_handle == Handle::Kind::arm);
  }
}

void draw_scrollbar(ImDrawList& list, const Scrollbar& bar, bool is_hovered, const CanvasSpace& space) {
  const glm::vec2 inset = scale_size(is_hovered ? 2 : 4, 0);
  for (const auto& [rect, colour] : {std::pair{bar.track, replace_alpha(colours::muted, 60)},
                                     {bar.thumb, is_hovered ? colours::accent : colours::muted}}) {
    list.AddRectFilled(space.to_screen(rect.begin) + inset, space.to_screen(rect.end) - scale_size(2, 0), colour,
                       scale_size(3));
  }
}

}  // namespace

void draw_pane_overlays(const Session& session, const PaneInput& input, const CanvasSpace& space) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const PreviewFrame& shown = session.services.preview.get_frame();
  for (std::size_t i = 0; i < shown.panes.size(); ++i) {
    const auto& [pane, status, overlay] = shown.panes[i];
    list.PushClipRect(space.to_screen(overlay.clip.begin), space.to_screen(overlay.clip.end), true);
    if (const auto bar = lay_out_scrollbar(session.get_document(), pane, session.interaction.canvas_scale))
      draw_scrollbar(list, *bar, i == input.get_hovered_pane() && input.get_hovered_handle() == Handle::Kind::scrollbar,
                     space);
    draw_overlay(list, overlay, space);
    if (status != PaneStatus::current && (shown.is_draft || status != PaneStatus::reduced)) {
      constexpr std::array labels{"", "Updating…", "Not filtered yet", "Reading…"};
      draw_badge(list, space.to_screen({pane.rect.get_centre().x, pane.rect.begin.y}) + scale_size(0, 46),
                 labels[std::to_underlying(status)]);
    }
    if (i == input.get_hovered_pane() && shown.request.source == session.get_document().source) {
      draw_handles(list, session, pane, input.get_hovered_handle(), space);
    }
    for (const glm::dvec3& point : session.interaction.picked_points) {
      if (!pane.rows) draw_handle(list, space.to_screen(pane.to_pixel(point)), 4, true);
    }
    list.PopClipRect();
  }
  if (const std::optional<Rect> region = input.get_marked_region()) {
    list.AddRectFilled(space.to_screen(region->begin), space.to_screen(region->end),
                       replace_alpha(colours::accent, 40));
    list.AddRect(space.to_screen(region->begin), space.to_screen(region->end), colours::accent, 0, 0, scale_size(1));
  }
}

}  // namespace clearslice::viewer
