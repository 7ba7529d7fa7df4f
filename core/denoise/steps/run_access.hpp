#pragma once

#include <cmath>

#include "core/denoise/steps/kernel_types.hpp"
#include "core/image/region.hpp"

namespace clearslice {

// These transfer one channel of `count` <= `capacity` voxels that are `spacing` apart along x, from `first` on.

template <int capacity, int spacing, class T, class Real, class Byte>
CLEARSLICE_HOST_DEVICE void load_run_as(const BasicRegion<Byte>& region, glm::ivec3 first, int count,
                                        Real* __restrict values) {
  const T* const samples = region.template at<T>(first);
  const int stride = region.voxels.channel_count * spacing;
  if (stride == spacing && count == capacity) {
    for (int i = 0; i < capacity; ++i) values[i] = samples[i * spacing];
  } else {
    for (int i = 0; i < capacity; ++i) values[i] = i < count ? samples[i * stride] : 0;
  }
}

template <int capacity, int spacing, class T, class Real>
CLEARSLICE_HOST_DEVICE void store_run_as(const Real* __restrict values, glm::ivec3 first, int count,
                                         const MutableRegion& region) {
  T* const samples = region.at<T>(first);
  const int stride = region.voxels.channel_count * spacing;
  if (stride == spacing && count == capacity) {
    for (int i = 0; i < capacity; ++i) samples[i * spacing] = to_kernel_type<T>(values[i]);
  } else {
    for (int i = 0; i < capacity; ++i) {
      if (i < count) samples[i * stride] = to_kernel_type<T>(values[i]);
    }
  }
}

template <int capacity, int spacing, class Real>
CLEARSLICE_HOST_DEVICE void load_physical_run(const Region& region, glm::ivec3 first, int count, Real* values) {
  visit_kernel_type<Real>(region.get_type(),
                          [&]<class T>(T) { load_run_as<capacity, spacing, T>(region, first, count, values); });
  const auto slope = static_cast<Real>(region.voxels.encoding.slope);
  const auto intercept = static_cast<Real>(region.voxels.encoding.intercept);
  for (int i = 0; i < capacity; ++i) values[i] = values[i] * slope + intercept;
}

}  // namespace clearslice
