#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clearslice::viewer {

enum class SliderScale {
  linear,
  integer,
  quadratic,  // finer steps near `low`; unlike a logarithmic scale, allows `low` to be 0
};

// Describes a slider row: a label, a track and a text field.
struct Slider {
  const char* label;
  std::string_view help;
  double low = 0;  // the track's limits; a typed value may lie outside them
  double high = 1;
  SliderScale scale = SliderScale::linear;
  std::string_view unit;
};

struct SliderInput {
  std::optional<double> dragged_value;  // rounded to the displayed precision
  std::optional<std::string> typed_text;
  bool reset = false;  // set by a double click
};

// Draws a slider and returns the raw input, for values that the caller parses. `value_text` includes any unit.
SliderInput draw_slider_input(const Slider& slider, double position, const std::string& value_text);

// Draws a numeric slider. Typed values are clamped to [low, high], and non-numeric text is ignored.
bool draw_slider(const Slider& slider, double& value, double default_value);
bool draw_slider(const Slider& slider, int& value, int default_value);

// Draws a text field without a track. Returns whether a number, optionally followed by `unit`, was entered.
bool draw_number_field(const char* name, double& value, std::string_view unit = {});

}  // namespace clearslice::viewer
