#include "core/io/base/header_parsing.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <glm/gtc/type_ptr.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/base/geometry_conversion.hpp"

namespace clearslice::io {
namespace {

constexpr std::string_view digits = "0123456789";

// Removes the leading digits from `text`, and returns them without leading zeros.
std::string_view consume_digits(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

}  // namespace

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> result;
  for (text = trim(text); !text.empty(); text = trim(text.substr(result.back().size()))) {
    result.push_back(text.substr(0, text.find_first_of(whitespace)));
  }
  return result;
}

std::string_view consume_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::vector<double> parse_number_list(std::string_view text, std::string_view field_name) {
  std::vector<double> numbers;
  for (const std::string_view word : split_words(text)) {
    const auto number = to_number(word);
    if (!number) throw Error("{} contains '{:.40}', which is not a number", field_name, word);
    numbers.push_back(*number);
  }
  return numbers;
}

std::int64_t to_count(double number, std::string_view field_name) {
  if (!(number >= 0 && number < 1e15) || number != std::floor(number))
    throw Error("{} is {}, but must be an integer from 0 to 1e15", field_name, to_text(number));
  return static_cast<std::int64_t>(number);
}

std::vector<std::int64_t> parse_shape(std::string_view text) {
  std::string list(text.substr(0, text.find_first_of(")]")));
  std::ranges::replace_if(list, [](char c) { return c == '(' || c == '[' || c == ',' || c == 'L'; }, ' ');
  std::vector<std::int64_t> counts;
  for (const double number : parse_number_list(list, "the shape")) counts.push_back(to_count(number, "a size"));
  return counts;
}

bool is_less_in_natural_order(std::string_view a, std::string_view b) {
  const bool is_lexically_less = a < b;
  while (!a.empty() && !b.empty()) {
    if (digits.contains(a[0]) && digits.contains(b[0])) {
      const std::string_view a_digits = consume_digits(a);
      const std::string_view b_digits = consume_digits(b);
      if (a_digits != b_digits) return std::pair(a_digits.size(), a_digits) < std::pair(b_digits.size(), b_digits);
    } else {
      if (a[0] != b[0]) return a[0] < b[0];
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() == b.empty() ? is_lexically_less : a.empty();
}

std::vector<std::string> expand_name_pattern(std::string_view pattern, double first, double last, double step) {
  const std::size_t percent = pattern.find('%');
  const std::size_t specifier = percent == pattern.npos ? percent : pattern.find_first_not_of(digits, percent + 1);
  const double count = std::floor((last - first) / step) + 1;
  if (specifier == pattern.npos || (pattern[specifier] != 'd' && pattern[specifier] != 'i') ||
      specifier > percent + 3 || !(count >= 1 && count <= 1e6)) {
    throw Error("data file pattern '{:.80}' from {} to {} must contain one %d and yield 1 to 1e6 names", pattern,
                to_text(first), to_text(last));
  }
  const auto width = static_cast<int>(to_number(pattern.substr(percent + 1, specifier - percent - 1)).value_or(1));
  std::vector<std::string> names(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = std::format("{}{:0{}.0f}{}", pattern.substr(0, percent), first + i * step, std::max(width, 1),
                           pattern.substr(specifier + 1));
  }
  return names;
}

double get_seconds_per_unit(std::string_view unit_name) {
  const std::string word = to_lower(trim(unit_name));
  if (word == "ms" || word.starts_with("msec") || word.starts_with("millis")) return 1e-3;
  if (word == "us" || word == "usec" || word == "\u00b5s" || word == "\\u00b5s") return 1e-6;
  if (word == "ns") return 1e-9;
  if (word.starts_with("min")) return 60;
  return word.starts_with('h') ? 3600 : 1;
}

KeyValuePairs split_key_value_lines(std::string_view text) {
  KeyValuePairs pairs;
  while (!text.empty()) {
    const std::string_view line = consume_line(text);
    if (const std::size_t equals = line.find('='); equals != line.npos)
      pairs.emplace_back(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
  }
  return pairs;
}

KeyValuePairs remove_generated_keys(KeyValuePairs pairs, std::string_view keys) {
  std::erase_if(pairs, [list = split_words(keys)](const auto& pair) {
    const std::string key = to_lower(pair.first);
    return key.starts_with("clearslice_") || key.starts_with("itk_") || std::ranges::contains(list, key);
  });
  return pairs;
}

HeaderFields::HeaderFields(const KeyValuePairs& pairs) {
  for (const auto& [key, value] : pairs) (*this)[to_lower(key)] = value;
}

std::string_view HeaderFields::get_text(std::string_view key) const {
  const auto found = find(key);
  return found == end() ? std::string_view() : found->second;
}

std::string format_custom_fields(const Header& header, std::string_view separator,
                                 std::optional<LengthUnit> file_unit) {
  std::string lines;
  const auto add_field = [&](std::string_view key, const auto& value) {
    lines += std::format("clearslice_{}{}{}\n", key, separator, to_text(value));
  };
  if (file_unit && file_unit != header.geometry.unit && !header.geometry.is_patient_space)
    add_field("unit", to_name(header.geometry.unit));
  if (header.channel_count > 1) add_field("kind", to_name(header.kind));
  if (header.has_alpha()) add_field("alpha", 1);
  if (const Padding& padding = header.encoding.padding; padding.is_set())
    add_field("padding", std::format("{} {}", to_text(padding.min), to_text(padding.max)));
  if (header.is_label_map) add_field("label_map", 1);
  if (header.display_inverted) add_field("inverted", 1);
  if (header.is_hounsfield) add_field("hounsfield", 1);
  if (header.seconds_per_frame > 0) add_field("seconds_per_frame", header.seconds_per_frame);
  std::vector<std::string> names;
  for (const std::string& name : header.channel_names) {
    std::ranges::replace_if(
        names.emplace_back(to_single_line(name.substr(0, 60))),
        [](char c) { return c == '|' || c == '\\' || c == '='; }, '/');
  }
  if (!names.empty()) add_field("names", join(names, "|"));
  return lines;
}

void apply_custom_fields(const HeaderFields& fields, Header& header) {
  const auto kinds = get_names(ChannelKind{});
  if (const auto kind = std::ranges::find(kinds, fields.get_text("clearslice_kind")); kind != kinds.end()) {
    header.kind = static_cast<ChannelKind>(kind - kinds.begin());
    if (!header.has_alpha() && fields.contains("clearslice_alpha")) header.encoding.alpha = Alpha::straight;
  }
  if (const auto padding = parse_number_list(fields.get_text("clearslice_padding"), "the padding"); padding.size() == 2)
    header.encoding.padding = {padding[0], padding[1]};
  if (const LengthUnit unit = parse_length_unit(fields.get_text("clearslice_unit")).unit;
      unit != LengthUnit::none && header.geometry.unit != LengthUnit::none) {
    header.geometry = convert_to_unit(header.geometry, unit);
  }
  header.is_label_map |= fields.contains("clearslice_label_map");
  header.display_inverted |= fields.contains("clearslice_inverted");
  header.is_hounsfield |= fields.contains("clearslice_hounsfield");
  header.seconds_per_frame = fields.get_number("clearslice_seconds_per_frame", header.seconds_per_frame);
  const auto names = split(fields.get_text("clearslice_names"), '|');
  if (!names.empty()) header.channel_names.assign(names.begin(), names.end());
}

std::string format_orientation_fields(const Geometry& geometry) {
  if (!geometry.is_patient_space && geometry.direction == glm::dmat3(1)) return "";
  return std::format("clearslice_direction={}\n{}", join(std::span(glm::value_ptr(geometry.direction), 9), " "),
                     geometry.is_patient_space ? "clearslice_patient_space=LPS\n" : "");
}

void apply_orientation_fields(const HeaderFields& fields, Geometry& geometry) {
  const std::vector<double> values = parse_number_list(fields.get_text("clearslice_direction"), "the direction");
  if (values.size() != 9) return;
  Geometry oriented;
  set_voxel_steps(oriented, glm::make_mat3(values.data()));
  geometry.direction = oriented.direction;
  geometry.is_patient_space = fields.contains("clearslice_patient_space");
}

std::string format_position_fields(const Geometry& geometry) {
  return std::format("clearslice_origin={}\nclearslice_spacing={}\nclearslice_length_unit={}\n",
                     join(std::span(glm::value_ptr(geometry.origin), 3), " "),
                     join(std::span(glm::value_ptr(geometry.spacing), 3), " "), to_name(geometry.unit));
}

void apply_position_fields(const HeaderFields& fields, Geometry& geometry) {
  const std::vector<double> origin = parse_number_list(fields.get_text("clearslice_origin"), "the origin");
  const std::vector<double> spacing = parse_number_list(fields.get_text("clearslice_spacing"), "the spacing");
  if (origin.size() != 3 || spacing.size() != 3) return;
  geometry.origin = glm::make_vec3(origin.data());
  geometry.spacing = glm::make_vec3(spacing.data());
  geometry.unit = parse_length_unit(fields.get_text("clearslice_length_unit")).unit;
}

}  // namespace clearslice::io
