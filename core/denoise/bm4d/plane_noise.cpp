#include "core/denoise/bm4d/plane_noise.hpp"

#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

#include "core/denoise/bm4d/formulas.hpp"

namespace clearslice::bm4d {
namespace {

using AxisWeights = std::array<double, patch_size>;

// The weight of each DCT frequency of a patch in the covariance of two linear filters along one axis, averaged over
// their positions in the patch.
AxisWeights compute_frequency_weights(std::span<const float> first, std::span<const float> second) {
  AxisWeights weights{};
  const int position_count = patch_size + 1 - static_cast<int>(first.size());
  for (int k = 0; k < patch_size; ++k) {
    std::array<float, patch_size> basis{};
    basis[k] = 1;
    apply_dct<patch_size, 1, true>(basis.data());
    const double squared_norm = std::inner_product(basis.begin(), basis.end(), basis.begin(), 0.0);
    for (int position = 0; position < position_count; ++position) {
      weights[k] += std::inner_product(first.begin(), first.end(), basis.begin() + position, 0.0) *
                    std::inner_product(second.begin(), second.end(), basis.begin() + position, 0.0) /
                    (squared_norm * position_count);
    }
  }
  return weights;
}

double weigh_spectrum(const Spectrum& spectrum, const AxisWeights& x, const AxisWeights& y) {
  double sum = 0;
  for (int k = 0; k < coefficient_count; ++k) sum += spectrum[k] * x[k % patch_size] * y[k / patch_size];
  return sum;
}

// One coefficient of the transform along an axis.
struct AxisCoefficient {
  AxisWeights frequency_weights{};
  double slice_variance = 0;
  double gain = 0;  // the product of its analysis and synthesis function
};

AxisCoefficient describe_coefficient(BlockShape shape, Shrinkage shrinkage, int index, double slice_correlation) {
  const int length = get_block_size(shape).x;
  std::array<float, patch_size> analysis{}, synthesis{};
  visit_variant(shape, shrinkage, [&]<BlockShape fixed_shape, Shrinkage fixed_shrinkage> {
    synthesis[index] = 1;
    transform_line<fixed_shape, fixed_shrinkage, true>(synthesis.data());
    for (int x = 0; x < length; ++x) {
      std::array<float, patch_size> impulse{};
      impulse[x] = 1;
      transform_line<fixed_shape, fixed_shrinkage, false>(impulse.data());
      analysis[x] = impulse[index];
    }
  });
  const auto taps = std::span(analysis).first(length);
  AxisCoefficient coefficient{compute_frequency_weights(taps, taps)};
  for (int a = 0; a < length; ++a) {
    coefficient.gain += analysis[a] * synthesis[a];
    for (int b = 0; b < length; ++b)
      coefficient.slice_variance += analysis[a] * analysis[b] * std::pow(slice_correlation, (a - b) * (a - b));
  }
  return coefficient;
}

}  // namespace

double compute_correlation_volume(const PlaneNoise& plane, BlockShape shape) {
  const Spectrum& power = plane.spectrum;
  const double area = std::inner_product(power.begin(), power.end(), power.begin(), 0.0) / coefficient_count;
  return area * (shape == BlockShape::cube ? compute_slice_power(std::pow(plane.slice_correlation, 2), 0) : 1);
}

double compute_autocorrelation(const PlaneNoise& plane, glm::ivec3 lag) {
  constexpr int max_lag = 3;
  static const auto weights = [] {
    std::array<AxisWeights, max_lag + 1> table{};
    for (int distance = 0; distance <= max_lag; ++distance) {
      std::vector<float> first(distance + 1), second(distance + 1);
      first.front() = second.back() = 1;
      table[distance] = compute_frequency_weights(first, second);
    }
    return table;
  }();
  lag = glm::abs(lag);
  if (lag.x > max_lag || lag.y > max_lag || (lag.z > 0 && plane.slice_correlation == 0)) return 0;
  return weigh_spectrum(plane.spectrum, weights[lag.x], weights[lag.y]) *
         std::pow(plane.slice_correlation, lag.z * lag.z);
}

// The limits assume that the blocks of a group have independent noise. Where it is correlated they do not, least of all
// in the strongest frequencies, which the two exponents make up for (compare Mäkinen et al. 2020).
CoefficientNoise compute_coefficient_noise(const PlaneNoise& plane, BlockShape shape, Shrinkage shrinkage) {
  constexpr double threshold = 3.05;  // in deviations
  constexpr double wiener_factor = 0.65;
  const double factor = shrinkage == Shrinkage::threshold
                            ? threshold * threshold
                            : wiener_factor * std::pow(compute_correlation_volume(plane, shape), 0.45);
  std::array<AxisCoefficient, patch_size> coefficients;
  for (int u = 0; u < get_block_size(shape).x; ++u)
    coefficients[u] = describe_coefficient(shape, shrinkage, u, plane.slice_correlation);
  const AxisCoefficient single_slice{.slice_variance = 1, .gain = 1};
  CoefficientNoise noise{};
  for (int k = 0; k < block_voxel_count; ++k) {
    const glm::ivec3 u = to_block_index(shape, k);
    const AxisCoefficient& x = coefficients[u.x];
    const AxisCoefficient& y = coefficients[u.y];
    const AxisCoefficient& z = shape == BlockShape::cube ? coefficients[u.z] : single_slice;
    const double gain = x.gain * y.gain * z.gain;
    const double variance = std::max(
        weigh_spectrum(plane.spectrum, x.frequency_weights, y.frequency_weights) * z.slice_variance / gain, 1e-4);
    noise.variances[k] = static_cast<float>(variance);
    noise.limits[k] = static_cast<float>(factor * std::pow(variance, 1.1) * gain);
    noise.scales[k] = static_cast<float>(1 / gain);
  }
  return noise;
}

}  // namespace clearslice::bm4d
