#include "core/base/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <ranges>

#include "core/base/enum_names.hpp"
#include "core/base/error.hpp"

namespace clearslice {
namespace {

template <class Number>
std::optional<Number> try_parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const char* const end = std::to_address(text.end());
  const auto [parsed_end, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc{} || parsed_end != end || !std::isfinite(1.0 * number)) return {};
  return number;
}

template <class Real>
std::string format_shortest(Real value) {
  const bool is_fixed = value == 0 || (std::abs(value) >= Real(1e-4) && std::abs(value) < Real(1e16));
  char buffer[48];
  const std::chars_format notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  return {buffer, std::to_chars(buffer, std::end(buffer), value, notation).ptr};
}

}  // namespace

std::string_view trim(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(whitespace) + 1);
  return text.substr(std::min(text.find_first_not_of(whitespace), text.size()));
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return result;
}

std::string normalize_keyword(std::string_view text) { return to_lower(trim(text)); }

std::string get_lower_case_extension(const std::filesystem::path& path) { return to_lower(path.extension().string()); }

std::string to_single_line(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (const auto field : std::views::split(text, separator)) fields.push_back(trim({field.begin(), field.end()}));
  return fields;
}

std::string quote_argument(std::string_view argument) {
  const auto is_shell_safe = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("_-./,:+@").contains(c);
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_shell_safe)) return std::string(argument);
  std::string quoted = "'";
  for (const char c : argument) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

std::string quote_path(const std::filesystem::path& path) {
  return quote_argument((path.string().starts_with('-') ? "./" : "") + path.string());
}

std::optional<double> to_number(std::string_view text) { return try_parse<double>(text); }

double parse_number(std::string_view text) {
  if (const auto number = to_number(text)) return *number;
  throw UsageError("'{}' is not a finite number", text);
}

double parse_in_range(std::string_view text, double low, double high) {
  const double value = parse_number(text);
  if (value < low || value > high)
    throw UsageError("'{}' is outside the range {} to {}", text, to_text(low), to_text(high));
  return value;
}

int parse_integer(std::string_view text) {
  if (const auto number = try_parse<int>(text)) return *number;
  throw UsageError("'{}' is not a 32-bit integer", text);
}

std::vector<double> parse_numbers(std::string_view text, char separator) {
  std::vector<double> numbers;
  for (const std::string_view field : split(text, separator)) numbers.push_back(parse_number(field));
  return numbers;
}

bool parse_bool(std::string_view text) {
  return find_name_index(std::to_array<std::string_view>({"false", "true"}), text) == 1;
}

std::string to_text(double value) { return format_shortest(value); }
std::string to_text(float value) { return format_shortest(value); }

std::string join(std::span<const double> numbers, std::string_view separator, std::format_string<double&> format) {
  return join(numbers | std::views::transform([&](double number) { return std::format(format, number); }), separator);
}

}  // namespace clearslice
