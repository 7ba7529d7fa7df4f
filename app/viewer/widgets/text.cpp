#include "app/viewer/widgets/text.hpp"

#include <algorithm>
#include <cctype>
#include <glm/common.hpp>

namespace clearslice::viewer {

void draw_plain_text(std::string_view content, ImU32 colour) {
  ImGui::PushStyleColor(ImGuiCol_Text, colour);
  ImGui::TextUnformatted(std::string(content).c_str());
  ImGui::PopStyleColor();
}

void draw_bold_text(std::string_view content, ImU32 colour) {
  ImGui::PushFont(get_bold_font(), 0);
  draw_plain_text(content, colour);
  ImGui::PopFont();
}

void draw_paragraph(std::string_view content, ImU32 colour) {
  ImGui::PushTextWrapPos(0);
  draw_plain_text(content, colour);
  ImGui::PopTextWrapPos();
}

float measure_text_width(std::string_view content) { return ImGui::CalcTextSize(std::string(content).c_str()).x; }

std::string elide_text(std::string content, float max_width) {
  if (measure_text_width(content) <= max_width) return content;
  const char* visible_end = nullptr;
  ImGui::GetFont()->CalcTextSizeA(ImGui::GetFontSize(), std::max(1.0F, max_width - measure_text_width("…")), 0,
                                  content.c_str(), nullptr, &visible_end);
  content.resize(visible_end - content.c_str());
  return content + "…";
}

void draw_text_at(glm::vec2 position, glm::vec2 anchor, std::string_view content, ImU32 colour) {
  const glm::vec2 size(measure_text_width(content), ImGui::GetFontSize());
  ImGui::GetWindowDrawList()->AddText(glm::round(position - anchor * size), ImGui::GetColorU32(colour),
                                      std::string(content).c_str());
}

void show_tooltip(std::string_view content) {
  if (content.empty() || ImGui::IsAnyItemActive()) return;
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, scale_size(10, 7));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, scale_size(5));
  // In a narrow panel on the right, the tooltip goes beside the panel, where it covers no other control.
  const float panel_left = ImGui::GetWindowPos().x;
  const bool is_shown = ImGui::IsItemHovered(ImGuiHoveredFlags_ForTooltip);
  if (is_shown && panel_left > scale_size(360) && ImGui::GetWindowWidth() < scale_size(360) &&
      ImGui::GetWindowHeight() > scale_size(100)) {
    const float y = ImGui::GetItemRectMin().y;
    ImGui::SetNextWindowPos({panel_left - scale_size(6), y}, ImGuiCond_Always, {1, y / ImGui::GetIO().DisplaySize.y});
  }
  if (is_shown && ImGui::BeginTooltip()) {
    ImGui::PushTextWrapPos(scale_size(320));
    draw_plain_text(content);
    ImGui::PopTextWrapPos();
    ImGui::EndTooltip();
  }
  ImGui::PopStyleVar(2);
}

std::string to_display_name(std::string_view name) {
  std::string title(name);
  std::ranges::replace(title, '-', ' ');
  if (!title.empty()) title[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(title[0])));
  return title;
}

}  // namespace clearslice::viewer
