#include "bench/support/datasets.hpp"

#include <algorithm>
#include <filesystem>
#include <random>

#include "core/image/boxes.hpp"
#include "core/image/samples.hpp"
#include "core/image/statistics.hpp"
#include "core/io/reader.hpp"

namespace clearslice::bench {
namespace {

constexpr auto all_datasets = std::to_array<Dataset>({
    {"camera", "skimage/data/camera.png"},
    {"astronaut", "skimage/data/astronaut.png"},
    {"coins", "skimage/data/coins.png"},
    {"cell", "skimage/data/cell.png"},
    {"brick", "skimage/data/brick.png"},
    {"gravel", "skimage/data/gravel.png"},
    {"grass", "skimage/data/grass.png"},
    {"MRI T1", "nilearn/datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"},
    {"coffee", "skimage/data/coffee.png"},
    {"histology", "skimage/data/ihc.png"},
    {"page", "skimage/data/page.png"},
    {"cat", "skimage/data/chelsea.png"},
    {"clock", "skimage/data/clock_motion.png"},
    {"deep field", "skimage/data/hubble_deep_field.jpg"},
    {"moon", "skimage/data/moon.png"},
    {"motorcycle", "skimage/data/motorcycle_left.png"},
    {"retina", "skimage/data/retina.jpg"},
    {"rocket", "skimage/data/rocket.jpg"},
    {"text", "skimage/data/text.png"},
    {"white matter", "nilearn/datasets/data/mni_icbm152_wm_tal_nlin_sym_09a_converted.nii.gz"},
    {"grey matter", "nilearn/datasets/data/mni_icbm152_gm_tal_nlin_sym_09a_converted.nii.gz"},
    {"head phantom", "sample:head-clean"},
});

std::span<float> get_samples(Image& image) {
  return {image.get_frame().get_data<float>(), static_cast<std::size_t>(image.get_frame().get_sample_count())};
}

// Blurs unit-variance white `noise` along every axis with a Gaussian of sigma 0.8 pixels and periodic boundaries. The
// result has unit variance.
void correlate_noise(Image& noise) {
  std::array<double, 7> kernel{};
  double sum_of_squares = 0;
  for (int i = 0; i < 7; ++i) sum_of_squares += std::pow(kernel[i] = std::exp(-0.5 * std::pow((i - 3) / 0.8, 2)), 2);
  const MutableVolumeView voxels = noise.get_frame();
  for (int axis = 0; axis < 3 && voxels.size[axis] > 1; ++axis) {
    const std::vector<float> white_noise(std::from_range, get_samples(noise));
    for_each_voxel(make_box(voxels.size), [&](glm::ivec3 index) {
      for (int c = 0; c < voxels.channel_count; ++c) {
        double sum = 0;
        glm::ivec3 neighbour = index;
        for (int i = 0; i < 7; ++i) {
          neighbour[axis] = (index[axis] + i) % voxels.size[axis];
          sum += kernel[i] * white_noise[voxels.get_offset(neighbour) + c];
        }
        voxels.get_data<float>()[voxels.get_offset(index) + c] = static_cast<float>(sum / std::sqrt(sum_of_squares));
      }
    });
  }
}

// Takes differences of the rows two apart, which gives streaks and no power at frequency 0, as in CT. The variance
// is 1.
void remove_low_frequencies(Image& noise) {
  const std::span<float> samples = get_samples(noise);
  const std::size_t lag = noise.get_frame().get_offset({0, 2, 0});
  double variance = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] -= samples[(i + lag) % samples.size()];
    variance += samples[i] * samples[i] / samples.size();
  }
  for (float& sample : samples) sample /= std::sqrt(variance);
}

}  // namespace

std::span<const Dataset> get_datasets() { return all_datasets; }

Image load_clean_image(const Dataset& dataset) {
  const bool is_built_in = parse_sample_name(dataset.path).has_value();
  const Image source = read_image(std::filesystem::path(is_built_in ? "" : CLEARSLICE_PACKAGES) / dataset.path);
  const Header& source_header = source.get_header();
  const glm::ivec3 size =
      glm::min(source_header.size, source_header.is_volume() ? glm::ivec3(160, 64, 40) : glm::ivec3(512, 384, 1));
  Image image({.size = size, .channel_count = source_header.count_signal_channels(), .kind = source_header.kind});
  const Statistics range = compute_statistics(source.get_frame());
  float* value = image.get_frame().get_data<float>();
  for_each_voxel({(source_header.size - size) / 2, (source_header.size - size) / 2 + size}, [&](glm::ivec3 index) {
    for (int c = 0; c < source_header.count_signal_channels(); ++c) {
      *value++ = static_cast<float>(255 * (source.get_frame().at(index, c) - range.min) / (range.max - range.min));
    }
  });
  return image;
}

Image add_noise(const Image& clean, NoiseKind kind, double sigma) {
  std::mt19937 generator(1);
  std::normal_distribution<float> normal;
  Image noisy(clean.get_header());
  std::ranges::generate(get_samples(noisy), [&] { return normal(generator); });
  if (kind == NoiseKind::correlated || kind == NoiseKind::band_pass) correlate_noise(noisy);
  if (kind == NoiseKind::band_pass) remove_low_frequencies(noisy);
  const double value_per_photon = sigma * sigma / 128;
  for (const float* signal = clean.get_frame().get_data<float>(); float& value : get_samples(noisy)) {
    double sum = *signal + sigma * value;
    if (kind == NoiseKind::multiplicative) sum = *signal * (1 + sigma / 128 * value);
    if (kind == NoiseKind::rician) sum = std::hypot(sum, sigma * normal(generator));
    if (kind == NoiseKind::poisson)
      sum = value_per_photon * std::poisson_distribution(*signal / value_per_photon + 1e-9)(generator);
    if (kind == NoiseKind::photomultiplier) {
      // Pulse heights have a gamma distribution of shape 2, which multiplies the variance by 1.5.
      const double mean_pulse = value_per_photon / 1.5;
      const int count = std::poisson_distribution(*signal / mean_pulse + 1e-9)(generator);
      sum = mean_pulse * (0.06 * value + (count > 0 ? std::gamma_distribution(2.0 * count, 0.5)(generator) : 0));
    }
    value = static_cast<float>(sum);
    ++signal;
  }
  return noisy;
}

}  // namespace clearslice::bench
