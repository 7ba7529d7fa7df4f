#pragma once

#include "core/base/progress.hpp"
#include "core/denoise/steps/group_step.hpp"

#include <mutex>

namespace clearslice::cpu {

// Runs `step` for the reference blocks in `references`, with the best instruction set that the CPU supports. It holds
// `sum_mutex` while it adds to the step's sums.
void filter_groups(const bm4d::GroupStep& step, const Box& references, std::mutex& sum_mutex,
                   const ProgressCallbacks& progress);

}  // namespace clearslice::cpu
