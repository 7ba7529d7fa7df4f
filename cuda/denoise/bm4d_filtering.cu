// Collaborative filtering. A warp takes a batch of 32 blocks, which is one or more groups.
//
// The Haar transform runs with a block's voxels in the lanes, so that loads and atomic additions have no bank
// conflicts. The block transform runs with the groups' Haar coefficients in the lanes. Both use only registers, and a
// transposition through shared memory lies between them.

#include <glm/gtc/type_precision.hpp>

#include "core/denoise/bm4d/formulas.hpp"
#include "cuda/denoise/group_tile.cuh"

namespace clearslice::cuda {
namespace {

using namespace bm4d;

template <BlockShape shape, Shrinkage shrinkage>
class BatchFilter {
 public:
  static constexpr int group_size = get_group_size(shrinkage);
  static constexpr int group_count = warp_size / group_size;

  __device__ BatchFilter(const GroupStep& step, FilteringStorage& storage, TilePitches pitches)
      : step_(step), storage_(storage) {
    for (int half = 0; half < 2; ++half) {
      voxel_offsets_[half] = pitches.get_offset(to_block_index(shape, half * warp_size + lane_));
      window_[half] = static_cast<float>(get_window_weight(shape, half * warp_size + lane_)) * step.fixed_point_scale;
    }
  }

  // Filters the blocks at each lane's `offset`, and returns the weight of the lane's group. `variance` is its relative
  // noise variance. A group that is not valid adds nothing.
  __device__ __forceinline__ int filter_batch(int offset, bool is_valid, float variance, const float* noisy,
                                              const float* pilot, std::uint32_t* sums) {
    __syncwarp();
    storage_.offsets[lane_] = offset;
    __syncwarp();
    alignas(16) float guide[block_voxel_count], values[block_voxel_count];
    if (shrinkage == Shrinkage::wiener) transform_batch(pilot, guide);
    transform_batch(noisy, values);
    float residual = shrink_coefficients<shrinkage>(values, shrinkage == Shrinkage::wiener ? guide : values,
                                                    step_.noise[0], haar_factor_ * variance, is_sum_);
    for (int distance = group_size / 2; distance > 0; distance /= 2)
      residual += __shfl_xor_sync(all_lanes, residual, distance);
    const int weight = is_valid ? compute_group_weight(residual) : 0;
    add_batch(values, static_cast<float>(weight), sums);
    return weight;
  }

 private:
  __device__ __forceinline__ void transform_batch(const float* tile, float* coefficients) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      alignas(16) int offsets[warp_size];
      copy_quads<warp_size>(offsets, storage_.offsets);
      const float* const first = tile + voxel_offsets_[half];
      float values[warp_size];
#pragma unroll
      for (int block = 0; block < warp_size; ++block) values[block] = first[offsets[block]];
#pragma unroll
      for (int group = 0; group < group_count; ++group) apply_haar<group_size>(values + group * group_size);
#pragma unroll
      for (int block = 0; block < warp_size; ++block) storage_.matrix[block][lane_] = values[block];
      __syncwarp();
      copy_quads<warp_size>(coefficients + half * warp_size, storage_.matrix[lane_]);
      __syncwarp();
    }
    transform_block<shape, shrinkage, false>(coefficients);
  }

  __device__ __forceinline__ void add_batch(float* coefficients, float weight, std::uint32_t* sums) {
    transform_block<shape, shrinkage, true>(coefficients);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      copy_quads<warp_size>(storage_.matrix[lane_], coefficients + half * warp_size);
      __syncwarp();
      float values[warp_size];
#pragma unroll
      for (int block = 0; block < warp_size; ++block) values[block] = storage_.matrix[block][lane_];
      __syncwarp();
      alignas(16) int offsets[warp_size];
      copy_quads<warp_size>(offsets, storage_.offsets);
      std::uint32_t* const first = sums + voxel_offsets_[half];
#pragma unroll
      for (int start = 0; start < warp_size; start += group_size) {
        const float factor = window_[half] * __shfl_sync(all_lanes, weight, start);
        invert_haar<group_size>(values + start, values[start] / group_size);
#pragma unroll
        for (int block = start; block < start + group_size; ++block)
          atomicAdd(first + offsets[block], __float2int_rn(values[block] * factor));  // NaN becomes 0
      }
    }
  }

  const GroupStep& step_;
  FilteringStorage& storage_;
  int lane_ = threadIdx.x % warp_size;
  float haar_factor_ = step_.haar_factors[lane_ % group_size];
  float is_sum_ = lane_ % group_size == 0 ? 1 : 0;
  int voxel_offsets_[2];
  float window_[2];
};

// `step` has one channel.
template <BlockShape shape, Shrinkage shrinkage>
__global__ void __launch_bounds__(get_max_filtering_warps(shrinkage) * warp_size)
    filter_groups(const __grid_constant__ GroupStep step, const Tiles tiles, const TilePitches pitches,
                  const std::uint16_t* matches) {
  using Filter = BatchFilter<shape, shrinkage>;
  extern __shared__ FilteringStorage filtering_storage[];
  const int lane = threadIdx.x % warp_size;
  const GroupTile tile(step, tiles, pitches);
  auto* const sums = reinterpret_cast<std::uint32_t*>(filtering_storage + blockDim.x / warp_size);
  auto* const noisy = reinterpret_cast<float*>(sums + tile.count_floats());
  float* const pilot = noisy + tile.count_floats();
  tile.for_each_voxel([&](int offset, std::int64_t step_offset, bool is_inside) {
    sums[offset] = 0;
    load_voxel(noisy + offset, step.noisy + step_offset, is_inside);
    if (shrinkage == Shrinkage::wiener) load_voxel(pilot + offset, step.pilot + step_offset, is_inside);
  });
  // Each lane holds two runs as signed bytes, since constant memory serves only one address at a time.
  int runs[run_count / warp_size];
  for (int i = 0; i < run_count / warp_size; ++i)
    runs[i] = std::bit_cast<int>(glm::i8vec4(step.window.runs[i * warp_size + lane]));
  Filter filter(step, filtering_storage[threadIdx.x / warp_size], pitches);
  wait_for_tile();

  const int match_count = tile.count_references() * Filter::group_size;
  for (int i = threadIdx.x; i - lane < match_count; i += blockDim.x) {
    const int match = i < match_count ? matches[tile.first_match + i] : no_match;
    const bool is_valid = __shfl_sync(all_lanes, match, 0, Filter::group_size) != no_match;
    if (!__any_sync(all_lanes, is_valid)) continue;
    const int run_number = match / run_length;
    const int low_run = __shfl_sync(all_lanes, runs[0], run_number);
    const int high_run = __shfl_sync(all_lanes, runs[1], run_number);
    glm::ivec4 offset = std::bit_cast<glm::i8vec4>(run_number < warp_size ? low_run : high_run);
    offset.x += match % run_length;
    if (match == no_match) offset = {0, 0, 0, step.frame};
    const glm::ivec3 reference = tile.get_corner(min(i, match_count - 1) / Filter::group_size);
    const glm::ivec3 corner = reference + glm::ivec3(offset);
    const int weight = filter.filter_batch(pitches.get_offset(corner - tile.extent.begin, offset.w), is_valid,
                                           step.get_variance(reference), noisy, pilot, sums);
    if (is_valid)
      atomicAdd(step.weights + step.layout.get_offset(corner + get_block_size(shape) - 1, 0, offset.w), weight);
  }

  __syncthreads();
  tile.for_each_voxel([&](int offset, std::int64_t step_offset, bool is_inside) {
    if (is_inside && sums[offset] != 0) atomicAdd(step.sums + step_offset, sums[offset]);
  });
}

}  // namespace

void launch_filtering(const GroupStep& step, const GroupLayout& layout, const Tiles& tiles,
                      const std::uint16_t* matches) {
  for (int channel = 0; channel < step.channel_count; ++channel) {
    GroupStep part = step;
    const std::int64_t offset = step.layout.get_offset(step.layout.box.begin, channel);
    part.noise[0] = step.noise[channel];
    part.noisy += offset;
    part.pilot += offset;
    part.sums += offset;
    part.weights += offset;
    visit_variant(step.shape, step.shrinkage, [&]<BlockShape shape, Shrinkage shrinkage> {
      launch_with_shared_memory(filter_groups<shape, shrinkage>, tiles, layout.filtering_warp_count,
                                layout.filtering_bytes, part, tiles, layout.filtering_pitches, matches);
    });
  }
}

}  // namespace clearslice::cuda
