// Benchmarks the CPU filter against OpenCV and ITK on all cores, with interleaved measurements in one process.

#include <hwy/targets.h>
#include <print>

#include "bench/cpu/peers.hpp"
#include "bench/support/bench.hpp"
#include "core/base/parallel.hpp"
#include "core/cpu/denoise/engine.hpp"
#include "core/cpu/denoise/simd.hpp"

namespace clearslice::bench {
namespace {

constexpr glm::ivec3 image_size(3840, 2160, 1);

class FilterBenchmark {
 public:
  explicit FilterBenchmark(Image image)
      : input(std::move(image)), output(input.get_header()), statistics_(compute_statistics(input.get_frame())) {}

  double time_filter(const FilterSettings& settings) {
    const auto method = make_benchmark_method(settings, input.get_header());
    const Box bounds = make_box(input.get_header().size);
    return measure_median_ms(5, [&] {
      engine_.denoise(*method, {{input.get_frame()}, statistics_, {output.get_frame()}, {&bounds, 1}}, {});
    });
  }

  std::string get_label() const { return format_label(input.get_frame()); }

  const Image input;
  Image output;

 private:
  Statistics statistics_;
  cpu::Engine engine_;
};

// OpenCV always uses its best instruction set, even while Clearslice is restricted to AVX2.
void compare_with_opencv() {
  const bool has_avx512 = cpu::get_instruction_set() == "AVX-512";
  std::println("\n{:24} {:>3} {:>9} {:>10} {:>7} {:>9} {:>7}   (OpenCV {}, ball)", "Data", "r", "ms", "OpenCV ms",
               "Ratio", "AVX2 ms", "Ratio", get_opencv_version());
  for (const auto& [type, channels] :
       {std::pair{VoxelType::float32, 1}, {VoxelType::uint8, 1}, {VoxelType::uint8, 3}}) {
    FilterBenchmark benchmark(make_noisy_steps(image_size, type, channels));
    benchmark.time_filter(
        make_benchmark_settings(10, WindowShape::ball));  // warm-up: new threads may initially share one core
    for (const int radius : {2, 5, 10}) {
      const FilterSettings settings = make_benchmark_settings(radius, WindowShape::ball);
      const double clearslice_ms = benchmark.time_filter(settings);
      const double peer_ms =
          measure_median_ms(3, [&] { run_opencv_bilateral(benchmark.input, benchmark.output, radius); });
      std::print("{:24} {:3} {:9.1f} {:10.1f} {:6.2f}x", benchmark.get_label(), radius, clearslice_ms, peer_ms,
                 peer_ms / clearslice_ms);
      if (has_avx512) {
        hwy::DisableTargets(HWY_AVX2 - 1);
        const double avx2_ms = benchmark.time_filter(settings);
        hwy::DisableTargets(0);
        std::print(" {:9.1f} {:6.2f}x", avx2_ms, peer_ms / avx2_ms);
      }
      std::println("");
    }
  }
}

void compare_with_itk() {
  std::println("\n{:24} {:>3} {:>9} {:>10} {:>7}   (ITK 5.4, box)", "Data", "r", "ms", "ITK ms", "Ratio");
  FilterBenchmark benchmark(make_noisy_steps({192, 128, 64}, VoxelType::float32));
  for (const int radius : {2, 3, 5}) {
    const double clearslice_ms = benchmark.time_filter(make_benchmark_settings(radius, WindowShape::box));
    const double peer_ms = measure_median_ms(1, [&] { run_itk_bilateral(benchmark.input, radius); });
    std::println("{:24} {:3} {:9.1f} {:10.1f} {:6.1f}x", benchmark.get_label(), radius, clearslice_ms, peer_ms,
                 peer_ms / clearslice_ms);
  }
}

}  // namespace
}  // namespace clearslice::bench

int main() {
  using namespace clearslice;
  std::println("CPU filter on {} threads with {}", get_thread_count(), cpu::get_instruction_set());
  bench::compare_with_opencv();
  bench::print_transform_cost({256, 128, 128}, bench::make_filter_timer<bench::FilterBenchmark>);
  bench::print_guide_cost(bench::image_size, {256, 128, 128}, bench::make_filter_timer<bench::FilterBenchmark>);
  bench::compare_with_itk();
}
