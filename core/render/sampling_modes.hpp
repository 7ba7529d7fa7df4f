#pragma once

#include <array>
#include <string_view>

namespace clearslice {

enum class Interpolation { nearest, linear, cubic };
constexpr auto get_names(Interpolation) { return std::to_array<std::string_view>({"nearest", "linear", "cubic"}); }

// How the samples across a slab are reduced to one value.
enum class CombineMode { max, min, mean };
constexpr auto get_names(CombineMode) { return std::to_array<std::string_view>({"max", "min", "mean"}); }

enum class VolumeMode { shaded, mip };
constexpr auto get_names(VolumeMode) { return std::to_array<std::string_view>({"shaded", "mip"}); }

// Selects the source, the filter result, or the residual (source minus result).
enum class Stage { before, after, removed };
constexpr auto get_names(Stage) { return std::to_array<std::string_view>({"before", "after", "removed"}); }

}  // namespace clearslice
