#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/image/header.hpp"
#include "core/io/base/source_details.hpp"

// Parsing and formatting of text headers.
namespace clearslice::io {

std::vector<std::string_view> split_words(std::string_view text);

// Removes the first line from `text`, and returns it without its line terminator.
std::string_view consume_line(std::string_view& text);

// `field_name` identifies the input in the Error that parse_number_list and to_count throw for an invalid value.
std::vector<double> parse_number_list(std::string_view text, std::string_view field_name);
std::int64_t to_count(double number, std::string_view field_name);

// Parses the list of non-negative integers at the start of `text`, such as "(3, 4)" or "[3, 4]". Throws Error.
std::vector<std::int64_t> parse_shape(std::string_view text);

inline std::string format_vector(glm::ivec3 vector) {
  return std::format("({}, {}, {})", vector.x, vector.y, vector.z);
}

// Compares runs of digits numerically, so that "slice2" precedes "slice10".
bool is_less_in_natural_order(std::string_view a, std::string_view b);

// Expands a `pattern` with one %d, such as "slice%03d.raw", for the indices from `first` to `last` inclusive.
std::vector<std::string> expand_name_pattern(std::string_view pattern, double first, double last, double step);

double get_seconds_per_unit(std::string_view unit_name);  // 1 for an unknown unit

// Parses the "key = value" lines of `text`, in order.
KeyValuePairs split_key_value_lines(std::string_view text);
// Removes the entries that an encoder regenerates: those with the prefix "clearslice_" or "itk_", and those in `keys`,
// which is a space-separated list in lower case.
KeyValuePairs remove_generated_keys(KeyValuePairs pairs, std::string_view keys);

// A header's entries by lower-case key.
struct HeaderFields : std::map<std::string, std::string, std::less<>> {
  HeaderFields() = default;
  explicit HeaderFields(const KeyValuePairs& pairs);
  std::string_view get_text(std::string_view key) const;  // empty if `key` is missing
  double get_number(std::string_view key, double fallback) const { return to_number(get_text(key)).value_or(fallback); }
};

// Formats the channel, display and time properties of `header` as "clearslice_*" lines, for formats that allow custom
// fields. `file_unit` is the unit in which the encoder writes the geometry, if it may differ from the header's.
std::string format_custom_fields(const Header& header, std::string_view separator,
                                 std::optional<LengthUnit> file_unit = {});
void apply_custom_fields(const HeaderFields& fields, Header& header);

// The same for the parts of a geometry that a format has no fields for: the direction and whether it is in patient
// space; and the origin, the spacing and their unit.
std::string format_orientation_fields(const Geometry& geometry);
void apply_orientation_fields(const HeaderFields& fields, Geometry& geometry);
std::string format_position_fields(const Geometry& geometry);
void apply_position_fields(const HeaderFields& fields, Geometry& geometry);

}  // namespace clearslice::io
