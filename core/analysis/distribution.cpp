#include "core/analysis/distribution.hpp"

#include <algorithm>
#include <cmath>

#include "core/analysis/measure.hpp"
#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/image/crop.hpp"

namespace clearslice {
namespace {

// Stratified sampling: selects one pseudo-random voxel from each of `count` equal ranges, which avoids aliasing.
std::vector<glm::dvec3> select_sample_indices(glm::ivec3 size, int channels) {
  const std::int64_t voxels = count_voxels(size);
  const std::int64_t count = std::min<std::int64_t>({voxels, 1 << 18, (1 << 21) / channels});
  std::vector<glm::dvec3> indices(count);
  parallel_for_ranges(count, 1 << 14, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const std::int64_t begin = voxels * i / count;
      const std::uint64_t hash = generate_bits(i) >> 32;
      const std::int64_t voxel = begin + static_cast<std::int64_t>(hash * (voxels * (i + 1) / count - begin) >> 32);
      const std::int64_t row = voxel / size.x;
      indices[i] = glm::ivec3(voxel % size.x, row % size.y, row / size.y);
    }
  });
  return indices;
}

// `samples` holds all channels of each voxel.
Distribution make_distribution(const Header& header, std::span<const double> samples, std::optional<int> channel) {
  const auto count = static_cast<double>(samples.size()) / header.channel_count;
  Distribution result{.voxels_per_value = static_cast<double>(count_voxels(header.size)) / count};
  const auto add_if_finite = [&](double value) {
    if (std::isfinite(value)) result.values.push_back(value);
  };
  for (std::size_t first = 0; first < samples.size(); first += header.channel_count) {
    const auto voxel = samples.subspan(first, header.count_signal_channels());
    if (channel) {
      add_if_finite(samples[first + *channel]);
    } else if (header.kind == ChannelKind::vector) {
      add_if_finite(compute_magnitude(voxel));
    } else {
      std::ranges::for_each(voxel, add_if_finite);
    }
  }
  return result;
}

}  // namespace

Distribution sample_distribution(const Header& header, const VolumeView& frame, std::optional<int> channel) {
  const std::vector<glm::dvec3> indices = select_sample_indices(frame.size, frame.channel_count);
  std::vector<double> samples(indices.size() * header.channel_count);
  parallel_for_ranges(std::ssize(indices), 1 << 14, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      for (int c = 0; c < header.channel_count; ++c)
        samples[i * header.channel_count + c] = frame.get_valid_value(indices[i], c);
    }
  });
  return make_distribution(header, samples, channel);
}

Distribution sample_distribution(const Scene& scene, Stage stage, std::optional<int> channel) {
  const Scene source = scene.get_source_scene({.uses_overview = scene.overview && stage == Stage::before});
  const Box crop = resolve_crop(scene.view.crop, scene.header.size);
  const glm::dvec3 scale = glm::dvec3(source.header.size) / glm::dvec3(scene.header.size);
  const Box box = Box{glm::dvec3(crop.begin) * scale, glm::ceil(glm::dvec3(crop.end) * scale)}.clip_to(
      make_box(source.header.size));
  std::vector<glm::dvec3> indices = select_sample_indices(box.size(), source.header.channel_count);
  for (glm::dvec3& index : indices) index += box.begin;
  std::vector<double> samples(indices.size() * scene.header.channel_count);
  source.renderer.read(stage, Interpolation::nearest, indices, samples);
  return make_distribution(crop_header(scene.header, crop), samples, channel);
}

ValueRange compute_percentiles(Distribution distribution, double low, double high) {
  std::vector<double>& values = distribution.values;
  if (values.empty()) return {0, 0};
  const auto select_percentile = [&](double percent) {
    const auto nth = values.begin() + std::lround(percent / 100 * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, nth);
    return *nth;
  };
  return {select_percentile(low), select_percentile(high)};
}

std::vector<double> compute_histogram(const Distribution& distribution, ValueRange range, int bin_count) {
  std::vector<double> counts(bin_count);
  for (const double value : distribution.values) {
    const double fraction = (value - range.low) / (range.high - range.low);
    if (fraction >= 0 && fraction <= 1)
      counts[std::min(static_cast<int>(fraction * bin_count), bin_count - 1)] += distribution.voxels_per_value;
  }
  return counts;
}

}  // namespace clearslice
