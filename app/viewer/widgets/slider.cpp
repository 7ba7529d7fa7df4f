#include "app/viewer/widgets/slider.hpp"

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>

#include "app/session/number_format.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

double value_to_fraction(const Slider& slider, double value) {
  if (slider.high <= slider.low) return 0;
  const double fraction = std::clamp((value - slider.low) / (slider.high - slider.low), 0.0, 1.0);
  return slider.scale == SliderScale::quadratic ? std::sqrt(fraction) : fraction;
}

double fraction_to_value(const Slider& slider, double fraction) {
  const double value =
      std::lerp(slider.low, slider.high, slider.scale == SliderScale::quadratic ? fraction * fraction : fraction);
  if (slider.scale == SliderScale::integer) return std::round(value);
  return round_for_span(value, slider.scale == SliderScale::quadratic ? value : slider.high - slider.low);
}

std::optional<double> parse_with_unit(std::string_view typed, std::string_view unit) {
  if (typed.ends_with(unit)) typed.remove_suffix(unit.size());
  return to_number(typed);
}

void draw_track(glm::vec2 left, float length, float fraction, float origin, bool is_highlighted) {
  ImDrawList& draw_list = *ImGui::GetWindowDrawList();
  const auto draw_band = [&](float begin, float end, ImU32 colour) {
    draw_list.AddRectFilled(left + glm::vec2(begin * length, -scale_size(2)),
                            left + glm::vec2(end * length, scale_size(2)), ImGui::GetColorU32(colour), scale_size(2));
  };
  draw_band(0, 1, colours::hovered);
  draw_band(std::min(origin, fraction), std::max(origin, fraction), colours::accent);
  draw_list.AddCircleFilled(left + glm::vec2(fraction * length, 0), scale_size(is_highlighted ? 7 : 6),
                            ImGui::GetColorU32(colours::text));
}

}  // namespace

SliderInput draw_slider_input(const Slider& slider, double position, const std::string& value_text) {
  SliderInput input;
  begin_row(slider.label, slider.help);
  const float field_width = scale_size(72);
  const glm::vec2 size(ImGui::GetContentRegionAvail().x - field_width - scale_size(6), ImGui::GetFrameHeight());
  const glm::vec2 left = glm::round(glm::vec2(ImGui::GetCursorScreenPos()) + glm::vec2(scale_size(6), size.y / 2));
  const float length = size.x - scale_size(12);
  ImGui::InvisibleButton(slider.label, size);
  record_widget_rect(slider.label);
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && io.MouseClickedLastCount[0] >= 2 && !ImGui::IsMouseDragging(0)) {
    input.reset = ImGui::IsItemActivated();
  } else if (ImGui::IsItemActive()) {
    position = fraction_to_value(slider, std::clamp((io.MousePos.x - left.x) / length, 0.0F, 1.0F));
    input.dragged_value = position;
  }
  draw_track(left, length, static_cast<float>(value_to_fraction(slider, position)),
             static_cast<float>(value_to_fraction(slider, 0)), ImGui::IsItemHovered() || ImGui::IsItemActive());
  show_tooltip(std::string(slider.help) + ". A double click resets it.");

  ImGui::SameLine(0, scale_size(6));
  ImGui::SetNextItemWidth(field_width);
  ImGui::PushStyleVarX(ImGuiStyleVar_FramePadding, scale_size(6));
  input.typed_text = draw_text_field((std::string(slider.label) + " value").c_str(), value_text);
  ImGui::PopStyleVar();
  return input;
}

bool draw_slider(const Slider& slider, double& value, double default_value) {
  const double previous = value;
  const SliderInput input = draw_slider_input(slider, value, format_quantity(value, slider.unit));
  if (input.dragged_value) value = *input.dragged_value;
  if (input.reset) value = default_value;
  if (input.typed_text) {
    if (const auto number = parse_with_unit(*input.typed_text, slider.unit))
      value = std::clamp(*number, slider.low, slider.high);
  }
  return value != previous;
}

bool draw_slider(const Slider& slider, int& value, int default_value) {
  double number = value;
  const bool changed = viewer::draw_slider(slider, number, default_value);
  value = static_cast<int>(std::lround(number));
  return changed;
}

bool draw_number_field(const char* name, double& value, std::string_view unit) {
  const std::optional<std::string> typed = draw_text_field(name, format_quantity(value, unit));
  const std::optional<double> number = typed ? parse_with_unit(*typed, unit) : std::nullopt;
  value = number.value_or(value);
  return number.has_value();
}

}  // namespace clearslice::viewer
