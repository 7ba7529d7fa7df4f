#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "core/base/host_device.hpp"

namespace clearslice {

enum class VoxelType : std::uint8_t { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float32, float64 };
constexpr auto get_names(VoxelType) {
  return std::to_array<std::string_view>(
      {"uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"});
}

// Calls `visit` with a zero of the C++ type that corresponds to `type`.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Visit>
CLEARSLICE_HOST_DEVICE decltype(auto) visit_type(VoxelType type, Visit&& visit) {
  switch (type) {
    case VoxelType::uint8: return visit(std::uint8_t{});
    case VoxelType::int8: return visit(std::int8_t{});
    case VoxelType::uint16: return visit(std::uint16_t{});
    case VoxelType::int16: return visit(std::int16_t{});
    case VoxelType::uint32: return visit(std::uint32_t{});
    case VoxelType::int32: return visit(std::int32_t{});
    case VoxelType::uint64: return visit(std::uint64_t{});
    case VoxelType::int64: return visit(std::int64_t{});
    case VoxelType::float32: return visit(float{});
    default: return visit(double{});
  }
}

CLEARSLICE_HOST_DEVICE std::size_t get_type_size(VoxelType type) {
  return visit_type(type, [](auto zero) { return sizeof zero; });
}

CLEARSLICE_HOST_DEVICE bool is_integer(VoxelType type) { return type < VoxelType::float32; }

// Whether float represents every value of `type` exactly.
CLEARSLICE_HOST_DEVICE bool is_exact_in_float(VoxelType type) {
  return type <= VoxelType::int16 || type == VoxelType::float32;
}

// Rounds to nearest (ties to even) and saturates when T is an integer.
template <class T, class Real>
CLEARSLICE_HOST_DEVICE T to_stored(Real value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    constexpr T lowest = std::numeric_limits<T>::lowest();
    constexpr T highest = std::numeric_limits<T>::max();
    const Real rounded = std::rint(value);
    if (rounded >= static_cast<Real>(highest)) return highest;
    return rounded > static_cast<Real>(lowest) ? static_cast<T>(rounded) : lowest;
  }
}

}  // namespace clearslice
