#pragma once

#include <memory>
#include <span>

#include "core/image/volume_view.hpp"
#include "core/render/sampling_modes.hpp"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

class Texture {
 public:
  Texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampling);
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() { cudaDestroyTextureObject(handle_); }

  cudaTextureObject_t get() const { return handle_; }

 private:
  cudaTextureObject_t handle_ = 0;
};

// A copy of a volume in a 3D CUDA array, for hardware interpolation. Three channels are padded to four.
class VolumeTexture {
 public:
  // Returns null if textures do not support the type, channel count or size of `voxels`, or if device memory is
  // insufficient. `voxels` must be in device memory and outlive the texture.
  static std::unique_ptr<VolumeTexture> try_create(const VolumeView& voxels);
  explicit VolumeTexture(const VolumeView& voxels);

  // Enqueues a copy of the voxels in `boxes` on `stream`.
  void update(std::span<const Box> boxes, cudaStream_t stream);

  cudaTextureObject_t get_handle(Interpolation mode) const {
    return (mode == Interpolation::nearest ? nearest_ : linear_).get();
  }
  // Integer texels are read as their value divided by this scale.
  float get_full_scale() const;

 private:
  VolumeView voxels_;
  UniqueHandle<cudaArray_t, cudaFreeArray> array_;
  Texture nearest_;
  Texture linear_;
  glm::ivec3 staging_size_;
  cudaPitchedPtr staging_;
  UniqueHandle<void*, cudaFree> staging_memory_;
};

}  // namespace clearslice::cuda
