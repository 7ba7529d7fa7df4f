#pragma once

#include <functional>

#include "app/session/session.hpp"

// Mouse gestures in a pane of the active document. Positions are in canvas pixels.
namespace clearslice {

enum class Button { left, right, middle };

struct PointerState {
  glm::dvec2 position{0};
  bool ctrl = false;
  bool shift = false;
};

// A draggable element of a pane.
struct Handle {
  enum class Kind { none, split, arm, measurement, curve_point, annotation, scrollbar, navigator };

  Kind kind = Kind::none;
  std::size_t index = 0;                      // of the measurement, the annotation or the curve's point
  glm::dvec3 Measurement::* point = nullptr;  // of the measurement
  bool is_start = false;                      // the annotation's `from`, instead of its `to`
};

Handle find_handle(const Document& document, const InteractionState& interaction, const Pane& pane,
                   glm::dvec2 position);
// The track and the thumb of a pane's slice scrollbar.
struct Scrollbar {
  Rect track;
  Rect thumb;
};

std::optional<Scrollbar> lay_out_scrollbar(const Document& document, const Pane& pane, double scale);
// The points of `measurement` that can be dragged in `pane`.
std::vector<glm::dvec3 Measurement::*> list_draggable_points(const Measurement& measurement, const Pane& pane,
                                                             const Header& header);
// Returns the positions of the rotation handles on the crosshair's arms.
std::vector<glm::dvec2> compute_arm_handles(const Document& document, const InteractionState& interaction,
                                            const Pane& pane);

// The callbacks of a mouse drag; either may be empty. They receive the pane's current geometry.
struct Drag {
  std::function<void(const Pane&, glm::dvec2 from, glm::dvec2 to)> on_move;
  std::function<void(const Pane&, glm::dvec2 position, bool has_moved)> on_release;
  bool marks_region = false;  // the window draws the dragged rectangle
};

Drag start_drag(Session& session, const Pane& pane, const PointerState& pointer, Button button);
// Zooms or changes the slice. The slice changes by whole steps, so the fractional part remains in `steps`.
void handle_wheel(Document& document, const Pane& pane, const PointerState& pointer, double& steps);
// Toggles between showing only the pane `id` and the previous layout.
void toggle_single_pane(Document& document, PaneId id);

}  // namespace clearslice
