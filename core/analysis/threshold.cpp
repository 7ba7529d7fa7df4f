#include "core/analysis/threshold.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/matrix.hpp>
#include <mutex>
#include <numeric>
#include <ranges>
#include <span>

#include "core/base/parallel.hpp"
#include "core/image/statistics.hpp"

namespace clearslice {
namespace {

constexpr std::int64_t max_bin_count = 1 << 16;  // 16-bit integers get a bin each

// Calls `visit(offset, value)` for the voxels from `begin` to `end`, with NaN for an invalid sample.
template <class Visit>
void for_each_value(const VolumeView& voxels, int channel, std::int64_t begin, std::int64_t end, Visit visit) {
  const Encoding encoding = voxels.encoding;
  const int stride = voxels.channel_count;
  visit_type(encoding.type, [&]<class T>(T) {
    const T* const samples = voxels.get_data<T>();
    if (stride == 1 && !encoding.has_validity_rules()) {
      for (std::int64_t i = begin; i < end; ++i) visit(i, encoding.to_physical(static_cast<double>(samples[i])));
      return;
    }
    for (std::int64_t i = begin; i < end; ++i) {
      const T* const voxel = samples + i * stride;
      visit(i, encoding.is_valid(voxel, stride, channel) ? encoding.to_physical(static_cast<double>(voxel[channel]))
                                                         : NAN);
    }
  });
}

std::int64_t find_bin(double value, int exponent) { return std::llround(std::floor(std::ldexp(value, -exponent))); }

}  // namespace

void StreamingHistogram::add_values(const VolumeView& voxels, int channel, const Header& header, int first_slice) {
  const int slice_count = header.geometry.slice_positions.empty() ? voxels.size.z : 1;
  for (int z = 0; z < voxels.size.z; z += slice_count)
    add_weighted_values(voxels.get_slab(z, slice_count), channel, compute_voxel_volume(header, first_slice + z));
}

double StreamingHistogram::compute_volume_from(double level) const {
  const double first = std::ceil(std::ldexp(level, -exponent_)) - static_cast<double>(first_bin_);
  return std::reduce(counts_.begin() + std::llround(std::clamp<double>(first, 0, counts_.size())), counts_.end());
}

void StreamingHistogram::add_weighted_values(const VolumeView& voxels, int channel, double weight) {
  const std::int64_t voxel_count = count_voxels(voxels.size);
  std::mutex mutex;
  if (voxels.channel_count == 1) {
    if (const Statistics values = compute_statistics(voxels); values.finite_count > 0)
      extend_range(values.min, values.max);
  } else {
    ValueRange range{HUGE_VAL, -HUGE_VAL};
    for_each_value(voxels, channel, 0, voxel_count, [&](std::int64_t, double value) {
      if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
    });
    if (range.low <= range.high) extend_range(range.low, range.high);
  }
  if (!range_) return;
  parallel_for_ranges(voxel_count, 1 << 22, [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::uint32_t> counts(counts_.size());
    const double scale = std::ldexp(1, -exponent_);
    const auto first_bin = static_cast<double>(first_bin_);
    const auto last = static_cast<double>(counts.size() - 1);
    // The bins of a chunk are computed first, so that the arithmetic vectorises. Index 0 collects the invalid values.
    counts.push_back(0);
    std::array<std::int32_t, 1024> bins{};
    for (std::int64_t first = begin; first < end; first += std::ssize(bins)) {
      const std::int64_t count = std::min(std::ssize(bins), end - first);
      for_each_value(voxels, channel, first, first + count, [&](std::int64_t i, double value) {
        // The subtraction may round a value up to the end of the last bin.
        const double bin = std::min(value * scale - first_bin, last);
        bins[i - first] = static_cast<std::int32_t>(std::abs(value) < HUGE_VAL ? bin + 1 : 0);
      });
      for (const std::int32_t bin : std::span(bins).first(count)) ++counts[bin];
    }
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += weight * counts[i + 1];
  });
}

void StreamingHistogram::extend_range(double min, double max) {
  range_ = {std::min(min, range_ ? range_->low : min), std::max(max, range_ ? range_->high : max)};
  constexpr int max_bin_bits = 50;  // bin numbers are exact in double
  int exponent = std::ilogb(std::max({-range_->low, range_->high, 1e-280})) - max_bin_bits;
  while (find_bin(range_->high, exponent) - find_bin(range_->low, exponent) >= max_bin_count) ++exponent;
  const std::int64_t first_bin = find_bin(range_->low, exponent);
  std::vector<double> counts(find_bin(range_->high, exponent) - first_bin + 1);
  for (const auto [index, count] : std::views::enumerate(counts_))
    counts[((first_bin_ + index) >> std::min(exponent - exponent_, 63)) - first_bin] += count;
  exponent_ = exponent;
  first_bin_ = first_bin;
  counts_ = std::move(counts);
}

std::optional<double> StreamingHistogram::find_otsu_level() const {
  glm::dvec2 total(0);  // the count, and the sum of bin indices
  for (const auto [index, count] : std::views::enumerate(counts_)) total += glm::dvec2(count, count * index);
  std::optional<double> level;
  double best_variance = 0;
  glm::dvec2 below(0);
  std::int64_t previous_index = 0;
  for (const auto [index, count] : std::views::enumerate(counts_)) {
    if (count == 0) continue;
    const glm::dvec2 above = total - below;
    const double variance = below.x > 0 ? below.x * above.x * std::pow(above.y / above.x - below.y / below.x, 2) : 0;
    if (variance > best_variance) {
      best_variance = variance;
      level = std::ldexp(static_cast<double>(first_bin_) + static_cast<double>(previous_index + index) / 2, exponent_);
    }
    below += glm::dvec2(count, count * index);
    previous_index = index;
  }
  return level;
}

ThresholdSummary& ThresholdSummary::operator+=(const ThresholdSummary& other) {
  voxel_count += other.voxel_count;
  volume += other.volume;
  valid_volume += other.valid_volume;
  return *this;
}

ThresholdSummary apply_threshold(const VolumeView& voxels, int channel, double level, const Header& header,
                                 int first_slice, std::uint8_t* mask) {
  constexpr std::int64_t chunk_size = 1 << 18;
  const std::int64_t slice_size = std::int64_t{voxels.size.x} * voxels.size.y;
  const std::int64_t chunks_per_slice = (slice_size + chunk_size - 1) / chunk_size;
  std::vector<ThresholdSummary> parts(chunks_per_slice * voxels.size.z);
  parallel_for(std::ssize(parts), [&](std::int64_t chunk) {
    const std::int64_t z = chunk / chunks_per_slice;
    const std::int64_t begin = z * slice_size + chunk % chunks_per_slice * chunk_size;
    const std::int64_t end = std::min(begin + chunk_size, (z + 1) * slice_size);
    std::vector<std::uint8_t> discarded(mask ? 0 : end - begin);
    std::uint8_t* const flags = mask ? mask + begin : discarded.data();
    int selected_count = 0;
    int valid_count = 0;
    for_each_value(voxels, channel, begin, end, [&](std::int64_t i, double value) {
      const bool is_valid = std::isfinite(value);
      const bool is_selected = is_valid && value >= level;
      flags[i - begin] = is_selected;
      selected_count += is_selected;
      valid_count += is_valid;
    });
    const double volume = compute_voxel_volume(header, first_slice + static_cast<int>(z));
    parts[chunk] = {selected_count, selected_count * volume, valid_count * volume};
  });
  ThresholdSummary summary;
  for (const ThresholdSummary& part : parts) summary += part;
  return summary;
}

double compute_voxel_volume(const Header& header, int slice) {
  glm::dmat3 steps = header.geometry.get_step_matrix();
  if (!header.is_volume()) return glm::length(glm::cross(steps[0], steps[1]));
  if (!header.geometry.slice_positions.empty())
    steps[2] = header.geometry.to_world({0, 0, slice + 0.5}) - header.geometry.to_world({0, 0, slice - 0.5});
  return std::abs(glm::determinant(steps));
}

}  // namespace clearslice
