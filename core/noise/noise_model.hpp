#pragma once

#include <vector>

#include "core/image/header.hpp"
#include "core/noise/level_grid.hpp"
#include "core/noise/spectrum.hpp"

namespace clearslice {

// A piecewise linear function that is constant beyond its first and last knot.
struct Curve {
  struct Knot {
    double x;
    double y;

    bool operator==(const Knot&) const = default;
  };

  std::vector<Knot> knots;  // at least one, by strictly increasing x

  double evaluate(double x) const;
  bool operator==(const Curve&) const = default;
};

constexpr int max_sigma_knot_count = 31;
constexpr int max_correlated_channels = 4;
// The photons for each voxel by which sparse data counts as being brighter, so that a lone photon is no detail.
constexpr double photon_rate_offset = 0.8;

struct ChannelNoise {
  double sigma = 0;                    // the typical standard deviation in physical units; 0 for noise-free data
  Curve sigma_curve{{{0, 0}}};         // the standard deviation as a function of the physical value
  Spectrum spectrum = white_spectrum;  // its mean is 1
  double slice_correlation = 0;        // between adjacent slices, in [0, 1)
  double photon_step = 0;              // the value that one photon adds, if photons are sparse; otherwise 0

  // The deviation against which the filters measure differences: sigma_curve, but for photon_rate_offset.
  Curve make_effective_curve() const;

  bool operator==(const ChannelNoise&) const = default;
};

// The noise of a dataset. At a voxel of channel c, its standard deviation is the product of
// channels[c].sigma_curve at the noise-free value, frame_levels at the frame index, and position_levels at the voxel.
struct NoiseModel {
  std::vector<ChannelNoise> channels;  // one for each channel except alpha
  // The correlation coefficient of channels a and b < a at each frequency is entry a (a - 1) / 2 + b. It is empty for
  // independent channels, and for more than max_correlated_channels.
  std::vector<Spectrum> channel_correlations;
  Curve frame_levels{{{0, 1}}};
  LevelGrid position_levels;

  // Over all frequencies, as a symmetric matrix whose unused rows and columns are those of the identity.
  glm::dmat4 compute_correlation_matrix() const;

  // The root mean square of the channels' typical standard deviations.
  double compute_rms_sigma() const;

  bool operator==(const NoiseModel&) const = default;
};

// Independent white noise with standard deviation `sigma` in every channel.
NoiseModel make_white_noise_model(int channel_count, double sigma);

// The lower-triangular L for which L transpose(L) is `matrix`. Pivots are raised to `min_pivot`, so that L is
// invertible. Matrices are indexed by row first.
glm::dmat4 compute_cholesky_factor(const glm::dmat4& matrix, double min_pivot);

}  // namespace clearslice
