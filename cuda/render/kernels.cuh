#pragma once

#include <cuda_runtime_api.h>

#include "core/image/volume_view.hpp"
#include "core/render/pane_job.hpp"
#include "core/render/renderer.hpp"

// All pointers refer to device memory. The launch functions throw DeviceError on failure.
namespace clearslice::cuda {

// The inputs of a PaneJob. In the arrays, index 0 is the source and index 1 the result.
struct DrawInputs {
  VolumeView voxels[2];
  cudaTextureObject_t textures[2]{};  // 0 selects software interpolation
  float full_scales[2]{};
  cudaTextureObject_t table = 0;  // float4 in linear memory
  const LevelMapping* levels = nullptr;
  const float* slice_positions = nullptr;  // null when slices are evenly spaced
  const RowPlacement* rows = nullptr;      // null unless the slice is straightened
};

// Writes the pixels of `cells`. `corner` is the image position of the first pixel of `target`.
void launch_draw(const PaneJob& job, const Rect& cells, const DrawInputs& inputs, const RenderTarget& target,
                 glm::ivec2 corner, cudaStream_t stream);

void launch_read(const VolumeView& source, const VolumeView& result, clearslice::Stage stage,
                 Interpolation interpolation, const glm::dvec3* indices, std::int64_t count, double* values,
                 cudaStream_t stream);

CLEARSLICE_HOST_DEVICE int get_texel_channel_count(const VolumeView& voxels) {
  return voxels.channel_count == 3 ? 4 : voxels.channel_count;
}

// Padding is stored as NaN, which the texture unit propagates.
inline VoxelType get_texel_type(const VolumeView& voxels) {
  return voxels.encoding.padding.is_set() ? VoxelType::float32 : voxels.encoding.type;
}

// Converts the voxels in `box` to texels at the start of `destination`.
void launch_stage_texels(const VolumeView& voxels, const Box& box, const cudaPitchedPtr& destination,
                         cudaStream_t stream);

}  // namespace clearslice::cuda
