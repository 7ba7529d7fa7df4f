#pragma once

#include <cstdint>
#include <span>

#include "core/image/volume_view.hpp"

namespace clearslice {

// Statistics of the valid, finite physical values of all channels. All members are zero if there are no such values.
struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  std::int64_t finite_count = 0;
  bool has_transparency = false;  // at least one alpha sample is not opaque
};

Statistics compute_statistics(const VolumeView& voxels);

// The statistics of the union of two disjoint sets of voxels.
Statistics merge_statistics(const Statistics& a, const Statistics& b);
// The same for any number of `parts` in the stored units of `encoding`. The result is in physical units.
Statistics merge_stored_statistics(std::span<const Statistics> parts, const Encoding& encoding);

}  // namespace clearslice
