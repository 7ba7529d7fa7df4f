#pragma once

#include "core/noise/patches.hpp"

namespace clearslice::noise_estimation {

struct SpectrumFit {
  Spectrum flat_power;   // the mean power of the flattest patches
  Spectrum noise_power;  // the part of it that is attributed to noise
};

// The weights of Patch::noise_power and Patch::texture_power, for the squares of the coefficients.
struct PowerWeights {
  Spectrum noise{};
  Spectrum texture{};
};

// For data whose power is `data_power`.
PowerWeights make_power_weights(const SpectrumFit& fit, const Spectrum& data_power);

// The power of each coefficient in the more textured patches: its 90th percentile, scaled to be the mean for noise.
Spectrum measure_data_power(const PatchGroup& patches);

enum class NoiseKind {
  stationary,  // the flattest patches have as much noise as the others
  compressed,  // quantisation has removed most of the noise from the flattest patches, and has added some to the others
  pure,        // no patch has any texture
};

SpectrumFit fit_spectrum(const PatchGroup& patches, NoiseKind kind);

// Whether the patches at one offset modulo patch_size have much less high-frequency power than those at the others,
// which straddle the blocks of a JPEG.
bool has_block_artefacts(const PatchGroup& patches);

// The correlation coefficients of two channels, whose patches are at the same positions, at each frequency.
Spectrum measure_channel_correlation(std::span<const Patch> first, std::span<const Patch> second);

}  // namespace clearslice::noise_estimation
