#include "cuda/denoise/group_layout.cuh"

#include <algorithm>
#include <array>

#include "core/image/boxes.hpp"

namespace clearslice::cuda {
namespace {

using namespace bm4d;

// The smallest number from `minimum` on that leaves `remainder` when it is divided by `divisor`.
int pad_to_remainder(int minimum, int remainder, int divisor) {
  return minimum + ((remainder - minimum) % divisor + divisor) % divisor;
}

// The shared memory transactions for one value of each run. Each lane of a warp reads one run.
int count_transactions(const SearchWindow& window, const TilePitches& pitches) {
  int count = 0;
  for (int first = 0; first < run_count; first += warp_size) {
    std::array<int, warp_size> bank_counts{};
    for (const glm::ivec4& run : std::span(window.runs).subspan(first, warp_size))
      ++bank_counts[pitches.get_offset(run, run.w) & (warp_size - 1)];
    count += std::ranges::max(bank_counts);
  }
  return count;
}

TilePitches choose_matching_pitches(const GroupStep& step, glm::ivec3 extent) {
  TilePitches best{extent.x | 1};
  const auto pad_pitch = [&](int TilePitches::* member, int minimum) {
    TilePitches trial = best;
    best.*member = minimum;
    for (trial.*member = minimum; trial.*member < minimum + warp_size; ++(trial.*member)) {
      if (count_transactions(step.window, trial) < count_transactions(step.window, best)) best = trial;
    }
  };
  pad_pitch(&TilePitches::slice, best.row * extent.y);
  pad_pitch(&TilePitches::frame, best.slice * extent.z);
  return best;
}

// With padding, each half of a block covers all banks.
TilePitches choose_filtering_pitches(glm::ivec3 extent, bool is_padded) {
  const int row = is_padded ? pad_to_remainder(extent.x, 8, 16) : extent.x;
  const int slice = is_padded ? pad_to_remainder(row * extent.y, 4, 8) : row * extent.y;
  return {row, slice, slice * extent.z};
}

glm::ivec3 get_extent_size(const GroupStep& step, glm::ivec3 tile_size) {
  return (tile_size - 1) * step.grid.step + step.window.offsets.size() - 1 + get_block_size(step.shape);
}

}  // namespace

std::optional<GroupLayout> plan_group_layout(const GroupStep& step, glm::ivec3 box_size, std::int64_t box_count,
                                             const DeviceLimits& limits) {
  const int array_count = step.shrinkage == Shrinkage::wiener ? 3 : 2;
  const int voxel_bytes = step.layout.frame_count * static_cast<int>(sizeof(float));
  const glm::ivec3 max_size =
      glm::min(box_size, step.shape == BlockShape::cube ? glm::ivec3(8, 6, 6) : glm::ivec3(16, 16, 4));
  std::optional<GroupLayout> best;
  double best_time = INFINITY;
  for (const bool is_padded : {true, false}) {
    for (int warp_count = get_max_filtering_warps(step.shrinkage); warp_count > 0; warp_count -= 4) {
      for_each_voxel({glm::ivec3(1), max_size + 1}, [&](glm::ivec3 tile_size) {
        const glm::ivec3 extent = get_extent_size(step, tile_size);
        const TilePitches pitches = choose_filtering_pitches(extent, is_padded);
        const int bytes =
            warp_count * static_cast<int>(sizeof(FilteringStorage)) + array_count * pitches.frame * voxel_bytes;
        if (bytes > limits.shared_bytes_per_block) return;
        // In the time that a warp takes for a batch of blocks. Fewer warps hide less latency.
        const auto batch_count =
            divide_up<std::int64_t>(count_voxels(tile_size) * get_group_size(step.shrinkage), warp_size);
        const double tile_time = (divide_up<std::int64_t>(batch_count, warp_count) * (warp_count + 8.0) +
                                  count_voxels(extent) * step.layout.frame_count / 1000.0 + 2) *
                                 (is_padded ? 1 : 1.3);
        const double time =
            tile_time * divide_up<std::int64_t>(box_count * count_voxels(divide_up(box_size, tile_size)),
                                                limits.multiprocessor_count);
        if (time >= best_time) return;
        best_time = time;
        best = {.tile_size = tile_size,
                .filtering_pitches = pitches,
                .filtering_warp_count = warp_count,
                .filtering_bytes = bytes};
      });
    }
  }
  if (!best) return {};
  best->matching_pitches = choose_matching_pitches(step, get_extent_size(step, best->tile_size));
  best->matching_bytes = static_cast<int>(sizeof(MatchingStorage)) + best->matching_pitches.frame * voxel_bytes;
  return best->matching_bytes <= limits.shared_bytes_per_block ? best : std::nullopt;
}

}  // namespace clearslice::cuda
