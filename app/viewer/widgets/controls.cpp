#include "app/viewer/widgets/controls.hpp"

#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>
#include <glm/common.hpp>
#include <vector>

namespace clearslice::viewer {
namespace {

// A rectangle that defaults to the bounds of the last ImGui item.
struct ItemRect {
  glm::vec2 begin = ImGui::GetItemRectMin();
  glm::vec2 end = ImGui::GetItemRectMax();

  glm::vec2 get_centre() const { return (begin + end) / 2.0F; }
  glm::vec2 get_point_from_left(float distance) const { return {begin.x + scale_size(distance), get_centre().y}; }
  glm::vec2 get_point_from_right(float distance) const { return {end.x - scale_size(distance), get_centre().y}; }
  void fill(ImU32 colour, float rounding = ImGui::GetStyle().FrameRounding) const {
    ImGui::GetWindowDrawList()->AddRectFilled(begin, end, ImGui::GetColorU32(colour), rounding);
  }
};

bool update_collapsible_header(const char* title, bool starts_open, float height) {
  ImGuiStorage& storage = *ImGui::GetStateStorage();
  const ImGuiID id = ImGui::GetID(title);
  if (ImGui::InvisibleButton(title, {ImGui::GetContentRegionAvail().x, height})) {
    storage.SetBool(id, !storage.GetBool(id, starts_open));
  }
  record_widget_rect(title);
  return storage.GetBool(id, starts_open);
}

}  // namespace

bool draw_button(const char* label, float width) {
  const bool pressed = ImGui::Button(label, {width > 0 ? width : measure_text_width(label) + scale_size(24), 0});
  record_widget_rect(label);
  return pressed;
}

bool draw_primary_button(const char* label, float width) {
  ImGui::PushStyleColor(ImGuiCol_Button, colours::accent);
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered, colours::accent_hovered);
  ImGui::PushStyleColor(ImGuiCol_ButtonActive, colours::accent);
  ImGui::PushStyleColor(ImGuiCol_Text, colours::on_accent);
  ImGui::PushFont(get_bold_font(), 0);
  const bool pressed = draw_button(label, width);
  ImGui::PopFont();
  ImGui::PopStyleColor(4);
  return pressed;
}

bool draw_icon_button(Icon icon, const char* name, std::string_view help, bool selected) {
  const bool pressed = ImGui::InvisibleButton(name, glm::vec2(ImGui::GetFrameHeight()));
  record_widget_rect(name);
  const ItemRect item;
  if (selected || ImGui::IsItemHovered()) item.fill(selected ? colours::selected_background : colours::hovered);
  draw_icon(*ImGui::GetWindowDrawList(), icon, item.get_centre(), selected ? colours::accent_hovered : colours::label);
  show_tooltip(help);
  return pressed;
}

bool begin_list(const char* name, float height) {
  ImGui::PushStyleColor(ImGuiCol_ChildBg, colours::bar);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, scale_size(8, 7));
  const bool is_visible = ImGui::BeginChild(name, {0, height}, ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  return is_visible;
}

bool draw_list_item(std::string_view label, bool selected, std::optional<Icon> icon, std::string_view detail) {
  ImGui::PushID(static_cast<int>(ImGui::GetCursorPosY()));
  const bool pressed = ImGui::Selectable("", selected, ImGuiSelectableFlags_AllowDoubleClick, {0, scale_size(18)});
  ImGui::PopID();
  record_widget_rect(label);
  const ItemRect item;
  const glm::vec2 start = item.get_point_from_left(icon ? 32 : 8);
  if (icon) draw_icon(*ImGui::GetWindowDrawList(), *icon, item.get_point_from_left(16), colours::muted);
  const float max_width = item.get_point_from_right(8).x - start.x - measure_text_width(detail);
  draw_text_at(start, {0, 0.5F}, elide_text(std::string(label), max_width), colours::text);
  draw_text_at(item.get_point_from_right(8), {1, 0.5F}, detail, colours::muted);
  return pressed;
}

float compute_equal_width(int item_count) {
  return std::floor((ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ItemSpacing.x * (item_count - 1)) /
                    item_count);
}

void draw_progress_bar(double fraction, float width) {
  ImGui::Dummy({width, ImGui::GetFrameHeight()});
  const glm::vec2 begin = glm::round(ItemRect{}.get_point_from_left(0) - scale_size(0, 2));
  ItemRect{begin, begin + glm::vec2(width, scale_size(4))}.fill(colours::hovered);
  ItemRect{begin, begin + glm::vec2(std::max(scale_size(4), width * static_cast<float>(fraction)), scale_size(4))}.fill(
      colours::accent);
}

void begin_row(std::string_view label, std::string_view help) {
  const float start = ImGui::GetCursorPosX();
  ImGui::AlignTextToFramePadding();
  draw_plain_text(elide_text(std::string(label), scale_size(label_column_width - 4)), colours::label);
  show_tooltip(help);
  ImGui::SameLine();
  ImGui::SetCursorPosX(start + scale_size(label_column_width));
  ImGui::SetNextItemWidth(-FLT_MIN);
}

void draw_labelled_value(std::string_view label, std::string_view value, float label_width) {
  const float start = ImGui::GetCursorPosX();
  draw_plain_text(label, colours::label);
  ImGui::SameLine();
  ImGui::SetCursorPosX(start + scale_size(label_width));
  draw_paragraph(value, colours::text);
}

bool draw_toggle(const char* label, std::string_view help, bool& value) {
  const bool pressed =
      ImGui::InvisibleButton(label, {scale_size(34) + measure_text_width(label), ImGui::GetFrameHeight()});
  value ^= pressed;
  record_widget_rect(label);
  const ItemRect item;
  const glm::vec2 begin = glm::round(item.get_point_from_left(0) - scale_size(0, 7));
  const ImU32 off_colour = ImGui::IsItemHovered() ? colours::pressed : colours::hovered;
  ItemRect{begin, begin + scale_size(26, 14)}.fill(value ? colours::accent : off_colour, scale_size(7));
  ImGui::GetWindowDrawList()->AddCircleFilled(begin + scale_size(value ? 19 : 7, 7), scale_size(5),
                                              ImGui::GetColorU32(value ? colours::on_accent : colours::label));
  draw_text_at(item.get_point_from_left(34), {0, 0.5F}, label, colours::label);
  show_tooltip(help);
  return pressed;
}

void draw_colour_picker(const char* name, Rgba& colour) {
  glm::vec3 rgb = to_float_rgb(colour);
  constexpr ImGuiColorEditFlags flags = ImGuiColorEditFlags_NoInputs | ImGuiColorEditFlags_NoLabel |
                                        ImGuiColorEditFlags_NoTooltip | ImGuiColorEditFlags_NoOptions |
                                        ImGuiColorEditFlags_NoDragDrop;
  if (ImGui::ColorEdit3(name, &rgb.x, flags)) colour = to_rgba(rgb);
}

std::optional<std::string> draw_text_field(const char* name, const std::string& value, const char* hint) {
  std::string edited_text = value;  // ImGui edits its own copy while the field is active
  ImGui::PushID(name);
  ImGui::InputTextWithHint("", hint, &edited_text, ImGuiInputTextFlags_AutoSelectAll);
  ImGui::PopID();
  record_widget_rect(name);
  if (!ImGui::IsItemDeactivatedAfterEdit() || edited_text == value) return std::nullopt;
  return edited_text;
}

bool begin_dropdown(const char* name, std::string_view value) {
  const glm::vec2 begin = ImGui::GetCursorScreenPos();
  const ItemRect item{begin, begin + glm::vec2(ImGui::CalcItemWidth(), ImGui::GetFrameHeight())};
  ImDrawList& draw_list = *ImGui::GetWindowDrawList();
  const std::string preview =
      elide_text(std::string(value), item.get_point_from_right(24).x - item.get_point_from_left(8).x);
  const bool is_open = ImGui::BeginCombo((std::string("##") + name).c_str(), nullptr,
                                         ImGuiComboFlags_NoArrowButton | ImGuiComboFlags_HeightLarge);
  if (!is_open) record_widget_rect(name);
  draw_list.AddText(begin + glm::vec2(ImGui::GetStyle().FramePadding), ImGui::GetColorU32(colours::text),
                    preview.c_str());
  draw_icon(draw_list, Icon::chevron_down, item.get_point_from_right(13), colours::muted);
  return is_open;
}

bool draw_dropdown(const char* name, std::span<const std::string> options, int& index) {
  if (!begin_dropdown(name, options[index])) return false;
  const int previous_index = index;
  for (int option = 0; option < std::ssize(options); ++option) {
    if (draw_list_item(options[option], option == previous_index)) index = option;
  }
  ImGui::EndCombo();
  return index != previous_index;
}

float measure_segments_width(std::span<const std::string> options) {
  float width = 0;
  for (const std::string& option : options) width += measure_text_width(option) + scale_size(18);
  return width;
}

bool draw_segmented_control(const char* name, std::span<const std::string> options, int& index, float width) {
  const float natural_width = measure_segments_width(options);
  const float extra_width = width > 0 ? (width - natural_width) / std::ssize(options) : 0;
  const glm::vec2 begin = ImGui::GetCursorScreenPos();
  ItemRect{begin, begin + glm::vec2(width > 0 ? width : natural_width, ImGui::GetFrameHeight())}.fill(colours::field);
  const int previous_index = index;
  ImGui::PushID(name);
  ImGui::BeginGroup();
  for (int option = 0; option < std::ssize(options); ++option) {
    if (option > 0) ImGui::SameLine(0, 0);
    const glm::vec2 size(measure_segments_width(options.subspan(option, 1)) + extra_width, ImGui::GetFrameHeight());
    if (ImGui::InvisibleButton(options[option].c_str(), size)) index = option;
    record_widget_rect(options[option]);
    const ItemRect item;
    if (option == previous_index || ImGui::IsItemHovered())
      item.fill(option == previous_index ? colours::selected_background : colours::hovered);
    draw_text_at(item.get_centre(), {0.5F, 0.5F}, options[option],
                 option == previous_index ? colours::text : colours::label);
  }
  ImGui::EndGroup();
  ImGui::PopID();
  return index != previous_index;
}

bool draw_choice_row(const char* label, std::string_view help, std::span<const std::string_view> names, int& index) {
  std::vector<std::string> options(names.size());
  std::ranges::transform(names, options.begin(), to_display_name);
  begin_row(label, help);
  const float width = ImGui::GetContentRegionAvail().x;
  const bool fits = measure_segments_width(options) <= width;
  return fits ? draw_segmented_control(label, options, index, width) : draw_dropdown(label, options, index);
}

bool draw_section_header(const char* title, bool starts_open) {
  const float top = ImGui::GetCursorScreenPos().y + scale_size(2);
  const float left = ImGui::GetWindowPos().x;
  if (ImGui::GetCursorPosY() > ImGui::GetStyle().WindowPadding.y) {
    ImGui::GetWindowDrawList()->AddLine({left, top}, {left + ImGui::GetWindowWidth(), top}, colours::line);
    ImGui::Dummy({0, scale_size(3)});
  }
  const bool is_open = update_collapsible_header(title, starts_open, scale_size(22));
  const ItemRect item;
  ImGui::PushFont(get_bold_font(), 0);
  draw_text_at(item.get_point_from_left(0), {0, 0.5F}, title, colours::text);
  ImGui::PopFont();
  draw_icon(*ImGui::GetWindowDrawList(), is_open ? Icon::chevron_down : Icon::chevron_right,
            item.get_point_from_right(13), ImGui::IsItemHovered() ? colours::text : colours::muted);
  return is_open;
}

bool draw_subsection_header(const char* title, bool starts_open) {
  if (starts_open) ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID(title), true);  // it then stays open
  const bool is_open = update_collapsible_header(title, false, scale_size(18));
  const ItemRect item;
  const ImU32 colour = ImGui::IsItemHovered() ? colours::text : colours::muted;
  draw_icon(*ImGui::GetWindowDrawList(), is_open ? Icon::chevron_down : Icon::chevron_right,
            item.get_point_from_left(4), colour);
  draw_text_at(item.get_point_from_left(15), {0, 0.5F}, title, colour);
  return is_open;
}

}  // namespace clearslice::viewer
