#include "core/io/chunked/downsampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/image/boxes.hpp"

namespace clearslice::io {
namespace {

template <class T>
using Sum = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 2, int, double>;

template <class T>
T to_mean(Sum<T> sum_of_eight) {
  if constexpr (std::is_same_v<Sum<T>, int>)
    return static_cast<T>((sum_of_eight + 4) >> 3);
  else if constexpr (std::is_floating_point_v<T>)
    return static_cast<T>(sum_of_eight / 8);
  else
    return static_cast<T>(std::floor(sum_of_eight / 8 + 0.5));
}

// `sums` holds a row's sums over y and z. The last voxel of an odd row counts twice.
template <class T>
void average_columns(const Sum<T>* sums, std::int64_t width, auto channel_count, int factor, T* row) {
  const std::int64_t pair_count = factor == 2 ? width / 2 : 0;
  for (std::int64_t x = 0; x < pair_count; ++x) {
    for (int c = 0; c < channel_count; ++c)
      row[x * channel_count + c] = to_mean<T>(sums[2 * x * channel_count + c] + sums[(2 * x + 1) * channel_count + c]);
  }
  for (std::int64_t i = 2 * pair_count * channel_count; i < width * channel_count; ++i)
    row[i - pair_count * channel_count] = to_mean<T>(2 * sums[i]);
}

}  // namespace

void downsample_rows(const VolumeView& source, glm::ivec3 factors, bool is_averaged,
                     const MutableVolumeView& destination, int y_begin) {
  const glm::ivec3 size = divide_up(source.size, factors);
  const int channel_count = source.channel_count;
  visit_type(source.encoding.type, [&]<class T>(T) {
    parallel_for_ranges(std::int64_t{size.y} * size.z, 64, [&](std::int64_t begin, std::int64_t end) {
      std::vector<Sum<T>> sums(std::size_t{1} * source.size.x * channel_count);
      for (std::int64_t number = begin; number < end; ++number) {
        const glm::ivec3 index(0, number % size.y, number / size.y);
        const auto get_row = [&](int y, int z) {
          const glm::ivec3 position = glm::min(index * factors + glm::ivec3(0, y, z) * (factors - 1), source.size - 1);
          return source.get_data<T>() + source.get_offset(position);
        };
        const std::array rows{get_row(0, 0), get_row(1, 0), get_row(0, 1), get_row(1, 1)};
        T* const row = destination.get_data<T>() + destination.get_offset({0, y_begin + index.y, index.z});
        if (!is_averaged) {
          for (std::int64_t x = 0; x < size.x; ++x)
            std::copy_n(rows[0] + x * factors.x * channel_count, channel_count, row + x * channel_count);
          continue;
        }
        for (std::size_t i = 0; i < sums.size(); ++i)
          sums[i] = static_cast<Sum<T>>(rows[0][i]) + rows[1][i] + rows[2][i] + rows[3][i];
        channel_count == 1
            ? average_columns(sums.data(), source.size.x, std::integral_constant<int, 1>(), factors.x, row)
            : average_columns(sums.data(), source.size.x, channel_count, factors.x, row);
      }
    });
  });
}

}  // namespace clearslice::io
