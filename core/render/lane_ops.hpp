#pragma once

#include <cmath>
#include <concepts>
#include <glm/vec3.hpp>
#include <limits>

#include "core/base/host_device.hpp"

// The rendering formulas are templates on `Real`: float on the GPU, double for exact values, and on the CPU a SIMD
// vector that overloads these functions. They avoid lambdas, which would be compiled for the wrong instruction set.
namespace clearslice {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

CLEARSLICE_HOST_DEVICE bool is_any_set(bool mask) { return mask; }

template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real select_lanes(bool mask, Real if_true, Real if_false) {
  return mask ? if_true : if_false;
}
// `min` and `max` return `b` when `a` is NaN.
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real min(Real a, Real b) {
  return a < b ? a : b;
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real max(Real a, Real b) {
  return a > b ? a : b;
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE bool is_nan(Real value) {
  return std::isnan(value);
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real floor(Real value) {
  return std::floor(value);
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real abs(Real value) {
  return std::fabs(value);
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real sqrt(Real value) {
  return std::sqrt(value);
}
CLEARSLICE_HOST_DEVICE float pow(float base, float exponent) { return std::pow(base, exponent); }

template <class Real>
CLEARSLICE_HOST_DEVICE Real clamp(const Real& value, float low, float high) {
  return min(max(value, Real(low)), Real(high));
}

template <class Real>
struct Point {
  Real x;
  Real y;
  Real z;

  CLEARSLICE_HOST_DEVICE Point add_scaled(const glm::vec3& step, const Real& factor) const {
    return {x + factor * step.x, y + factor * step.y, z + factor * step.z};
  }
  CLEARSLICE_HOST_DEVICE Real dot(const glm::vec3& other) const { return x * other.x + y * other.y + z * other.z; }
};

}  // namespace clearslice
