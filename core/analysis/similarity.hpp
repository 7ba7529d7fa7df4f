#pragma once

#include "core/base/progress.hpp"
#include "core/image/volume_view.hpp"

namespace clearslice {

struct Similarity {
  double psnr = 0;  // in dB
  double ssim = 0;
};

// Compares all channels, using the value range of `reference` as the peak. SSIM uses a uniform window of 7 voxels along
// each axis that has at least 7. Voxels that are not finite in either volume are ignored. Throws Error if the sizes or
// channel counts differ.
Similarity compute_similarity(const VolumeView& image, const VolumeView& reference, const ProgressCallbacks& progress);

}  // namespace clearslice
