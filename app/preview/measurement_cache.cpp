#include "app/preview/measurement_cache.hpp"

#include <cmath>
#include <ranges>

#include "core/analysis/distribution.hpp"

namespace clearslice {
namespace {

// For an integer type the bin width is a whole number of levels, which avoids aliasing in the counts.
std::pair<ValueRange, int> choose_bins(const Distribution& values, const Encoding& encoding, int max_bin_count) {
  ValueRange range = compute_percentiles(values, 0.01, 99.99);
  if (!is_integer(encoding.type)) {
    if (range.high <= range.low) range.high = range.low + std::max(1.0, std::abs(range.low));
    return {range, max_bin_count};
  }
  const double step = std::abs(encoding.slope);
  const double level_count = std::round((range.high - range.low) / step) + 1;
  const double levels_per_bin = std::ceil(level_count / max_bin_count);
  const int bin_count = static_cast<int>(std::ceil(level_count / levels_per_bin));
  const double low = encoding.to_physical(std::round((range.low - encoding.intercept) / encoding.slope)) - step / 2;
  return {{low, low + bin_count * levels_per_bin * step}, bin_count};
}

// Computes the counts that `histograms` lacks.
void complete_histograms(std::optional<Histograms>& histograms, const Encoding& encoding, int max_bin_count,
                         bool with_result, const std::function<Distribution(Stage)>& sample_values) {
  if (!histograms) {
    const Distribution values = sample_values(Stage::before);
    const auto [range, bin_count] = choose_bins(values, encoding, max_bin_count);
    histograms = {range, {compute_histogram(values, range, bin_count)}};
  }
  auto& [range, counts] = *histograms;
  if (with_result && !counts.after)
    counts.after = compute_histogram(sample_values(Stage::after), range, static_cast<int>(counts.before.size()));
}

}  // namespace

const MeasurementResults& MeasurementCache::update(const Scene& scene, const MeasurementRequest& request,
                                                   const std::function<bool(const Box&)>& has_result) {
  const auto is_denoised = [&](const Measurement& region) {
    return has_result(compute_sampled_box(region, scene.header));
  };
  const auto measure_stages = [&](const Measurement& region, const auto& read) {
    BeforeAfter<decltype(read(Stage::before))> values{read(Stage::before)};
    if (is_denoised(region)) values.after = read(Stage::after);
    return values;
  };

  const auto is_deferred = [&](const Measurement& region) {
    return request.is_dragging && region.is_solid() &&
           compute_sampled_box(region, scene.header).get_voxel_count() > 1 << 18;
  };

  results_.probe.reset();
  results_.layer_probes.clear();
  if (const auto& cursor = request.cursor) {
    results_.probe = measure_stages({.from = *cursor, .to = *cursor},
                                    [&](Stage stage) { return probe_values(scene, stage, *cursor); });
    for (const auto& [layer, voxels] : std::views::zip(scene.view.layers, scene.layers)) {
      const View view{.interpolation =
                          layer.style == LayerStyle::values ? scene.view.interpolation : Interpolation::nearest};
      results_.layer_probes.push_back(probe_values({voxels.header, view, voxels.renderer}, Stage::before, *cursor));
    }
  }
  results_.profile.reset();
  if (const auto& line = request.profile) {
    results_.profile = measure_stages(*line, [&](Stage stage) { return compute_profile(scene, stage, *line); });
  }

  if (std::exchange(interpolation_, scene.view.interpolation) != scene.view.interpolation) regions_.clear();
  const std::vector<Measurement> regions = request.summaries ? scene.view.measurements : std::vector<Measurement>{};
  const std::vector<Measurement> cached_regions = std::exchange(regions_, {});
  results_.summaries.resize(regions.size());
  for (std::size_t i = 0; i < regions.size(); ++i) {
    auto& summary = results_.summaries[i];
    if (i >= cached_regions.size() || cached_regions[i] != regions[i]) summary = {};
    if (is_deferred(regions[i])) continue;
    if (summary.before.empty()) summary.before = summarise_measurement(scene, Stage::before, regions[i]);
    if (!summary.after && is_denoised(regions[i]))
      summary.after = summarise_measurement(scene, Stage::after, regions[i]);
  }
  regions_ = regions;
  if (!request.region) results_.region_histograms.reset();
  if (request.region && !is_deferred(*request.region))
    update_region_histograms(scene, request, is_denoised(*request.region));

  // For a paged source, the result's histogram would denoise the whole file.
  update_histograms(scene, request.histogram_channel, !scene.overview && has_result(make_box(scene.header.size)));
  return results_;
}

void MeasurementCache::invalidate_result() {
  if (results_.histograms) results_.histograms->counts.after.reset();
  if (results_.log_histograms) results_.log_histograms->counts.after.reset();
  if (results_.region_histograms) results_.region_histograms->counts.after.reset();
  for (auto& summary : results_.summaries) summary.after.reset();
}

void MeasurementCache::update_histograms(const Scene& scene, std::optional<int> channel, bool with_result) {
  if (std::exchange(histogram_channel_, channel) != channel) results_.histograms.reset();
  if (!results_.histograms) results_.log_histograms.reset();
  complete_histograms(results_.histograms, scene.header.encoding, 256, with_result,
                      [&](Stage stage) { return sample_distribution(scene, stage, channel); });
  if (!scene.header.is_linear_light) return;
  complete_histograms(results_.log_histograms, {VoxelType::float64}, 256, with_result, [&](Stage stage) {
    Distribution distribution = sample_distribution(scene, stage, channel);
    std::erase_if(distribution.values, [](double value) { return value < 1e-6; });
    for (double& value : distribution.values) value = std::log2(value);
    return distribution;
  });
}

void MeasurementCache::update_region_histograms(const Scene& scene, const MeasurementRequest& request,
                                                bool with_result) {
  const std::pair key(*request.region, request.region_channel);
  if (std::exchange(histogram_region_, key) != key) results_.region_histograms.reset();
  complete_histograms(results_.region_histograms, scene.header.encoding, 64, with_result,
                      [&](Stage stage) { return sample_region(scene, stage, key.first, key.second); });
}

}  // namespace clearslice
