#include "core/image/head_phantom.hpp"

#include <algorithm>
#include <array>
#include <glm/geometric.hpp>
#include <numbers>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/image/boxes.hpp"

// Shapes are signed distance functions in millimetres, negative inside. Axes are LPS: x left, y posterior, z superior.

namespace clearslice {
namespace {

using glm::vec3;

constexpr glm::ivec3 size(184, 232, 192);
constexpr vec3 origin(-91.5F, -121.5F, -90);

constexpr float air = 30;
constexpr float bone = 90;
constexpr float fluid = 170;
constexpr float muscle = 400;
constexpr float grey_matter = 490;
constexpr float deep_grey_matter = 580;
constexpr float marrow = 620;
constexpr float white_matter = 720;
constexpr float fat = 930;
constexpr float blood = 1080;

// The row loop vectorises only if these functions are inlined and branch-free.
[[gnu::always_inline]] inline float min(float a, float b) { return a < b ? a : b; }
[[gnu::always_inline]] inline float max(float a, float b) { return a > b ? a : b; }
[[gnu::always_inline]] inline float saturate(float x) { return min(max(x, 0), 1); }
[[gnu::always_inline]] inline float hypot(float a, float b, float c = 0) { return std::sqrt(a * a + b * b + c * c); }

[[gnu::always_inline]] inline float eval_ellipsoid(vec3 p, vec3 centre, vec3 radii) {
  const float scaled =
      hypot((p.x - centre.x) * (1 / radii.x), (p.y - centre.y) * (1 / radii.y), (p.z - centre.z) * (1 / radii.z));
  return (scaled - 1) * (radii.x + radii.y + radii.z + 3 * min(radii.x, min(radii.y, radii.z))) * (1.0F / 6);
}

[[gnu::always_inline]] inline float blend_shapes(float a, float b, float width) {
  const float overlap = max(width - std::abs(a - b), 0);
  return min(a, b) - overlap * overlap * (0.25F / width);
}

[[gnu::always_inline]] inline void paint_tissue(float& value, float distance, float tissue) {
  value += (tissue - value) * saturate(0.5F - distance);
}

// A sum of plane waves with one wavelength and random directions. Its zero set models the sulci of the brain.
class WaveField {
 public:
  WaveField(float wavelength, int seed) {
    for (int wave = 0; wave < wave_count; ++wave) {
      const int counter = 4 * (seed * wave_count + wave);
      const vec3 direction(generate_normal(counter), generate_normal(counter + 1), generate_normal(counter + 2));
      frequency_[wave] = glm::normalize(direction) * (2 * std::numbers::pi_v<float> / wavelength);
      for (int x = 0; x < size.x; ++x) {
        const float angle = frequency_[wave].x * x + 9 * generate_normal(counter + 3);
        cosine_[wave][x] = std::cos(angle);
        sine_[wave][x] = std::sin(angle);
      }
    }
  }

  // The field's values along x at (y, z). Their standard deviation is about 1.
  std::array<float, size.x> compute_row(float y, float z) const {
    std::array<float, size.x> sums{};
    for (int wave = 0; wave < wave_count; ++wave) {
      const float angle = frequency_[wave].y * y + frequency_[wave].z * z;
      const float cosine = 0.35F * std::cos(angle);
      const float sine = 0.35F * std::sin(angle);
      for (int x = 0; x < size.x; ++x) sums[x] += cosine * cosine_[wave][x] - sine * sine_[wave][x];
    }
    return sums;
  }

 private:
  static constexpr int wave_count = 16;
  std::array<vec3, wave_count> frequency_;
  std::array<std::array<float, size.x>, wave_count> cosine_;
  std::array<std::array<float, size.x>, wave_count> sine_;
};

// In the functions below, p.x is the distance from the midline, `coarse` and `fine` are WaveField values, and `vault`
// is the signed distance to the inner surface of the skull.
[[gnu::always_inline]] inline float shade_face_and_scalp(vec3 p, float vault, float coarse, float fine) {
  const float neck = max(hypot(p.x, p.y - 22) - 52, p.z + 20);
  float skin = blend_shapes(vault - 13, blend_shapes(eval_ellipsoid(p, {0, -42, -42}, {58, 54, 62}), neck, 14), 12);
  skin = blend_shapes(skin, eval_ellipsoid({p.x, p.y - 0.35F * (p.z + 26), p.z}, {0, -100, -26}, {11, 15, 22}), 7);
  skin = blend_shapes(skin, eval_ellipsoid(p, {77, 16, -16}, {7, 13, 22}), 4);

  float value = air;
  paint_tissue(value, skin, muscle + 80);
  paint_tissue(value, skin + 1.6F, fat + 35 * fine);
  paint_tissue(value, skin + 5 + 0.4F * coarse, muscle + 22 * fine);
  paint_tissue(value, max(2.2F * std::abs(coarse) + 0.3F * fine - 0.1F, max(skin + 5, 9 - vault)), fat - 150);

  const float spine = max(hypot(p.x * 0.8F, p.y - 19) - 17, p.z + 40);
  paint_tissue(value, spine, bone);
  paint_tissue(value, spine + 2, marrow + 50 * fine);
  const float airway = eval_ellipsoid(p, {5.5F, -62, -34}, {4.5F, 40, 17}) + 0.8F * coarse;
  paint_tissue(value, min(airway, eval_ellipsoid(p, {27, -64, -36}, {13, 17, 14}) + 0.6F * coarse), air);
  paint_tissue(value, eval_ellipsoid(p, {0, -16, -62}, {11, 7, 34}), air);

  paint_tissue(value, vault - 7, bone);
  paint_tissue(value, std::abs(vault - 3.6F) - 1 - 0.25F * coarse, marrow + 80 * fine);

  paint_tissue(value, eval_ellipsoid({p.x + 0.25F * (p.y + 66), p.y, p.z}, {31, -66, -7}, {16, 24, 15}),
               fat + 30 * fine);
  const float eye = eval_ellipsoid(p, {32, -75, -7}, {12, 12, 12});
  paint_tissue(value, eye - 1, muscle);
  paint_tissue(value, eye, fluid);
  paint_tissue(value, eval_ellipsoid(p, {32, -83, -7}, {4.5F, 2.2F, 4.5F}), grey_matter);
  return value;
}

[[gnu::always_inline]] inline void paint_brain(float& value, vec3 p, float vault, float coarse, float fine,
                                               float folia) {
  const float cerebellum = eval_ellipsoid(p, {10, 56, -24}, {40, 29, 21});
  const float stem =
      max(hypot(p.x, p.y - 17 + 0.16F * p.z) - 7 - 6 * saturate(1.3F - std::abs(p.z + 22) * 0.06F), p.z - 8);
  paint_tissue(value, min(vault, stem - 3), fluid);

  const float depth = -max(max(vault + 2.2F, 2 - cerebellum), min(2.5F - stem, -2 - p.z));
  const float sulcus = hypot(2.9F * coarse, max(depth - 16, 0)) - 0.55F;
  const float callosum = eval_ellipsoid(p, {0, 6, 14}, {60, 40, 27});
  const float fissure = hypot(p.x, max(-callosum, 0)) - 0.9F;
  const float cortex = min(depth, min(sulcus, fissure));
  paint_tissue(value, -cortex, grey_matter + 8 * fine);
  paint_tissue(value, 2.5F - cortex, white_matter + 6 * fine + 8 * coarse);

  const float thalamus = eval_ellipsoid(p, {11, 15, 13}, {9, 15, 9});
  const float putamen = eval_ellipsoid({p.x - 0.25F * p.y, p.y, p.z}, {27, -5, 13}, {5.5F, 16, 10});
  paint_tissue(value, 0.7F * min(thalamus, min(putamen, eval_ellipsoid(p, {13, -17, 20}, {5, 9, 8}))),
               deep_grey_matter);
  const float offset_y = p.y - 6;
  const vec3 arched(p.x - 0.008F * offset_y * offset_y, p.y, p.z + 0.011F * offset_y * offset_y);
  paint_tissue(value,
               min(eval_ellipsoid(arched, {6, 8, 29}, {5.5F, 38, 6}), eval_ellipsoid(p, {0, 8, 10}, {1.8F, 15, 9})),
               fluid);

  const float lobes = max(cerebellum, vault + 2);
  paint_tissue(value, lobes, grey_matter + 70 * folia);
  paint_tissue(value, max(lobes + 3, lobes + 11 - 4 * folia), white_matter);
  paint_tissue(value, stem, white_matter - 30 + 10 * fine);
}

[[gnu::always_inline]] inline float eval_vault(vec3 p) {
  const float dome = eval_ellipsoid({p.x * (1 - 0.0013F * p.y), p.y, p.z}, {0, 4, 24}, {66, 86, 62});
  const float floor = -48 + 22 * saturate((30 - p.y) * 0.04F) + 32 * saturate((-18 - p.y) * 0.03F);
  return -blend_shapes(-blend_shapes(dome, eval_ellipsoid(p, {0, 50, -20}, {52, 35, 28}), 12), p.z - floor, 10);
}

void draw_ball(const MutableVolumeView& voxels, vec3 centre, float radius, float tissue) {
  const vec3 position = centre - origin;
  const Box box = Box{glm::ivec3(position - radius), glm::ivec3(position + radius + 2.0F)}.clip_to(make_box(size));
  for_each_voxel(box, [&](glm::ivec3 index) {
    std::int16_t& voxel = voxels.get_data<std::int16_t>()[voxels.get_offset(index)];
    float value = voxel;
    paint_tissue(value, glm::distance(position, vec3(index)) - radius, tissue);
    voxel = static_cast<std::int16_t>(value);
  });
}

// Draws arteries as branching, narrowing random walks from the base of the brain to the skull.
void draw_vessels(const MutableVolumeView& voxels) {
  struct Tip {
    vec3 position;
    vec3 direction;
    float radius;
  };
  std::vector<Tip> tips;
  for (const float side : {-1.0F, 1.0F}) {
    for (const vec3 direction : {vec3(side, 0.1F, 0.3F), vec3(0.1F * side, -1, 0.8F), vec3(0.7F * side, 1, 0.4F)}) {
      tips.push_back({{12 * side, -8, -8}, direction, 1.7F});
    }
  }
  std::uint64_t counter = 1000;
  const auto generate_offset = [&] {
    return counter += 3, vec3(generate_normal(counter), generate_normal(counter + 1), generate_normal(counter + 2));
  };
  while (!tips.empty()) {
    Tip tip = tips.back();
    tips.pop_back();
    for (int step = 1; tip.radius > 0.4F && eval_vault({std::abs(tip.position.x), tip.position.y, tip.position.z}) < -1;
         ++step) {
      draw_ball(voxels, tip.position, tip.radius, blood);
      tip.direction = glm::normalize(tip.direction + 0.1F * generate_offset() + vec3(0, 0, 0.008F));
      tip.position += 0.8F * tip.direction;
      tip.radius *= 0.993F;
      if (step % 22 == 0) tips.push_back({tip.position, tip.direction + 0.7F * generate_offset(), 0.75F * tip.radius});
    }
  }
}

}  // namespace

Image make_head_phantom() {
  Image image({.size = size,
               .encoding = {VoxelType::int16},
               .geometry = {.origin = origin, .unit = LengthUnit::mm, .is_patient_space = true},
               .display_range = ValueRange{0, 1000}});
  const MutableVolumeView voxels = image.get_frame();
  const WaveField coarse_field(27, 1);
  const WaveField fine_field(7, 2);
  parallel_for(std::int64_t{size.y} * size.z, [&](std::int64_t row) {
    const std::int64_t slice = row / size.y;
    const float y = origin.y + row % size.y;
    const float z = origin.z + slice;
    const auto coarse = coarse_field.compute_row(y, z);
    const auto fine = fine_field.compute_row(y, z);
    const float folia = std::sin(15 * std::atan2(z + 22, y - 30) + 0.1F * y);
    std::int16_t* const out = voxels.get_data<std::int16_t>() + row * size.x;
    for (int x = 0; x < size.x; ++x) {
      const vec3 p(std::abs(origin.x + x), y, z);
      const float vault = eval_vault(p);
      float value = shade_face_and_scalp(p, vault, coarse[x], fine[x]);
      paint_brain(value, p, vault, coarse[x], fine[x], folia + 0.3F * fine[x]);
      out[x] = static_cast<std::int16_t>(static_cast<int>(value));
    }
  });
  draw_vessels(voxels);
  // Low-contrast lesions of decreasing radius, which show how much detail a filter preserves.
  for (int i = 0; i < 5; ++i) draw_ball(voxels, {-30 + 0.6F * i * i, 26 + 7 * i, 22}, 2.8F - 0.45F * i, grey_matter);
  return image;
}

}  // namespace clearslice
