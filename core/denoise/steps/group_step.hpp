#pragma once

#include <algorithm>
#include <cstdint>
#include <glm/vec4.hpp>

#include "core/image/box.hpp"
#include "core/noise/level_grid.hpp"

namespace clearslice::bm4d {

constexpr int block_voxel_count = 64;
constexpr int max_joint_channels = 4;

// A search window consists of runs of consecutive candidates along x, which fit a SIMD vector or a thread's registers.
constexpr int run_length = 8;
constexpr int run_count = 64;
constexpr int candidate_count = run_length * run_count;

enum class BlockShape { square, cube };

CLEARSLICE_HOST_DEVICE constexpr glm::ivec3 get_block_size(BlockShape shape) {
  return shape == BlockShape::square ? glm::ivec3(8, 8, 1) : glm::ivec3(4);
}

// The index within a block of its voxel or coefficient `number`. x varies fastest.
CLEARSLICE_HOST_DEVICE constexpr glm::ivec3 to_block_index(BlockShape shape, int number) {
  const glm::ivec3 size = get_block_size(shape);
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

// The first stage matches and thresholds the noisy data. The second takes its matches and gains from that result.
enum class Shrinkage { threshold, wiener };

constexpr int max_group_size = 32;
CLEARSLICE_HOST_DEVICE constexpr int get_group_size(Shrinkage shrinkage) {
  return shrinkage == Shrinkage::wiener ? 32 : 16;
}

// The reference blocks of a frame. The grid starts at voxel 0, and its last block along an axis ends with the frame.
struct ReferenceGrid {
  glm::ivec3 step;
  glm::ivec3 last_corner;

  CLEARSLICE_HOST_DEVICE glm::ivec3 get_corner(glm::ivec3 index) const { return glm::min(index * step, last_corner); }
};

struct SearchWindow {
  glm::ivec4 runs[run_count];   // xyz: the first candidate's offset from the reference block; w: its frame
  float bias[candidate_count];  // added to each distance. It is 0 for the reference block, and otherwise positive
  Box offsets;                  // contains the offset of each candidate
};

// A candidate's distance and number in one integer, so that the smallest keys are the best matches and none are equal.
// These are the bits of the distance, a positive float, that a key keeps.
constexpr std::int32_t key_distance_mask = 0x7FFFFFFF & ~(candidate_count - 1);
constexpr std::int32_t min_invalid_key = 0x7F800000;  // the distance is infinite or NaN

// By coefficient of a block's transform.
struct CoefficientNoise {
  float variances[block_voxel_count];  // relative to those of white noise in an orthonormal transform
  float limits[block_voxel_count];     // the power at which the coefficient is cut off or halved
  float scales[block_voxel_count];     // the reciprocal of the product of the analysis and the synthesis function
};

// The memory layout of the method's scratch arrays: one plane for each channel and frame, frames varying fastest.
struct PlaneLayout {
  Box box;
  int frame_count = 1;

  CLEARSLICE_HOST_DEVICE std::int64_t get_offset(glm::ivec3 index, int channel = 0, int frame = 0) const {
    const glm::ivec3 size = box.size();
    index -= box.begin;
    return ((std::int64_t{channel * frame_count + frame} * size.z + index.z) * size.y + index.y) * size.x + index.x;
  }
};

// Groups each reference block with its best matches in channel 0, shrinks the group's transform in each channel, and
// accumulates what that removes. The sums are integers, so the result is independent of their order, and thus of tiles,
// threads and boxes. The boxes of this step are indices of `grid`.
struct GroupStep {
  BlockShape shape;
  Shrinkage shrinkage;
  ReferenceGrid grid;
  int frame;  // of the reference blocks
  SearchWindow window;

  int channel_count;
  CoefficientNoise noise[max_joint_channels];
  float haar_factors[max_group_size];  // by Haar coefficient; they multiply CoefficientNoise::limits
  LevelGrid levels;
  glm::ivec3 frame_size;
  float fixed_point_scale;

  PlaneLayout layout;
  Box bounds;  // within layout.box. Voxels outside it count as NaN, and a block with NaN is not used
  const float* noisy;
  const float* pilot;      // equals `noisy` in the first stage
  std::uint32_t* sums;     // of removed value x group weight x window weight x fixed_point_scale, in two's complement
  std::uint32_t* weights;  // of the blocks whose last voxel this is

  // The voxels that the groups of the reference blocks `references` may contain.
  CLEARSLICE_HOST_DEVICE Box get_extent(const Box& references) const {
    return {grid.get_corner(references.begin) + window.offsets.begin,
            grid.get_corner(references.end - 1) + window.offsets.end - 1 + get_block_size(shape)};
  }

  // The relative noise variance for the reference block at `corner`.
  CLEARSLICE_HOST_DEVICE float get_variance(glm::ivec3 corner) const {
    if (levels.size == glm::ivec3(1)) return 1;
    float octave = 0;
    levels.interpolate_run<1, 1>(corner + get_block_size(shape) / 2, frame_size, &octave);
    return exp2f(2 * octave);
  }
};

// A Kaiser window with beta = 2 in small integers, at `index` along one axis. It fades the borders of blocks.
CLEARSLICE_HOST_DEVICE constexpr int get_taper(BlockShape shape, int index) {
  const int depth = std::min(index, get_block_size(shape).x - 1 - index);
  return shape == BlockShape::cube ? 1 + depth : std::min(4 + 2 * depth, 9);
}

CLEARSLICE_HOST_DEVICE constexpr int get_window_weight(BlockShape shape, int voxel) {
  const glm::ivec3 index = to_block_index(shape, voxel);
  return get_taper(shape, index.x) * get_taper(shape, index.y) *
         (shape == BlockShape::cube ? get_taper(shape, index.z) : 1);
}

// A group's weight falls with `residual_variance`, the noise that remains in its coefficients.
CLEARSLICE_HOST_DEVICE int compute_group_weight(float residual_variance) {
  return 2 + static_cast<int>(253 * 3 / (residual_variance + 3));
}

// Calls `visit` with `shape` and `shrinkage` as template arguments.
template <class Visit>
void visit_variant(BlockShape shape, Shrinkage shrinkage, Visit visit) {
  const auto visit_shape = [&]<BlockShape fixed_shape> {
    shrinkage == Shrinkage::wiener ? visit.template operator()<fixed_shape, Shrinkage::wiener>()
                                   : visit.template operator()<fixed_shape, Shrinkage::threshold>();
  };
  shape == BlockShape::cube ? visit_shape.template operator()<BlockShape::cube>()
                            : visit_shape.template operator()<BlockShape::square>();
}

}  // namespace clearslice::bm4d
