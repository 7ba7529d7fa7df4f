#include "core/noise/curve_limit.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace clearslice::noise_estimation {
namespace {

constexpr int kernel_size = 5;
using Kernel = std::array<double, kernel_size>;

// Applies `kernel` along x and y to the square of `values` that begins at `corner`.
double apply_kernel(const Kernel& kernel, const PatchValues& values, int corner) {
  double sum = 0;
  for (int y = 0; y < kernel_size; ++y) {
    double row_sum = 0;
    for (int x = 0; x < kernel_size; ++x) row_sum += kernel[x] * values[corner + y * patch_size + x];
    sum += kernel[y] * row_sum;
  }
  return sum;
}

// Medians over the voxels in one range of values. Both deviations equal that of white noise; structure raises the
// coarse one more.
struct DetailBin {
  std::size_t count;
  double value;
  double coarse_deviation;  // from second differences
  double fine_deviation;    // from fourth differences
};

// There is a bin for each segment of `sigma_curve` that has enough voxels.
std::vector<DetailBin> measure_detail(const Curve& sigma_curve, const PatchGroup& patches, const NoiseModel& model,
                                      glm::ivec3 frame_size) {
  constexpr std::size_t min_count = 24;
  constexpr double median_deviation = 0.6745;  // of the magnitude of a standard normal variable
  std::vector<std::array<std::vector<double>, 3>> segments(sigma_curve.knots.size() + 1);
  for (const Patch* patch : patches) {
    const PatchValues values = read_patch(*patch);
    const double unit = median_deviation * model.frame_levels.evaluate(patch->sample->frame) *
                        model.position_levels.get_level(patch->get_centre(), frame_size);
    for (const int corner : {0, 3, 3 * patch_size, 3 * patch_size + 3}) {
      const double value = apply_kernel({0, 0.25, 0.5, 0.25, 0}, values, corner);
      auto& [means, coarse, fine] =
          segments[std::ranges::upper_bound(sigma_curve.knots, value, {}, &Curve::Knot::x) - sigma_curve.knots.begin()];
      means.push_back(value);
      coarse.push_back(std::abs(apply_kernel({0, 1, -2, 1, 0}, values, corner)) / (6 * unit));
      fine.push_back(std::abs(apply_kernel({1, -4, 6, -4, 1}, values, corner)) / (70 * unit));
    }
  }
  std::vector<DetailBin> bins;
  for (const auto& [means, coarse, fine] : segments) {
    if (means.size() >= min_count)
      bins.push_back({means.size(), compute_median(means), compute_median(coarse), compute_median(fine)});
  }
  return bins;
}

// Keeps `sigma_curve` from rising beyond the brightest `patches` of which some are flat.
Curve limit_to_flat_patches(Curve sigma_curve, std::span<const Patch* const> patches) {
  constexpr std::size_t band_size = 120;
  const auto measure_excess = [&](std::size_t end) {
    return measure_flattest({std::from_range, patches.first(end).last(band_size)}, 0.15, 24).texture_excess;
  };
  std::size_t end = patches.size();
  if (end < band_size || measure_excess(end) < 1.5) return sigma_curve;
  while (end >= 2 * band_size && measure_excess(end) > 0.3) end -= band_size;
  const double last_value = patches[end - band_size / 2]->mean;
  const double max_sigma = sigma_curve.evaluate(last_value);
  for (auto& [value, sigma] : sigma_curve.knots) {
    if (value > last_value) sigma = std::min(sigma, max_sigma);
  }
  return sigma_curve;
}

}  // namespace

Curve limit_sigma_curve(const Curve& sigma_curve, const PatchGroup& patches, const NoiseModel& model,
                        glm::ivec3 frame_size) {
  if (sigma_curve.knots.size() == 1) return sigma_curve;
  const std::vector<DetailBin> all_bins = measure_detail(sigma_curve, patches, model, frame_size);
  const std::span bins(std::ranges::max_element(all_bins, {}, &DetailBin::count), all_bins.end());
  if (bins.empty()) return sigma_curve;
  const DetailBin& typical = bins.front();
  const double gain = std::min(typical.fine_deviation / sigma_curve.evaluate(typical.value), 1.0);
  // Strongly correlated noise has no fine detail to go by.
  if (!(gain > 0.4)) return limit_to_flat_patches(sigma_curve, patches);
  const auto is_overestimated = [&](const DetailBin& bin) {
    return sigma_curve.evaluate(bin.value) > 2 * bin.fine_deviation / gain;
  };
  if (std::ranges::none_of(bins, is_overestimated)) return sigma_curve;

  const auto is_noise = [&](const DetailBin& bin) {
    return bin.coarse_deviation * typical.fine_deviation <= 2 * bin.fine_deviation * typical.coarse_deviation;
  };
  Curve limit;
  for (const DetailBin& bin : bins | std::views::take_while(is_noise))
    limit.knots.push_back({bin.value, bin.fine_deviation / gain});
  const Curve::Knot first = limit.knots.front();
  const Curve::Knot last = limit.knots.back();
  const double relative_slope = last.y > first.y ? (1 - std::pow(first.y / last.y, 2)) / (last.x - first.x) : 0;
  Curve limited = sigma_curve;
  for (auto& [value, sigma] : limited.knots) {
    const double max_sigma = limit.evaluate(value) * std::sqrt(1 + relative_slope * std::max(value - last.x, 0.0));
    if (value > first.x) sigma = std::min(sigma, std::max(max_sigma, first.y));
  }
  return limited;
}

}  // namespace clearslice::noise_estimation
