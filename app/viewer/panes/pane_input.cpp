#include "app/viewer/panes/pane_input.hpp"

#include <algorithm>
#include <glm/geometric.hpp>

#include "app/viewer/widgets/widget_rects.hpp"

namespace clearslice::viewer {

void PaneInput::handle_mouse(Session& session, const CanvasSpace& space) {
  ImGui::InvisibleButton("panes", glm::max(glm::vec2(ImGui::GetContentRegionAvail()), 1.0F),
                         ImGuiButtonFlags_MouseButtonMask_);
  record_widget_rect("canvas");
  const ImGuiIO& io = ImGui::GetIO();
  const PointerState pointer{
      ImGui::IsMousePosValid() || !active_drag_ ? space.to_canvas(io.MousePos) : active_drag_->last, io.KeyCtrl,
      io.KeyShift};
  const std::vector<Pane> panes = lay_out_request(session.make_render_request());
  session.interaction.cursor.reset();

  if (active_drag_ && (active_drag_->document != session.documents.get_active() || *hovered_pane_ >= panes.size()))
    active_drag_.reset();
  if (!active_drag_) {
    const auto hovered =
        std::ranges::find_if(panes, [&](const Pane& pane) { return pane.rect.contains(pointer.position); });
    hovered_pane_ = ImGui::IsItemHovered() && hovered != panes.end()
                        ? std::optional<std::size_t>(hovered - panes.begin())
                        : std::nullopt;
    hovered_handle_ = hovered_pane_
                          ? find_handle(session.get_document(), session.interaction, *hovered, pointer.position).kind
                          : Handle::Kind::none;
  }
  if (!hovered_pane_) return;

  const Pane& pane = panes[*hovered_pane_];
  if (active_drag_) {
    continue_drag(pane, pointer.position, session.interaction.canvas_scale);
  } else {
    for (int button = 0; button < 3 && !active_drag_; ++button) {
      if (ImGui::IsMouseClicked(button)) begin_drag(session, pane, pointer, button);
    }
    wheel_steps_ += io.MouseWheel;
    if (io.MouseWheel != 0) handle_wheel(session.get_document(), pane, pointer, wheel_steps_);
  }

  if (pane.id != PaneId::volume) session.interaction.current_pane = pane.id;
  if (!pane.casts_rays()) session.interaction.cursor = pane.to_world(pointer.position);
  if (hovered_handle_ == Handle::Kind::split) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  if (hovered_handle_ != Handle::Kind::none && hovered_handle_ != Handle::Kind::split)
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
}

std::optional<Rect> PaneInput::get_marked_region() const {
  if (!active_drag_ || !active_drag_->drag.marks_region) return std::nullopt;
  return Rect{glm::min(active_drag_->start, active_drag_->last), glm::max(active_drag_->start, active_drag_->last)};
}

void PaneInput::begin_drag(Session& session, const Pane& pane, const PointerState& pointer, int button) {
  Document& document = session.get_document();
  const bool is_navigation_tool =
      session.interaction.tool == Tool::navigate || session.interaction.tool == Tool::levels;
  if (button == ImGuiMouseButton_Left && ImGui::IsMouseDoubleClicked(button) && is_navigation_tool &&
      hovered_handle_ != Handle::Kind::scrollbar && hovered_handle_ != Handle::Kind::navigator) {
    document.get_view().crosshair = crosshair_before_click_;  // revert the move caused by the first click
    return toggle_single_pane(document, pane.id);
  }
  crosshair_before_click_ = document.get_view().crosshair;
  active_drag_ = {session.documents.get_active(), start_drag(session, pane, pointer, static_cast<Button>(button)),
                  button, pointer.position, pointer.position};
}

void PaneInput::continue_drag(const Pane& pane, glm::dvec2 position, float canvas_scale) {
  auto& [document, drag, button, start, last, has_moved] = *active_drag_;
  has_moved |= glm::distance(position, start) >= 3 * canvas_scale;
  if (has_moved && position != last) {
    if (drag.on_move) drag.on_move(pane, last, position);
    last = position;
  }
  if (ImGui::IsMouseDown(button)) return;
  if (drag.on_release) drag.on_release(pane, position, has_moved);
  active_drag_.reset();
}

}  // namespace clearslice::viewer
