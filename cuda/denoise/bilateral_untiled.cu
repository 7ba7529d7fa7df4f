// Kernels without a shared-memory tile: conversions, and the bilateral filter beyond the other kernels' limits on the
// channel count and the window size.

#include <cub/block/block_reduce.cuh>

#include "cuda/denoise/tile_access.cuh"

namespace clearslice::cuda {
namespace {

constexpr dim3 voxel_block(voxel_tile.x, voxel_tile.y, voxel_tile.z);

template <class Visit>
__device__ __forceinline__ void visit_thread_voxel(const Tiles& tiles, Visit visit) {
  const Box tile = get_block_tile(tiles);
  const glm::ivec3 index = tile.begin + glm::ivec3(threadIdx.x, threadIdx.y, 0);
  if (index.x < tile.end.x && index.y < tile.end.y) visit(index);
}

template <int batch_size, class Real>
__global__ void filter_thread_per_voxel(const __grid_constant__ BilateralStep step, const Scaling<Real> scaling,
                                        const WindowRow* rows, int row_count, const Tiles tiles) {
  visit_thread_voxel(tiles, [&](glm::ivec3 index) {
    for (int first = 0; first < step.channel_count; first += batch_size)
      filter_voxel<batch_size>(step, scaling, rows, row_count, index, first);
  });
}

// One block computes one voxel. The window's rows are distributed over warps, and each row's taps over lanes.
template <int batch_size, class Real>
__global__ void filter_block_per_voxel(const __grid_constant__ BilateralStep step, const Scaling<Real> scaling,
                                       const WindowRow* rows, int row_count, const Tiles tiles) {
  using Reduce = cub::BlockReduce<Real, voxel_block.x, cub::BLOCK_REDUCE_WARP_REDUCTIONS, voxel_block.y>;
  __shared__ typename Reduce::TempStorage storage[batch_size + 1];
  const glm::ivec3 index = get_block_tile(tiles).begin;
  for (int first = 0; first < step.channel_count; first += batch_size) {
    VoxelSums<batch_size, Real> sums;
    for (int row = threadIdx.y; row < row_count; row += blockDim.y)
      sums.add_row(step, scaling, rows[row], index, first, threadIdx.x, blockDim.x);
    for (int c = 0; c < batch_size; ++c) sums.differences[c] = Reduce(storage[c]).Sum(sums.differences[c]);
    sums.weight = Reduce(storage[batch_size]).Sum(sums.weight);
    if (threadIdx.x == 0 && threadIdx.y == 0) sums.write_result(step, scaling, index, first);
    __syncthreads();
  }
}

template <int batch_size, class Real>
void launch_bilateral(const BilateralStep& step, const WindowRow* rows, int row_count, const Tiles& tiles) {
  const auto kernel =
      tiles.size == voxel_tile ? filter_thread_per_voxel<batch_size, Real> : filter_block_per_voxel<batch_size, Real>;
  kernel<<<tiles.grid, voxel_block, 0, tiles.stream>>>(step, step.make_scaling<Real>(), rows, row_count, tiles);
}

__global__ void convert_tiles(const __grid_constant__ ConvertStep step, const Tiles tiles) {
  visit_thread_voxel(tiles, [&](glm::ivec3 index) { step.apply<1>(index, 1); });
}

}  // namespace

void launch_untiled_kernel(const BilateralStep& step, const WindowRow* rows, int row_count, const Tiles& tiles) {
  if (!step.uses_double) return launch_bilateral<8, float>(step, rows, row_count, tiles);
  (step.channel_count == 1 ? launch_bilateral<1, double> : launch_bilateral<4, double>)(step, rows, row_count, tiles);
}

void launch_conversion(const ConvertStep& step, const Tiles& tiles) {
  convert_tiles<<<tiles.grid, voxel_block, 0, tiles.stream>>>(step, tiles);
}

}  // namespace clearslice::cuda
