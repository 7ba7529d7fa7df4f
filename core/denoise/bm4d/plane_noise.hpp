#pragma once

#include "core/denoise/steps/group_step.hpp"
#include "core/noise/spectrum.hpp"

namespace clearslice::bm4d {

// The noise of one plane, whose variance is 1.
struct PlaneNoise {
  Spectrum spectrum = white_spectrum;
  double slice_correlation = 0;
};

// The sum of the squared autocorrelation over all lags that a block of `shape` spans. It is 1 for white noise.
double compute_correlation_volume(const PlaneNoise& plane, BlockShape shape);

// The correlation coefficient of two voxels that are `lag` apart. The spectrum resolves 3 voxels; beyond, it is 0.
double compute_autocorrelation(const PlaneNoise& plane, glm::ivec3 lag);

CoefficientNoise compute_coefficient_noise(const PlaneNoise& plane, BlockShape shape, Shrinkage shrinkage);

}  // namespace clearslice::bm4d
