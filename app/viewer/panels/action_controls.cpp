#include "app/viewer/panels/action_controls.hpp"

#include <cctype>
#include <cstring>
#include <format>

#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

bool is_pressed(std::string_view chord, bool repeats) {
  const ImGuiIO& io = ImGui::GetIO();
  // Match symbols and digits by character, because their keys and Shift state depend on the keyboard layout.
  if (chord.size() == 1 && !std::isalpha(chord[0])) return !io.KeyCtrl && io.InputQueueCharacters.contains(chord[0]);

  if (io.KeyCtrl != chord.contains("Ctrl+") || io.KeyShift != chord.contains("Shift+") || io.KeyAlt) return false;
  const std::string name(chord.substr(chord.rfind('+') + 1));
  for (int code = ImGuiKey_NamedKey_BEGIN; code < ImGuiKey_GamepadStart; ++code) {
    const auto key = static_cast<ImGuiKey>(code);
    if (ImGui::IsKeyPressed(key, repeats) &&
        (ImGui::GetKeyName(key) == name || ImGui::GetKeyName(key) == name + "Arrow")) {
      return true;
    }
  }
  return false;
}

std::string get_first_shortcut(const Action& action) { return {action.keys, std::strcspn(action.keys, " ")}; }

std::string format_tooltip(const Action& action) {
  const std::string result = *action.help ? action.help : action.label;
  return *action.keys ? std::format("{}  ({})", result, get_first_shortcut(action)) : result;
}

}  // namespace

void handle_keys(Session& session) {
  const bool is_typing = ImGui::GetIO().WantTextInput;
  const bool in_dialog = session.interaction.prompts.has_modal();
  const bool in_menu = ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup);
  const auto update_held_key = [&](bool& is_down, ImGuiKey key) {
    is_down = !is_typing && !in_dialog && !ImGui::GetIO().KeyCtrl && ImGui::IsKeyDown(key) &&
              (is_down || ImGui::IsKeyPressed(key, false));
  };
  update_held_key(session.interaction.is_original_key_down, ImGuiKey_O);
  update_held_key(session.interaction.is_pinned_key_down, ImGuiKey_J);
  if (close_menus_on_escape()) return;

  const bool is_busy = is_typing || in_dialog || in_menu || ImGui::IsAnyItemActive();
  for (const ActionGroup& group : get_action_groups()) {
    for (const Action& action : group.actions) {
      if (is_busy && action.key_mode != KeyMode::always) continue;
      for (const std::string_view chord : split(action.keys, ' ')) {
        if (is_pressed(chord, action.key_mode == KeyMode::repeats)) run_action(session, action);
      }
    }
  }
}

void draw_action_menu_item(Session& session, const Action& action) {
  if (ImGui::MenuItem(action.label, get_first_shortcut(action).c_str(), is_checked(session, action),
                      is_enabled(session, action))) {
    run_action(session, action);
  }
  record_widget_rect(action.label);
}

void draw_action_icon(Session& session, std::string_view id, Icon icon) {
  const Action& action = find_action(id);
  ImGui::BeginDisabled(!is_enabled(session, action));
  if (draw_icon_button(icon, action.id, format_tooltip(action), is_checked(session, action)))
    run_action(session, action);
  ImGui::EndDisabled();
}

void draw_action_button(Session& session, std::string_view id, const char* label, float width, bool primary) {
  const Action& action = find_action(id);
  ImGui::BeginDisabled(!is_enabled(session, action));
  if (primary ? draw_primary_button(label, width) : draw_button(label, width)) run_action(session, action);
  ImGui::EndDisabled();
  show_tooltip(format_tooltip(action));
}

}  // namespace clearslice::viewer
