#pragma once

#include <optional>

#include "app/session/gestures.hpp"
#include "app/viewer/panes/canvas_space.hpp"

namespace clearslice::viewer {

// Translates mouse input on the canvas into gestures.
class PaneInput {
 public:
  // Must be called inside the canvas's ImGui window.
  void handle_mouse(Session& session, const CanvasSpace& space);

  // Returns the layout index of the pane with the active drag, or otherwise of the pane under the cursor.
  std::optional<std::size_t> get_hovered_pane() const { return hovered_pane_; }
  Handle::Kind get_hovered_handle() const { return hovered_handle_; }
  std::optional<Rect> get_marked_region() const;

 private:
  struct ActiveDrag {
    std::shared_ptr<Document> document;
    Drag drag;
    int button = 0;
    glm::dvec2 start{0};
    glm::dvec2 last{0};
    bool has_moved = false;
  };

  void begin_drag(Session& session, const Pane& pane, const PointerState& pointer, int button);
  void continue_drag(const Pane& pane, glm::dvec2 position, float canvas_scale);

  std::optional<ActiveDrag> active_drag_;
  std::optional<std::size_t> hovered_pane_;
  Handle::Kind hovered_handle_ = Handle::Kind::none;
  glm::dvec3 crosshair_before_click_{0};
  double wheel_steps_ = 0;
};

}  // namespace clearslice::viewer
