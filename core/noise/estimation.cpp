#include "core/noise/estimation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/base/parallel.hpp"
#include "core/noise/curve_limit.hpp"
#include "core/noise/level_fit.hpp"
#include "core/noise/sparse_photons.hpp"
#include "core/noise/spectrum_fit.hpp"
#include "core/noise/stabiliser.hpp"

namespace clearslice {
namespace {

using namespace noise_estimation;

constexpr std::size_t min_patch_count = 24;

void scale_noise(ChannelNoise& noise, double factor) {
  noise.sigma *= factor;
  noise.photon_step *= factor * factor;
  for (Curve::Knot& knot : noise.sigma_curve.knots) knot.y *= factor;
}

// The differences of the valid pairs of neighbours in a bounded sample, along all axes.
std::vector<double> sample_differences(std::span<const DataSample> samples, int channel) {
  std::vector<double> differences;
  for (int n = 0; n < std::min<std::int64_t>(20'000, 8 * samples.front().box.get_voxel_count() * samples.size()); ++n) {
    glm::ivec3 shape(1);
    shape[n % 3] = 2;
    const auto [sample, pair] = pick_sample_box(samples, n, shape);
    const double difference = sample.voxels.get_valid_value(pair.begin - sample.box.begin, channel) -
                              sample.voxels.get_valid_value(pair.end - 1 - sample.box.begin, channel);
    if (pair.get_voxel_count() == 2 && std::isfinite(difference)) differences.push_back(std::abs(difference));
  }
  return differences;
}

// The estimator for data that is narrower than a patch. It assumes white noise.
double estimate_from_differences(std::span<const DataSample> samples, int channel) {
  constexpr double median_difference = 0.954;  // the median of |a - b| for independent standard normal a and b
  std::vector<double> differences = sample_differences(samples, channel);
  if (differences.empty()) return 0;
  std::ranges::nth_element(differences, differences.begin() + differences.size() / 2);
  return differences[differences.size() / 2] / median_difference;
}

// Fits the factors of the model in turn, each to the patches as normalised by the others.
class ModelFit {
 public:
  ModelFit(const Header& header, std::span<const DataSample> samples, std::vector<std::vector<Patch>> patches)
      : samples_(samples),
        frame_size_(header.size),
        model_(make_white_noise_model(header.count_signal_channels(), 0)),
        channels_(patches.size()) {
    for (auto&& [index, channel] : std::views::enumerate(channels_)) {
      channel.noise = &model_.channels[index];
      channel.patches = std::move(patches[index]);
      initialise_channel(channel);
    }
    std::erase_if(channels_, [](const Channel& channel) { return channel.group.empty(); });
  }

  NoiseModel fit_blind() {
    const bool is_compressed = has_block_artefacts(collect_patches(false));
    constexpr int pass_count = 4;
    for (int pass = 0; pass < pass_count; ++pass) {
      update_levels(model_.frame_levels, fit_frame_levels(collect_patches(false), model_.frame_levels));
      for (Channel& channel : channels_) {
        channel.noise->sigma_curve = fit_sigma_curve(channel.group, channel.noise->sigma_curve);
        measure_patches(channel);
        update_spectrum(channel, is_compressed ? NoiseKind::compressed : NoiseKind::stationary);
      }
      // The first grids take any power for noise, so that the spectrum can be found where the level varies widely.
      if (pass + 1 < pass_count && !is_compressed)
        update_levels(model_.position_levels, fit_position_levels(collect_patches(true), model_.position_levels,
                                                                  frame_size_, pass + 2 == pass_count));
    }
    finish_model();
    for (const Channel& channel : channels_) {
      channel.noise->sigma_curve = limit_sigma_curve(channel.noise->sigma_curve, channel.group, model_, frame_size_);
      if (is_smooth_field(channel)) *channel.noise = {};
    }
    return model_;
  }

  NoiseModel fit_pure_noise() {
    for (Channel& channel : channels_) update_spectrum(channel, NoiseKind::pure);
    return finish_model();
  }

 private:
  struct Channel {
    ChannelNoise* noise = nullptr;  // describes the flattest patches until finish_model removes their texture
    std::vector<Patch> patches;
    PatchGroup group;  // the valid patches that have signal
    PowerWeights weights = make_power_weights({white_spectrum, white_spectrum}, white_spectrum);
    Spectrum noise_power{};  // relative to `noise`
  };

  void initialise_channel(Channel& channel) {
    // Any scale near the data's keeps the coefficients in the range of float.
    std::vector<double> ranges;
    for (const Patch& patch : channel.patches | std::views::filter(&Patch::is_valid) | std::views::take(101)) {
      const auto [low, high] = std::ranges::minmax(read_patch(patch));
      ranges.push_back(high - low);
    }
    if (ranges.size() < min_patch_count) return;
    std::ranges::sort(ranges);
    const double scale = ranges[ranges.size() / 2];
    if (!std::isnormal(scale)) return;
    channel.noise->sigma_curve = {{{0, scale}}};
    measure_patches(channel);
    mark_signal_free(channel.patches, scale);
    for (const Patch& patch : channel.patches) {
      if (patch.is_valid && !patch.is_signal_free) channel.group.push_back(&patch);
    }
  }

  Spectrum compute_coefficients(const Patch& patch, const Polyline<double>& transform) const {
    PatchValues values;
    transform.evaluate<coefficient_count>(read_patch(patch).data(), values.data());
    const double scale = 1 / (model_.frame_levels.evaluate(patch.sample->frame) *
                              model_.position_levels.get_level(patch.get_centre(), frame_size_));
    Spectrum scaled;
    for (int i = 0; i < coefficient_count; ++i) scaled[i] = std::clamp((values[i] - values[0]) * scale, -1e8, 1e8);
    return compute_dct(scaled);
  }

  static void weigh_patch(Patch& patch, const PowerWeights& weights) {
    patch.noise_power = patch.texture_power = {};
    for (int i = 1; i < coefficient_count; ++i) {
      const float power = patch.coefficients[i] * patch.coefficients[i];
      patch.noise_power[get_parity(i)] += weights.noise[i] * power;
      patch.texture_power[get_parity(i)] += weights.texture[i] * power;
    }
  }

  void measure_patches(Channel& channel) const {
    const auto transform = make_stabilising_transform<double>(channel.noise->sigma_curve);
    parallel_for_ranges(std::ssize(channel.patches), 256, [&](std::int64_t begin, std::int64_t end) {
      for (Patch& patch : std::span(channel.patches).subspan(begin, end - begin)) {
        if (!patch.is_valid) continue;
        patch.coefficients = compute_coefficients(patch, transform);
        weigh_patch(patch, channel.weights);
      }
    });
  }

  template <class Levels>
  void update_levels(Levels& levels, const Levels& fitted) {
    if (std::exchange(levels, fitted) == fitted) return;
    for (Channel& channel : channels_) measure_patches(channel);
  }

  void update_spectrum(Channel& channel, NoiseKind kind) const {
    // A raised level may be texture, which must not compete for being the flattest.
    PatchGroup group = channel.group;
    std::erase_if(group, [&](const Patch* patch) {
      return model_.position_levels.get_level(patch->get_centre(), frame_size_) > 1.25;
    });
    if (group.size() < min_patch_count) group = channel.group;
    auto [spectrum, noise_power] = fit_spectrum(group, kind);
    const double deviation = normalise_spectrum(spectrum);
    scale_noise(*channel.noise, deviation);
    for (Patch& patch : channel.patches) {
      for (float& coefficient : patch.coefficients) coefficient /= deviation;
    }
    for (float& power : noise_power) power /= deviation * deviation;
    channel.noise_power = noise_power;
    channel.weights = make_power_weights({spectrum, noise_power}, measure_data_power(channel.group));
    for (Patch& patch : channel.patches) weigh_patch(patch, channel.weights);
  }

  PatchGroup collect_patches(bool includes_signal_free) const {
    PatchGroup group;
    for (const Channel& channel : channels_) {
      for (const Patch& patch : channel.patches) {
        if (patch.is_valid && (includes_signal_free || !patch.is_signal_free)) group.push_back(&patch);
      }
    }
    return group;
  }

  // Correlates the flattest patches with others, at the frequencies that noise dominates. `move_patch` turns a copy of
  // a patch into the other one, and returns whether that exists.
  double measure_correlation(const Channel& channel, const std::function<bool(Patch&)>& move_patch) const {
    const auto transform = make_stabilising_transform<double>(channel.noise->sigma_curve);
    std::vector<double> correlations;
    visit_flattest(channel.group, 0.1, 32, [&](const Patch& patch, int parity, int tier) {
      Patch other = patch;
      if (tier > 0 || !move_patch(other)) return;
      const Spectrum next = compute_coefficients(other, transform);
      glm::dvec2 sums(0);
      for (int i = 1; i < coefficient_count; ++i) {
        const double a = patch.coefficients[i];
        if (get_parity(i) == parity)
          sums += glm::dvec2(2 * a * next[i], a * a + next[i] * next[i]) * (1.0 * channel.weights.noise[i]);
      }
      if (std::isfinite(sums.x / sums.y)) correlations.push_back(sums.x / sums.y);
    });
    if (correlations.empty()) return 0;
    std::ranges::sort(correlations);
    const double median = correlations[correlations.size() / 2];
    return median < 0.06 ? 0 : median;
  }

  // Each sampled frame has the same boxes, in the same order.
  bool move_to_next_frame(Patch& patch) const {
    const auto count = std::ranges::count(samples_, samples_.front().frame, &DataSample::frame);
    if (patch.sample->frame == samples_.back().frame) return false;
    patch.sample += count;
    return true;
  }

  // Smooth "noise" that accounts for much of the variance is signal, such as a density map or a simulated field.
  static bool is_smooth_field(const Channel& channel) {
    const ChannelNoise& noise = *channel.noise;
    if (compute_neighbour_correlation(noise.spectrum, 0) + compute_neighbour_correlation(noise.spectrum, 1) < 2 * 0.76)
      return false;
    const double centre = channel.group[channel.group.size() / 2]->mean;
    double variance = 0;  // relative to that of the noise
    for (const Patch* patch : channel.group) {
      for (const double value : read_patch(*patch)) variance += std::pow((value - centre) / noise.sigma, 2);
    }
    return variance < 8.0 * coefficient_count * channel.group.size();
  }

  NoiseModel finish_model() {
    if (channels_.size() == model_.channels.size() && channels_.size() <= max_correlated_channels) {
      for (std::size_t a = 1; a < channels_.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b)
          model_.channel_correlations.push_back(
              measure_channel_correlation(channels_[a].patches, channels_[b].patches));
      }
    }
    for (Channel& channel : channels_) {
      ChannelNoise& noise = *channel.noise;
      const auto move_to_next_slice = [](Patch& patch) { return ++patch.corner.z < patch.sample->box.end.z; };
      noise.slice_correlation = std::min(measure_correlation(channel, move_to_next_slice), 0.95);
      const double static_fraction = measure_correlation(channel, std::bind_front(&ModelFit::move_to_next_frame, this));
      std::ranges::stable_sort(channel.group, {}, &Patch::mean);
      noise.sigma = noise.sigma_curve.evaluate(channel.group[channel.group.size() / 2]->mean);
      noise.spectrum = channel.noise_power;
      const double noise_fraction = std::pow(normalise_spectrum(noise.spectrum), 2);
      // What repeats in another frame is texture, unless the frames are copies of each other.
      const bool has_static_part = static_fraction > 0 && static_fraction < 0.999;
      scale_noise(noise, std::sqrt(has_static_part ? std::min(noise_fraction, 1 - static_fraction) : noise_fraction));
    }
    return model_;
  }

  std::span<const DataSample> samples_;
  glm::ivec3 frame_size_;
  NoiseModel model_;
  std::vector<Channel> channels_;  // those with enough valid patches
};

}  // namespace

NoiseModel estimate_noise(const Header& header, std::span<const DataSample> samples) {
  std::vector<std::vector<Patch>> patches = sample_patches(samples, header.count_signal_channels());
  if (!patches.empty() && patches[0].size() >= min_patch_count) {
    std::vector<std::optional<ChannelNoise>> sparse_channels;
    for (std::vector<Patch>& channel_patches : patches) {
      if (sparse_channels.emplace_back(fit_sparse_photons(channel_patches))) channel_patches.clear();
    }
    NoiseModel model = ModelFit(header, samples, std::move(patches)).fit_blind();
    for (auto&& [channel, sparse] : std::views::zip(model.channels, sparse_channels))
      channel = sparse.value_or(channel);
    return model;
  }
  NoiseModel model;
  for (int channel = 0; channel < header.count_signal_channels(); ++channel)
    model.channels.push_back(make_white_noise_model(1, estimate_from_differences(samples, channel)).channels[0]);
  return model;
}

NoiseModel calibrate_noise(NoiseModel model, const Header& header, const DataSample& region) {
  std::vector<std::vector<Patch>> patches = sample_patches({&region, 1}, header.count_signal_channels());
  const bool has_patches = !patches.empty() && patches[0].size() >= 2 * min_patch_count;
  const NoiseModel measured = has_patches ? ModelFit(header, {&region, 1}, std::move(patches)).fit_pure_noise() : model;
  model.channel_correlations = measured.channel_correlations;
  const double level = model.frame_levels.evaluate(region.frame) *
                       model.position_levels.get_level((region.box.begin + region.box.end) / 2, header.size);
  for (auto&& [channel, noise] : std::views::enumerate(model.channels)) {
    std::vector<double> values;
    for (int n = 0; n < std::min<std::int64_t>(50'000, 4 * region.box.get_voxel_count()); ++n) {
      const glm::ivec3 index = make_quasirandom_box(n, glm::ivec3(1), make_box(region.box.size())).begin;
      if (const double value = region.voxels.get_valid_value(index, channel); std::isfinite(value))
        values.push_back(value);
    }
    if (values.empty()) throw Error("the noise region has no valid voxel in channel {}", channel);
    const double mean = std::reduce(values.begin(), values.end()) / values.size();
    double variance = 0;
    for (const double value : values) variance += (value - mean) * (value - mean) / values.size();
    const double estimated = level * noise.sigma_curve.evaluate(mean);
    if (noise.photon_step > 0) {
      // A region with next to no photons says nothing about their noise.
      if (estimated > 0.2 * noise.photon_step && variance > 0) scale_noise(noise, std::sqrt(variance) / estimated);
      continue;
    }
    // Patches exclude the shading that the region may have.
    const double sigma =
        has_patches ? std::min(std::sqrt(variance), 1.05 * measured.channels[channel].sigma) : std::sqrt(variance);
    if (estimated > 0) scale_noise(noise, sigma / estimated);
    if (estimated == 0 || sigma == 0) noise = make_white_noise_model(1, sigma / level).channels[0];
    noise.spectrum = measured.channels[channel].spectrum;
    if (region.box.size().z > 1) noise.slice_correlation = measured.channels[channel].slice_correlation;
  }
  return model;
}

}  // namespace clearslice
