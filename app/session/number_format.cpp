#include "app/session/number_format.hpp"

#include <cmath>
#include <format>

#include "core/analysis/measure.hpp"

namespace clearslice {

std::string format_quantity(double value, std::string_view unit) {
  return std::format("{}{}{}", format_short_number(value), unit.empty() || unit == "°" ? "" : " ", unit);
}

double round_for_span(double value, double span) {
  if (!std::isnormal(span)) return value;
  const double exponent = std::floor(std::log10(std::abs(span))) - 2;
  const double power = std::pow(10.0, std::abs(exponent));  // a positive power of ten is exact in floating point
  return exponent < 0 ? std::round(value * power) / power : std::round(value / power) * power;
}

}  // namespace clearslice
