#pragma once

#include <cstdint>
#include <glm/vec3.hpp>

#include "core/base/enum_names.hpp"

namespace clearslice {

// An sRGB colour with the memory layout of one pixel of an rgba8 target.
struct Rgba {
  std::uint8_t r = 0;
  std::uint8_t g = 0;
  std::uint8_t b = 0;
  std::uint8_t a = 255;

  bool operator==(const Rgba&) const = default;
};

// `coolwarm` and `blue_orange` are diverging maps.
enum class ColourMap { grey, viridis, magma, inferno, cividis, hot, coolwarm, blue_orange };
constexpr auto get_names(ColourMap) {
  return std::to_array<std::string_view>(
      {"grey", "viridis", "magma", "inferno", "cividis", "hot", "coolwarm", "blue-orange"});
}

// `fraction` and the components of the result are in [0, 1].
glm::vec3 map_colour(ColourMap map, double fraction);

// A saturated colour that differs strongly from those of nearby labels. `label` is at least 1.
glm::vec3 get_label_colour(int label);

Rgba to_rgba(glm::vec3 colour);
inline glm::vec3 to_float_rgb(Rgba colour) { return glm::vec3(colour.r, colour.g, colour.b) / 255.0f; }

}  // namespace clearslice
