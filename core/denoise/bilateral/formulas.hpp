#pragma once

#include <array>
#include <bit>

#include "core/denoise/steps/kernel_types.hpp"
#include "core/image/region.hpp"

namespace clearslice {

// `rounding_bias`: adding it rounds a value to an integer, which is stored in the low mantissa bits.
// `invalid_sentinel`: replaces NaN and infinity. It is finite, so 0 times it is 0; its square overflows, so its weight
// is 0. `get_exp2_coefficients`: the polynomial for 2^x on [-0.5, 0.5], highest power first.
template <class Real>
struct FloatFormat;

template <>
struct FloatFormat<float> {
  using Bits = std::uint32_t;
  static constexpr int mantissa_bits = 23;
  static constexpr float exponent_bias = 127;
  static constexpr float rounding_bias = 0x1.8p23F;
  static constexpr float invalid_sentinel = 1e30F;
  // A minimax fit that is exact at 0; the relative error is below 3e-6.
  static constexpr std::array<float, 5> get_exp2_coefficients() {
    return {0.00958285306F, 0.0559064247F, 0.240240986F, 0.693124193F, 1};
  }
};

template <>
struct FloatFormat<double> {
  using Bits = std::uint64_t;
  static constexpr int mantissa_bits = 52;
  static constexpr double exponent_bias = 1023;
  static constexpr double rounding_bias = 0x1.8p52;
  static constexpr double invalid_sentinel = 1e200;
  // The relative error is below 2e-14.
  static constexpr std::array<double, 10> get_exp2_coefficients() {
    return {1.0149647940207619e-07, 1.3258345346731015e-06,
            1.5252983469111603e-05, 0.00015403440822010547,
            0.001333355763656992,   0.009618129181277326,
            0.05550410866833319,    0.24022650695722228,
            0.6931471805598876,     1};
  }
};

// Scalar overloads of the lane operations that tap.inl.hpp uses.
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real mul_add(Real a, Real b, Real c) {
  return a * b + c;
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real neg_mul_add(Real a, Real b, Real c) {
  return c - a * b;
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real round_to_integer(Real value) {
  return value + FloatFormat<Real>::rounding_bias - FloatFormat<Real>::rounding_bias;
}
// Returns `value` * 2^`exponent`, for an integer-valued `exponent`.
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real add_exponent(Real value, Real exponent) {
  using Bits = FloatFormat<Real>::Bits;
  return std::bit_cast<Real>(
      std::bit_cast<Bits>(value) +
      (std::bit_cast<Bits>(exponent + FloatFormat<Real>::rounding_bias) << FloatFormat<Real>::mantissa_bits));
}

#include "core/denoise/bilateral/tap.inl.hpp"

// Converts stored values to the range-scaled values that taps use, and a voxel's sums back to a stored value.
template <class Real>
class Scaling {
 public:
  Scaling(double range_scale, const Encoding& in, const Encoding& out)
      : scale_(range_scale * in.slope),
        shift_(range_scale * in.intercept),
        slope_(in.slope / out.slope),
        intercept_(out.to_unrounded_stored(in.intercept)),
        unscale_(1 / range_scale / out.slope) {}

  CLEARSLICE_HOST_DEVICE Real scale_finite(Real stored) const { return mul_add(stored, scale_, shift_); }
  CLEARSLICE_HOST_DEVICE Real scale_value(Real stored) const { return clamp_to_sentinel(scale_finite(stored)); }
  CLEARSLICE_HOST_DEVICE static Real clamp_to_sentinel(Real value) {
    return minimum(maximum(value, -FloatFormat<Real>::invalid_sentinel), FloatFormat<Real>::invalid_sentinel);
  }
  CLEARSLICE_HOST_DEVICE Real get_scale() const { return scale_; }
  CLEARSLICE_HOST_DEVICE Real get_shift() const { return shift_; }
  CLEARSLICE_HOST_DEVICE static bool is_invalid(Real scaled) {
    return std::abs(scaled) == FloatFormat<Real>::invalid_sentinel;
  }

  // `inverse_weight` is 0 for a voxel with an invalid channel, so that the voxel keeps its input values.
  CLEARSLICE_HOST_DEVICE Real compute_result(Real stored_centre, Real sum, Real inverse_weight) const {
    return mul_add(sum * inverse_weight, unscale_, mul_add(stored_centre, slope_, intercept_));
  }

 private:
  Real scale_;
  Real shift_;
  Real slope_;
  Real intercept_;
  Real unscale_;
};

// Scales a guide value, which must not be infinite, and returns its leading 24 bits and the remainder.
CLEARSLICE_HOST_DEVICE std::array<float, 2> split_guide_value(const Scaling<double>& scaling, double stored) {
  constexpr int extra_bits = FloatFormat<double>::mantissa_bits - FloatFormat<float>::mantissa_bits;
  const double scaled = scaling.scale_finite(stored);
  const auto leading = std::bit_cast<double>(std::bit_cast<std::uint64_t>(scaled) >> extra_bits << extra_bits);
  return {static_cast<float>(leading), static_cast<float>(scaled - leading)};
}

// One row of a window: the offsets (-half_width..half_width, dy, dz).
struct WindowRow {
  int dy = 0;
  int dz = 0;
  int half_width = 0;
  double log_weight = 0;  // the base-2 logarithm of the spatial weight at dx = 0
  double falloff = 0;

  CLEARSLICE_HOST_DEVICE double get_log_weight(int dx) const { return log_weight - falloff * (dx * dx); }
};

// The maximum number of jointly weighted channels that the tiled kernels take in any type, and with a guide.
constexpr int max_tiled_channels = 4;
// A longer float32 sum loses so many small weights that it must be split into stages.
constexpr int max_unstaged_taps = 20000;

// One filter pass over one channel group. The optional `guide` has the slope and intercept of `in`.
struct BilateralStep {
  Region in;
  Region guide;
  MutableRegion out;
  int channel_count = 1;
  double range_scale = 1;
  bool uses_double = false;
  bool has_invalid = true;  // false guarantees that no scaled value is NaN or close to overflow

  CLEARSLICE_HOST_DEVICE bool is_guided() const { return guide.voxels.data != nullptr; }
  // A float64 guide in a float pass, which requires one channel, has the two parts of split_guide_value.
  int count_guide_parts() const {
    return is_guided() ? 1 + (!uses_double && guide.get_type() == VoxelType::float64) : 0;
  }
  int get_plane_count() const { return (1 + count_guide_parts()) * channel_count; }
  template <class Real>
  Scaling<Real> make_scaling() const {
    return {range_scale, in.voxels.encoding, out.voxels.encoding};
  }
};

// The weighted sums of one voxel for up to `batch_size` channels starting at `first_channel`. It needs no tile and
// supports any number of joint channels. All regions of the step must have the sample type Real.
template <int batch_size, class Real>
struct VoxelSums {
  Real differences[batch_size] = {};
  Real weight = 0;

  // Adds the taps of `row`, starting at dx = `first_tap` - half_width, in steps of `tap_stride`.
  CLEARSLICE_HOST_DEVICE void add_row(const BilateralStep& step, const Scaling<Real>& scaling, const WindowRow& row,
                                      glm::ivec3 index, int first_channel, int first_tap = 0, int tap_stride = 1) {
    const Region& guide = step.is_guided() ? step.guide : step.in;
    const Real* const centre = step.in.at<Real>(index);
    const Real* const guide_centre = guide.at<Real>(index);
    const auto compute_difference = [&](const Real* q, const Real* p, int c) {
      return scaling.scale_value(q[c]) - scaling.scale_value(p[c]);
    };
    for (int dx = first_tap - row.half_width; dx <= row.half_width; dx += tap_stride) {
      const glm::ivec3 neighbour = index + glm::ivec3(dx, row.dy, row.dz);
      const Real* const values = step.in.at<Real>(neighbour);
      const Real* const guides = step.is_guided() ? guide.at<Real>(neighbour) : values;
      auto log_weight = static_cast<Real>(row.get_log_weight(dx));
      for (int c = 0; c < step.channel_count; ++c)
        log_weight = apply_range_term(log_weight, compute_difference(guides, guide_centre, c));
      const Real tap_weight = approximate_exp2<Real>(log_weight);
      weight += tap_weight;
      CLEARSLICE_UNROLL
      for (int c = 0; c < batch_size; ++c) {
        if (first_channel + c < step.channel_count)
          differences[c] += tap_weight * compute_difference(values, centre, first_channel + c);
      }
    }
  }

  CLEARSLICE_HOST_DEVICE void write_result(const BilateralStep& step, const Scaling<Real>& scaling, glm::ivec3 index,
                                           int first_channel) const {
    const Real* const centre = step.in.at<Real>(index);
    Real inverse_weight = 1 / weight;
    for (int c = 0; c < step.channel_count; ++c) {
      if (scaling.is_invalid(scaling.scale_value(centre[c]))) inverse_weight = 0;
    }
    CLEARSLICE_UNROLL
    for (int c = 0; c < batch_size; ++c) {
      const int channel = first_channel + c;
      if (channel < step.channel_count)
        step.out.at<Real>(index)[channel] = scaling.compute_result(centre[channel], differences[c], inverse_weight);
    }
  }
};

template <int batch_size, class Real>
CLEARSLICE_HOST_DEVICE void filter_voxel(const BilateralStep& step, const Scaling<Real>& scaling, const WindowRow* rows,
                                         int row_count, glm::ivec3 index, int first_channel) {
  VoxelSums<batch_size, Real> sums;
  for (int row = 0; row < row_count; ++row) sums.add_row(step, scaling, rows[row], index, first_channel);
  sums.write_result(step, scaling, index, first_channel);
}

}  // namespace clearslice
