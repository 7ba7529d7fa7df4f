#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "core/image/volume_view.hpp"

namespace clearslice::io {

// Reads a T at `offset`. The caller must ensure that it lies within `bytes`.
template <class T>
T load_scalar(std::string_view bytes, std::size_t offset, bool big_endian = false) {
  std::array<char, sizeof(T)> copy;
  std::copy_n(bytes.begin() + offset, sizeof(T), copy.begin());
  if (big_endian) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

template <class T>
void store_scalar(std::string& bytes, std::size_t offset, T value, bool big_endian = false) {
  auto copy = std::bit_cast<std::array<char, sizeof(T)>>(value);
  if (big_endian) std::ranges::reverse(copy);
  bytes.replace(offset, sizeof(T), copy.data(), sizeof(T));
}

template <class T>
void append_scalar(std::string& bytes, T value, bool big_endian = false) {
  store_scalar(bytes, bytes.size(), value, big_endian);
}

inline bool is_signed_type(VoxelType type) {
  return visit_type(type, []<class T>(T) { return std::is_signed_v<T>; });
}

std::span<std::byte> to_writable_bytes(auto& container) { return std::as_writable_bytes(std::span(container)); }

void swap_bytes(std::span<std::byte> samples, std::size_t sample_bytes);

// Supports in-place conversion: `floats` may equal `halves`.
void convert_half_to_float(const std::byte* halves, std::byte* floats, std::int64_t count);

// Copies `count` items of `item_bytes` each. The strides are in bytes.
void copy_strided(const std::byte* source, std::int64_t source_stride, std::byte* destination,
                  std::int64_t destination_stride, std::int64_t count, std::size_t item_bytes);

// One axis of a block that is copied. The strides are in bytes.
struct CopyAxis {
  std::int64_t count;
  std::int64_t source_stride;
  std::int64_t destination_stride;
};
void copy_strided_block(std::vector<CopyAxis> axes, const std::byte* source, std::byte* destination,
                        std::size_t item_bytes);

// gather_channel and scatter_channel copy between channel `channel` of `voxels` and the single-channel buffer `plane`.
void gather_channel(const VolumeView& voxels, int channel, std::byte* plane);
void scatter_channel(const std::byte* plane, const MutableVolumeView& voxels, int channel);

// Returns sample `index` of `row`, whose samples are `bits` wide and packed most significant bit first.
inline std::uint32_t unpack_sample(const std::uint8_t* row, std::int64_t index, int bits) {
  const std::int64_t end_bit = (index + 1) * bits;
  std::uint64_t window = 0;
  for (std::int64_t byte = index * bits / 8; byte * 8 < end_bit; ++byte) window = window << 8 | row[byte];
  return (window >> (-end_bit & 7)) & ((std::uint64_t{1} << bits) - 1);
}

template <class Byte>
BasicVolumeView<Byte> get_rows(const BasicVolumeView<Byte>& slice, int y_begin, int count) {
  return {slice.data + slice.get_offset({0, y_begin, 0}) * get_type_size(slice.encoding.type),
          {slice.size.x, count, 1},
          slice.channel_count,
          slice.encoding};
}

}  // namespace clearslice::io
