#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <type_traits>

#include "core/image/voxel_type.hpp"

namespace clearslice {

// Whether the kernels read and write `type` directly. Other types need a ConvertStep before or after.
template <class Real>
CLEARSLICE_HOST_DEVICE bool is_kernel_type(VoxelType type) {
  if (std::is_same_v<Real, double>) return type == VoxelType::float64;
  return type == VoxelType::uint8 || type == VoxelType::uint16 || type == VoxelType::int16 ||
         type == VoxelType::float32;
}

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Real, class Visit>
CLEARSLICE_HOST_DEVICE void visit_kernel_type(VoxelType type, Visit&& visit) {
  if constexpr (std::is_same_v<Real, double>) {
    visit(double{});
  } else if (type == VoxelType::float32) {
    visit(float{});
  } else if (type == VoxelType::uint8) {
    visit(std::uint8_t{});
  } else if (type == VoxelType::uint16) {
    visit(std::uint16_t{});
  } else {
    visit(std::int16_t{});
  }
}

// Like visit_kernel_type, but a kernel in double also takes the types of one in float.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Real, class Visit>
CLEARSLICE_HOST_DEVICE void visit_input_type(VoxelType type, Visit&& visit) {
  if constexpr (std::is_same_v<Real, double>) {
    if (type == VoxelType::float64) return visit(double{});
  }
  visit_kernel_type<float>(type, visit);
}

// maximum and minimum return `limit` if `value` is NaN.
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real maximum(Real value, Real limit) {
#ifdef __CUDA_ARCH__
  return fmax(value, limit);
#else
  return value > limit ? value : limit;
#endif
}
template <std::floating_point Real>
CLEARSLICE_HOST_DEVICE Real minimum(Real value, Real limit) {
#ifdef __CUDA_ARCH__
  return fmin(value, limit);
#else
  return value < limit ? value : limit;
#endif
}
// to_stored for a kernel type. It rounds by adding 1.5 * 2^23, since conversion instructions share the GPU's
// exponential unit.
template <class T, class Real>
CLEARSLICE_HOST_DEVICE T to_kernel_type(Real value) {
  if constexpr (std::is_integral_v<T>) {
    const float clamped =
        minimum<float>(maximum<float>(value, std::numeric_limits<T>::lowest()), std::numeric_limits<T>::max());
    return static_cast<T>(std::bit_cast<std::uint32_t>(clamped + 0x1.8p23F));
  } else {
    return value;
  }
}

}  // namespace clearslice
