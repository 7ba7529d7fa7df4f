#pragma once

#include <cstddef>
#include <cstdint>

#include "core/image/box.hpp"
#include "core/image/encoding.hpp"

namespace clearslice {

// A non-owning view of contiguous voxels in host or device memory. Channels vary fastest, then x, y and z.
template <class Byte>
struct BasicVolumeView {
  Byte* data = nullptr;
  glm::ivec3 size{0};
  int channel_count = 1;
  Encoding encoding;

  CLEARSLICE_HOST_DEVICE std::int64_t get_sample_count() const { return count_voxels(size) * channel_count; }
  CLEARSLICE_HOST_DEVICE std::size_t get_byte_size() const { return get_sample_count() * get_type_size(encoding.type); }

  // The offset of the voxel at `index` from `data`, in samples.
  CLEARSLICE_HOST_DEVICE std::int64_t get_offset(glm::ivec3 index) const {
    return ((std::int64_t{index.z} * size.y + index.y) * size.x + index.x) * channel_count;
  }

  template <class T>
  CLEARSLICE_HOST_DEVICE auto* get_data() const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(data);
  }

  // The physical value of `channel` at `index`, whether or not it is valid.
  CLEARSLICE_HOST_DEVICE double at(glm::ivec3 index, int channel = 0) const {
    const std::int64_t sample = get_offset(index) + channel;
    return encoding.to_physical(
        visit_type(encoding.type, [&](auto zero) { return static_cast<double>(get_data<decltype(zero)>()[sample]); }));
  }

  // The physical value, or NaN for an invalid sample.
  CLEARSLICE_HOST_DEVICE double get_valid_value(glm::ivec3 index, int channel = 0) const {
    return visit_type(encoding.type, [&]<class T>(T) {
      const T* const voxel = get_data<T>() + get_offset(index);
      return encoding.is_valid(voxel, channel_count, channel)
                 ? encoding.to_physical(static_cast<double>(voxel[channel]))
                 : std::numeric_limits<double>::quiet_NaN();
    });
  }

  CLEARSLICE_HOST_DEVICE BasicVolumeView get_slab(int z_begin, int z_count) const {
    return {data + get_offset({0, 0, z_begin}) * get_type_size(encoding.type),
            {size.x, size.y, z_count},
            channel_count,
            encoding};
  }

  CLEARSLICE_HOST_DEVICE operator BasicVolumeView<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {data, size, channel_count, encoding};
  }
};

using VolumeView = BasicVolumeView<const std::byte>;
using MutableVolumeView = BasicVolumeView<std::byte>;

}  // namespace clearslice
