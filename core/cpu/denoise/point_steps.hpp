#pragma once

#include "core/denoise/steps/point_steps.hpp"

namespace clearslice::cpu {

// Dispatches to the best instruction set that the CPU supports.
void apply_point_step(const PointStep& step, const Box& tile);

}  // namespace clearslice::cpu
