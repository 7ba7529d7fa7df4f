#include "bench/support/bench.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <print>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/image/convert.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice::bench {

double measure_median(int run_count, const std::function<double()>& measure) {
  measure();
  std::vector<double> results(run_count);
  std::ranges::generate(results, measure);
  std::ranges::sort(results);
  return results[run_count / 2];
}

double get_elapsed_ms(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double, std::milli>(end - start).count();
}

double measure_ms(const std::function<void()>& function) {
  const auto start = Clock::now();
  function();
  return get_elapsed_ms(start);
}

double measure_median_ms(int run_count, const std::function<void()>& function) {
  return measure_median(run_count, [&] { return measure_ms(function); });
}

Image make_noisy_steps(glm::ivec3 size, VoxelType type, int channels) {
  Image image({.size = size,
               .channel_count = channels,
               .encoding = {type},
               .kind = channels == 1 ? ChannelKind::grey : ChannelKind::vector});
  const MutableVolumeView voxels = image.get_frame();
  parallel_for(std::int64_t{size.y} * size.z, [&](std::int64_t row) {
    visit_type(type, [&]<class T>(T) {
      const std::int64_t band = row % size.y / 47 + row / size.y / 29;
      std::int64_t sample = row * size.x * channels;
      for (int x = 0; x < size.x; ++x) {
        for (int c = 0; c < channels; ++c, ++sample) {
          voxels.get_data<T>()[sample] =
              to_stored<T>(50 + 50 * ((x / 61 + band + c) % 4) + 10 * generate_normal(sample));
        }
      }
    });
  });
  return image;
}

FilterSettings make_benchmark_settings(int radius, WindowShape shape) {
  return {.sigma_space = {{radius / 2.0}}, .sigma_range = {25}, .radius = Length{1.0 * radius}, .shape = shape};
}

std::string format_label(const VolumeView& voxels) {
  return std::format("{}x{}x{} {} x{}", voxels.size.x, voxels.size.y, voxels.size.z, to_name(voxels.encoding.type),
                     voxels.channel_count);
}

std::shared_ptr<const Method> make_benchmark_method(const FilterSettings& settings, const Header& header) {
  Curve curve;
  for (int knot = 0; knot < 10; ++knot) curve.knots.push_back({20 * std::pow(1.38, knot), 4.5 * std::pow(1.175, knot)});
  const std::vector channels(header.count_signal_channels(), ChannelNoise{10, curve});
  return make_method(settings, header, std::make_shared<NoiseModel>(channels));
}

void print_transform_cost(glm::ivec3 volume_size, const std::function<FilterTimer(Image)>& make_timer) {
  std::println("\nExtra time for the variance-stabilising transforms, at radius 3");
  for (const VoxelType type : {VoxelType::float32, VoxelType::uint16}) {
    const FilterTimer time_filter = make_timer(make_noisy_steps(volume_size, type));
    std::print("{:8}", to_name(type));
    for (const double guide : {0.0, 0.7}) {
      for (const WindowShape shape : {WindowShape::box, WindowShape::ball}) {
        FilterSettings settings = make_benchmark_settings(3, shape);
        settings.sigma_guide = {{guide}};
        const double plain_ms = time_filter(settings);
        settings.sigma_range = {2.5};
        settings.is_range_relative = true;
        std::print("  {}{} {:+3.0f}% of {:<6.3g}", guide > 0 ? "guided " : "", to_name(shape),
                   100 * (time_filter(settings) / plain_ms - 1), plain_ms);
      }
    }
    std::println("");
  }
}

void print_guide_cost(glm::ivec3 image_size, glm::ivec3 volume_size,
                      const std::function<FilterTimer(Image)>& make_timer) {
  struct Case {
    glm::ivec3 size;
    VoxelType type = VoxelType::float32;
    int channels = 1;
    double guide = 0.7;
    bool has_nan = false;
    double sigma_range = 25;
  };
  std::println("\nExtra time for a guide");
  for (const Case& test_case : {Case{image_size},
                                {volume_size},
                                {.size = volume_size, .type = VoxelType::int16},
                                {.size = volume_size, .guide = 1.25},
                                {.size = volume_size, .has_nan = true},
                                {.size = image_size, .sigma_range = 0.02},
                                {.size = volume_size, .type = VoxelType::int16, .sigma_range = 0.02},
                                {.size = image_size, .type = VoxelType::uint8, .channels = 3}}) {
    Image image = make_noisy_steps(test_case.size, test_case.type, test_case.channels);
    if (test_case.has_nan) *image.get_frame().get_data<float>() = NAN;
    std::print("{:24} {:3} guide {:<4} sigma range {:<4}", format_label(image.get_frame()),
               test_case.has_nan ? "NaN" : "", test_case.guide, test_case.sigma_range);
    const FilterTimer time_filter = make_timer(std::move(image));
    for (const int radius : test_case.size.z > 1 ? std::array{3, 5} : std::array{5, 10}) {
      std::print("  r={:<2}", radius);
      for (const WindowShape shape : {WindowShape::box, WindowShape::ball}) {
        FilterSettings settings = make_benchmark_settings(radius, shape);
        settings.sigma_range = {test_case.sigma_range};
        const double unguided_ms = time_filter(settings);
        settings.sigma_guide = {{test_case.guide}};
        std::print(" {} {:+3.0f}% of {:<6.3g}", to_name(shape), 100 * (time_filter(settings) / unguided_ms - 1),
                   unguided_ms);
      }
    }
    std::println("");
  }
}

}  // namespace clearslice::bench
