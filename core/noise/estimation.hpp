#pragma once

#include "core/noise/data_samples.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// Estimates the noise blind, from a bounded number of patches of `samples`. Invalid, padded and clipped voxels are
// excluded. What may be either noise or texture is counted as texture.
NoiseModel estimate_noise(const Header& header, std::span<const DataSample> samples);

// Corrects the level and, if `region` is large enough, the spectrum of `model` to those measured in `region`, which
// holds nothing but noise.
NoiseModel calibrate_noise(NoiseModel model, const Header& header, const DataSample& region);

}  // namespace clearslice
