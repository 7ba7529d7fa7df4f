// Block matching. A warp takes a reference block, and each lane two runs of its candidates.

#include "cuda/denoise/group_tile.cuh"

namespace clearslice::cuda {
namespace {

using namespace bm4d;

constexpr int runs_per_lane = run_count / warp_size;

__device__ __forceinline__ int reduce_min(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(all_lanes, value);
#else
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    value = min(value, __shfl_xor_sync(all_lanes, value, distance));
  return value;
#endif
}

// Adds the squared differences to `distances`. A value from shared memory serves all the candidates that contain it.
template <BlockShape shape>
__device__ __forceinline__ void add_distances(const float* reference, const int* run_offsets, TilePitches pitches,
                                              float (&distances)[runs_per_lane][run_length]) {
  constexpr int length = get_block_size(shape).x;
  constexpr int rows_per_step = shape == BlockShape::cube ? 4 : 2;
#pragma unroll 1
  for (int step = 0; step < block_voxel_count / length / rows_per_step; ++step) {
#pragma unroll
    for (int row = 0; row < rows_per_step; ++row) {
      const float* const first = reference + row * pitches.row;
#pragma unroll
      for (int run = 0; run < runs_per_lane; ++run) {
#pragma unroll
        for (int i = 0; i < length * run_length; ++i) {
          const float difference = first[i / run_length] - first[run_offsets[run] + i / run_length + i % run_length];
          distances[run][i % run_length] += difference * difference;
        }
      }
    }
    reference += shape == BlockShape::cube ? pitches.slice : rows_per_step * pitches.row;
  }
}

// Returns the n-th smallest of `keys` in lane n < `count`. `smallest` is the minimum of the lane's own keys.
__device__ __forceinline__ int select_best(const std::int32_t* keys, int smallest, int count, int lane) {
  constexpr int owner_mask = (warp_size - 1) * run_length;
  const std::int32_t* const lane_keys =
      keys + lane / run_length % runs_per_lane * warp_size * run_length + lane % run_length;
  int selected = 0;
#pragma unroll 4
  for (int rank = 0; rank < count; ++rank) {
    const int best = reduce_min(smallest);
    if (lane == rank) selected = best;
    // All lanes search the keys of the lane that had the best one.
    const int key = lane_keys[best & owner_mask];
    const int next = reduce_min(key > best ? key : INT_MAX);
    if (smallest == best) smallest = next;
  }
  return selected;
}

template <BlockShape shape>
__global__ void __launch_bounds__(matching_warp_count* warp_size, 4)
    match_blocks(const __grid_constant__ GroupStep step, const Tiles tiles, const TilePitches pitches,
                 std::uint16_t* matches) {
  extern __shared__ MatchingStorage matching_storage[];
  MatchingStorage& storage = matching_storage[0];
  auto* const voxels = reinterpret_cast<float*>(&matching_storage[1]);
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const GroupTile tile(step, tiles, pitches);
  tile.for_each_voxel([&](int offset, std::int64_t step_offset, bool is_inside) {
    load_voxel(voxels + offset, step.pilot + step_offset, is_inside);
  });
  for (int i = threadIdx.x; i < candidate_count; i += blockDim.x) storage.bias[i] = step.window.bias[i];
  int run_offsets[runs_per_lane];
  for (int run = 0; run < runs_per_lane; ++run) {
    const glm::ivec4 offset = step.window.runs[run * warp_size + lane];
    run_offsets[run] = pitches.get_offset(offset, offset.w - step.frame);
  }
  wait_for_tile();

  for (int number = warp; number < tile.count_references(); number += matching_warp_count) {
    const float* const reference = voxels + pitches.get_offset(tile.get_corner(number) - tile.extent.begin, step.frame);
    int selected = min_invalid_key;
    if (!isnan(*reference)) {
      alignas(16) float distances[runs_per_lane][run_length];
      for (int run = 0; run < runs_per_lane; ++run)
        copy_quads<run_length>(distances[run], storage.bias + (run * warp_size + lane) * run_length);
      add_distances<shape>(reference, run_offsets, pitches, distances);
      int smallest = INT_MAX;
      __syncwarp();
      for (int run = 0; run < runs_per_lane; ++run) {
        const int first = (run * warp_size + lane) * run_length;
        alignas(16) std::int32_t keys[run_length];
        for (int i = 0; i < run_length; ++i) {
          keys[i] = (__float_as_int(distances[run][i]) & key_distance_mask) | first | i;
          smallest = min(smallest, keys[i]);
        }
        copy_quads<run_length>(storage.keys[warp] + first, keys);
      }
      __syncwarp();
      selected = select_best(storage.keys[warp], smallest, get_group_size(step.shrinkage), lane);
    }
    if (lane < get_group_size(step.shrinkage))
      matches[tile.first_match + number * get_group_size(step.shrinkage) + lane] =
          selected < min_invalid_key ? selected % candidate_count : no_match;
  }
}

}  // namespace

void launch_matching(const GroupStep& step, const GroupLayout& layout, const Tiles& tiles, std::uint16_t* matches) {
  launch_with_shared_memory(
      step.shape == BlockShape::cube ? match_blocks<BlockShape::cube> : match_blocks<BlockShape::square>, tiles,
      matching_warp_count, layout.matching_bytes, step, tiles, layout.matching_pitches, matches);
}

}  // namespace clearslice::cuda
