#pragma once

#include <vector>

#include "core/render/scene.hpp"

namespace clearslice {

// Unordered finite physical values: of all voxels, or of a deterministic sample of at most 2^18 voxels.
struct Distribution {
  std::vector<double> values;
  double voxels_per_value = 1;
};

// Samples `channel` if it is set, and otherwise all channels except alpha, or the magnitude of a vector. Both overloads
// sample the same voxels, unless the view has a crop. `frame` may be an overview. If `scene` has an overview,
// Stage::before is read from it and the other stages from the full-resolution data.
Distribution sample_distribution(const Header& header, const VolumeView& frame, std::optional<int> channel);
Distribution sample_distribution(const Scene& scene, Stage stage, std::optional<int> channel);

// `low` and `high` are percentages in [0, 100]. Returns {0, 0} if `distribution` is empty.
ValueRange compute_percentiles(Distribution distribution, double low, double high);

// The voxel counts in `bin_count` equal bins of `range`. The last bin includes range.high. Values outside `range` are
// ignored.
std::vector<double> compute_histogram(const Distribution& distribution, ValueRange range, int bin_count);

}  // namespace clearslice
