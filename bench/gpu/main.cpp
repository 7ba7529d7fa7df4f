// Benchmarks the CUDA filter on data in device memory, against NPP in the same process and against recorded times of
// other implementations.

#include <nppi_filtering_functions.h>

#include <format>
#include <optional>
#include <print>

#include "bench/support/bench.hpp"
#include "core/image/convert.hpp"
#include "cuda/denoise/engine.cuh"
#include "cuda/runtime/device.hpp"

namespace clearslice::bench {
namespace {

using cuda::check_status;
constexpr glm::ivec3 image_size(3840, 2160, 1);
constexpr glm::ivec3 volume_size(512, 512, 512);

// Times filters on one image in device memory.
class FilterBenchmark {
 public:
  FilterBenchmark(glm::ivec3 size, VoxelType type, int channels = 1, double slice_spacing = 1)
      : FilterBenchmark(make_noisy_steps(size, type, channels), slice_spacing) {}

  explicit FilterBenchmark(Image image, double slice_spacing = 1)
      : image_(std::move(image)),
        statistics_(compute_statistics(image_.get_frame())),
        source_(image_.get_frame()),
        result_(image_.get_frame()) {
    image_.set_geometry({.spacing = {1, 1, slice_spacing}});
    source_.data = source_memory_.upload<std::byte>({source_.data, source_.get_byte_size()}, stream_.get());
    result_.data = result_memory_.reserve(result_.get_byte_size());
  }

  double time_filter(const FilterSettings& settings) {
    const auto method = make_benchmark_method(settings, image_.get_header());
    const Box bounds = make_box(source_.size);
    return time_with_events([&] { engine_.denoise(*method, {{source_}, statistics_, {result_}, {&bounds, 1}}, {}); });
  }

  double time_npp(int radius) {
    NppStreamContext context{
        .hStream = stream_.get(),
        .nMultiProcessorCount = cuda::get_device_attribute(cudaDevAttrMultiProcessorCount),
        .nMaxThreadsPerMultiProcessor = cuda::get_device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
        .nMaxThreadsPerBlock = cuda::get_device_attribute(cudaDevAttrMaxThreadsPerBlock),
        .nSharedMemPerBlock = std::size_t(cuda::get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlock)),
        .nCudaDevAttrComputeCapabilityMajor = cuda::get_device_attribute(cudaDevAttrComputeCapabilityMajor),
        .nCudaDevAttrComputeCapabilityMinor = cuda::get_device_attribute(cudaDevAttrComputeCapabilityMinor),
        .nStreamFlags = cudaStreamNonBlocking};
    const auto time_kernel = [&]<class T>(T, auto filter) {
      const NppiSize size{source_.size.x, source_.size.y};
      const int pitch = static_cast<int>(sizeof(T)) * size.width * source_.channel_count;
      return time_with_events([&] {
        const NppStatus status = filter(source_.get_data<T>(), pitch, size, {0, 0}, result_.get_data<T>(), pitch, size,
                                        radius, 1, 25.0F * 25, radius * radius / 4.0F, NPP_BORDER_REPLICATE, context);
        if (status < NPP_SUCCESS) throw Error("NPP failed with status {}", static_cast<int>(status));
      });
    };
    if (source_.channel_count == 3) return time_kernel(Npp8u{}, nppiFilterBilateralGaussBorder_8u_C3R_Ctx);
    if (source_.encoding.type == VoxelType::uint8)
      return time_kernel(Npp8u{}, nppiFilterBilateralGaussBorder_8u_C1R_Ctx);
    if (source_.encoding.type == VoxelType::uint16)
      return time_kernel(Npp16u{}, nppiFilterBilateralGaussBorder_16u_C1R_Ctx);
    return time_kernel(Npp32f{}, nppiFilterBilateralGaussBorder_32f_C1R_Ctx);
  }

  double count_taps(const FilterSettings& settings) const {
    const BilateralPlan plan = make_plan(settings, image_.get_header());
    return 1.0 * Window(plan, plan.groups[0], 0).count_taps() * count_voxels(source_.size);
  }

  double get_transferred_bytes() const { return 2.0 * source_.get_byte_size(); }

  std::string get_label() const { return format_label(source_); }

 private:
  // Returns the median GPU time of `enqueue`. Calls shorter than 1 ms are batched to exclude the host's launch latency.
  double time_with_events(const std::function<void()>& enqueue) {
    const auto time_calls = [&](int call_count) {
      check_status(cudaEventRecord(start_.get(), stream_.get()), "timing");
      for (int call = 0; call < call_count; ++call) enqueue();
      check_status(cudaEventRecord(stop_.get(), stream_.get()), "timing");
      check_status(cudaEventSynchronize(stop_.get()), "timing");
      float ms = 0;
      check_status(cudaEventElapsedTime(&ms, start_.get(), stop_.get()), "timing");
      return static_cast<double>(ms) / call_count;
    };
    const double single_call_ms = measure_median(1, [&] { return time_calls(1); });
    return measure_median(single_call_ms < 20 ? 9 : 3, [&] { return time_calls(single_call_ms < 1 ? 10 : 1); });
  }

  cuda::Stream stream_ = cuda::make_stream();
  cuda::Event start_ = cuda::make_event(cudaEventDefault);
  cuda::Event stop_ = cuda::make_event(cudaEventDefault);
  cuda::Engine engine_{stream_.get()};
  cuda::DeviceBuffer source_memory_;
  cuda::DeviceBuffer result_memory_;
  Image image_;
  Statistics statistics_;
  VolumeView source_;
  MutableVolumeView result_;
};

// `recorded_ms` holds the peer's kernel time for each radius, measured once on an H100 80GB HBM3 with CUDA 13.0.
struct PeerCase {
  VoxelType type;
  int channels;
  WindowShape shape;
  const char* peer_name;
  std::optional<std::array<double, 3>> recorded_ms;
};

void compare_with_peers(glm::ivec3 size, std::array<int, 3> radii, std::initializer_list<PeerCase> cases) {
  std::println("\n{:26} {:6} {:>3} {:>10} {:>10} {:>10} {:>7}  {}", "Data", "Window", "r", "ms", "NPP ms", "Peer ms",
               "Ratio", "Fastest peer");
  std::vector<double> ratios;
  double log_ratio_sum = 0;
  for (const PeerCase& peer_case : cases) {
    FilterBenchmark benchmark(size, peer_case.type, peer_case.channels);
    for (std::size_t i = 0; i < radii.size(); ++i) {
      const double clearslice_ms = benchmark.time_filter(make_benchmark_settings(radii[i], peer_case.shape));
      const double npp_ms =
          size.z == 1 && peer_case.shape == WindowShape::box ? benchmark.time_npp(radii[i]) : INFINITY;
      const double peer_ms = peer_case.recorded_ms ? std::min(npp_ms, (*peer_case.recorded_ms)[i]) : npp_ms;
      ratios.push_back(peer_ms / clearslice_ms);
      log_ratio_sum += std::log(ratios.back());
      std::println("{:26} {:6} {:3} {:10.4f} {:>10} {:10.4f} {:6.2f}x  {}", benchmark.get_label(),
                   to_name(peer_case.shape), radii[i], clearslice_ms,
                   std::isfinite(npp_ms) ? std::format("{:.4f}", npp_ms) : "-", peer_ms, peer_ms / clearslice_ms,
                   peer_ms == npp_ms ? "NPP" : peer_case.peer_name);
    }
  }
  std::println("Geometric mean {:.2f}x, minimum {:.2f}x", std::exp(log_ratio_sum / ratios.size()),
               std::ranges::min(ratios));
}

void benchmark_peers() {
  using enum VoxelType;
  using enum WindowShape;
  compare_with_peers(image_size, {2, 5, 10},
                     {{float32, 1, box},
                      {uint8, 1, box},
                      {uint16, 1, box},
                      {float32, 1, ball, "CV-CUDA (quoted)", {{0.134, 0.550, 1.92}}},
                      {uint8, 3, box, "NVIDIA's sample (quoted)", {{0.237, 0.990, 3.54}}},
                      {uint8, 3, ball, "CV-CUDA (quoted)", {{0.185, 0.784, 2.74}}}});
  compare_with_peers(volume_size, {2, 3, 5}, {{float32, 1, box, "MONAI (quoted)", {{20.4, 53.4, 189}}}});
}

void sweep_radii(FilterBenchmark&& benchmark, WindowShape shape, std::initializer_list<int> radii,
                 const char* note = "") {
  std::print("{:26} {:4} {:12}", benchmark.get_label(), to_name(shape), note);
  for (const int radius : radii) {
    const FilterSettings settings = make_benchmark_settings(radius, shape);
    const double ms = benchmark.time_filter(settings);
    std::print(" r{}={:#.3g}", radius, benchmark.count_taps(settings) / ms / 1e9);
    if (radius == 1) std::print(" ({:.2f} TB/s)", benchmark.get_transferred_bytes() / ms / 1e9);
  }
  std::println("");
}

void benchmark_other_shapes() {
  using enum VoxelType;
  using enum WindowShape;
  std::println("\nOther data, in 1e12 taps per second");
  sweep_radii({image_size, float32}, box, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 16, 21, 27, 32, 64});
  sweep_radii({image_size, float32}, ball, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 16, 21, 27, 32, 64});
  sweep_radii({{8000, 6000, 1}, uint16}, ball, {5, 6, 8, 10, 16, 32});
  sweep_radii({{4001, 3001, 1}, uint16}, ball, {1, 2, 5, 10, 32});
  sweep_radii({{4001, 3001, 1}, uint8, 3}, ball, {1, 2, 5, 10, 32});
  sweep_radii({image_size, uint16, 2}, ball, {1, 2, 5, 10, 32});
  sweep_radii({image_size, float32, 3}, ball, {1, 2, 5, 10, 32});
  sweep_radii({image_size, uint8, 4}, ball, {1, 2, 5, 10, 32});
  sweep_radii({image_size, uint8, 3}, ball, {1, 2, 5, 10, 32});
  for (const int channels : {4, 6, 8, 9, 32, 200})
    sweep_radii({{2000, 8000 / channels, 1}, float32, channels}, ball, {2, 5, 10});
  sweep_radii({{1920, 1080, 1}, float32}, ball, {64, 100, 200});
  sweep_radii({image_size, float64}, ball, {1, 2, 5, 10});
  sweep_radii({{384, 384, 384}, int16}, ball, {1, 2, 3, 4, 5, 6, 8, 10, 12});
  sweep_radii({{301, 283, 199}, float32}, box, {1, 2, 3, 5, 8, 12});
  sweep_radii({{512, 512, 120}, int16, 1, 3}, ball, {2, 3, 5, 8, 12}, "thick slices");
  sweep_radii({{256, 256, 256}, float32, 3}, ball, {1, 2, 3, 5, 8});
}

}  // namespace
}  // namespace clearslice::bench

int main() {
  using namespace clearslice;
  try {
    std::println("GPU filter on {}", cuda::initialise_device(0));
  } catch (const DeviceError& error) {
    std::println("GPU filter: skipped, because {}", error.what());
    return 0;
  }
  bench::benchmark_peers();
  bench::benchmark_other_shapes();
  bench::print_transform_cost(bench::volume_size, bench::make_filter_timer<bench::FilterBenchmark>);
  bench::print_guide_cost(bench::image_size, bench::volume_size, bench::make_filter_timer<bench::FilterBenchmark>);
}
