#pragma once

#include <string_view>

#include "app/session/actions.hpp"
#include "app/viewer/widgets/icons.hpp"

// Exposes actions as keyboard shortcuts, menu items and buttons.
namespace clearslice::viewer {

void handle_keys(Session& session);

void draw_action_menu_item(Session& session, const Action& action);
void draw_action_icon(Session& session, std::string_view id, Icon icon);
void draw_action_button(Session& session, std::string_view id, const char* label, float width = 0,
                        bool primary = false);

}  // namespace clearslice::viewer
