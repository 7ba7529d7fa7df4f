#pragma once

#include "core/denoise/steps/group_step.hpp"

namespace clearslice::bm4d {

// 1 if `value` <= `limit`, and otherwise 0.
CLEARSLICE_HOST_DEVICE float is_at_most(float value, float limit) { return value <= limit ? 1 : 0; }

CLEARSLICE_HOST_DEVICE float divide_fast(float dividend, float divisor) {
#ifdef __CUDA_ARCH__
  float reciprocal = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(divisor));
  return dividend * reciprocal;
#else
  return dividend / divisor;
#endif
}

#include "core/denoise/bm4d/formulas.inl.hpp"

}  // namespace clearslice::bm4d
