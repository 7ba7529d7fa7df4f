#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace clearslice {

// Noise spectra are variances of the discrete cosine transform (DCT) of square patches in the xy plane.
constexpr int patch_size = 8;
constexpr int coefficient_count = patch_size * patch_size;
using Spectrum = std::array<float, coefficient_count>;  // x varies fastest; entry 0 is the DC term

constexpr Spectrum white_spectrum = [] {
  Spectrum spectrum;
  spectrum.fill(1);
  return spectrum;
}();

// Scales `power` to a mean of 1, and returns the standard deviation that it had.
double normalise_spectrum(Spectrum& power);

// The transform is orthonormal, so every coefficient of white noise has the variance of the noise.
Spectrum compute_dct(const Spectrum& patch);

// Replaces each line of `values` along one axis, which has `length` elements `stride` apart, by its inverse DCT.
void invert_dct(std::span<float> values, int length, std::int64_t stride);

// The power at a frequency in cycles per pixel, from 0 to 0.5 along each axis.
double interpolate_spectrum(const Spectrum& spectrum, double frequency_x, double frequency_y);

// The correlation coefficient of adjacent voxels along `axis` (0 or 1): the covariance that `spectrum` implies,
// averaged over the adjacent pairs of a patch, divided by their variance.
double compute_neighbour_correlation(const Spectrum& spectrum, int axis);

// The power at `frequency` along z, for a Gaussian autocorrelation whose value at a lag of one slice is `correlation`.
double compute_slice_power(double correlation, double frequency);

}  // namespace clearslice
