#pragma once

#include "app/viewer/panes/pane_input.hpp"

namespace clearslice::viewer {

// Draws the overlays of the displayed preview frame, and the interactive handles and markers, which are not exported.
// Must be called inside the canvas's ImGui window.
void draw_pane_overlays(const Session& session, const PaneInput& input, const CanvasSpace& space);

}  // namespace clearslice::viewer
