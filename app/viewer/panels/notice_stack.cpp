#include <imgui_internal.h>

#include <algorithm>

#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {

void draw_notice_stack(Notices& notices, bool has_modal, const Area& canvas) {
  const std::vector<Notice> visible = notices.get_visible();
  const glm::vec2 padding = scale_size(12, 8);
  const float line_height = ImGui::GetFrameHeight();
  float bottom = canvas.end.y - scale_size(44);
  for (std::size_t i = visible.size(); i-- > 0;) {
    const Notice& notice = visible[i];
    const float buttons_width =
        line_height + (notice.accept ? measure_text_width(notice.button_label) + scale_size(36) : 0) + scale_size(12);
    const float wrap_width = std::min(scale_size(560), canvas.size().x - buttons_width - scale_size(64));
    const glm::vec2 text_size = ImGui::CalcTextSize(notice.text.c_str(), nullptr, false, wrap_width);
    const glm::vec2 size =
        glm::vec2(text_size.x + buttons_width + scale_size(4), text_size.y + line_height - ImGui::GetFontSize()) +
        2.0F * padding;
    const glm::vec2 begin(std::floor((canvas.begin.x + canvas.end.x - size.x) / 2), bottom - size.y);
    bottom = begin.y - scale_size(8);

    ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, scale_size(6));
    ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 1);
    ImGui::PushStyleColor(ImGuiCol_Border, notice.is_error ? colours::error : colours::pressed);
    const FixedWindow surface(("notice" + std::to_string(i)).c_str(), {begin, begin + size}, colours::popup, padding);
    ImGui::PopStyleColor();
    ImGui::PopStyleVar(2);
    if (!has_modal && !ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup)) {
      ImGui::BringWindowToDisplayFront(ImGui::GetCurrentWindow());
    }
    ImGui::GetWindowDrawList()->AddText(nullptr, 0,
                                        begin + padding + glm::vec2(scale_size(4), ImGui::GetStyle().FramePadding.y),
                                        colours::text, notice.text.c_str(), nullptr, wrap_width);
    align_right(buttons_width - scale_size(notice.accept ? 16 : 12));
    const bool accepted = notice.accept && draw_primary_button(notice.button_label.c_str());
    if (notice.accept) ImGui::SameLine();
    if (draw_icon_button(Icon::close, "Dismiss", "") || accepted) notices.dismiss(i);
    if (accepted) notices.try_run(notice.accept);
  }
}

}  // namespace clearslice::viewer
