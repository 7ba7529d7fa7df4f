#pragma once

#include <functional>
#include <span>

#include "core/base/clock.hpp"
#include "core/denoise/method.hpp"
#include "core/image/image.hpp"

namespace clearslice::bench {

double get_elapsed_ms(Clock::time_point start, Clock::time_point end = Clock::now());
double measure_ms(const std::function<void()>& function);
// Returns the median result of `run_count` calls of `measure`, after one discarded warm-up call.
double measure_median(int run_count, const std::function<double()>& measure);
// Returns the median duration of `run_count` calls of `function`, after one warm-up call.
double measure_median_ms(int run_count, const std::function<void()>& function);

// Returns blocks of four levels from 50 to 200, plus white noise with standard deviation 10.
Image make_noisy_steps(glm::ivec3 size, VoxelType type, int channels = 1);

// Returns the settings of all filter benchmarks: sigma_space is `radius` / 2, and sigma_range is 25.
FilterSettings make_benchmark_settings(int radius, WindowShape shape);

// Returns a label such as "3840x2160x1 uint8 x3".
std::string format_label(const VolumeView& voxels);

using FilterTimer = std::function<double(const FilterSettings&)>;
template <class Benchmark>
FilterTimer make_filter_timer(Image image) {
  return std::bind_front(&Benchmark::time_filter, std::make_shared<Benchmark>(std::move(image)));
}

// The method for `settings`. A relative range refers to photon noise in data with the levels of make_noisy_steps.
std::shared_ptr<const Method> make_benchmark_method(const FilterSettings& settings, const Header& header);

// Prints the relative time overhead of the variance-stabilising transform and its inverse, at radius 3.
void print_transform_cost(glm::ivec3 volume_size, const std::function<FilterTimer(Image)>& make_timer);

// Prints the relative time overhead of sigma_guide for several data types and sizes.
void print_guide_cost(glm::ivec3 image_size, glm::ivec3 volume_size,
                      const std::function<FilterTimer(Image)>& make_timer);

}  // namespace clearslice::bench
