#pragma once

#include <span>
#include <string_view>

#include "app/session/session.hpp"

namespace clearslice {

enum class KeyMode {
  once,
  repeats,  // repeats while the key is held down
  always,   // also active while a dialog or a text field has the keyboard focus
};

// A user command. Menu items, keyboard shortcuts, buttons and the shortcut list are all generated from it.
struct Action {
  const char* id;
  const char* label;
  const char* keys;                    // space-separated, such as "Ctrl+Shift+Z Ctrl+Y"; the menu shows the first
  bool (*is_enabled)(const Session&);  // null if it is always enabled
  void (*run)(Session&);
  bool (*is_checked)(const Session&) = nullptr;
  const char* help = "";
  KeyMode key_mode = KeyMode::once;
};

// The actions between two menu separators.
struct ActionGroup {
  std::string_view menu;  // empty if the actions appear in no menu
  std::vector<Action> actions;
};

// The pane to which the keys for zooming and stepping apply.
std::optional<Pane> find_keyboard_pane(const Session& session);

std::span<const ActionGroup> get_action_groups();
const Action& find_action(std::string_view id);

bool is_enabled(const Session& session, const Action& action);
bool is_checked(const Session& session, const Action& action);
// Runs `action` if it is enabled. An exception is reported as an error notice.
void run_action(Session& session, const Action& action);

}  // namespace clearslice
