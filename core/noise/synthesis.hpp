#pragma once

#include "core/image/image.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// Float32 noise of unit variance with the spectra and the channel correlations of `model`, made of random signs in the
// DCT domain. Its statistics are mirrored at the borders.
Image synthesise_noise(const NoiseModel& model, glm::ivec3 size, std::uint64_t seed);

}  // namespace clearslice
