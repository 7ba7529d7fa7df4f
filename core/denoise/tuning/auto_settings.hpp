#pragma once

#include "core/denoise/tuning/risk.hpp"

namespace clearslice {

// Returns `given` with its unset sigmas chosen, the same on every run and device. A range that it chooses is relative
// to the noise, unless there is a guide image. The guide's sigma and the mask value are chosen only if neither
// sigma_space nor sigma_range is given. If the result leaves the data unchanged, `progress` gets a notice with the
// reason.
FilterSettings complete_settings(const FilterSettings& given, const TuningData& data,
                                 const ProgressCallbacks& progress);

}  // namespace clearslice
