#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "app/viewer/widgets/icons.hpp"
#include "app/viewer/widgets/text.hpp"
#include "app/viewer/widgets/widget_rects.hpp"
#include "core/base/enum_names.hpp"

// Immediate-mode controls. A bool result is true if the user changed or pressed the control, unless stated otherwise.
namespace clearslice::viewer {

constexpr float label_column_width = 96;

// A `width` of 0 fits the button to `label`.
bool draw_button(const char* label, float width = 0);
bool draw_primary_button(const char* label, float width = 0);
bool draw_icon_button(Icon icon, const char* name, std::string_view help, bool selected = false);
// Begins a scrollable list and returns whether it is visible. Call ImGui::EndChild() regardless of the result.
bool begin_list(const char* name, float height);
// Draws one selectable entry of a list or menu, with `detail` right-aligned.
bool draw_list_item(std::string_view label, bool selected, std::optional<Icon> icon = {}, std::string_view detail = {});
// Returns the item width that divides the remaining line width equally among `item_count` items.
float compute_equal_width(int item_count);
void draw_progress_bar(double fraction, float width);

// Draws `label` and moves the cursor to the control column. The next item fills the rest of the line.
void begin_row(std::string_view label, std::string_view help = {});
void draw_labelled_value(std::string_view label, std::string_view value, float label_width = label_column_width);
bool draw_toggle(const char* label, std::string_view help, bool& value);
void draw_colour_picker(const char* name, Rgba& colour);

// Displays `value`. Returns the edited text when the user presses Enter or the field loses focus.
std::optional<std::string> draw_text_field(const char* name, const std::string& value, const char* hint = "");

bool draw_dropdown(const char* name, std::span<const std::string> options, int& index);
// Returns whether the list is open. If so, draw its items and then call ImGui::EndCombo().
bool begin_dropdown(const char* name, std::string_view value);
// A `width` of 0 fits each segment to its text.
bool draw_segmented_control(const char* name, std::span<const std::string> options, int& index, float width);
float measure_segments_width(std::span<const std::string> options);

// Draws a labelled row with `names` as a segmented control if they fit, and as a drop-down list otherwise.
bool draw_choice_row(const char* label, std::string_view help, std::span<const std::string_view> names, int& index);

template <class Enum>
bool draw_choice_row(const char* label, std::string_view help, Enum& value) {
  int index = static_cast<int>(value);
  const bool changed = draw_choice_row(label, help, get_names(value), index);
  value = static_cast<Enum>(index);
  return changed;
}

// Collapsible headers. They return whether the content below them is expanded.
bool draw_section_header(const char* title, bool starts_open);
bool draw_subsection_header(const char* title, bool starts_open = false);

}  // namespace clearslice::viewer
