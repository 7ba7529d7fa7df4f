#pragma once

#include <array>
#include <vector>

#include "core/base/progress.hpp"
#include "core/denoise/bilateral/window.hpp"
#include "core/denoise/steps/convert_step.hpp"

namespace clearslice {

// A separable blur. The output's type, float32 or float64, sets the precision.
struct BlurStep {
  // A step with a larger radius has one channel, and blurs either along z alone or not along z.
  static constexpr int max_fused_radius = 6;

  Region in;
  MutableRegion out;
  int channels = 1;                            // at most max_tiled_channels
  std::array<std::vector<double>, 3> weights;  // for each axis, at offsets from -radius to radius

  // With invalid voxels, the guide is the blur of the valid values divided by the blur of the 0/1 validity mask.
  enum class Input { values, valid_values, validity_mask };
  Input input = Input::values;
  Region normalization_weights;  // if set, results are divided by it, and invalid voxels become NaN
  Region original;               // a voxel is valid if all its `joint_channels` are finite in this region
  int joint_channels = 0;

  // If true, all regions have the output's type.
  bool uses_validity_mask() const { return input != Input::values || normalization_weights.voxels.data != nullptr; }
  glm::ivec3 get_radius() const { return glm::ivec3(weights[0].size(), weights[1].size(), weights[2].size()) / 2; }
};

}  // namespace clearslice
