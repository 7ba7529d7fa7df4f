#pragma once

#include <string>
#include <string_view>

namespace clearslice {

// Formats `value` with about four significant digits, followed by `unit`.
std::string format_quantity(double value, std::string_view unit = {});

// Rounds `value` to a power of ten between a thousandth and a hundredth of `span`, so that dragging gives short
// numbers.
double round_for_span(double value, double span);

}  // namespace clearslice
