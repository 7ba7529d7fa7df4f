#include "core/analysis/similarity.hpp"

#include <algorithm>
#include <cmath>
#include <glm/vec2.hpp>
#include <span>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/image/statistics.hpp"

namespace clearslice {
namespace {

constexpr int window_side = 7;
constexpr glm::ivec3 tile_size{64, 32, 128};

struct Totals {
  double squared_error = 0;
  double sample_count = 0;
  double ssim = 0;
  double window_count = 0;
};

// The terms that SSIM sums over a window, where `a` is the image and `b` the reference.
struct Moments {
  double a = 0;
  double b = 0;
  double squares = 0;
  double product = 0;

  void operator+=(const Moments& other) {
    a += other.a;
    b += other.b;
    squares += other.squares;
    product += other.product;
  }
};

// Sets destination[i] to the sum of `Width` elements that start at source[i] and are `stride` apart.
template <int Width>
void sum_windows(const Moments* source, std::size_t stride, std::span<Moments> destination) {
  for (std::size_t i = 0; i < destination.size(); ++i) {
    Moments sum = source[i];
    for (int k = 1; k < Width; ++k) sum += source[i + k * stride];
    destination[i] = sum;
  }
}

void sum_windows(const Moments* source, std::size_t stride, int width, std::span<Moments> destination) {
  width == 1 ? sum_windows<1>(source, stride, destination) : sum_windows<window_side>(source, stride, destination);
}

// Normalises physical values to (value - zero) / peak.
struct Normaliser {
  double zero;
  double peak;

  void read_row(const VolumeView& voxels, glm::ivec3 first, int channel, std::span<double> row) const {
    const double gain = 1 / peak;
    visit_type(voxels.encoding.type, [&]<class T>(T) {
      const T* const stored = voxels.get_data<T>() + voxels.get_offset(first) + channel;
      const Encoding encoding = voxels.encoding;
      for (std::size_t x = 0; x < row.size(); ++x)
        row[x] = (encoding.to_physical(static_cast<double>(stored[x * voxels.channel_count])) - zero) * gain;
      for (std::size_t x = 0; encoding.has_validity_rules() && x < row.size(); ++x) {
        if (!encoding.is_valid(stored + x * voxels.channel_count - channel, voxels.channel_count, channel))
          row[x] = NAN;
      }
    });
  }
};

void accumulate_ssim(std::span<const Moments> sums, double count, double zero, Totals& totals) {
  constexpr double c1 = 0.01 * 0.01;
  constexpr double c2 = 0.03 * 0.03;
  const double inverse_count = 1 / count;
  const double inverse_degrees_of_freedom = 1 / std::max(1.0, count - 1);
  for (const Moments& sum : sums) {
    const double variances =
        (sum.squares - (sum.a * sum.a + sum.b * sum.b) * inverse_count) * inverse_degrees_of_freedom;
    const double covariance = (sum.product - sum.a * sum.b * inverse_count) * inverse_degrees_of_freedom;
    const double a = sum.a * inverse_count + zero;
    const double b = sum.b * inverse_count + zero;
    const double ssim = (2 * a * b + c1) * (2 * covariance + c2) / ((a * a + b * b + c1) * (variances + c2));
    if (!std::isfinite(ssim)) continue;
    totals.ssim += ssim;
    ++totals.window_count;
  }
}

// Sums the squared error over the voxels of `tile`, and the SSIM over the windows that start in it. A ring buffer holds
// only the slices of one window, so that they fit in the cache.
Totals compute_tile_totals(const VolumeView& image, const VolumeView& reference, int channel, const Box& tile,
                           const Normaliser& normaliser) {
  const glm::ivec3 width =
      1 + (window_side - 1) * glm::ivec3(glm::greaterThanEqual(image.size, glm::ivec3(window_side)));
  const glm::ivec3 size = Box{tile.begin, tile.end + width - 1}.clip_to(make_box(image.size)).size();
  const glm::vec<2, std::size_t> windows = glm::max(size - width + 1, 0);
  const std::size_t slice = windows.x * windows.y;
  std::vector<double> a(size.x);
  std::vector<double> b(size.x);
  std::vector<Moments> row(size.x);
  std::vector<Moments> rows(windows.x * size.y);
  std::vector<Moments> slices(slice * width.z);
  std::vector<Moments> sums(slice);
  Totals totals;
  for (int z = 0; z < size.z; ++z) {
    for (int y = 0; y < size.y; ++y) {
      normaliser.read_row(image, tile.begin + glm::ivec3(0, y, z), channel, a);
      normaliser.read_row(reference, tile.begin + glm::ivec3(0, y, z), channel, b);
      const int owned_width = y < tile.size().y && z < tile.size().z ? tile.size().x : 0;
      for (int x = 0; x < size.x; ++x) {
        row[x] = {a[x], b[x], a[x] * a[x] + b[x] * b[x], a[x] * b[x]};
        if (x >= owned_width || !std::isfinite(a[x] - b[x])) continue;
        totals.squared_error += (a[x] - b[x]) * (a[x] - b[x]);
        ++totals.sample_count;
      }
      sum_windows(row.data(), 1, width.x, std::span(rows).subspan(y * windows.x, windows.x));
    }
    sum_windows(rows.data(), windows.x, width.y, std::span(slices).subspan(z % width.z * slice, slice));
    if (z + 1 < width.z) continue;
    sum_windows(slices.data(), slice, width.z, sums);
    accumulate_ssim(sums, static_cast<double>(count_voxels(width)), normaliser.zero / normaliser.peak, totals);
  }
  return totals;
}

}  // namespace

Similarity compute_similarity(const VolumeView& image, const VolumeView& reference, const ProgressCallbacks& progress) {
  if (image.size != reference.size || image.channel_count != reference.channel_count) {
    throw Error("reference size {} x {} x {} with {} channels differs from image size {} x {} x {} with {} channels",
                reference.size.x, reference.size.y, reference.size.z, reference.channel_count, image.size.x,
                image.size.y, image.size.z, image.channel_count);
  }
  const Statistics values = compute_statistics(reference);
  const double peak = values.max > values.min ? values.max - values.min : 1;
  const glm::ivec3 tiles = (image.size + tile_size - 1) / tile_size;
  std::vector<Totals> parts(count_voxels(tiles) * image.channel_count);
  parallel_for(std::ssize(parts), [&](std::int64_t part) {
    progress.throw_if_cancelled();
    const std::int64_t tile = part / image.channel_count;
    const glm::ivec3 begin = glm::ivec3(tile % tiles.x, tile / tiles.x % tiles.y, tile / tiles.x / tiles.y) * tile_size;
    parts[part] = compute_tile_totals(image, reference, static_cast<int>(part % image.channel_count),
                                      {begin, begin + tile_size}, {values.min, peak});
  });
  Totals total;
  for (const Totals& part : parts) {
    total = {total.squared_error + part.squared_error, total.sample_count + part.sample_count, total.ssim + part.ssim,
             total.window_count + part.window_count};
  }
  return {-10 * std::log10(total.squared_error / total.sample_count), total.ssim / total.window_count};
}

}  // namespace clearslice
