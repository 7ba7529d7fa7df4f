#include "core/noise/level_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include "core/image/boxes.hpp"

namespace clearslice::noise_estimation {
namespace {

// The noise in the patches whose mean lies in one range of values.
struct Band {
  double value;
  double variance;  // in a unit near the noise, so that its square cannot overflow
  // Squared relative errors of `variance`. Texture can only add to it.
  double sampling_error;
  double texture_error;
};

// A band is limited both in patch count and in width, so that rare values get bands of their own.
std::vector<Band> measure_bands(std::span<const Patch*> patches, const Curve& current, double unit) {
  constexpr std::size_t target_count = 10;
  constexpr std::size_t min_size = 120;
  const std::size_t max_size = std::max(patches.size() / target_count, 2 * min_size);
  const double max_width = (patches.back()->mean - patches.front()->mean) / target_count;
  std::vector<Band> bands;
  while (!patches.empty()) {
    const auto end = std::ranges::upper_bound(patches, patches.front()->mean + max_width, {}, &Patch::mean);
    std::size_t size = std::clamp<std::size_t>(end - patches.begin(), min_size, max_size);
    if (size + min_size > patches.size()) size = patches.size();
    const FlatPower power = measure_flattest({patches.begin(), patches.begin() + size}, 0.15, 24);
    const double value = patches[size / 2]->mean;
    if (power.noise > 0) {
      // Pure noise is homogeneous, so a band that clearly is not gives only an upper bound.
      const double heterogeneity_error = 2 * power.heterogeneity + 30 * std::max(0.0, power.heterogeneity - 0.3);
      bands.push_back({value, power.noise * std::pow(current.evaluate(value) / unit, 2), 0.002 + 0.15 / power.count,
                       std::pow(std::max({power.texture_excess, heterogeneity_error, 0.0}), 2)});
    }
    patches = patches.subspan(size);
  }
  return bands;
}

// A polynomial in (value - origin) / scale with non-negative terms: read noise, photon noise and multiplicative noise.
struct VarianceLaw {
  double origin;
  double scale;
  glm::dvec3 terms{0};

  glm::dvec3 get_basis(double value) const {
    const double x = (value - origin) / scale;
    return {1, x, x * x};
  }
  // Below the origin, it stops at its minimum.
  double evaluate(double value) const {
    return glm::dot(terms, get_basis(terms.z > 0 ? std::max(value, origin - scale * terms.y / (2 * terms.z)) : value));
  }
};

// Iteratively reweighted least squares on relative errors. Texture only adds power, so a band above the fit loses
// weight, and the fit follows the lower envelope. Returns the weighted squared error.
double fit_law(std::span<const Band> bands, int term_count, VarianceLaw& law) {
  double error = 0;
  for (int pass = 0; pass < 12; ++pass) {
    glm::dmat3 products(0);
    glm::dvec3 targets(0);
    error = 0;
    for (const Band& band : bands) {
      const double fitted = pass == 0 ? band.variance : std::max(law.evaluate(band.value), band.variance / 100);
      const double log_ratio = std::log(band.variance / fitted);
      const double uncertainty = band.sampling_error + (log_ratio > 0 || pass == 0 ? band.texture_error : 0.03);
      const double score = log_ratio * log_ratio / uncertainty;
      const double weight = 1 / (uncertainty * fitted * fitted * (log_ratio > 0 ? 1 + score / 4 : 1));
      products += weight * glm::outerProduct(law.get_basis(band.value), law.get_basis(band.value));
      targets += weight * band.variance * law.get_basis(band.value);
      error += log_ratio > 0 ? std::log1p(score / 4) : score / 4;
    }
    const glm::dvec3 previous = law.terms;
    for (int step = 0; step < 300 * term_count; ++step) {
      const int k = step % term_count;
      if (products[k][k] > 0)
        law.terms[k] = std::max(0.0, law.terms[k] + (targets[k] - glm::dot(law.terms, products[k])) / products[k][k]);
    }
    if (pass > 0) law.terms = (law.terms + previous) / 2.0;  // damps the alternation between the two uncertainties
  }
  return error;
}

// Limits the slope of `points` on both sides of `centre`. Noise whose deviation changes faster than that within its own
// range, such as that of sparse photons, is too skewed for a transform to make it Gaussian.
void limit_slope(std::vector<Curve::Knot>& points, double centre) {
  constexpr double max_slope = 0.5;
  const auto limit_point = [&](const Curve::Knot& anchor, Curve::Knot& point) {
    const double max_change = max_slope * std::abs(point.x - anchor.x);
    point.y = std::clamp(point.y, anchor.y - max_change, anchor.y + max_change);
  };
  const auto middle = std::min(std::ranges::lower_bound(points, centre, {}, &Curve::Knot::x), points.end() - 1);
  for (auto point = middle; point + 1 != points.end(); ++point) limit_point(point[0], point[1]);
  for (auto point = middle; point != points.begin(); --point) limit_point(point[0], point[-1]);
}

// Keeps knots at equal steps of the accumulated change in log(y). A curve that changes little becomes a constant.
Curve simplify_curve(const std::vector<Curve::Knot>& points) {
  double total_change = 0;
  for (std::size_t i = 1; i < points.size(); ++i) total_change += std::abs(std::log(points[i].y / points[i - 1].y));
  const double step = std::max(0.16, total_change / (max_sigma_knot_count - 2));
  Curve curve{{points.front()}};
  double change = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    change += std::abs(std::log(points[i].y / points[i - 1].y));
    if ((change < step && i + 1 < points.size()) || points[i].x <= curve.knots.back().x) continue;
    curve.knots.push_back(points[i]);
    change = 0;
  }
  return curve;
}

// The known values within one cell of `cell`.
std::vector<double> list_neighbours(std::span<const std::optional<double>> octaves, const LevelGrid& grid,
                                    glm::ivec3 cell) {
  std::vector<double> values;
  for_each_voxel(Box{cell - 1, cell + 2}.clip_to(make_box(grid.size)), [&](glm::ivec3 neighbour) {
    if (const auto& octave = octaves[grid.get_offset(neighbour)]) values.push_back(*octave);
  });
  return values;
}

}  // namespace

Curve fit_sigma_curve(PatchGroup patches, const Curve& current) {
  std::ranges::stable_sort(patches, {}, &Patch::mean);
  const double unit = current.evaluate(patches[patches.size() / 2]->mean);
  const std::vector<Band> bands = measure_bands(patches, current, unit);
  if (bands.empty()) return current;
  const double low = patches[patches.size() / 200]->mean;
  const double width = patches.back()->mean - low;
  VarianceLaw constant{low, width > 0 ? width : 1};
  VarianceLaw law = constant;
  const double constant_error = fit_law(bands, 1, constant);
  if (bands.size() < 3 || constant_error - fit_law(bands, 3, law) < 0.3) law = constant;

  // Other laws, such as that of a camera's tone curve, appear as residuals. A positive one may be texture.
  Curve residuals;
  const double min_variance = std::ranges::min(bands, {}, &Band::variance).variance / 2.5;
  const auto evaluate_law = [&](double value) { return std::max(law.evaluate(value), min_variance); };
  for (const Band& band : bands) {
    const double log_ratio = std::log(band.variance / evaluate_law(band.value));
    const double tolerance = 0.2 + (log_ratio > 0 ? 3 * std::sqrt(band.sampling_error + band.texture_error) : 0);
    const double significance = std::clamp(std::abs(log_ratio) / tolerance - 1, 0.0, 1.0);
    if (residuals.knots.empty() || band.value > residuals.knots.back().x)
      residuals.knots.push_back({band.value, std::min(significance * log_ratio, 0.7)});
  }
  const auto get_sigma = [&](double value) {
    return unit * std::sqrt(evaluate_law(value) * std::exp(residuals.evaluate(value)));
  };

  // Single voxels are darker and brighter than any patch's mean, so the curve extends beyond those.
  const double start = low - 2 * get_sigma(low);
  std::vector<Curve::Knot> points{{start, get_sigma(start)}};
  double offset = get_sigma(low) / 8;
  while (offset < 2 * width + (low - start)) {
    points.push_back({start + offset, get_sigma(start + offset)});
    offset *= 1.04;
  }
  limit_slope(points, patches[patches.size() / 2]->mean);
  const auto [min_sigma, max_sigma] = std::ranges::minmax(points | std::views::transform(&Curve::Knot::y));
  if (max_sigma < 1.15 * min_sigma) return {{{low, get_sigma(patches[patches.size() / 2]->mean)}}};
  return simplify_curve(points);
}

Curve fit_frame_levels(const PatchGroup& patches, const Curve& current) {
  std::map<int, PatchGroup> frames;
  for (const Patch* patch : patches) frames[patch->sample->frame].push_back(patch);
  Curve levels;
  for (const auto& [frame, group] : frames) {
    const double power = measure_flattest(group, 0.2, 24).noise;
    if (group.size() >= 24 && power > 0)
      levels.knots.push_back({1.0 * frame, current.evaluate(frame) * std::sqrt(power)});
  }
  if (levels.knots.size() < 2) return {{{0, 1}}};
  const auto values = levels.knots | std::views::transform(&Curve::Knot::y) | std::ranges::to<std::vector>();
  if (std::ranges::max(values) < 1.25 * std::ranges::min(values)) return {{{0, 1}}};
  for (const double median = compute_median(values); Curve::Knot& knot : levels.knots) knot.y /= median;
  return levels;
}

LevelGrid fit_position_levels(const PatchGroup& patches, const LevelGrid& current, glm::ivec3 frame_size,
                              bool checks_spectrum) {
  const bool is_thick = frame_size.z >= 16;
  LevelGrid grid{glm::clamp(frame_size / (is_thick ? glm::ivec3(8) : glm::ivec3(32, 32, 16)), 1, is_thick ? 8 : 16)};
  std::vector<PatchGroup> cells(count_voxels(grid.size));
  for (const Patch* patch : patches) {
    const glm::ivec3 cell = (glm::dvec3(patch->get_centre()) + 0.5) * glm::dvec3(grid.size) / glm::dvec3(frame_size);
    cells[grid.get_offset(cell)].push_back(patch);
  }

  // A cell's power is an upper bound on its noise, and a measurement only if it has the spectrum of noise.
  std::vector<double> bounds(cells.size(), LevelGrid::max_octave + 20);
  std::vector<std::optional<double>> measured(cells.size());
  std::vector<double> typical;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].size() < 5) continue;
    const FlatPower power = measure_flattest(cells[i], 0.3, 4);
    if (!(power.noise > 0)) continue;
    double octave = 0;
    for (const Patch* patch : cells[i]) octave += std::log2(current.get_level(patch->get_centre(), frame_size));
    bounds[i] = octave / cells[i].size() + std::log2(power.noise) / 2;
    if (!checks_spectrum || power.texture_excess < 0.2) measured[i] = bounds[i];
    const bool has_signal = 2 * std::ranges::count_if(cells[i], &Patch::is_signal_free) < std::ssize(cells[i]);
    if (measured[i] && has_signal) typical.push_back(bounds[i]);
  }
  if (typical.empty()) return {};
  const double median = compute_median(typical);

  // Where cells disagree, the lower level wins, so that a noisy region does not extend over its neighbours.
  std::vector<std::optional<double>> smoothed(cells.size());
  for_each_voxel(make_box(grid.size), [&](glm::ivec3 cell) {
    const std::vector<double> neighbours = list_neighbours(measured, grid, cell);
    const int i = grid.get_offset(cell);
    smoothed[i] = std::min(neighbours.size() < 3 ? median : compute_median(neighbours), bounds[i] + 0.3) - median;
  });
  for_each_voxel(make_box(grid.size), [&](glm::ivec3 cell) {
    const double limit = std::ranges::min(list_neighbours(smoothed, grid, cell)) + 1;
    const double octave = std::min(*smoothed[grid.get_offset(cell)], limit);
    const double significance = std::clamp(std::abs(octave) / 0.25 - 1.2, 0.0, 1.0);
    grid.steps[grid.get_offset(cell)] = static_cast<std::int8_t>(
        std::round(LevelGrid::steps_per_octave *
                   std::clamp<double>(significance * octave, LevelGrid::min_octave, LevelGrid::max_octave)));
  });
  const auto varying_count = std::ranges::count_if(grid.steps, [](int step) { return std::abs(step) >= 8; });
  return 40 * varying_count > std::ssize(cells) ? grid : LevelGrid{};
}

}  // namespace clearslice::noise_estimation
