// The transforms and the shrinkage of a group, for any lane type: float or SIMD vectors.
//
// This file has no include guard and no namespace, because a SIMD target applies only to functions defined in its
// scope. `Lanes` must have +, - and *, a constructor from a scalar, and overloads of is_at_most and divide_fast.
// The transforms are not normalised, which saves multiplications: synthesis inverts analysis only after each
// coefficient has been multiplied by its CoefficientNoise::scales.

// The Haar transform across a group. Coefficient 0 is the sum.
template <int count, class Lanes>
CLEARSLICE_HOST_DEVICE void apply_haar(Lanes* values) {
  if constexpr (count > 1) {
    apply_haar<count / 2>(values);
    apply_haar<count / 2>(values + count / 2);
    const Lanes first = values[0];
    values[0] = first + values[count / 2];
    values[count / 2] = first - values[count / 2];
  }
}

// Its inverse, given the mean of the values in place of coefficient 0.
template <int count, class Lanes>
CLEARSLICE_HOST_DEVICE void invert_haar(Lanes* values, Lanes mean) {
  if constexpr (count == 1) {
    values[0] = mean;
  } else {
    const Lanes half_difference = values[count / 2] * Lanes(1.0F / count);
    invert_haar<count / 2>(values, mean + half_difference);
    invert_haar<count / 2>(values + count / 2, mean - half_difference);
  }
}

// The odd half of the DCT of 2 x `count` values, from the differences of mirrored pairs. Its matrix is symmetric.
template <int count, class Lanes>
CLEARSLICE_HOST_DEVICE void apply_odd_dct(const Lanes* in, Lanes* out) {
  if constexpr (count == 1) {
    out[0] = in[0];
  } else if constexpr (count == 2) {
    const Lanes c3(0.41421356F);  // cn is cos(n pi / (4 count)) / cos(pi / (4 count))
    out[0] = in[0] + c3 * in[1];
    out[1] = c3 * in[0] - in[1];
  } else {
    const Lanes c3(0.84775907F), c5(0.56645450F), c7(0.19891237F);
    out[0] = in[0] + c3 * in[1] + c5 * in[2] + c7 * in[3];
    out[1] = c3 * in[0] - in[2] - c7 * in[1] - c5 * in[3];
    out[2] = c5 * in[0] - in[1] + c7 * in[2] + c3 * in[3];
    out[3] = c7 * in[0] - in[3] - c5 * in[1] + c3 * in[2];
  }
}

// The type-II DCT of `count` <= 8 values that are `stride` apart.
template <int count, int stride, bool is_synthesis, class Lanes>
CLEARSLICE_HOST_DEVICE void apply_dct(Lanes* values) {
  if constexpr (count > 1) {
    constexpr int half = count / 2;
    Lanes even[half], odd[half], mixed[half];
    CLEARSLICE_UNROLL
    for (int i = 0; i < half; ++i) {
      even[i] = is_synthesis ? values[2 * i * stride] : values[i * stride] + values[(count - 1 - i) * stride];
      odd[i] = is_synthesis ? values[(2 * i + 1) * stride] : values[i * stride] - values[(count - 1 - i) * stride];
    }
    apply_dct<half, 1, is_synthesis>(even);
    apply_odd_dct<half>(odd, mixed);
    CLEARSLICE_UNROLL
    for (int i = 0; i < half; ++i) {
      values[(is_synthesis ? i : 2 * i) * stride] = is_synthesis ? even[i] + mixed[i] : even[i];
      values[(is_synthesis ? count - 1 - i : 2 * i + 1) * stride] = is_synthesis ? even[i] - mixed[i] : mixed[i];
    }
  }
}

// The lifting step that turns the sums of four pairs into the low-pass values of the biorthogonal 1.5 spline wavelet.
template <class Lanes>
CLEARSLICE_HOST_DEVICE void lift_sums(Lanes* sums, const Lanes* differences, Lanes factor) {
  sums[0] = sums[0] + factor * differences[1];
  sums[1] = sums[1] + factor * (differences[2] - differences[0]);
  sums[2] = sums[2] + factor * (differences[3] - differences[1]);
  sums[3] = sums[3] - factor * differences[2];
}

// That wavelet's transform of `count` <= 8 values that are `stride` apart. Its coarser levels are the Haar wavelet.
template <int count, int stride, bool is_synthesis, class Lanes>
CLEARSLICE_HOST_DEVICE void apply_wavelet(Lanes* values) {
  if constexpr (count > 1) {
    constexpr int half = count / 2;
    constexpr float lifting_factor = 22.0F / 128;
    Lanes low[half], high[half];
    CLEARSLICE_UNROLL
    for (int i = 0; i < half; ++i) {
      low[i] = is_synthesis ? values[i * stride] : values[2 * i * stride] + values[(2 * i + 1) * stride];
      high[i] = is_synthesis ? values[(half + i) * stride] : values[2 * i * stride] - values[(2 * i + 1) * stride];
    }
    if constexpr (half == 4 && !is_synthesis) lift_sums(low, high, Lanes(lifting_factor));
    apply_wavelet<half, 1, is_synthesis>(low);
    if constexpr (half == 4 && is_synthesis) lift_sums(low, high, Lanes(-lifting_factor));
    CLEARSLICE_UNROLL
    for (int i = 0; i < half; ++i) {
      values[(is_synthesis ? 2 * i : i) * stride] = is_synthesis ? low[i] + high[i] : low[i];
      values[(is_synthesis ? 2 * i + 1 : half + i) * stride] = is_synthesis ? low[i] - high[i] : high[i];
    }
  }
}

// The transform along one axis of a block. In 2D, the stages differ, so that the second does not confirm the first
// one's errors. Along four voxels, the wavelet is worse than the DCT.
template <bm4d::BlockShape shape, bm4d::Shrinkage shrinkage, bool is_synthesis, int stride = 1, class Lanes>
CLEARSLICE_HOST_DEVICE void transform_line(Lanes* values) {
  constexpr int count = bm4d::get_block_size(shape).x;
  if constexpr (shape == bm4d::BlockShape::square && shrinkage == bm4d::Shrinkage::threshold) {
    apply_wavelet<count, stride, is_synthesis>(values);
  } else {
    apply_dct<count, stride, is_synthesis>(values);
  }
}

// The separable transform of a block, from the axis whose values are `stride` apart on.
template <bm4d::BlockShape shape, bm4d::Shrinkage shrinkage, bool is_synthesis, int stride = 1, class Lanes>
CLEARSLICE_HOST_DEVICE void transform_block(Lanes* values) {
  constexpr int count = bm4d::get_block_size(shape).x;
  if constexpr (stride < bm4d::block_voxel_count) {
    CLEARSLICE_UNROLL
    for (int line = 0; line < bm4d::block_voxel_count / count; ++line)
      transform_line<shape, shrinkage, is_synthesis, stride>(values + line / stride * stride * count + line % stride);
    transform_block<shape, shrinkage, is_synthesis, stride * count>(values);
  }
}

// Replaces the transformed `values` by the part that shrinkage removes, scaled for the synthesis, and
// returns the noise variance that remains. Each lane holds one Haar coefficient of the group, with `lane_variance`
// times the noise of a block. `is_sum` is 1 for coefficient 0: the group's mean is kept, so an offset has no effect.
template <bm4d::Shrinkage shrinkage, class Lanes>
CLEARSLICE_HOST_DEVICE Lanes shrink_coefficients(Lanes* values, const Lanes* pilot, const bm4d::CoefficientNoise& noise,
                                                 Lanes lane_variance, Lanes is_sum) {
  Lanes residuals[2] = {Lanes(0), Lanes(0)};
  CLEARSLICE_UNROLL
  for (int k = 0; k < bm4d::block_voxel_count; ++k) {
    const Lanes limit = lane_variance * Lanes(noise.limits[k]);
    const Lanes power = pilot[k] * pilot[k];
    Lanes removed = shrinkage == bm4d::Shrinkage::wiener ? divide_fast(limit, power + limit) : is_at_most(power, limit);
    if (k == 0) removed = removed - removed * is_sum;
    const Lanes gain = Lanes(1) - removed;
    const Lanes squared_gain = shrinkage == bm4d::Shrinkage::wiener ? gain * gain : gain;
    residuals[k % 2] = residuals[k % 2] + squared_gain * Lanes(noise.variances[k]);
    values[k] = values[k] * removed * Lanes(noise.scales[k]);
  }
  return residuals[0] + residuals[1];
}
