#include "core/render/colour.hpp"

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <numbers>
#include <utility>

namespace clearslice {
namespace {

// Evenly spaced colours, as 0xRRGGBB. Viridis, magma and inferno are by Nathaniel Smith, Stefan van der Walt and Eric
// Firing; cividis is by Jamie Nunez, Christopher Anderton and Ryan Renslow; coolwarm is by Kenneth Moreland.
constexpr auto grey = std::to_array<std::uint32_t>({0x000000, 0xffffff});
constexpr auto viridis = std::to_array<std::uint32_t>(
    {0x440154, 0x470d60, 0x48186a, 0x482374, 0x472d7b, 0x453681, 0x424086, 0x3f4989, 0x3b528b, 0x375a8d, 0x33638d,
     0x2f6a8e, 0x2c728e, 0x297a8e, 0x26818e, 0x23898e, 0x21908c, 0x1f988b, 0x1f9f88, 0x21a685, 0x28ae80, 0x31b57b,
     0x3ebc74, 0x4cc26c, 0x5dc963, 0x6ece58, 0x82d34c, 0x96d83f, 0xabdc32, 0xc0df24, 0xd5e21a, 0xeae51a, 0xfde725});
constexpr auto magma = std::to_array<std::uint32_t>(
    {0x000004, 0x030311, 0x0a0822, 0x130d33, 0x1d1146, 0x28115a, 0x36106a, 0x430f76, 0x50127c, 0x5d177f, 0x691c81,
     0x762181, 0x822681, 0x8f2a81, 0x9c2e7f, 0xa9327d, 0xb63779, 0xc33b75, 0xcf4170, 0xdb486a, 0xe65163, 0xee5c5e,
     0xf5695c, 0xf9785d, 0xfb8761, 0xfd9668, 0xfea571, 0xfeb47b, 0xfec387, 0xfed194, 0xfde0a2, 0xfceeb0, 0xfcfdbf});
constexpr auto inferno = std::to_array<std::uint32_t>(
    {0x000004, 0x040312, 0x0b0724, 0x150b37, 0x210c4a, 0x2e0a5a, 0x3c0965, 0x4a0c6b, 0x57106d, 0x63146e, 0x70196e,
     0x7d1e6d, 0x89226a, 0x962766, 0xa32b61, 0xaf315c, 0xbb3755, 0xc63e4d, 0xd14644, 0xdb4f3b, 0xe35932, 0xeb6528,
     0xf1711e, 0xf67f14, 0xf98d0a, 0xfb9c06, 0xfcab0f, 0xfbba1f, 0xf9ca32, 0xf5d949, 0xf2e865, 0xf3f586, 0xfcffa4});
constexpr auto cividis = std::to_array<std::uint32_t>(
    {0x00224e, 0x00285b, 0x002e6a, 0x043371, 0x1a386f, 0x273e6e, 0x32436d, 0x3b496c, 0x434e6c, 0x4b546c, 0x52596d,
     0x5a5f6e, 0x61656f, 0x686a71, 0x6f7073, 0x757676, 0x7c7b78, 0x848179, 0x8b8778, 0x938d78, 0x9b9376, 0xa39a75,
     0xaba072, 0xb3a670, 0xbbad6c, 0xc3b469, 0xccba64, 0xd4c15f, 0xddc958, 0xe6d051, 0xefd748, 0xf8df3c, 0xfee838});
constexpr auto coolwarm = std::to_array<std::uint32_t>(
    {0x3b4cc0, 0x445acc, 0x4d68d7, 0x5775e1, 0x6282ea, 0x6c8ef1, 0x779af7, 0x82a5fb, 0x8db0fe, 0x98b9ff, 0xa3c2fe,
     0xaec9fc, 0xb8d0f9, 0xc2d5f4, 0xccd9ee, 0xd5dbe6, 0xdddddd, 0xe5d8d1, 0xecd3c5, 0xf1ccb9, 0xf4c4ad, 0xf7bba0,
     0xf7b194, 0xf7a687, 0xf49a7b, 0xf18d6f, 0xec7f63, 0xe57058, 0xde604d, 0xd55042, 0xcb3e38, 0xc0282f, 0xb40426});
constexpr auto hot = std::to_array<std::uint32_t>({0x000000, 0xff0000, 0xffff00, 0xffffff});
constexpr auto blue_orange = std::to_array<std::uint32_t>({0xb4e1ff, 0x2f7fd0, 0x101010, 0xc8641e, 0xffd9a0});

constexpr auto maps =
    std::to_array<std::span<const std::uint32_t>>({grey, viridis, magma, inferno, cividis, hot, coolwarm, blue_orange});
static_assert(maps.size() == get_names(ColourMap{}).size());

glm::vec3 unpack_colour(std::uint32_t colour) {
  return glm::vec3(colour >> 16, colour >> 8 & 255, colour & 255) / 255.0f;
}

}  // namespace

glm::vec3 map_colour(ColourMap map, double fraction) {
  const std::span<const std::uint32_t> control_points = maps[std::to_underlying(map)];
  const double position = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(control_points.size() - 1);
  const std::size_t lower_index = std::min(static_cast<std::size_t>(position), control_points.size() - 2);
  return glm::mix(unpack_colour(control_points[lower_index]), unpack_colour(control_points[lower_index + 1]),
                  static_cast<float>(position - static_cast<double>(lower_index)));
}

glm::vec3 get_label_colour(int label) {
  const auto hue = static_cast<float>(std::fmod((label - 1) * (std::numbers::phi - 1), 1.0));
  const glm::vec3 pure = glm::clamp(glm::abs(glm::mod(6 * hue + glm::vec3(0, 4, 2), 6.0f) - 3.0f) - 1.0f, 0.0f, 1.0f);
  return glm::mix(glm::vec3(1), pure, (label - 1) / 8 % 2 ? 0.55f : 0.85f) * ((label - 1) / 16 % 2 ? 0.75f : 1.0f);
}

Rgba to_rgba(glm::vec3 colour) {
  const glm::vec<3, std::uint8_t> bytes(glm::round(glm::clamp(colour, 0.0f, 1.0f) * 255.0f));
  return {bytes.x, bytes.y, bytes.z};
}

}  // namespace clearslice
