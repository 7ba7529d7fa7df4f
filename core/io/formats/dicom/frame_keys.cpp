// The attributes that distinguish frames at one position.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/formats/dicom/frame_attributes.hpp"

namespace clearslice::io {
namespace {

// Converts `date` (YYYYMMDD) and `time` (HHMMSS.FFF) to seconds. Trailing fields are optional, and old files have
// separators.
double parse_seconds(std::string date, std::string time) {
  std::erase(date, '.');
  std::erase(time, ':');
  time = time.substr(0, time.find_first_of("+-"));
  const double clock = to_number(time).value_or(0) * (time.size() == 2 ? 1e4 : (time.size() == 4 ? 100 : 1));
  const auto digits = static_cast<int>(std::clamp(to_number(date).value_or(0), 0.0, 1e8));
  const std::chrono::year_month_day day = std::chrono::year(digits / 10000) / (digits / 100 % 100) / (digits % 100);
  const double days = day.ok() ? std::chrono::sys_days(day).time_since_epoch().count() : 0;
  return 86400 * days + 3600 * std::floor(clock / 1e4) + 60 * std::fmod(std::floor(clock / 100), 100) +
         std::fmod(clock, 100);
}

double read_acquisition_time(const Attributes& top, const Attributes& content) {
  std::string date_time = content.get_text(Tag::frame_acquisition_date_time);
  if (date_time.size() <= 8 && top.get_text(Tag::acquisition_time).empty())
    date_time = top.get_text(Tag::acquisition_date_time);
  return date_time.size() > 8 ? parse_seconds(date_time.substr(0, 8), date_time.substr(8))
                              : parse_seconds(top.get_text(Tag::acquisition_date), top.get_text(Tag::acquisition_time));
}

std::string read_component(const FrameAttributes& attributes) {
  const Attributes& top = attributes.top;
  const Attributes frame_type = attributes.get_group(Tag::mr_image_frame_type_sequence);
  const std::string type =
      frame_type.get_text(frame_type.contains(Tag::frame_type) ? Tag::frame_type : Tag::image_type);
  // Values 1 to 3 of Image Type are standardised. Later ones also list processing steps, which may vary in a series.
  constexpr auto later_components = std::to_array<std::string_view>(
      {"M",  "P",     "R",   "I",        "MAGNITUDE", "PHASE",     "REAL", "IMAGINARY", "W",  "F",  "IP",
       "OP", "WATER", "FAT", "IN_PHASE", "OUT_PHASE", "OPP_PHASE", "ADC",  "TRACEW",    "FA", "UNI"});
  std::vector<std::string_view> values;
  for (const auto [index, value] : split(type, '\\') | std::views::enumerate) {
    if (index < 3 || std::ranges::contains(later_components, value)) values.push_back(value);
  }
  return std::format("{:05} {} {} {}", top.get_decimal(Tag::echo_number, 0), join(values, " "),
                     frame_type.get_text(Tag::complex_image_component),
                     top.get_binary<std::int16_t>(top.find_private_tag(0x43, "GEMS_PARM_01", 0x2f)).value_or(0));
}

// Reads the b-value and the gradient direction from the standard attributes or those of Siemens, GE and Philips.
std::array<double, 4> read_diffusion(const FrameAttributes& attributes) {
  const Attributes& top = attributes.top;
  const Attributes group = attributes.get_group(Tag::mr_diffusion_sequence);
  const Attributes direction = group.contains(Tag::diffusion_gradient_direction_sequence)
                                   ? group.get_first_item(Tag::diffusion_gradient_direction_sequence)
                                   : group;
  const auto find_siemens_tag = [&](int element) { return top.find_private_tag(0x19, "SIEMENS MR HEADER", element); };
  // GE adds a multiple of 10^9 to some b-values.
  const double ge_b_value = std::fmod(top.get_decimal(top.find_private_tag(0x43, "GEMS_PARM_01", 0x39), 0), 1e9);
  const double philips_b_value =
      top.get_binary<float>(top.find_private_tag(0x2001, "Philips Imaging DD 001", 0x03)).value_or(ge_b_value);
  std::array<double, 4> values{group.get_binary<double>(Tag::diffusion_b_value)
                                   .value_or(top.get_decimal(find_siemens_tag(0x0c), philips_b_value))};
  for (int axis = 0; axis < 3; ++axis) {
    const double ge = top.get_decimal(top.find_private_tag(0x19, "GEMS_ACQU_01", 0xbb + axis), 0);
    const double philips =
        top.get_binary<float>(top.find_private_tag(0x2005, "Philips MR Imaging DD 001", 0xb0 + axis)).value_or(ge);
    const double siemens = top.get_binary<double>(find_siemens_tag(0x0e), axis).value_or(philips);
    values[axis + 1] = direction.get_binary<double>(Tag::diffusion_gradient_orientation, axis).value_or(siemens);
  }
  return values;
}

// Appends the Dimension Index Values that are neither spatial nor temporal to `parameters`. Returns the temporal index.
double read_dimension_indices(const Attributes& top, const Attributes& content, std::vector<double>& parameters) {
  using enum Tag;
  double temporal_index = 0;
  for (const auto& [index, dimension] : top.get_items(dimension_index_sequence) | std::views::enumerate) {
    const Tag pointer{std::rotl(dimension.get_unsigned(dimension_index_pointer, 0), 16)};
    const double value = content.get_binary<std::uint32_t>(dimension_index_values, index).value_or(0);
    if (std::ranges::contains(
            std::array{temporal_position_index, temporal_position_time_offset, nominal_cardiac_trigger_delay,
                       nominal_cardiac_phase, frame_acquisition_date_time},
            pointer)) {
      temporal_index = temporal_index * 1e6 + value;
    } else if (!std::ranges::contains(std::array{stack_id, in_stack_position_number, image_position,
                                                 plane_position_sequence, image_position_volume},
                                      pointer)) {
      parameters.push_back(value);
    }
  }
  return temporal_index;
}

}  // namespace

FrameKeys read_frame_keys(const FrameAttributes& attributes, std::size_t frame) {
  const Attributes& top = attributes.top;
  const Attributes content = attributes.get_group(Tag::frame_content_sequence);
  const Attributes cardiac = attributes.get_group(Tag::cardiac_synchronization_sequence);
  const auto get_vector_entry = [&](Tag tag) { return top.get_binary<std::uint16_t>(tag, frame).value_or(0); };
  std::vector<double> parameters{attributes.get_group(Tag::mr_echo_sequence)
                                     .get_binary<double>(Tag::effective_echo_time)
                                     .value_or(top.get_decimal(Tag::echo_time, 0)),
                                 attributes.get_group(Tag::mr_modifier_sequence)
                                     .get_binary<double>(Tag::inversion_times)
                                     .value_or(top.get_decimal(Tag::inversion_time, 0)),
                                 attributes.get_group(Tag::mr_timing_sequence).get_decimal(Tag::flip_angle, 0),
                                 top.get_decimal(Tag::kvp, 0)};
  parameters.append_range(read_diffusion(attributes));
  for (const Tag tag : {Tag::energy_window_vector, Tag::detector_vector, Tag::rotation_vector, Tag::rr_interval_vector})
    parameters.push_back(get_vector_entry(tag));
  const double dimension_index = read_dimension_indices(top, content, parameters);

  const std::optional<double> cardiac_phase = cardiac.get_binary<float>(Tag::nominal_cardiac_phase);
  const std::optional<double> cardiac_delay = cardiac.get_binary<double>(Tag::nominal_cardiac_trigger_delay);
  FrameKeys keys{.component = read_component(attributes),
                 .acquisition_time = read_acquisition_time(top, content),
                 .reference_time = top.get_decimal(Tag::frame_reference_time, 0) / 1e3,
                 .trigger_time = cardiac_delay.value_or(top.get_decimal(Tag::trigger_time, 0)) / 1e3,
                 .is_gated = cardiac_delay || top.get_decimal(Tag::cardiac_number_of_images, 0) > 1};
  keys.temporal_index =
      top.get_decimal(Tag::temporal_position_identifier, content.get_unsigned(Tag::temporal_position_index, 0)) * 1e6 +
      dimension_index + cardiac_phase.value_or(0) + get_vector_entry(Tag::phase_vector) * 1e6 +
      get_vector_entry(Tag::time_slice_vector) + get_vector_entry(Tag::time_slot_vector);
  // Replace non-finite values, because NaN would violate the strict weak ordering that sorting requires.
  const auto to_finite = [](double value) { return std::isfinite(value) ? value : 0; };
  std::ranges::transform(parameters | std::views::take(keys.parameters.size()), keys.parameters.begin(), to_finite);
  for (double* const value : {&keys.temporal_index, &keys.trigger_time, &keys.acquisition_time})
    *value = to_finite(*value);
  return keys;
}

}  // namespace clearslice::io
