#pragma once

#include <glm/vec4.hpp>

#include "core/image/volume_view.hpp"

namespace clearslice {

// Distances in bytes between adjacent samples: `x` along x, and so on, and `w` between channels.
using ByteStrides = glm::vec<4, std::int64_t>;

inline ByteStrides get_byte_strides(const VolumeView& voxels) {
  return ByteStrides(voxels.get_offset({1, 0, 0}), voxels.get_offset({0, 1, 0}), voxels.get_offset({0, 0, 1}), 1) *
         static_cast<std::int64_t>(get_type_size(voxels.encoding.type));
}

// Copies voxels between two arrays with any strides, which do not overlap.
struct CopyStep {
  const std::byte* source;
  ByteStrides source_strides;
  std::byte* destination;
  ByteStrides destination_strides;
  glm::ivec3 size;
  int channel_count;
  VoxelType type;

  template <class T>
  CLEARSLICE_HOST_DEVICE void copy_voxel(glm::ivec3 index) const {
    const auto get_offset = [&](const ByteStrides& strides, int channel) {
      return index.x * strides.x + index.y * strides.y + index.z * strides.z + channel * strides.w;
    };
    for (int c = 0; c < channel_count; ++c) {
      *reinterpret_cast<T*>(destination + get_offset(destination_strides, c)) =
          *reinterpret_cast<const T*>(source + get_offset(source_strides, c));
    }
  }
};

}  // namespace clearslice
