#include "core/noise/sparse_photons.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/base/parallel.hpp"

namespace clearslice::noise_estimation {
namespace {

constexpr double max_sparse_rate = 2.5;  // in photons for each voxel

// The central moments of a patch, or their weighted mean over several.
struct Moments {
  double weight = 0;
  double mean = 0;
  double variance = 0;
  double fine_variance = 0;  // of white noise that has this power at the highest frequencies, where structure has least
  glm::dvec2 correlation{0};      // of neighbours along x and y
  glm::dvec2 far_correlation{0};  // of voxels that are 2 apart
  // Of one patch only.
  double third_moment = 0;
  double dark_level = 0;  // the lower quartile. Sparse photons affect neither it nor the minimum
  double minimum = 0;

  double get_dark_spread() const { return dark_level - minimum; }
  bool has_structure() const { return !(correlation.x + correlation.y < 0.7); }
};

// The weight is 0 for a patch that is constant, saturated or partly invalid, or whose moments overflow.
Moments measure_moments(PatchValues values) {
  Moments moments{.mean = std::reduce(values.begin(), values.end()) / coefficient_count};
  if (!std::isfinite(moments.mean) || std::ranges::count(values, std::ranges::max(values)) > coefficient_count / 2)
    return {};
  PatchValues sorted = values;
  const auto quartile = sorted.begin() + coefficient_count / 4;
  std::ranges::nth_element(sorted, quartile);
  moments.dark_level = *quartile;
  moments.minimum = std::ranges::min(values);
  for (double& value : values) value -= moments.mean;
  for (int i = 0; i < coefficient_count; ++i) {
    moments.variance += values[i] * values[i] / coefficient_count;
    moments.third_moment += values[i] * values[i] * values[i] / coefficient_count;
    if (i % patch_size > 0) moments.correlation.x += values[i] * values[i - 1];
    if (i >= patch_size) moments.correlation.y += values[i] * values[i - patch_size];
    if (i % patch_size < 2 || i < 2 * patch_size) continue;
    moments.far_correlation += values[i] * glm::dvec2(values[i - 2], values[i - 2 * patch_size]);
    const auto difference_twice = [&](int last) { return values[last] - 2 * values[last - 1] + values[last - 2]; };
    const double mixed =
        difference_twice(i) - 2 * difference_twice(i - patch_size) + difference_twice(i - 2 * patch_size);
    moments.fine_variance += std::pow(mixed / 6 / (patch_size - 2), 2);
  }
  moments.correlation /= (coefficient_count - patch_size) * moments.variance;
  moments.far_correlation /= (patch_size - 2) * (patch_size - 2) * moments.variance;
  moments.weight = std::isfinite(moments.third_moment) ? 1 : 0;
  return moments;
}

Moments merge_moments(std::span<const Moments> parts) {
  Moments total;
  for (const Moments& part : parts) total.weight += part.weight;
  for (const Moments& part : parts) {
    const double fraction = part.weight / total.weight;
    total.mean += fraction * part.mean;
    total.variance += fraction * part.variance;
    total.fine_variance += fraction * part.fine_variance;
    total.correlation += fraction * part.correlation;
    total.far_correlation += fraction * part.far_correlation;
  }
  return total;
}

// `patches` are sorted by mean. A band's shares of the patches and of the signal are limited, so that neither a large
// background nor a bright object fills all bands.
std::vector<Moments> merge_into_bands(std::span<const Moments> patches) {
  constexpr std::size_t min_size = 40;
  constexpr double max_share = 0.2;
  const Moments total = merge_moments(patches);
  const double floor = patches[patches.size() / 50].mean;
  std::vector<Moments> bands;
  while (!patches.empty()) {
    std::size_t size = 0;
    for (double share = 0; size < patches.size() && (size < min_size || share < max_share); ++size)
      share += (1 + (patches[size].mean - floor) / (total.mean - floor)) / total.weight;
    if (size + min_size > patches.size()) size = patches.size();
    bands.push_back(merge_moments(patches.first(size)));
    patches = patches.subspan(size);
  }
  return bands;
}

// The variance photon_step x (value - origin). Read noise lowers the origin below the dark level.
struct PhotonLaw {
  double photon_step;
  double origin;
  double error;  // the root mean square of the bands' relative errors

  double get_rate(double value) const { return (value - origin) / photon_step; }
};

// Fits the first `count` bands. The others have structure, so they add to the error only if they are below the law.
PhotonLaw fit_photon_law(std::span<const Moments> bands, std::size_t count) {
  std::vector<Moments> weighted(std::from_range, bands.first(count));
  const double typical_variance = merge_moments(weighted).fine_variance;
  for (Moments& band : weighted) band.weight /= 0.2 + band.fine_variance / typical_variance;
  const Moments centre = merge_moments(weighted);
  glm::dvec2 sums(0);
  for (const Moments& band : weighted)
    sums += band.weight * (band.mean - centre.mean) * glm::dvec2(band.fine_variance, band.mean - centre.mean);
  const double slope = sums.x / sums.y;
  PhotonLaw law{slope, centre.mean - centre.fine_variance / slope, 0};
  for (const auto& [index, band] : std::views::enumerate(bands)) {
    const double fitted = slope * (band.mean - law.origin);
    const double variance = std::cmp_less(index, count) ? band.fine_variance : std::min(band.fine_variance, fitted);
    law.error += std::pow((variance - fitted) / (typical_variance / 2 + (variance + fitted) / 2), 2) / count;
  }
  law.error = std::sqrt(law.error);
  return law;
}

// Sharp, bright structure raises the fine variance, so the brightest bands are left out where that fits better.
PhotonLaw fit_lower_envelope(std::span<const Moments> bands) {
  PhotonLaw best = fit_photon_law(bands, bands.size());
  for (std::size_t count = bands.size() - 1; count >= 3 && bands[count].has_structure() && best.error > 0.06; --count)
    best = std::ranges::min(best, fit_photon_law(bands, count), {}, &PhotonLaw::error);
  return best;
}

// The knots are closest at low rates, where the deviation bends most.
Curve make_photon_curve(const PhotonLaw& law, double max_value) {
  const double ratio = 1 + std::max(2 * law.get_rate(max_value), 40.0) / photon_rate_offset;
  Curve curve;
  for (int k = 0; k < max_sigma_knot_count; ++k) {
    const double rate =
        1e-4 + photon_rate_offset * (std::pow(ratio, std::pow(k / (max_sigma_knot_count - 1.0), 1.5)) - 1);
    curve.knots.push_back({law.origin + rate * law.photon_step, std::sqrt(rate) * law.photon_step});
  }
  return curve;
}

Spectrum make_separable_spectrum(glm::dvec2 correlation) {
  Spectrum spectrum;
  for (int i = 0; i < coefficient_count; ++i) {
    const glm::dvec2 frequency = glm::dvec2(i % patch_size, i / patch_size) / (2.0 * patch_size);
    spectrum[i] = static_cast<float>(compute_slice_power(correlation.x, frequency.x) *
                                     compute_slice_power(correlation.y, frequency.y));
  }
  normalise_spectrum(spectrum);
  return spectrum;
}

// A slow detector spreads a photon along its scan line, and an intensifier or resampling along both axes. Structure
// also correlates voxels that are further apart.
glm::dvec2 measure_correlation(std::span<const Moments> flat_patches) {
  const Moments dark = merge_moments(flat_patches.first(flat_patches.size() / 4));
  const glm::dvec2 correlation = dark.correlation - 3.0 * glm::max(dark.far_correlation, 0.0);
  return glm::step(0.07, correlation) * glm::min(correlation, 0.6);
}

// Removes the patches that have a value far below the detector's offset.
void erase_padded_patches(std::vector<Moments>& patches) {
  const auto get_median = [&](auto member) {
    return compute_median(
        {std::from_range, patches | std::views::take(patches.size() / 3) | std::views::transform(member)});
  };
  const double min_value = get_median(&Moments::dark_level) - 3 * get_median(&Moments::get_dark_spread);
  std::erase_if(patches, [&](const Moments& patch) { return patch.minimum < min_value; });
}

// Whether at least `min_count` of `flat_patches`, which are sorted by mean, have photons with the value `photon_step`.
// The ratio of their third moment to their variance is that value, or more where it varies from photon to photon.
bool has_photon_skewness(std::span<const Moments> flat_patches, double photon_step, std::size_t min_count) {
  const double dark_variance = merge_moments(flat_patches.first(flat_patches.size() / 6)).variance;
  std::vector<double> ratios;
  for (const Moments& patch : flat_patches) {
    if (patch.variance > 1.5 * dark_variance) ratios.push_back(patch.third_moment / patch.variance / photon_step);
  }
  if (ratios.size() < min_count) return false;
  const double ratio = compute_median(ratios);
  return ratio > 0.45 && ratio < 2.5;
}

// Between photons there is only the detector's offset, whereas between hot pixels there is a picture.
bool has_constant_dark_level(std::span<const Moments> patches, const PhotonLaw& law) {
  std::vector<double> levels;
  std::vector<double> spreads;
  for (const Moments& patch : patches) {
    if (law.get_rate(patch.mean) > 0.3) continue;
    levels.push_back(patch.dark_level);
    spreads.push_back(patch.get_dark_spread());
  }
  if (levels.empty()) return true;
  std::ranges::sort(levels);
  const auto tail_size = std::ssize(levels) / 20;
  return levels.rbegin()[tail_size] - levels[tail_size] < compute_median(spreads) + 0.01 * law.photon_step;
}

}  // namespace

std::optional<ChannelNoise> fit_sparse_photons(std::span<const Patch> patches) {
  constexpr std::size_t min_patch_count = 160;
  std::vector<Moments> moments(patches.size());
  parallel_for_ranges(std::ssize(patches), 1024, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) moments[i] = measure_moments(read_patch(patches[i]));
  });
  std::erase_if(moments, [](const Moments& patch) { return patch.weight == 0; });
  if (moments.size() < min_patch_count) return {};
  std::ranges::stable_sort(moments, {}, &Moments::mean);
  erase_padded_patches(moments);
  std::vector<Moments> flat = moments;
  const std::size_t structured_count = std::erase_if(flat, std::mem_fn(&Moments::has_structure));
  if (flat.size() < min_patch_count) return {};

  const glm::dvec2 correlation = measure_correlation(flat);
  const glm::dvec2 fine_gain = (3.0 - 4.0 * correlation + glm::pow(correlation, glm::dvec2(4))) / 3.0;
  for (Moments& patch : moments) patch.fine_variance /= fine_gain.x * fine_gain.y;
  const PhotonLaw law = fit_lower_envelope(merge_into_bands(moments));
  std::erase_if(flat, [&](const Moments& patch) { return !(law.get_rate(patch.mean) < max_sparse_rate); });
  const std::size_t min_photon_patch_count = std::max(min_patch_count / 4, structured_count / 3);
  const bool is_sparse =
      law.photon_step > 0 && law.error < 0.25 && flat.size() >= std::max(min_patch_count, moments.size() / 10) &&
      has_photon_skewness(flat, law.photon_step, min_photon_patch_count) && has_constant_dark_level(moments, law);
  if (!is_sparse) return {};
  return ChannelNoise{.sigma = std::sqrt(merge_moments(moments).fine_variance),
                      .sigma_curve = make_photon_curve(law, moments.back().mean),
                      .spectrum = make_separable_spectrum(correlation),
                      .photon_step = law.photon_step};
}

}  // namespace clearslice::noise_estimation
