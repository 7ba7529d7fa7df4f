#include "app/viewer/panels/setting_controls.hpp"

#include "app/session/number_format.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "core/analysis/measure.hpp"

namespace clearslice::viewer {

void draw_view_toggle(const char* key, bool& value) {
  draw_toggle(get_view_field(key).label, get_view_field(key).help, value);
}

void draw_view_slider(Document& document, const char* key, double View::* member, double low, double high,
                      std::string_view unit, SliderScale steps) {
  const ViewField& field = get_view_field(key);
  draw_slider({field.label, field.help, low, high, steps, unit}, document.get_view().*member,
              document.defaults.view.*member);
}

void draw_range_fields(const std::string& name, ValueRange& range) {
  ValueRange typed = range;
  ImGui::PushItemWidth(compute_equal_width(2));
  ImGui::SetNextItemWidth(compute_equal_width(2));
  draw_number_field((name + " low").c_str(), typed.low);
  ImGui::SameLine();
  draw_number_field((name + " high").c_str(), typed.high);
  ImGui::PopItemWidth();
  // If one bound is typed beyond the other, move the other too, preserving the window width.
  const double width = range.high - range.low;
  if (typed.low >= typed.high && typed.low != range.low) typed.high = typed.low + width;
  if (typed.low >= typed.high) typed.low = typed.high - width;
  if (typed.low < typed.high) range = typed;
}

void draw_compare_choice(CompareMode& compare, bool is_pinned) {
  constexpr std::array modes{CompareMode::before,       CompareMode::split,   CompareMode::after,
                             CompareMode::side_by_side, CompareMode::removed, CompareMode::all};
  const std::array<std::string, 6> names{is_pinned ? "Pinned" : "Original",    "Split",    "Filtered", "Side by side",
                                         is_pinned ? "Difference" : "Removed", "All three"};
  int index = static_cast<int>(std::ranges::find(modes, compare) - modes.begin());
  const float available_width = ImGui::GetContentRegionAvail().x;
  const bool fits = measure_segments_width(names) + scale_size(8) <= available_width;
  const float width = fits ? measure_segments_width(names) : std::min(scale_size(240), available_width);
  align_right(width);
  ImGui::SetNextItemWidth(width);
  if (fits ? draw_segmented_control("Compare", names, index, 0) : draw_dropdown("Compare", names, index))
    compare = modes[index];
}

bool draw_channel_dropdown(const char* name, const Header& header, int count, int& channel) {
  std::vector<std::string> names(count);
  for (int i = 0; i < std::ssize(names); ++i) names[i] = get_channel_name(header, i);
  return draw_dropdown(name, names, channel);
}

std::string format_length_label(const Length& length) {
  const bool is_named = length.unit != LengthUnit::none && length.unit != LengthUnit::um;
  return format_quantity(length.value, is_named ? to_name(length.unit) : length.unit == LengthUnit::um ? "µm" : "px");
}

}  // namespace clearslice::viewer
