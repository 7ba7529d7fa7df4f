#pragma once

#include <imgui.h>

#include <glm/vec2.hpp>

#include "core/render/colour.hpp"

namespace clearslice::viewer {

namespace colours {
constexpr ImU32 bar = IM_COL32(19, 22, 27, 255);
constexpr ImU32 panel = IM_COL32(27, 31, 38, 255);
constexpr ImU32 popup = IM_COL32(33, 38, 46, 255);
constexpr ImU32 line = IM_COL32(45, 51, 61, 255);
constexpr ImU32 field = IM_COL32(42, 48, 58, 255);
constexpr ImU32 hovered = IM_COL32(54, 62, 75, 255);
constexpr ImU32 pressed = IM_COL32(66, 76, 92, 255);
constexpr ImU32 text = IM_COL32(226, 231, 238, 255);
constexpr ImU32 label = IM_COL32(176, 185, 198, 255);
constexpr ImU32 muted = IM_COL32(133, 144, 160, 255);
constexpr ImU32 accent = IM_COL32(77, 184, 222, 255);
constexpr ImU32 accent_hovered = IM_COL32(116, 203, 234, 255);
constexpr ImU32 selected_background = IM_COL32(37, 72, 90, 255);
constexpr ImU32 on_accent = IM_COL32(10, 24, 32, 255);
constexpr ImU32 warning = IM_COL32(240, 190, 96, 255);
constexpr ImU32 error = IM_COL32(241, 122, 114, 255);
constexpr ImU32 scrim = IM_COL32(14, 17, 21, 216);  // the background of text drawn over an image
}  // namespace colours

// Loads the fonts into the current ImGui context. Call once per context.
void load_fonts();
// Sets the colours and the UI scale. Call between frames.
void apply_theme(float scale);

// Multiplies by the UI scale and rounds. All size constants in the viewer are for a scale of 1.
float scale_size(float length);
glm::vec2 scale_size(float x, float y);
ImFont* get_bold_font();

constexpr ImU32 pack_colour(Rgba colour) { return IM_COL32(colour.r, colour.g, colour.b, colour.a); }
constexpr ImU32 replace_alpha(ImU32 colour, ImU32 alpha) {
  return (colour & ~IM_COL32_A_MASK) | alpha << IM_COL32_A_SHIFT;
}

}  // namespace clearslice::viewer
