#pragma once

// Definitions shared by the tiled, paired and column bilateral kernels.

#include "cuda/denoise/tile_access.cuh"

namespace clearslice::cuda {

template <class Real>
struct Operands {
  explicit Operands(const BilateralStep& step)
      : in(step.in, step.channel_count),
        guide(step.guide, step.channel_count),
        out(step.out, step.channel_count),
        scaling(step.make_scaling<Real>()),
        guide_scaling(step.make_scaling<double>()) {}

  KernelRegion in;
  KernelRegion guide;
  KernelRegion out;
  Scaling<Real> scaling;
  Scaling<double> guide_scaling;  // for split_guide_value
};

__device__ __forceinline__ float compute_fast_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

// The reciprocal of the total weight, or 0 if `centre` is invalid, which is impossible for an integer stored type T.
template <class T, int channel_count>
__device__ __forceinline__ float compute_inverse_weight(const float* centre, const float* sums) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(sums[channel_count]));
#pragma unroll
  for (int c = 0; c < channel_count; ++c) {
    if (std::is_floating_point_v<T> && Scaling<float>::is_invalid(centre[c])) inverse = 0;
  }
  return inverse;
}

}  // namespace clearslice::cuda
