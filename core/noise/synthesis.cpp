#include "core/noise/synthesis.hpp"

#include <cmath>

#include "core/base/random.hpp"
#include "core/image/boxes.hpp"

namespace clearslice {

Image synthesise_noise(const NoiseModel& model, glm::ivec3 size, std::uint64_t seed) {
  const auto channel_count = static_cast<int>(model.channels.size());
  Image noise({.size = size, .channel_count = channel_count});
  const MutableVolumeView voxels = noise.get_frame();
  const std::span values(voxels.get_data<float>(), voxels.get_sample_count());
  const auto get_sign = [&](std::int64_t sample) {
    return generate_bits((seed << 32U) + sample) % 2 == 0 ? 1.0 : -1.0;
  };

  std::vector<double> slice_power;
  for (const ChannelNoise& channel : model.channels) {
    for (int z = 0; z < size.z; ++z)
      slice_power.push_back(compute_slice_power(channel.slice_correlation, 0.5 * z / size.z));
  }
  std::vector<double> variances(channel_count);
  for_each_voxel(make_box({size.x, size.y, 1}), [&](glm::ivec3 index) {
    const auto get_value = [&](const Spectrum& spectrum) {
      return interpolate_spectrum(spectrum, 0.5 * index.x / size.x, 0.5 * index.y / size.y);
    };
    glm::dmat4 correlation(1);
    for (std::size_t a = 1, pair = 0; pair < model.channel_correlations.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) correlation[a][b] = get_value(model.channel_correlations[pair++]);
    }
    const glm::dmat4 mixing = compute_cholesky_factor(correlation, 1e-3);
    for (int c = 0; c < channel_count; ++c) {
      const double power = get_value(model.channels[c].spectrum);
      for (index.z = 0; index.z < size.z; ++index.z) {
        const std::int64_t voxel = voxels.get_offset(index);
        double value = c < max_correlated_channels ? 0 : get_sign(voxel + c);
        for (int b = 0; b <= c && c < max_correlated_channels; ++b) value += mixing[c][b] * get_sign(voxel + b);
        values[voxel + c] = static_cast<float>(value *= std::sqrt(power * slice_power[c * size.z + index.z]));
        variances[c] += value * value / count_voxels(size);
      }
    }
  });
  for (std::size_t i = 0; i < values.size(); ++i) values[i] /= std::sqrt(std::max(variances[i % channel_count], 1e-30));
  std::int64_t stride = channel_count;
  for (int axis = 0; axis < 3; stride *= size[axis++]) invert_dct(values, size[axis], stride);
  return noise;
}

}  // namespace clearslice
