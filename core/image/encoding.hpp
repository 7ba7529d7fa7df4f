#pragma once

#include <optional>

#include "core/image/voxel_type.hpp"

namespace clearslice {

// Whether the last channel is alpha, and whether the other channels have been multiplied by it.
enum class Alpha : std::uint8_t { none, straight, premultiplied };

// A closed interval of stored values that mean "no data". It is empty by default.
struct Padding {
  double min = 1;
  double max = 0;

  CLEARSLICE_HOST_DEVICE bool is_set() const { return min <= max; }
  CLEARSLICE_HOST_DEVICE bool contains(double stored) const { return stored >= min && stored <= max; }
  CLEARSLICE_HOST_DEVICE bool overlaps(double low, double high) const { return is_set() && low <= max && high >= min; }

  bool operator==(const Padding&) const = default;
};

// The alpha of an opaque voxel.
CLEARSLICE_HOST_DEVICE double get_opaque_alpha(VoxelType type) {
  return visit_type(type, []<class T>(T) {
    return std::is_integral_v<T> ? static_cast<double>(std::numeric_limits<T>::max()) : 1.0;
  });
}

// The mapping from stored to physical values, and the rules that make a sample invalid. An invalid sample is treated
// like NaN. Alpha samples are always valid.
struct Encoding {
  VoxelType type = VoxelType::float32;
  double slope = 1;
  double intercept = 0;
  Padding padding;
  Alpha alpha = Alpha::none;  // the samples of a voxel with alpha 0 are invalid
  // The samples of a voxel are invalid if all of them have this stored value. It comes from settings, not from a file.
  std::optional<double> mask_value;

  CLEARSLICE_HOST_DEVICE bool is_unscaled() const { return slope == 1 && intercept == 0; }
  CLEARSLICE_HOST_DEVICE bool has_alpha() const { return alpha != Alpha::none; }
  // Whether a finite sample can be invalid.
  CLEARSLICE_HOST_DEVICE bool has_validity_rules() const { return padding.is_set() || has_alpha() || mask_value; }
  CLEARSLICE_HOST_DEVICE bool has_same_values(const Encoding& other) const {
    return type == other.type && slope == other.slope && intercept == other.intercept;
  }
  CLEARSLICE_HOST_DEVICE double to_physical(double stored) const { return stored * slope + intercept; }
  CLEARSLICE_HOST_DEVICE double to_unrounded_stored(double value) const { return (value - intercept) / slope; }

  // The stored value that is nearest to `value`. It is not limited to the range of an integer type.
  double to_nearest_stored(double value) const {
    const double stored = to_unrounded_stored(value);
    if (is_integer(type)) return std::rint(stored);
    return type == VoxelType::float32 ? static_cast<float>(stored) : stored;
  }

  // The encoding of the same data with another type and scaling. Alpha and the physical padding range are preserved.
  Encoding recode(VoxelType new_type, double new_slope = 1, double new_intercept = 0) const {
    Encoding result{new_type, new_slope, new_intercept, padding, alpha};
    if (!padding.is_set() || has_same_values(result)) return result;
    const double first = result.to_nearest_stored(to_physical(padding.min));
    const double last = result.to_nearest_stored(to_physical(padding.max));
    result.padding = visit_type(new_type, [&]<class T>(T) {
      return Padding{std::fmax(std::fmin(first, last), static_cast<double>(std::numeric_limits<T>::lowest())),
                     std::fmin(std::fmax(first, last), static_cast<double>(std::numeric_limits<T>::max()))};
    });
    if (!result.padding.is_set()) result.padding = {};
    return result;
  }

  // `voxel` points to the first of `channel_count` samples. Does not check for NaN or infinity.
  template <class T>
  CLEARSLICE_HOST_DEVICE bool is_valid(const T* voxel, int channel_count, int channel) const {
    const int signal_count = channel_count - has_alpha();
    if (channel >= signal_count) return true;
    if (padding.contains(static_cast<double>(voxel[channel])) || (has_alpha() && voxel[signal_count] == 0))
      return false;
    if (!mask_value) return true;
    for (int c = 0; c < signal_count; ++c) {
      if (static_cast<double>(voxel[c]) != *mask_value) return true;
    }
    return false;
  }

  bool operator==(const Encoding&) const = default;
};

}  // namespace clearslice
