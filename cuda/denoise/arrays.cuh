#pragma once

#include <cuda_runtime_api.h>

#include "core/denoise/steps/copy_step.hpp"
#include "core/image/statistics.hpp"

// Kernels for arrays that a caller has put in device memory.
namespace clearslice::cuda {

void launch_copy(const CopyStep& step, cudaStream_t stream);

// Writes the statistics of `part_count` disjoint parts of the valid samples to `parts`, in stored units.
void launch_statistics(const VolumeView& voxels, Statistics* parts, int part_count, cudaStream_t stream);

}  // namespace clearslice::cuda
