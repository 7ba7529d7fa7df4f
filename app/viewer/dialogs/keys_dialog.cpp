#include <algorithm>
#include <initializer_list>

#include "app/session/actions.hpp"
#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

constexpr std::pair<const char*, const char*> gestures[] = {
    {"Move the crosshair; turn in 3D", "Drag"},
    {"Turn the planes", "Drag an arm"},
    {"Change slice; zoom a picture", "Wheel"},
    {"Zoom", "Ctrl+wheel, right drag"},
    {"Pan", "Shift+drag, middle drag"},
    {"Window and level", "Ctrl+drag"},
    {"One pane, and back", "Double click"},
    {"Show the original; the pinned", "Hold O; J"},
    {"Menu", "Right click"},
};

void draw_shortcut_row(std::string_view description, std::string_view keys) {
  draw_plain_text(description, colours::label);
  ImGui::SameLine();
  align_right(measure_text_width(keys));
  draw_plain_text(keys);
}

void draw_shortcut_group(const char* title, std::initializer_list<std::string_view> menus) {
  draw_bold_text(title, colours::accent);
  for (const ActionGroup& group : get_action_groups()) {
    for (const Action& action : group.actions) {
      std::string_view label = action.label;
      if (label.ends_with("…")) label.remove_suffix(std::string_view("…").size());
      if (*action.keys && std::ranges::contains(menus, group.menu))
        draw_shortcut_row(label, join(split(action.keys, ' '), ", "));
    }
  }
  ImGui::Dummy(scale_size(0, 8));
}

}  // namespace

bool draw_keys_dialog() {
  const Modal modal("Keys and mouse", {1040, 0});
  ImGui::PushStyleVarX(ImGuiStyleVar_CellPadding, scale_size(18));
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, scale_size(3));
  if (ImGui::BeginTable("keys", 3, ImGuiTableFlags_SizingStretchSame)) {
    ImGui::TableNextColumn();
    draw_bold_text("Mouse", colours::accent);
    for (const auto& [description, input] : gestures) draw_shortcut_row(description, input);
    ImGui::Dummy(scale_size(0, 8));
    draw_shortcut_group("Moving", {""});
    draw_shortcut_group("Filter", {"Filter"});
    ImGui::TableNextColumn();
    draw_shortcut_group("View", {"View"});
    draw_shortcut_group("Edit", {"Edit"});
    draw_shortcut_group("Help", {"Help"});
    ImGui::TableNextColumn();
    draw_shortcut_group("File", {"File"});
    draw_shortcut_group("Tools", {"Tools"});
    ImGui::EndTable();
  }
  ImGui::PopStyleVar(2);
  return modal.draw_buttons("Close", nullptr) == Modal::Response::none;
}

}  // namespace clearslice::viewer
