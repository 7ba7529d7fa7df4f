#include "core/io/base/samples.hpp"

#include <Imath/half.h>

#include <utility>

namespace clearslice::io {
namespace {

template <std::size_t size>
void swap_sample_bytes(std::span<std::byte> samples) {
  for (std::size_t offset = 0; offset + size <= samples.size(); offset += size) {
    std::array<std::byte, size> sample;
    std::memcpy(sample.data(), &samples[offset], size);
    for (std::size_t i = 0; i < size; ++i) samples[offset + i] = sample[size - 1 - i];
  }
}

// The first of `axes` is the innermost loop.
void copy_nested_axes(std::span<const CopyAxis> axes, const std::byte* source, std::byte* destination,
                      std::size_t item_bytes) {
  const auto [count, source_stride, destination_stride] = axes.back();
  if (axes.size() == 1) return copy_strided(source, source_stride, destination, destination_stride, count, item_bytes);
  for (std::int64_t i = 0; i < count; ++i) {
    copy_nested_axes(axes.first(axes.size() - 1), source + i * source_stride, destination + i * destination_stride,
                     item_bytes);
  }
}

}  // namespace

void swap_bytes(std::span<std::byte> samples, std::size_t sample_bytes) {
  if (sample_bytes == 2) swap_sample_bytes<2>(samples);
  if (sample_bytes == 4) swap_sample_bytes<4>(samples);
  if (sample_bytes == 8) swap_sample_bytes<8>(samples);
}

void convert_half_to_float(const std::byte* halves, std::byte* floats, std::int64_t count) {
  while (count-- > 0) {
    imath_half_bits_t half;
    std::memcpy(&half, halves + 2 * count, 2);
    const float value = imath_half_to_float(half);
    std::memcpy(floats + 4 * count, &value, 4);
  }
}

void copy_strided(const std::byte* source, std::int64_t source_stride, std::byte* destination,
                  std::int64_t destination_stride, std::int64_t count, std::size_t item_bytes) {
  const auto copy_items = [&](auto bytes) {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(destination + i * destination_stride, source + i * source_stride, bytes);
  };
  if (source_stride == destination_stride && destination_stride == static_cast<std::int64_t>(item_bytes)) {
    std::memcpy(destination, source, count * item_bytes);
    return;
  }
  switch (item_bytes) {
    case 1: return copy_items(std::integral_constant<std::size_t, 1>{});
    case 2: return copy_items(std::integral_constant<std::size_t, 2>{});
    case 3: return copy_items(std::integral_constant<std::size_t, 3>{});
    case 4: return copy_items(std::integral_constant<std::size_t, 4>{});
    default: return copy_items(item_bytes);
  }
}

void copy_strided_block(std::vector<CopyAxis> axes, const std::byte* source, std::byte* destination,
                        std::size_t item_bytes) {
  std::ranges::sort(axes, {}, [](const CopyAxis& axis) { return std::pair(axis.count == 1, axis.destination_stride); });
  // Axes that are contiguous on both sides become part of the item.
  for (; !axes.empty() && std::cmp_equal(axes[0].source_stride, item_bytes) &&
         std::cmp_equal(axes[0].destination_stride, item_bytes);
       axes.erase(axes.begin()))
    item_bytes *= axes[0].count;
  // Sequential writes matter more than sequential reads, but an inner loop of fewer than 5 items is too slow.
  std::ranges::stable_partition(axes, [](const CopyAxis& axis) { return axis.count >= 5; });
  axes.push_back({1, 0, 0});
  copy_nested_axes(axes, source, destination, item_bytes);
}

void gather_channel(const VolumeView& voxels, int channel, std::byte* plane) {
  const std::size_t bytes = get_type_size(voxels.encoding.type);
  copy_strided(voxels.data + channel * bytes, voxels.channel_count * bytes, plane, bytes, count_voxels(voxels.size),
               bytes);
}

void scatter_channel(const std::byte* plane, const MutableVolumeView& voxels, int channel) {
  const std::size_t bytes = get_type_size(voxels.encoding.type);
  copy_strided(plane, bytes, voxels.data + channel * bytes, voxels.channel_count * bytes, count_voxels(voxels.size),
               bytes);
}

}  // namespace clearslice::io
