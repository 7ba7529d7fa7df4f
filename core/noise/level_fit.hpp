#pragma once

#include "core/noise/patches.hpp"

namespace clearslice::noise_estimation {

// Each function refines one factor of the noise level, from patches that are measured relative to the current model.

// The standard deviation as a function of the value, for the patches of one channel.
Curve fit_sigma_curve(PatchGroup patches, const Curve& current);

// The level of each sampled frame, with a median of 1.
Curve fit_frame_levels(const PatchGroup& patches, const Curve& current);

// The level at each position of a frame of `frame_size`, with a median of 1. With `checks_spectrum`, only a cell
// whose power has the spectrum of noise can raise the level.
LevelGrid fit_position_levels(const PatchGroup& patches, const LevelGrid& current, glm::ivec3 frame_size,
                              bool checks_spectrum);

}  // namespace clearslice::noise_estimation
