#include "core/noise/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace clearslice {
namespace {

// Entry u * length + x is basis function u at position x.
std::vector<float> make_dct_basis(int length) {
  std::vector<float> basis;
  for (int u = 0; u < length; ++u) {
    for (int x = 0; x < length; ++x)
      basis.push_back(std::sqrt((u == 0 ? 1.0 : 2.0) / length) * std::cos(std::numbers::pi * u * (x + 0.5) / length));
  }
  return basis;
}

}  // namespace

double normalise_spectrum(Spectrum& power) {
  const double variance = std::reduce(power.begin(), power.end(), 0.0) / coefficient_count;
  for (float& value : power) value /= variance;
  return std::sqrt(variance);
}

Spectrum compute_dct(const Spectrum& patch) {
  static const std::vector<float> basis = make_dct_basis(patch_size);
  const auto transform_and_transpose = [&](const Spectrum& in) {
    Spectrum out;
    for (int u = 0; u < patch_size; ++u) {
      std::array<float, patch_size> sums{};
      for (int y = 0; y < patch_size; ++y) {
        for (int x = 0; x < patch_size; ++x) sums[x] += basis[u * patch_size + y] * in[y * patch_size + x];
      }
      for (int x = 0; x < patch_size; ++x) out[x * patch_size + u] = sums[x];
    }
    return out;
  };
  return transform_and_transpose(transform_and_transpose(patch));
}

void invert_dct(std::span<float> values, int length, std::int64_t stride) {
  const std::vector<float> basis = make_dct_basis(length);
  std::vector<float> line(length);
  for (std::int64_t i = 0; i < std::ssize(values) / length; ++i) {
    float* const first = &values[i / stride * stride * length + i % stride];
    std::ranges::fill(line, 0);
    for (int u = 0; u < length; ++u) {
      const float coefficient = first[u * stride];
      for (int x = 0; x < length; ++x) line[x] += coefficient * basis[u * length + x];
    }
    for (int x = 0; x < length; ++x) first[x * stride] = line[x];
  }
}

double interpolate_spectrum(const Spectrum& spectrum, double frequency_x, double frequency_y) {
  const double u = std::min(2 * patch_size * frequency_x, patch_size - 1.001);
  const double v = std::min(2 * patch_size * frequency_y, patch_size - 1.001);
  const float* const corner = &spectrum[static_cast<int>(v) * patch_size + static_cast<int>(u)];
  const auto interpolate_row = [&](const float* row) { return std::lerp(row[0], row[1], u - std::floor(u)); };
  return std::lerp(interpolate_row(corner), interpolate_row(corner + patch_size), v - std::floor(v));
}

double compute_neighbour_correlation(const Spectrum& spectrum, int axis) {
  double covariance = 0;
  double variance = 0;
  for (int i = 0; i < coefficient_count; ++i) {
    const int frequency = axis == 0 ? i % patch_size : i / patch_size;
    const auto evaluate_basis = [&](int index) {
      return std::cos(std::numbers::pi * frequency * (index + 0.5) / patch_size);
    };
    const double power = spectrum[i] * (frequency == 0 ? 1.0 : 2.0);
    for (int index = 0; index + 1 < patch_size; ++index) {
      covariance += power * evaluate_basis(index) * evaluate_basis(index + 1);
      variance += power * evaluate_basis(index) * evaluate_basis(index);
    }
  }
  return covariance / variance;
}

double compute_slice_power(double correlation, double frequency) {
  double power = 1;
  for (int lag = 1; lag < 16; ++lag)
    power += 2 * std::pow(correlation, lag * lag) * std::cos(2 * std::numbers::pi * lag * frequency);
  return std::max(power, 0.0);
}

}  // namespace clearslice
