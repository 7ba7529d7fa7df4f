#include "app/viewer/panes/pane_popups.hpp"

#include <imgui.h>
#include <imgui_stdlib.h>

#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

void draw_context_menu(Session& session) {
  if (std::exchange(session.interaction.opens_context_menu, false)) ImGui::OpenPopup("pane menu");
  if (!ImGui::BeginPopup("pane menu")) return;
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, scale_size(8, 10));
  for (const std::string_view id : {"fit", "actual-size", "align-planes", "bookmark", "", "inset", "arrow", "text", "",
                                    "pin", "copy-picture", "export", "metadata"})
    id.empty() ? ImGui::Separator() : draw_action_menu_item(session, find_action(id));
  ImGui::PopStyleVar();
  ImGui::EndPopup();
}

void draw_label_field(Session& session) {
  std::optional<std::size_t>& index = session.interaction.edited_annotation;
  std::vector<Annotation>& annotations = session.get_document().get_view().annotations;
  bool& was_open = *ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID("label is open"));
  if (!std::exchange(was_open, index.has_value()) && index) ImGui::OpenPopup("label");
  if (!ImGui::BeginPopup("label")) return index.reset();
  if (!index || *index >= annotations.size()) {
    ImGui::CloseCurrentPopup();
  } else {
    if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
    ImGui::SetNextItemWidth(scale_size(200));
    if (ImGui::InputText("##text", &annotations[*index].text,
                         ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll))
      ImGui::CloseCurrentPopup();
  }
  ImGui::EndPopup();
}

}  // namespace

void draw_pane_popups(Session& session) {
  draw_context_menu(session);
  draw_label_field(session);
}

}  // namespace clearslice::viewer
