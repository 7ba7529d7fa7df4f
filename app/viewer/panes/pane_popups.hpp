#pragma once

#include "app/session/session.hpp"

namespace clearslice::viewer {

// Draws the right-click menu and the text field of a new label. Must be called inside the canvas's ImGui window.
void draw_pane_popups(Session& session);

}  // namespace clearslice::viewer
