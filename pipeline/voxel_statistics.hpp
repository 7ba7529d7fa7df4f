#pragma once

#include "core/analysis/csv.hpp"
#include "core/analysis/threshold.hpp"
#include "pipeline/devices.hpp"
#include "pipeline/volume_source.hpp"

// Statistics of all voxels of a frame. They stream the data, so any size works, and any thread may call them.
namespace clearslice {

struct VoxelSelection {
  std::optional<FilterSettings> filter;  // with both sigmas; if unset, the original is measured
  int frame = 0;
  std::optional<Box> crop;

  bool operator==(const VoxelSelection&) const = default;
};

StreamingHistogram compute_full_histogram(const VolumeSource& source, const VoxelSelection& selection, int channel,
                                          const DeviceChoice& device, const ProgressCallbacks& progress);

// The labels are those of `labels`, sampled nearest at the data's voxels. Labels below 1 are left out.
LabelSummaries summarise_labels(VolumeSource& source, const VoxelSelection& selection, const LayerView& labels,
                                const DeviceChoice& device, const ProgressCallbacks& progress);

}  // namespace clearslice
