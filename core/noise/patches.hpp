#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/noise/data_samples.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice::noise_estimation {

// A square of one channel. Edges and texture add power to some patches, whereas noise adds the same to all, so noise
// is measured in the flattest ones. Those are selected by the coefficients of one parity (of the sum of the two
// frequencies) and measured on the others, whose noise is independent: using the same ones would bias the result low.
struct Patch {
  const DataSample* sample = nullptr;
  glm::ivec3 corner{0};  // in the frame
  int channel = 0;
  bool is_valid = false;
  bool is_signal_free = false;  // it lies in a region of pure noise, which says nothing about the rest
  double mean = 0;

  // These are relative to the current model, so that each is 1 on average for pure noise.
  Spectrum coefficients{};
  std::array<float, 2> noise_power{};    // by parity, weighted towards the frequencies that noise dominates
  std::array<float, 2> texture_power{};  // by parity, weighted towards the frequencies that signal dominates

  glm::ivec3 get_centre() const { return corner + glm::ivec3(patch_size / 2, patch_size / 2, 0); }
};

using PatchGroup = std::vector<const Patch*>;
using PatchValues = std::array<double, coefficient_count>;

constexpr int get_parity(int coefficient) { return (coefficient % patch_size + coefficient / patch_size) % 2; }

double compute_median(std::vector<double> values);

// The physical values of `patch`. Invalid voxels are NaN.
PatchValues read_patch(const Patch& patch);

// Patches at the same bounded number of positions in each channel. One that has invalid, padded or clipped voxels is
// not valid. The result is empty if the samples are smaller than a patch.
std::vector<std::vector<Patch>> sample_patches(std::span<const DataSample> samples, int channel_count);

// Sets Patch::is_signal_free. The model must be white noise with the constant standard deviation `sigma`.
void mark_signal_free(std::span<Patch> patches, double sigma);

// Calls `visit(patch, measured_parity, tier)` for the flattest `fraction` of `group` (tier 0), and for the next as many
// (tier 1). Each tier has at least `min_count` patches if the group does.
void visit_flattest(const PatchGroup& group, double fraction, std::size_t min_count,
                    const std::function<void(const Patch&, int measured_parity, int tier)>& visit);

struct FlatPower {
  double noise = 0;
  double texture_excess = 0;  // the log ratio of texture power to noise power; 0 for pure noise
  double heterogeneity = 0;   // the log ratio of the next tier's noise power to `noise`; 0 for pure noise
  double count = 0;
};

FlatPower measure_flattest(const PatchGroup& group, double fraction, std::size_t min_count);

}  // namespace clearslice::noise_estimation
