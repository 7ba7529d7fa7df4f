#include "core/noise/spectrum_fit.hpp"

#include <algorithm>
#include <cmath>

namespace clearslice::noise_estimation {
namespace {

int get_squared_frequency(int i) { return (i % patch_size) * (i % patch_size) + (i / patch_size) * (i / patch_size); }

// The sum of `spectrum`, weighted by how near each frequency's magnitude is to that of coefficient `centre`.
double sum_ring(const Spectrum& spectrum, int centre) {
  double sum = std::numeric_limits<float>::min();
  for (int i = 1; i < coefficient_count; ++i) {
    const double distance = std::sqrt(get_squared_frequency(i)) - std::sqrt(get_squared_frequency(centre));
    sum += std::max(0.0, 1 - std::abs(distance) / 2) * spectrum[i];
  }
  return sum;
}

// The mean power at squared frequencies in [min_square, max_square]. Straight edges and shading concentrate their power
// on the frequency axes, so those are excluded.
double average_band(const Spectrum& power, int min_square, int max_square) {
  glm::dvec2 sums(0);
  for (int i = patch_size; i < coefficient_count; ++i) {
    if (i % patch_size > 0 && get_squared_frequency(i) >= min_square && get_squared_frequency(i) <= max_square)
      sums += glm::dvec2(power[i], 1);
  }
  return sums.x / sums.y;
}

// The mean powers around the squared frequencies 4, 14, 35 and 70.
glm::dvec4 average_bands(const Spectrum& power) {
  return {average_band(power, 2, 5), average_band(power, 8, 20), average_band(power, 25, 45),
          average_band(power, 50, 98)};
}

// The logarithm of a noise spectrum is a concave function of the squared frequency: constant for white noise, linear
// for blurred noise, and peaked for band-pass noise. Texture adds a rise towards frequency 0. This subtracts the least
// multiple of its spectrum that removes the rise.
void subtract_texture(Spectrum& power) {
  Spectrum texture{};  // a power law, blurred by the optics
  for (int i = 1; i < coefficient_count; ++i)
    texture[i] = std::exp(-get_squared_frequency(i) / 60.0F) / get_squared_frequency(i);
  const glm::dvec4 measured = average_bands(power);
  const glm::dvec4 textured = average_bands(texture);
  const double step = measured.x / textured.x / 100;
  double amount = 0;
  for (int i = 0; i < 90; ++i, amount += step) {
    const glm::dvec4 rest = glm::max(measured - amount * textured, measured / 10.0);
    const auto is_concave = [&](int band) {
      return rest[band] <= 1.05 * rest[band + 1] * std::pow(std::max(rest[band + 1] / rest[band + 2], 1.0), 0.6);
    };
    // Below a fifth of the middle band, the highest one is leakage and rounding error.
    if (is_concave(0) && (is_concave(1) || rest.w < 0.2 * rest.y)) break;
  }
  for (int i = 1; i < coefficient_count; ++i) power[i] = std::max<float>(power[i] - amount * texture[i], power[i] / 10);
  // On the axes, the lowest frequencies hold shading, and the others may hold streaks.
  for (int k = 1; k < patch_size; ++k) {
    const float max_ratio = k <= 2 ? 1.4F : 3;
    power[k] = std::min(power[k], max_ratio * power[patch_size + k]);
    power[k * patch_size] = std::min(power[k * patch_size], max_ratio * power[k * patch_size + 1]);
  }
}

// In a JPEG, flat patches have lost the high frequencies of their noise, and much of their low-frequency power is
// texture. The constants were fitted to pairs of high-ISO photographs and long averages.
void flatten_compressed_spectrum(Spectrum& power) {
  const double middle = average_bands(power).y + std::numeric_limits<float>::min();
  for (float& value : power) value = static_cast<float>(1.4 * middle * std::pow(value / middle, 0.45));
}

// Replaces a spectrum that is white within its sampling error by an exactly white one.
void snap_to_white(Spectrum& power) {
  const glm::dvec4 bands = average_bands(power);
  const double level = (bands.z + bands.w) / 2;
  glm::dvec2 halves(0);  // of the coefficients above and below the diagonal
  for (int i = 1; i < coefficient_count; ++i) {
    if (i % patch_size != i / patch_size) halves[i % patch_size > i / patch_size] += power[i];
  }
  const glm::dvec4 ratios(bands.x / level, bands.y / level, bands.z / bands.w, halves.x / halves.y);
  if (glm::all(glm::lessThan(glm::abs(glm::log(ratios)), glm::dvec4(0.6, 0.35, 0.22, 0.25))))
    power.fill(static_cast<float>(level));
}

}  // namespace

PowerWeights make_power_weights(const SpectrumFit& fit, const Spectrum& data_power) {
  const Spectrum& spectrum = fit.flat_power;
  PowerWeights weights;
  std::array<glm::vec2, 2> totals{glm::vec2(0), glm::vec2(0)};
  for (int i = 1; i < coefficient_count; ++i) {
    const float noise_fraction = std::min(1.0F, fit.noise_power[i] / std::max(spectrum[i], data_power[i]));
    weights.noise[i] = std::pow(noise_fraction, 4) + 1e-12F;
    weights.texture[i] = 1 - noise_fraction + 2.0F / (get_squared_frequency(i) + 4);
    totals[get_parity(i)] += glm::vec2(weights.noise[i], weights.texture[i]);
  }
  for (int i = 1; i < coefficient_count; ++i) {
    weights.noise[i] /= totals[get_parity(i)].x * spectrum[i];
    weights.texture[i] /= totals[get_parity(i)].y * spectrum[i];
  }
  return weights;
}

Spectrum measure_data_power(const PatchGroup& patches) {
  constexpr double quantile = 0.9;
  constexpr float normal_square = 2.706F;  // that quantile of the square of a standard normal variable
  const std::size_t stride = patches.size() / 600 + 1;
  Spectrum power{};
  std::vector<float> squares(patches.size() / stride);
  const auto rank = static_cast<std::ptrdiff_t>(quantile * squares.size());
  for (int i = 1; i < coefficient_count; ++i) {
    for (std::size_t n = 0; n < squares.size(); ++n) squares[n] = std::pow(patches[n * stride]->coefficients[i], 2.0F);
    std::ranges::nth_element(squares, squares.begin() + rank);
    power[i] = squares[rank] / normal_square;
  }
  return power;
}

SpectrumFit fit_spectrum(const PatchGroup& patches, NoiseKind kind) {
  const double fraction = kind == NoiseKind::pure ? 1 : kind == NoiseKind::compressed ? 0.45 : 0.12;
  std::array<Spectrum, 2> tiers{};
  double count = 0;
  visit_flattest(patches, fraction, 32, [&](const Patch& patch, int parity, int tier) {
    count += 0.25;
    for (int i = 1; i < coefficient_count; ++i) {
      if (get_parity(i) == parity) tiers[tier][i] += patch.coefficients[i] * patch.coefficients[i];
    }
  });
  SpectrumFit fit{};
  for (int i = 1; i < coefficient_count; ++i) fit.flat_power[i] = tiers[0][i] / count;
  // A straight edge in the second tier, whose power is on an axis, says nothing about the first tier.
  for (int k = 1; k < patch_size; ++k) {
    for (const int i : {k, k * patch_size}) tiers[1][i] = std::min(tiers[1][i], 3 * tiers[0][i]);
  }
  for (int i = 1; i < coefficient_count; ++i) {
    // Both tiers have the same noise. If the second has more power, the first has some texture too.
    const double growth = std::max(0.0, std::log(sum_ring(tiers[1], i) / sum_ring(tiers[0], i)));
    fit.noise_power[i] = fit.flat_power[i] * std::exp(-growth);
  }
  if (kind != NoiseKind::stationary) fit.noise_power = fit.flat_power;
  if (kind == NoiseKind::stationary) subtract_texture(fit.noise_power);
  if (kind == NoiseKind::compressed) flatten_compressed_spectrum(fit.noise_power);
  snap_to_white(fit.noise_power);
  for (Spectrum* power : {&fit.flat_power, &fit.noise_power}) {
    const float floor = std::max(1e-4F * std::ranges::max(*power), 1e-20F);
    for (float& value : *power) value = std::max(value, floor);
    (*power)[0] = ((*power)[1] + (*power)[patch_size]) / 2;  // noise in a patch's mean cannot be told from signal
  }
  return fit;
}

bool has_block_artefacts(const PatchGroup& patches) {
  std::array<glm::dvec2, patch_size> sums{};  // by the patch's x modulo patch_size
  for (const Patch* patch : patches) {
    glm::dvec2 power(1e-30);
    for (int i = 1; i < coefficient_count; ++i)
      power[i % patch_size >= 5] += patch->coefficients[i] * patch->coefficients[i];
    sums[patch->corner.x % patch_size] += glm::dvec2(std::log(power.y / (power.x + power.y) + 1e-4), 1);
  }
  if (std::ranges::min(sums, {}, [](glm::dvec2 sum) { return sum.y; }).y < 50) return false;
  std::array<double, patch_size> means;
  std::ranges::transform(sums, means.begin(), [](glm::dvec2 sum) { return sum.x / sum.y; });
  std::ranges::sort(means);
  return means[1] - means[0] > 0.08 + (means.back() - means[1]) / 2;
}

Spectrum measure_channel_correlation(std::span<const Patch> first, std::span<const Patch> second) {
  std::vector<Patch> sums(first.size());
  PatchGroup group;
  for (std::size_t n = 0; n < first.size(); ++n) {
    if (!first[n].is_valid || !second[n].is_valid) continue;
    for (const int parity : {0, 1})
      sums[n].texture_power[parity] = first[n].texture_power[parity] + second[n].texture_power[parity];
    group.push_back(&sums[n]);
  }
  std::array<Spectrum, 3> products{};
  visit_flattest(group, 0.1, 32, [&](const Patch& patch, int parity, int tier) {
    const Spectrum& a = first[&patch - sums.data()].coefficients;
    const Spectrum& b = second[&patch - sums.data()].coefficients;
    for (int i = 1; i < coefficient_count && tier == 0; ++i) {
      if (get_parity(i) != parity) continue;
      products[0][i] += a[i] * b[i];
      products[1][i] += a[i] * a[i];
      products[2][i] += b[i] * b[i];
    }
  });
  Spectrum correlation;
  for (int i = 0; i < coefficient_count; ++i) {
    const double norm = std::sqrt(sum_ring(products[1], i) * sum_ring(products[2], i));
    correlation[i] = group.empty() ? 0 : std::clamp(sum_ring(products[0], i) / norm, -1.0, 1.0);
  }
  return correlation;
}

}  // namespace clearslice::noise_estimation
