#pragma once

#include "app/session/document.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "app/viewer/widgets/slider.hpp"
#include "core/render/view_fields.hpp"

// Controls whose label and tooltip come from the view field named by `key`.
namespace clearslice::viewer {

template <class Enum>
void draw_view_choice(const char* key, Enum& value) {
  draw_choice_row(get_view_field(key).label, get_view_field(key).help, value);
}

void draw_view_toggle(const char* key, bool& value);
void draw_view_slider(Document& document, const char* key, double View::* member, double low, double high,
                      std::string_view unit = {}, SliderScale steps = SliderScale::linear);
void draw_range_fields(const std::string& name, ValueRange& range);

// Draws a right-aligned segmented control, or a drop-down list if the segments do not fit.
void draw_compare_choice(CompareMode& compare, bool is_pinned);
bool draw_channel_dropdown(const char* name, const Header& header, int count, int& channel);

// Returns text such as "1.5 px" or "2 µm".
std::string format_length_label(const Length& length);

}  // namespace clearslice::viewer
