#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/denoise/group_layout.cuh"
#include "cuda/denoise/tile_access.cuh"

namespace clearslice::cuda {

// The reference blocks of a thread block, and the voxels that they reach.
struct GroupTile {
  const bm4d::GroupStep& step;
  Box references;
  Box extent;
  TilePitches pitches;
  std::int64_t first_match;  // the tile's offset in the list of matches

  __device__ GroupTile(const bm4d::GroupStep& group_step, const Tiles& tiles, TilePitches tile_pitches)
      : step(group_step),
        references(get_block_tile(tiles)),
        extent(step.get_extent(references)),
        pitches(tile_pitches),
        first_match(((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * count_voxels(tiles.size) *
                    get_group_size(step.shrinkage)) {}

  __device__ int count_references() const { return static_cast<int>(count_voxels(references.size())); }
  __device__ int count_floats() const { return pitches.frame * step.layout.frame_count; }

  __device__ glm::ivec3 get_corner(unsigned number) const {
    const glm::uvec3 size = references.size();
    return step.grid.get_corner(references.begin +
                                glm::ivec3(number % size.x, number / size.x % size.y, number / size.x / size.y));
  }

  // Calls `visit(offset, step_offset, is_inside)` for each voxel in each frame, on one thread each. The offsets refer
  // to shared memory and to the step's arrays, and `is_inside` to the step's bounds.
  template <class Visit>
  __device__ void for_each_voxel(Visit visit) const {
    const glm::uvec3 size = extent.size();
    const std::int64_t slice_stride = std::int64_t{step.layout.box.size().x} * step.layout.box.size().y;
    for (unsigned i = threadIdx.x; i < size.x * size.y * step.layout.frame_count; i += blockDim.x) {
      const unsigned row = i / size.x;
      const int frame = step.layout.frame_count == 1 ? 0 : row / size.y;
      const glm::ivec3 local(i - row * size.x, row - frame * size.y, 0);
      const glm::ivec3 index = extent.begin + local;
      const Box& bounds = step.bounds;
      const bool is_inside =
          index.x >= bounds.begin.x && index.x < bounds.end.x && index.y >= bounds.begin.y && index.y < bounds.end.y;
      int offset = pitches.get_offset(local, frame);
      std::int64_t step_offset = step.layout.get_offset(index, 0, frame);
      for (int z = index.z; z < extent.end.z; ++z, offset += pitches.slice, step_offset += slice_stride)
        visit(offset, step_offset, is_inside && z >= bounds.begin.z && z < bounds.end.z);
    }
  }
};

// Copies `count` 32-bit values between registers and shared memory, four at a time. Both must be aligned to that.
template <int count, class T>
__device__ __forceinline__ void copy_quads(T* destination, const T* source) {
#pragma unroll
  for (int i = 0; i < count / 4; ++i)
    reinterpret_cast<int4*>(destination)[i] = reinterpret_cast<const int4*>(source)[i];
}

// Starts to copy one voxel to shared memory; see wait_for_tile.
__device__ inline void load_voxel(float* destination, const float* source, bool is_inside) {
  if (is_inside) {
    __pipeline_memcpy_async(destination, source, sizeof(float));
  } else {
    *destination = NAN;
  }
}

__device__ inline void wait_for_tile() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

template <class... Parameters, class... Arguments>
void launch_with_shared_memory(void (*kernel)(Parameters...), const Tiles& tiles, int warp_count, int shared_bytes,
                               const Arguments&... arguments) {
  allow_shared_memory(kernel, shared_bytes);
  kernel<<<tiles.grid, warp_count * warp_size, shared_bytes, tiles.stream>>>(arguments...);
}

}  // namespace clearslice::cuda
