#pragma once

#include <span>

#include "core/image/image.hpp"

namespace clearslice::bench {

struct Dataset {
  const char* name;
  const char* path;  // relative to the benchmark environment's site-packages, or a "sample:" name
};
std::span<const Dataset> get_datasets();

// Returns a central crop of `dataset` as float32, normalised to [0, 255].
Image load_clean_image(const Dataset& dataset);

enum class NoiseKind { white, correlated, band_pass, poisson, photomultiplier, multiplicative, rician };
constexpr auto get_names(NoiseKind) {
  return std::to_array<std::string_view>(
      {"white", "correlated", "band-pass", "Poisson", "multiplier", "proportional", "Rician"});
}

// `sigma` is the standard deviation of the noise. For noise that follows the signal it applies at the value 128.
Image add_noise(const Image& clean, NoiseKind kind, double sigma);

}  // namespace clearslice::bench
