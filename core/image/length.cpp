#include "core/image/length.hpp"

#include <algorithm>
#include <format>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace clearslice {

double to_millimetres(LengthUnit unit) {
  constexpr std::array factors{1.0, 1e3, 10.0, 1.0, 1e-3, 1e-6, 1e-7};
  return factors[static_cast<std::size_t>(unit)];
}

ScaledUnit parse_length_unit(std::string_view spelling) {
  using enum LengthUnit;
  static constexpr std::pair<std::string_view, ScaledUnit> spellings[] = {
      {"m meter metre", {m}},
      {"cm centimeter centimetre", {cm}},
      {"mm millimeter millimetre", {mm}},
      {"um micron micrometer micrometre \u00b5m \u03bcm \xb5m \\u00b5m \\u03bcm", {um}},
      {"nm nanometer nanometre", {nm}},
      {"a angstrom \u00c5 \u00e5 \u212b \u00e5ngstr\u00f6m \u00c5ngstr\u00f6m \xc5 \\u00c5 \\u212b", {angstrom}},
      {"pm", {angstrom, 0.01}},
      {"km", {m, 1000}},
      {"in inch inche", {mm, 25.4}}};
  std::string word = normalize_keyword(spelling);
  if (word.empty()) return {};
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  for (const auto& [names, unit] : spellings) {
    if (std::ranges::count(split(names, ' '), word)) return unit;
  }
  return {};
}

Length parse_length(std::string_view text) {
  text = trim(text);
  const std::size_t number_end = text.find_last_of("0123456789. ") + 1;
  if (number_end == 0) throw UsageError("'{}' is not a length such as 1.5 (pixels) or 1.5mm", text);
  const std::string spelling = to_lower(text.substr(number_end));
  const ScaledUnit unit = parse_length_unit(spelling);
  if (unit.unit == LengthUnit::none && !spelling.empty() && spelling != "px") {
    throw UsageError("the unit '{}' is not one of px, m, cm, mm, um, nm, angstrom, in", text.substr(number_end));
  }
  const Length length{parse_number(text.substr(0, number_end)) * unit.factor, unit.unit};
  if (length.value < 0) throw UsageError("the length '{}' is negative", text);
  return length;
}

std::string to_string(const Length& length) { return to_text(length.value).append(to_name(length.unit)); }

}  // namespace clearslice
