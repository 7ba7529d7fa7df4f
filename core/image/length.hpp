#pragma once

#include <string>
#include <string_view>

#include "core/base/enum_names.hpp"

namespace clearslice {

enum class LengthUnit { none, m, cm, mm, um, nm, angstrom };
constexpr auto get_names(LengthUnit) {
  return std::to_array<std::string_view>({"", "m", "cm", "mm", "um", "nm", "angstrom"});
}

// The length of one `unit` in millimetres; 1 for LengthUnit::none.
double to_millimetres(LengthUnit unit);

// A unit expressed as `factor` times `unit`: for example, an inch is 25.4 mm.
struct ScaledUnit {
  LengthUnit unit = LengthUnit::none;
  double factor = 1;
};
ScaledUnit parse_length_unit(std::string_view spelling);  // returns LengthUnit::none if `spelling` is unknown

// If `unit` is `none`, `value` is in pixels of the axis with the smallest spacing.
struct Length {
  double value = 0;
  LengthUnit unit = LengthUnit::none;

  bool operator==(const Length&) const = default;
};

// Parses "1.5", "1.5px", "1.5mm" or "2 µm". Throws UsageError if `text` is malformed or negative.
Length parse_length(std::string_view text);
std::string to_string(const Length& length);

}  // namespace clearslice
