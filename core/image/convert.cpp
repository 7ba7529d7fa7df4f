#include "core/image/convert.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <span>
#include <vector>

#include "core/base/enum_names.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"

namespace clearslice {
namespace {

template <class T>
bool is_representable(double stored) {
  constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
  constexpr auto highest = static_cast<double>(std::numeric_limits<T>::max());
  if constexpr (std::is_integral_v<T>) return stored >= lowest - 0.5 && (stored < highest + 0.5 || stored == highest);
  return !std::isfinite(stored) || std::abs(stored) <= highest;
}

template <class T>
void store_values(std::span<const double> physical, const Encoding& encoding, T* out) {
  const bool is_unscaled = encoding.is_unscaled();
  for (const double value : physical) {
    double stored = is_unscaled ? value : encoding.to_unrounded_stored(value);
    if (std::is_integral_v<T> && std::isnan(stored) && encoding.padding.is_set()) stored = encoding.padding.min;
    if (!is_representable<T>(stored)) throw Error("the value {:g} does not fit {}", value, to_name(encoding.type));
    *out++ = to_stored<T>(stored);
  }
}

}  // namespace

void convert_voxels(const VolumeView& source, const MutableVolumeView& destination) {
  const std::size_t sample_bytes = get_type_size(source.encoding.type);
  const bool loses_padding = source.encoding.padding.is_set() && !destination.encoding.padding.is_set() &&
                             !is_integer(destination.encoding.type);
  parallel_for_ranges(source.get_sample_count(), 1 << 18, [&](std::int64_t begin, std::int64_t end) {
    if (source.encoding.has_same_values(destination.encoding) && !loses_padding) {
      std::memcpy(destination.data + begin * sample_bytes, source.data + begin * sample_bytes,
                  (end - begin) * sample_bytes);
      return;
    }
    std::array<double, 1024> buffer;
    for (; begin < end; begin += std::ssize(buffer)) {
      const auto physical = std::span(buffer).first(std::min<std::int64_t>(buffer.size(), end - begin));
      visit_type(source.encoding.type, [&]<class T>(T) {
        std::transform(
            source.get_data<T>() + begin, source.get_data<T>() + begin + physical.size(), physical.begin(),
            [encoding = source.encoding](T value) { return encoding.to_physical(static_cast<double>(value)); });
        for (std::size_t i = 0; loses_padding && i < physical.size(); ++i) {
          if (source.encoding.padding.contains(static_cast<double>(source.get_data<T>()[begin + i]))) physical[i] = NAN;
        }
      });
      visit_type(destination.encoding.type,
                 [&]<class T>(T) { store_values(physical, destination.encoding, destination.get_data<T>() + begin); });
    }
  });
}

void convert_alpha(const VolumeView& source, double opaque_alpha, const MutableVolumeView& destination) {
  const bool premultiplies = destination.encoding.alpha == Alpha::premultiplied;
  const double limit = is_integer(destination.encoding.type) ? get_opaque_alpha(destination.encoding.type) : HUGE_VAL;
  parallel_for(std::int64_t{source.size.y} * source.size.z, [&](std::int64_t row) {
    const glm::ivec3 size(source.size.x, 1, 1);
    std::vector<double> values(std::size_t{1} * size.x * source.channel_count);
    const MutableVolumeView row_view{reinterpret_cast<std::byte*>(values.data()), size, source.channel_count,
                                     source.encoding.recode(VoxelType::float64)};
    convert_voxels({source.data + row * values.size() * get_type_size(source.encoding.type), size, source.channel_count,
                    source.encoding},
                   row_view);
    for (const auto voxel : values | std::views::chunk(source.channel_count)) {
      const double coverage = voxel.back() / opaque_alpha;
      for (double& value : voxel | std::views::take(source.channel_count - 1)) {
        if (premultiplies) value *= coverage;
        if (!premultiplies && coverage > 0 && value <= limit) value = std::min(value / coverage, limit);
      }
      if (premultiplies && !is_integer(destination.encoding.type)) voxel.back() = coverage;
    }
    convert_voxels(row_view, {destination.data + row * values.size() * get_type_size(destination.encoding.type), size,
                              destination.channel_count, destination.encoding});
  });
}

void copy_box(const VolumeView& source, const Box& box, const MutableVolumeView& destination) {
  const glm::ivec3 size = box.size();
  const std::size_t sample_bytes = get_type_size(source.encoding.type);
  const std::size_t row_bytes = sample_bytes * source.channel_count * size.x;
  parallel_for_ranges(std::int64_t{size.y} * size.z, 1 + (1 << 18) / size.x, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const glm::ivec3 first = box.begin + glm::ivec3(0, row % size.y, row / size.y);
      std::memcpy(destination.data + row * row_bytes, source.data + source.get_offset(first) * sample_bytes, row_bytes);
    }
  });
}

}  // namespace clearslice
