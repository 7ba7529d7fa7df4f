#pragma once

#include <vector>

#include "core/denoise/filter_settings.hpp"
#include "core/image/image.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice::test {

// A plain float64 implementation of BM4D for independent white noise of one deviation, which may vary with position.
// From the product it takes only the block shape, the reference grid and the search window. Returns the physical values
// of `frame`.
std::vector<double> compute_bm4d_reference(const Image& image, const FilterSettings& settings, const NoiseModel& noise,
                                           int frame);

}  // namespace clearslice::test
