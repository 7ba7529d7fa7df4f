#pragma once

// The layout and the launch functions of BM4D's two kernels. A thread block takes a tile of reference blocks, and
// copies the voxels that they reach to shared memory.

#include <optional>

#include "core/denoise/steps/group_step.hpp"
#include "cuda/denoise/kernels.cuh"
#include "cuda/runtime/limits.hpp"

namespace clearslice::cuda {

// The strides of a tile in shared memory, in floats.
struct TilePitches {
  int row;
  int slice;
  int frame;

  CLEARSLICE_HOST_DEVICE int get_offset(glm::ivec3 index, int frame_index = 0) const {
    return index.x + index.y * row + index.z * slice + frame_index * frame;
  }
};

// The shared memory of the matching kernel, which precedes its tile.
constexpr int matching_warp_count = 8;
struct alignas(16) MatchingStorage {
  float bias[bm4d::candidate_count];
  std::int32_t keys[matching_warp_count][bm4d::candidate_count];
};

// The shared memory of each warp of the filtering kernel, which precedes the tiles.
struct alignas(16) FilteringStorage {
  float matrix[warp_size][warp_size + 4];  // the padding avoids bank conflicts
  int offsets[warp_size];
};
constexpr int get_max_filtering_warps(bm4d::Shrinkage shrinkage) {
  return shrinkage == bm4d::Shrinkage::wiener ? 12 : 16;
}

struct GroupLayout {
  glm::ivec3 tile_size;  // in reference blocks
  TilePitches matching_pitches;
  TilePitches filtering_pitches;
  int filtering_warp_count;
  int matching_bytes;  // of shared memory
  int filtering_bytes;
};

// The fastest layout for `box_count` boxes of about `box_size` reference blocks. It is empty if none fits the shared
// memory.
std::optional<GroupLayout> plan_group_layout(const bm4d::GroupStep& step, glm::ivec3 box_size, std::int64_t box_count,
                                             const DeviceLimits& limits);

// `matches` holds a group's candidate numbers for each reference block of each tile.
constexpr std::uint16_t no_match = 0xFFFF;
void launch_matching(const bm4d::GroupStep& step, const GroupLayout& layout, const Tiles& tiles,
                     std::uint16_t* matches);
void launch_filtering(const bm4d::GroupStep& step, const GroupLayout& layout, const Tiles& tiles,
                      const std::uint16_t* matches);

}  // namespace clearslice::cuda
