#pragma once

#include <optional>
#include <vector>

#include "cuda/denoise/tile_layout.cuh"

namespace clearslice::cuda {

struct PairPlan {
  PairLayout layout;
  std::vector<PairLaunch> launches;
};

// Returns std::nullopt if the paired kernel does not apply, or if its halo overhead on `box` exceeds its gain.
// `launch_voxels` is the target voxel count of one launch.
std::optional<PairPlan> plan_pairs(const BilateralStep& step, const Window& window, const Box& box,
                                   const DeviceLimits& limits, double launch_voxels);

}  // namespace clearslice::cuda
