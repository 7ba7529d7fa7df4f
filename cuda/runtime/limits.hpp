#pragma once

#include <climits>

namespace clearslice::cuda {

// Resource limits for the filter, which are clamped to the GPU's own. Tests lower them to simulate a smaller GPU.
struct DeviceLimits {
  int multiprocessor_count = INT_MAX;
  int shared_bytes_per_multiprocessor = INT_MAX;  // in bytes
  int shared_bytes_per_block = INT_MAX;
  double min_useful_fraction = 0.8;  // the paired kernel's minimum ratio of output voxels to processed voxels
};

}  // namespace clearslice::cuda
