#pragma once

#include <string>
#include <string_view>

#include "app/viewer/widgets/theme.hpp"

// Text is drawn literally: format specifiers and ImGui's "##" suffix are not interpreted.
namespace clearslice::viewer {

void draw_plain_text(std::string_view content, ImU32 colour = colours::text);
void draw_bold_text(std::string_view content, ImU32 colour = colours::text);
void draw_paragraph(std::string_view content, ImU32 colour = colours::muted);
float measure_text_width(std::string_view content);
// Truncates `content` and appends an ellipsis if it is wider than `max_width`.
std::string elide_text(std::string content, float max_width);
// Draws text without affecting the layout. `anchor`, from (0, 0) to (1, 1), selects the point of the text's bounding
// box that is placed at `position`.
void draw_text_at(glm::vec2 position, glm::vec2 anchor, std::string_view content, ImU32 colour);
void show_tooltip(std::string_view content);  // applies to the last item

// Converts an option value to a label: "side-by-side" becomes "Side by side".
std::string to_display_name(std::string_view name);

}  // namespace clearslice::viewer
