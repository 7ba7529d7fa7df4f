#pragma once

#include "core/base/host_device.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// A continuous piecewise linear function, in a form that SIMD lanes and GPU threads evaluate without indexing.
template <class Real>
struct Polyline {
  static constexpr int max_segment_count = max_sigma_knot_count + 1;

  int segment_count = 1;
  Real starts[max_segment_count] = {};  // increasing; the first segment extends to minus infinity
  Real slopes[max_segment_count] = {};
  Real offsets[max_segment_count] = {};

  template <int count>
  CLEARSLICE_HOST_DEVICE void evaluate(const Real* __restrict x, Real* __restrict y) const {
    for (int i = 0; i < count; ++i) y[i] = x[i] * slopes[0] + offsets[0];
    for (int k = 1; k < segment_count; ++k) {
      const Real start = starts[k], slope = slopes[k], offset = offsets[k];
      for (int i = 0; i < count; ++i) y[i] = x[i] >= start ? x[i] * slope + offset : y[i];
    }
  }
};

// The variance-stabilising transform: the integral of 1 / (`level` sigma_curve), after which noise has variance 1.
template <class Real>
Polyline<Real> make_stabilising_transform(const Curve& sigma_curve, double level = 1);

// Its inverse for denoised values. The mean of stabilised values differs from the stabilised mean, in proportion to the
// variance that was removed, which is `removed_fraction` of the noise's. The inverse compensates for that. With a
// `photon_step`, `sigma_curve` is the effective curve of a ChannelNoise.
template <class Real>
Polyline<Real> make_unbiased_inverse(const Curve& sigma_curve, double level, double removed_fraction,
                                     double photon_step);

}  // namespace clearslice
