// One tap of the bilateral filter, for any lane type: float, double or SIMD vectors.
//
// This file has no include guard and no namespace, because a SIMD target applies only to functions defined in its
// scope. formulas.hpp includes it for scalars, and the CPU back end once for each instruction set. `Lanes` must have +
// and -, a constructor from a scalar, and overloads of mul_add, neg_mul_add, maximum, round_to_integer and
// add_exponent.

// 2^x for x <= 0. Returns exactly 0 if the result underflows the normal range, including for x = -infinity.
template <class Real, class Lanes>
CLEARSLICE_HOST_DEVICE Lanes approximate_exp2(Lanes x,
                                              const decltype(FloatFormat<Real>::get_exp2_coefficients())& coefficients =
                                                  FloatFormat<Real>::get_exp2_coefficients()) {
  using Format = FloatFormat<Real>;
  x = maximum(x, Lanes(-Format::exponent_bias));
  const Lanes exponent = round_to_integer(x);
  const Lanes fraction = x - exponent;
  Lanes power(coefficients[0]);
  CLEARSLICE_UNROLL
  for (std::size_t i = 1; i < coefficients.size(); ++i) power = mul_add(power, fraction, Lanes(coefficients[i]));
  return add_exponent(power, exponent);
}

// Subtracts one channel's squared `scaled_difference` from `log_weight`, the base-2 logarithm of a weight.
template <class Lanes>
CLEARSLICE_HOST_DEVICE Lanes apply_range_term(Lanes log_weight, Lanes scaled_difference) {
  return neg_mul_add(scaled_difference, scaled_difference, log_weight);
}

// `centre` and `neighbour` each hold `plane_count` scaled values: the input channels, then `guide_part_count` parts of
// the guide's channels, which add up to its values.
template <int channel_count, int guide_part_count, class Lanes>
struct Tap {
  static constexpr int plane_count = (1 + guide_part_count) * channel_count;

  Lanes difference[channel_count];
  Lanes log_weight;

  CLEARSLICE_HOST_DEVICE Tap(const Lanes* centre, const Lanes* neighbour, Lanes log_spatial) : log_weight(log_spatial) {
    CLEARSLICE_UNROLL
    for (int c = 0; c < channel_count; ++c) {
      difference[c] = neighbour[c] - centre[c];
      const int last = plane_count - channel_count + c;
      Lanes guide_difference = neighbour[last] - centre[last];
      if constexpr (guide_part_count == 2)
        guide_difference = guide_difference + (neighbour[channel_count + c] - centre[channel_count + c]);
      log_weight = apply_range_term(log_weight, guide_difference);
    }
  }

  // `sums` holds each channel's weighted differences, then the total weight. Differences keep constant regions exact.
  CLEARSLICE_HOST_DEVICE void add_to_centre(Lanes weight, Lanes* sums) const {
    CLEARSLICE_UNROLL
    for (int c = 0; c < channel_count; ++c) sums[c] = mul_add(weight, difference[c], sums[c]);
    sums[channel_count] = sums[channel_count] + weight;
  }

  // The weight is symmetric, so one exponential updates both the centre and the neighbour.
  CLEARSLICE_HOST_DEVICE void add_to_neighbour(Lanes weight, Lanes* sums) const {
    CLEARSLICE_UNROLL
    for (int c = 0; c < channel_count; ++c) sums[c] = neg_mul_add(weight, difference[c], sums[c]);
    sums[channel_count] = sums[channel_count] + weight;
  }
};
