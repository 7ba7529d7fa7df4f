#include "core/denoise/steps/point_steps.hpp"
#include "cuda/denoise/tile_access.cuh"

namespace clearslice::cuda {
namespace {

constexpr int voxels_per_thread = point_tile.x / warp_size;

// Each warp processes one row of the tile. A thread's voxels are a warp apart, which keeps accesses coalesced.
template <class Step>
__global__ void apply_point_step(const __grid_constant__ Step step, const Tiles tiles) {
  const Box tile = get_block_tile(tiles);
  const glm::ivec3 first = tile.begin + glm::ivec3(threadIdx.x, threadIdx.y, 0);
  if (first.x < tile.end.x && first.y < tile.end.y)
    step.template apply<voxels_per_thread, warp_size>(first, (tile.end.x - first.x + warp_size - 1) / warp_size);
}

}  // namespace

void launch_point_step(const PointStep& step, const Tiles& tiles) {
  std::visit(
      [&](const auto& alternative) {
        apply_point_step<<<tiles.grid, dim3(warp_size, point_tile.y), 0, tiles.stream>>>(alternative, tiles);
      },
      step);
}

}  // namespace clearslice::cuda
