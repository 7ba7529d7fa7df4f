#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <glm/vec2.hpp>

#include "core/image/box.hpp"

namespace clearslice {

// The base-2 logarithm of the relative noise level, on a coarse grid of equal cells that spans a frame. It is
// interpolated linearly between cell centres. It is small enough to be a kernel parameter.
struct LevelGrid {
  static constexpr int max_cell_count = 512;
  static constexpr int min_octave = -3;
  static constexpr int max_octave = 2;
  static constexpr float steps_per_octave = 16;

  glm::ivec3 size{1};
  std::array<std::int8_t, max_cell_count> steps{};  // x varies fastest

  bool is_uniform() const { return steps == decltype(steps){}; }

  CLEARSLICE_HOST_DEVICE int get_offset(glm::ivec3 cell) const { return (cell.z * size.y + cell.y) * size.x + cell.x; }
  CLEARSLICE_HOST_DEVICE float get_octave(glm::ivec3 cell) const { return steps[get_offset(cell)] / steps_per_octave; }

  // The position of voxel `index` along `axis`, in cells from the first cell's centre.
  CLEARSLICE_HOST_DEVICE float to_position(int index, int axis, glm::ivec3 frame_size) const {
    const float position = (index + 0.5F) * (static_cast<float>(size[axis]) / frame_size[axis]) - 0.5F;
    return glm::clamp(position, 0.0F, size[axis] - 1.0F);
  }

  // Interpolates along y and z in column `cell_x`, at the row of voxel `index`.
  CLEARSLICE_HOST_DEVICE float interpolate_column(int cell_x, glm::ivec3 index, glm::ivec3 frame_size) const {
    const glm::vec2 position(to_position(index.y, 1, frame_size), to_position(index.z, 2, frame_size));
    const glm::ivec2 low(position);
    const glm::ivec2 high = glm::min(low + 1, glm::ivec2(size.y, size.z) - 1);
    const auto interpolate_y = [&](int z) {
      const float first = get_octave({cell_x, low.x, z});
      return first + (get_octave({cell_x, high.x, z}) - first) * (position.x - low.x);
    };
    return interpolate_y(low.y) + (interpolate_y(high.y) - interpolate_y(low.y)) * (position.y - low.y);
  }

  // The octaves of `capacity` voxels along x, `spacing` apart from `first` on.
  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void interpolate_run(glm::ivec3 first, glm::ivec3 frame_size, float* octaves) const {
    float positions[capacity];
    for (int i = 0; i < capacity; ++i) positions[i] = to_position(first.x + i * spacing, 0, frame_size);
    int cell_x = static_cast<int>(positions[0]);
    float low = interpolate_column(cell_x, first, frame_size);
    for (int i = 0; i < capacity; ++i) octaves[i] = low;
    for (; cell_x < positions[capacity - 1]; ++cell_x) {
      const float high = interpolate_column(cell_x + 1, first, frame_size);
      for (int i = 0; i < capacity; ++i) {
        const float fraction = positions[i] - cell_x;
        octaves[i] = fraction < 0 ? octaves[i] : fraction < 1 ? low + (high - low) * fraction : high;
      }
      low = high;
    }
  }

  // The relative noise level at voxel `index`.
  double get_level(glm::ivec3 index, glm::ivec3 frame_size) const {
    float octave = 0;
    interpolate_run<1, 1>(index, frame_size, &octave);
    return std::exp2(octave);
  }

  bool operator==(const LevelGrid&) const = default;
};

}  // namespace clearslice
