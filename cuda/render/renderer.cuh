#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "core/render/renderer.hpp"
#include "cuda/render/kernels.cuh"
#include "cuda/render/volume_texture.cuh"

namespace clearslice::cuda {

// Renders from `source` and `result` in device memory, which must outlive it. Non-exact jobs sample 3D textures, which
// are created on first use.
class DeviceRenderer : public Renderer {
 public:
  DeviceRenderer(int device, const VolumeView& source, const VolumeView& result);

  void render(const RenderJob& job, const RenderTarget& target) override;
  void read(clearslice::Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
            std::span<double> values) override;

  // Call after the result voxels in `boxes` have been written. Thread-safe.
  void mark_result_changed(std::span<const Box> boxes);

 private:
  DrawInputs upload_inputs(const RenderJob& job, cudaStream_t stream);
  VolumeTexture* update_texture(int volume_index, cudaStream_t stream);

  int device_;
  std::array<VolumeView, 2> voxels_;                                       // the source and the result
  std::array<std::optional<std::unique_ptr<VolumeTexture>>, 2> textures_;  // null if unsupported
  Stream stream_ = make_stream(true);
  DeviceBuffer table_memory_;
  std::optional<Texture> table_;
  DeviceBuffer levels_;
  DeviceBuffer slice_positions_;
  DeviceBuffer rows_;
  DeviceBuffer indices_;
  DeviceBuffer readback_buffer_;  // pixels or values to be copied to the host

  std::mutex mutex_;
  std::vector<Box> stale_boxes_;  // outdated regions of the result's texture
};

}  // namespace clearslice::cuda
