#include "app/viewer/widgets/containers.hpp"

#include <imgui_internal.h>

#include <glm/common.hpp>
#include <string>

#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

constexpr ImGuiWindowFlags fixed_window_flags =
    ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove;

}  // namespace

FixedWindow::FixedWindow(const char* name, const Area& area, ImU32 background, glm::vec2 padding,
                         ImGuiWindowFlags flags) {
  ImGui::SetNextWindowPos(area.begin);
  ImGui::SetNextWindowSize(area.size());
  ImGui::PushStyleColor(ImGuiCol_WindowBg, background);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, padding);
  ImGui::Begin(
      name, nullptr,
      flags | fixed_window_flags | ImGuiWindowFlags_NoBringToFrontOnFocus | ImGuiWindowFlags_NoFocusOnAppearing);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
}

FixedWindow::~FixedWindow() { ImGui::End(); }

glm::vec2 compute_bar_padding(const Area& area) {
  return {scale_size(10), std::floor((area.size().y - ImGui::GetFrameHeight()) / 2)};
}

void align_right(float width) {
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + std::max(0.0F, ImGui::GetContentRegionAvail().x - width));
}

Modal::Modal(std::string_view title, glm::vec2 size) {
  const std::string name(title);
  if (!ImGui::IsPopupOpen(name.c_str())) ImGui::OpenPopup(name.c_str());
  const glm::vec2 display_size = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos(display_size / 2.0F, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::SetNextWindowSize(glm::min(scale_size(size.x, size.y), display_size - scale_size(32, 32)));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, scale_size(20, 18));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, scale_size(8));
  ImGui::PushStyleColor(ImGuiCol_PopupBg, colours::panel);
  is_open_ = ImGui::BeginPopupModal(name.c_str(), nullptr, fixed_window_flags);
  ImGui::PopStyleColor();
  ImGui::PopStyleVar(2);
  ImGui::PushFont(get_bold_font(), 20);
  draw_plain_text(title);
  ImGui::PopFont();
  ImGui::Spacing();
}

Modal::~Modal() {
  if (is_open_) ImGui::EndPopup();
}

Modal::Response Modal::draw_buttons(const char* accept, const char* cancel, bool can_accept) const {
  const auto measure_button_width = [](const char* label) {
    return std::max(scale_size(88), measure_text_width(label) + scale_size(28));
  };
  // Ignore Enter and Escape when they end text editing or close a drop-down list.
  const bool has_keyboard_focus =
      is_open_ && ImGui::IsWindowFocused(ImGuiFocusedFlags_ChildWindows | ImGuiFocusedFlags_NoPopupHierarchy) &&
      !ImGui::IsWindowAppearing() && !ImGui::GetIO().WantTextInput;
  Response response =
      has_keyboard_focus && ImGui::IsKeyPressed(ImGuiKey_Escape, false) ? Response::cancelled : Response::none;
  if (!ImGui::GetCurrentWindow()->DC.IsSameLine) ImGui::Spacing();
  align_right((accept ? measure_button_width(accept) : 0) + (cancel ? measure_button_width(cancel) : 0) +
              (accept && cancel ? ImGui::GetStyle().ItemSpacing.x : 0));
  if (cancel && draw_button(cancel, measure_button_width(cancel))) response = Response::cancelled;
  if (accept) {
    if (cancel) ImGui::SameLine();
    ImGui::BeginDisabled(!can_accept);
    const bool is_enter_pressed = has_keyboard_focus && can_accept && ImGui::IsKeyPressed(ImGuiKey_Enter, false);
    if (draw_primary_button(accept, measure_button_width(accept)) || is_enter_pressed) response = Response::accepted;
    ImGui::EndDisabled();
  }
  return response;
}

float Modal::get_buttons_height() { return ImGui::GetFrameHeight() + 2 * ImGui::GetStyle().ItemSpacing.y; }

void close_inactive_popups() {
  const ImVector<ImGuiPopupData>& popups = ImGui::GetCurrentContext()->OpenPopupStack;
  if (!popups.empty() && popups[0].Window && !popups[0].Window->Active) ImGui::ClosePopupToLevel(0, true);
}

bool close_menus_on_escape() {
  const ImVector<ImGuiPopupData>& popups = ImGui::GetCurrentContext()->OpenPopupStack;
  int level = popups.size();
  while (level > 0 && popups[level - 1].Window && !(popups[level - 1].Window->Flags & ImGuiWindowFlags_Modal)) --level;
  if (level == popups.size() || !ImGui::IsKeyPressed(ImGuiKey_Escape, false)) return false;
  // The key press must not also cancel the dialog below.
  ImGui::SetKeyOwner(ImGuiKey_Escape, popups[level].PopupId, ImGuiInputFlags_LockThisFrame);
  ImGui::ClosePopupToLevel(level, true);
  return true;
}

}  // namespace clearslice::viewer
