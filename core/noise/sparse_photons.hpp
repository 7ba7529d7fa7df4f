#pragma once

#include <optional>

#include "core/noise/patches.hpp"

namespace clearslice::noise_estimation {

// The noise of one channel, if much of it has less than a few photons in a voxel. Its flattest patches are then those
// that no photon hit, so the variance is measured in all patches. It is recognised by being proportional to the signal,
// by a skewness that agrees with that proportion, and by a constant level between the photons.
std::optional<ChannelNoise> fit_sparse_photons(std::span<const Patch> patches);

}  // namespace clearslice::noise_estimation
