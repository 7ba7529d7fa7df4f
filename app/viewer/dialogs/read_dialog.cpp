#include <algorithm>

#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

Modal::Response draw_series_dialog(ReadPrompt& prompt) {
  const Modal modal("Choose a series", {600, 0});
  draw_paragraph(prompt.path.filename().string() + " holds several.", colours::label);
  const auto last = std::ssize(prompt.series) - 1;
  auto index = std::ranges::find(prompt.series, prompt.options.series, &Series::id) - prompt.series.begin();
  if (index > last) index = 0;
  const int step = ImGui::IsKeyPressed(ImGuiKey_DownArrow) - ImGui::IsKeyPressed(ImGuiKey_UpArrow);
  index = std::clamp<std::ptrdiff_t>(index + step, 0, last);

  bool is_chosen = false;
  if (begin_list("series",
                 scale_size(24) * static_cast<float>(std::min<std::ptrdiff_t>(last + 1, 12)) + scale_size(8))) {
    for (std::ptrdiff_t i = 0; i <= last; ++i) {
      const std::string number = std::to_string(prompt.series[i].number);
      if (draw_list_item(prompt.series[i].description, i == index, {}, number)) {
        index = i;
        is_chosen = ImGui::IsMouseDoubleClicked(0);
      }
      record_widget_rect("Series " + number);
      if (i == index && step != 0) ImGui::SetScrollHereY();
    }
  }
  ImGui::EndChild();
  prompt.options.series = prompt.series[index].id;
  const Modal::Response answer = modal.draw_buttons("Open");
  return is_chosen ? Modal::Response::accepted : answer;
}

void draw_option_field(ReadPrompt& prompt, const char* key, const char* example) {
  const ReadField& field = get_read_field(key);
  begin_row(field.label, field.help);
  const auto typed = draw_text_field(field.label, field.print(prompt.options), example);
  show_tooltip(field.help);
  try {
    if (typed) field.parse(prompt.options, *typed), prompt.error_message.clear();
  } catch (const UsageError& error) {
    prompt.error_message = std::string(field.label) + ": " + error.what();
  }
}

Modal::Response draw_layout_dialog(ReadPrompt& prompt) {
  const Modal modal(prompt.is_raw ? "How is this file laid out?" : "Axes and voxel size", {480, 0});
  const std::string name = prompt.path.filename().string();
  draw_paragraph(
      prompt.is_raw ? name + " has no header to say so." : "Leave a field empty to keep what " + name + " says.",
      colours::label);
  const std::vector<double> spacing = prompt.options.spacing;
  RawLayout& raw = prompt.options.raw;
  if (prompt.is_raw) {
    draw_option_field(prompt, "raw-size", "such as 512x512x300");
    VoxelType type = raw.type.value_or(VoxelType::uint8);
    draw_choice_row("Type", "Of each stored value", type);
    raw.type = type;
    draw_choice_row("Byte order", "Little is what today's computers write", raw.byte_order);
    draw_option_field(prompt, "raw-offset", "0 bytes");
  }
  draw_option_field(prompt, "spacing", "such as 0.5,0.5,2mm");
  draw_option_field(prompt, "axes", "slowest first, such as tzcyx");
  if (!prompt.error_message.empty()) draw_paragraph(prompt.error_message, colours::error);
  const bool can_open = !prompt.is_raw || !raw.size.empty();
  const Modal::Response answer = modal.draw_buttons("Open", "Cancel", can_open);
  // Enter in the spacing field accepts the dialog, because most users change only the spacing.
  const bool is_entered = can_open && prompt.options.spacing != spacing && ImGui::IsKeyPressed(ImGuiKey_Enter, false);
  return is_entered ? Modal::Response::accepted : answer;
}

}  // namespace

bool draw_read_dialog(ReadPrompt& prompt, std::optional<ReadOptions>& answer) {
  const Modal::Response response = prompt.series.empty() ? draw_layout_dialog(prompt) : draw_series_dialog(prompt);
  if (response == Modal::Response::accepted) answer = prompt.options;
  return response == Modal::Response::none;
}

}  // namespace clearslice::viewer
