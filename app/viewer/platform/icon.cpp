#include "app/viewer/platform/icon.hpp"

#include <algorithm>
#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/vec2.hpp>
#include <glm/vec4.hpp>

namespace clearslice::viewer {
namespace {

float sample_noise(glm::vec2 point) {
  const glm::uvec2 cell((point + 1.0F) * 8.0F);
  std::uint32_t hash = cell.x * 0x9e3779b1U + cell.y * 0x85ebca77U;
  hash = (hash ^ hash >> 15) * 0x2c1b3c6dU;
  return static_cast<float>(hash >> 24) / 255;
}

}  // namespace

std::vector<std::uint8_t> render_icon(int size) {
  const glm::vec4 background(24, 30, 40, 255);
  const glm::vec4 smooth(77, 190, 224, 255);
  const glm::vec4 dark(58, 70, 88, 255);
  const glm::vec4 bright(214, 222, 232, 255);
  // Shapes are signed distance functions on the square [-1, 1] x [-1, 1].
  const auto compute_coverage = [size](float distance) { return std::clamp(0.5F - distance * size / 2, 0.0F, 1.0F); };

  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      const glm::vec2 point = (glm::vec2(x, y) + 0.5F) * (2.0F / size) - 1.0F;
      const float divider_distance = glm::dot(point, glm::vec2(0.94F, 0.34F));
      const float disc_distance = std::max(glm::length(point) - 0.72F, 0.05F - std::abs(divider_distance));
      glm::vec4 colour =
          glm::mix(background, divider_distance > 0 ? smooth : glm::mix(dark, bright, sample_noise(point)),
                   compute_coverage(disc_distance));
      colour.a *= compute_coverage(glm::length(glm::max(glm::abs(point) - 0.6F, 0.0F)) - 0.4F);
      for (int channel = 0; channel < 4; ++channel) pixels.push_back(static_cast<std::uint8_t>(colour[channel]));
    }
  }
  return pixels;
}

}  // namespace clearslice::viewer
