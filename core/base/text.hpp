#pragma once

#include <filesystem>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clearslice {

constexpr std::string_view whitespace{" \t\r\n\0", 5};  // includes NUL, which pads text in file headers

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);                              // ASCII letters only, in any locale
std::string normalize_keyword(std::string_view text);                     // trims and converts to lower case
std::string get_lower_case_extension(const std::filesystem::path& path);  // the last extension, with its dot
std::string to_single_line(std::string_view text);                        // replaces control characters with spaces
// Splits `text` at each `separator` and trims the fields. Returns no fields if `text` is empty.
std::vector<std::string_view> split(std::string_view text, char separator);

// Quotes `argument` for a POSIX shell, unless it has no special characters.
std::string quote_argument(std::string_view argument);
// Like quote_argument, and prefixes "./" to a `path` that would be parsed as an option.
std::string quote_path(const std::filesystem::path& path);

std::optional<double> to_number(std::string_view text);  // empty unless `text` is a finite number

// These parse user input independently of the locale. They throw UsageError for invalid text or non-finite numbers.
double parse_number(std::string_view text);
double parse_in_range(std::string_view text, double low, double high);
int parse_integer(std::string_view text);
std::vector<double> parse_numbers(std::string_view text, char separator = ',');
bool parse_bool(std::string_view text);  // accepts "true" or "false"

// The shortest text that parses back to `value`. Unlike "{}", it is in fixed notation from 1e-4 to 1e16.
std::string to_text(double value);
std::string to_text(float value);

template <class Value>
std::string to_text(const Value& value) {
  return std::format("{}", value);
}

// Concatenates to_text of each element, with `separator` between them.
template <class Range>
std::string join(Range&& elements, std::string_view separator) {
  std::string text;
  for (bool is_first = true; const auto& element : elements) {
    text.append(std::exchange(is_first, false) ? "" : separator).append(to_text(element));
  }
  return text;
}

// Concatenates `numbers`, each formatted with `format` (such as "{:.3g}"), with `separator` between them.
std::string join(std::span<const double> numbers, std::string_view separator, std::format_string<double&> format);

}  // namespace clearslice
