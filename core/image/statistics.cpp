#include "core/image/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "core/base/parallel.hpp"

namespace clearslice {
namespace {

constexpr std::int64_t max_chunk_size = 1 << 15;  // a chunk's sum of 16-bit values fits in 32 bits

// Statistics of the finite elements of `values`, in stored units.
template <class T>
Statistics compute_chunk_statistics(std::span<const T> values) {
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::lowest();
  if constexpr (sizeof(T) <= 2) {
    std::int32_t sum = 0;
    for (const T value : values) {
      low = std::min(low, value);
      high = std::max(high, value);
      sum += value;
    }
    return {1.0 * low, 1.0 * high, 1.0 * sum / values.size(), std::ssize(values)};
  } else {
    constexpr double sum_scale = 1.0 / max_chunk_size;  // prevents overflow in a sum of doubles
    double sum = 0;
    std::int64_t count = 0;
    for (const T value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
      sum += static_cast<double>(value) * sum_scale;
      ++count;
    }
    return {static_cast<double>(low), static_cast<double>(high), count ? sum / (count * sum_scale) : 0, count};
  }
}

// Statistics of the valid samples, in stored units. `values` holds complete voxels. Samples are tested individually
// only if the chunk may contain invalid ones.
template <class T>
Statistics compute_valid_statistics(std::span<const T> values, int channel_count, const Encoding& encoding) {
  bool has_transparency = false;
  if (encoding.has_alpha()) {
    const T opaque = to_stored<T>(get_opaque_alpha(encoding.type));
    for (std::size_t i = channel_count - 1; i < values.size(); i += channel_count)
      has_transparency |= values[i] != opaque;
  }
  if (!has_transparency && !encoding.mask_value) {
    const Statistics all = compute_chunk_statistics(values);
    if (!encoding.padding.overlaps(all.min, all.max)) return all;
  }
  std::vector<T> valid(values.size());
  std::size_t count = 0;
  for (std::size_t first = 0; first < values.size(); first += channel_count) {
    for (int channel = 0; channel < channel_count; ++channel) {
      valid[count] = values[first + channel];
      count += encoding.is_valid(&values[first], channel_count, channel);
    }
  }
  Statistics result = count > 0 ? compute_chunk_statistics(std::span<const T>(valid).first(count)) : Statistics{};
  result.has_transparency = has_transparency;
  return result;
}

}  // namespace

Statistics merge_statistics(const Statistics& a, const Statistics& b) {
  if (a.finite_count == 0 || b.finite_count == 0) return b.finite_count == 0 ? a : b;
  const std::int64_t count = a.finite_count + b.finite_count;
  return {std::min(a.min, b.min), std::max(a.max, b.max), std::lerp(a.mean, b.mean, 1.0 * b.finite_count / count),
          count, a.has_transparency || b.has_transparency};
}

Statistics compute_statistics(const VolumeView& voxels) {
  const std::int64_t chunk_size = max_chunk_size / voxels.channel_count * voxels.channel_count;
  std::vector<Statistics> chunks((voxels.get_sample_count() + chunk_size - 1) / chunk_size);
  parallel_for(std::ssize(chunks), [&](std::int64_t chunk) {
    const std::int64_t begin = chunk * chunk_size;
    const auto count = static_cast<std::size_t>(std::min(chunk_size, voxels.get_sample_count() - begin));
    chunks[chunk] = visit_type(voxels.encoding.type, [&]<class T>(T) {
      return compute_valid_statistics(std::span(voxels.get_data<T>() + begin, count), voxels.channel_count,
                                      voxels.encoding);
    });
  });
  return merge_stored_statistics(chunks, voxels.encoding);
}

Statistics merge_stored_statistics(std::span<const Statistics> parts, const Encoding& encoding) {
  Statistics total;
  for (const Statistics& part : parts) total = merge_statistics(total, part);
  if (total.finite_count == 0) return {};
  const double a = encoding.to_physical(total.min);
  const double b = encoding.to_physical(total.max);
  return {std::min(a, b), std::max(a, b), encoding.to_physical(total.mean), total.finite_count, total.has_transparency};
}

}  // namespace clearslice
