#pragma once

#include <string>

#include "core/image/image.hpp"

namespace clearslice::bench {

// Both filters use all cores and the same sigmas as make_benchmark_settings().

// Filters with a circular window and a replicated border.
void run_opencv_bilateral(const Image& input, Image& output, int radius);
std::string get_opencv_version();

// Filters a float32 volume with a box window.
void run_itk_bilateral(const Image& input, int radius);

}  // namespace clearslice::bench
