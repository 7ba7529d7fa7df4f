#include "cuda/render/volume_texture.cuh"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/image/boxes.hpp"
#include "cuda/render/kernels.cuh"

namespace clearslice::cuda {
namespace {

constexpr std::int64_t staging_texels = 1 << 23;

cudaArray_t make_array(const VolumeView& voxels) {
  const VoxelType type = get_texel_type(voxels);
  const auto get_bit_count = [&](int channel) {
    return channel < get_texel_channel_count(voxels) ? static_cast<int>(8 * get_type_size(type)) : 0;
  };
  const cudaChannelFormatKind integer_kind =
      type == VoxelType::int16 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
  const cudaChannelFormatDesc format{get_bit_count(0), get_bit_count(1), get_bit_count(2), get_bit_count(3),
                                     is_integer(type) ? integer_kind : cudaChannelFormatKindFloat};
  const glm::vec<3, std::size_t> size = voxels.size;
  cudaArray_t array = nullptr;
  check_status(cudaMalloc3DArray(&array, &format, {size.x, size.y, size.z}), "allocating a texture");
  return array;
}

Texture make_texture(cudaArray_t array, VoxelType type, cudaTextureFilterMode filter) {
  cudaResourceDesc resource{.resType = cudaResourceTypeArray};
  resource.res.array.array = array;
  return {resource,
          {.addressMode = {cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp},
           .filterMode = filter,
           .readMode = is_integer(type) ? cudaReadModeNormalizedFloat : cudaReadModeElementType}};
}

glm::ivec3 compute_staging_size(glm::ivec3 size) {
  size.y = static_cast<int>(std::min<std::int64_t>(size.y, staging_texels / size.x));
  // Rows are padded to the pitch, so a short row counts as 512 texels.
  size.z = static_cast<int>(std::clamp<std::int64_t>(staging_texels / std::max(size.x, 512) / size.y, 1, size.z));
  return size;
}

}  // namespace

Texture::Texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampling) {
  check_status(cudaCreateTextureObject(&handle_, &resource, &sampling, nullptr), "creating a texture");
}

std::unique_ptr<VolumeTexture> VolumeTexture::try_create(const VolumeView& voxels) {
  // A normalised int8 texture reads -128 as -127, which is a visible error.
  const VoxelType type = voxels.encoding.type;
  if (type == VoxelType::int8 || (type > VoxelType::int16 && type != VoxelType::float32) || voxels.channel_count > 4)
    return {};
  const glm::ivec3 limit(get_device_attribute(cudaDevAttrMaxTexture3DWidth),
                         get_device_attribute(cudaDevAttrMaxTexture3DHeight),
                         get_device_attribute(cudaDevAttrMaxTexture3DDepth));
  if (!make_box(limit).contains(make_box(voxels.size))) return {};
  // The texture is optional, so it may use at most a third of the free memory. The rest is left for the filter.
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_status(cudaMemGetInfo(&free_bytes, &total_bytes), "allocating a texture");
  if (voxels.get_sample_count() * get_type_size(get_texel_type(voxels)) > free_bytes / 3) return {};
  try {
    return std::make_unique<VolumeTexture>(voxels);
  } catch (const DeviceError&) {
    return {};  // a persistent error is reported again by the next launch
  }
}

VolumeTexture::VolumeTexture(const VolumeView& voxels)
    : voxels_(voxels),
      array_(make_array(voxels)),
      nearest_(make_texture(array_.get(), get_texel_type(voxels), cudaFilterModePoint)),
      linear_(make_texture(array_.get(), get_texel_type(voxels), cudaFilterModeLinear)),
      staging_size_(compute_staging_size(voxels.size)),
      staging_{} {
  const glm::vec<3, std::size_t> size = staging_size_;
  const std::size_t row_bytes = size.x * get_texel_channel_count(voxels) * get_type_size(get_texel_type(voxels));
  check_status(cudaMalloc3D(&staging_, {row_bytes, size.y, size.z}), "allocating a texture");
  staging_memory_.reset(staging_.ptr);
}

void VolumeTexture::update(std::span<const Box> boxes, cudaStream_t stream) {
  for (const Box& tile : split_into_tiles(boxes, staging_size_)) {
    launch_stage_texels(voxels_, tile, staging_, stream);
    // For a copy to a CUDA array, the extent is in texels.
    const glm::vec<3, std::size_t> begin = tile.begin;
    const glm::vec<3, std::size_t> size = tile.size();
    const cudaMemcpy3DParms copy{.srcPtr = staging_,
                                 .dstArray = array_.get(),
                                 .dstPos = {begin.x, begin.y, begin.z},
                                 .extent = {size.x, size.y, size.z},
                                 .kind = cudaMemcpyDeviceToDevice};
    check_status(cudaMemcpy3DAsync(&copy, stream), "filling a texture");
  }
}

float VolumeTexture::get_full_scale() const { return static_cast<float>(get_opaque_alpha(get_texel_type(voxels_))); }

}  // namespace clearslice::cuda
