#pragma once

#include "core/image/volume_view.hpp"

namespace clearslice {

// A view of the channels from `first_channel` of a subvolume at `origin`, addressed by indices of the full volume.
template <class Byte>
struct BasicRegion {
  BasicVolumeView<Byte> voxels;
  glm::ivec3 origin{0};
  int first_channel = 0;

  CLEARSLICE_HOST_DEVICE VoxelType get_type() const { return voxels.encoding.type; }

  // A pointer to `first_channel` of the voxel at `index`, which is clamped to the subvolume.
  template <class T>
  CLEARSLICE_HOST_DEVICE auto* at(glm::ivec3 index) const {
    const glm::ivec3 local_index = glm::clamp(index - origin, glm::ivec3(0), voxels.size - 1);
    return voxels.template get_data<T>() + voxels.get_offset(local_index) + first_channel;
  }

  BasicRegion select_channel(int channel_offset) const { return {voxels, origin, first_channel + channel_offset}; }

  operator BasicRegion<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {voxels, origin, first_channel};
  }
};

using Region = BasicRegion<const std::byte>;
using MutableRegion = BasicRegion<std::byte>;

}  // namespace clearslice
