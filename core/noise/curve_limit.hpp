#pragma once

#include "core/noise/patches.hpp"

namespace clearslice::noise_estimation {

// Where the bright values occur only in small spots, such as beads or stars, none of their patches is flat, and the
// fitted curve takes the spots for noise. This lowers it to what the finest detail of the voxels allows, and continues
// it by the law of photon noise. `model` has the levels. `patches` are those of the channel, sorted by mean.
Curve limit_sigma_curve(const Curve& sigma_curve, const PatchGroup& patches, const NoiseModel& model,
                        glm::ivec3 frame_size);

}  // namespace clearslice::noise_estimation
