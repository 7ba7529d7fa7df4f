#pragma once

#include <optional>
#include <vector>

#include "cuda/denoise/kernels.cuh"
#include "cuda/runtime/limits.hpp"

namespace clearslice::cuda {

// A layout whose device pointers are unset, and the tables to upload for them.
struct TilePlan {
  TileLayout layout;
  std::vector<Stage> stages;
  std::vector<TapRun> tap_runs;
};

// Selects the cheapest tile shape for `box_size`. Returns std::nullopt if one window row exceeds shared memory.
std::optional<TilePlan> plan_tiles(const Window& window, int plane_count, bool is_packed, glm::ivec3 box_size,
                                   const DeviceLimits& limits);

}  // namespace clearslice::cuda
