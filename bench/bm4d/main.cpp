// Benchmarks BM4D on the GPU if there is one, and otherwise on the CPU. The argument is a Python interpreter that has
// the packages of requirements.txt, with which the peers then run on the same data.
#include <unistd.h>

#include <ctime>
#include <print>

#include "app/session/process.hpp"
#include "bench/support/bench.hpp"
#include "bench/support/datasets.hpp"
#include "core/analysis/similarity.hpp"
#include "core/base/text.hpp"
#include "core/image/boxes.hpp"
#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "core/noise/noise_model.hpp"
#include "pipeline/devices.hpp"

namespace clearslice::bench {
namespace {

constexpr double noise_sigma = 25;
constexpr glm::ivec3 image_size(3840, 2160, 1);

// Tiles of 256 pixels from the photographs, in grey.
Image make_mosaic() {
  std::vector<Image> tiles;
  for (const Dataset& dataset : get_datasets()) {
    if (std::string_view(dataset.path).starts_with("skimage")) tiles.push_back(load_clean_image(dataset));
  }
  Image mosaic({.size = image_size});
  const MutableVolumeView voxels = mosaic.get_frame();
  for_each_voxel(make_box(image_size), [&](glm::ivec3 index) {
    const VolumeView tile = tiles[(index.x / 256 + index.y / 256 * 15) % tiles.size()].get_frame();
    voxels.get_data<float>()[voxels.get_offset(index)] =
        static_cast<float>(tile.at(index % 256 % tile.size, tile.channel_count / 3));
  });
  return mosaic;
}

// The middle 64^3 voxels of the MRI template.
Image make_mri_cube() {
  const Image volume = load_clean_image(*std::ranges::find(get_datasets(), std::string_view("MRI T1"), &Dataset::name));
  Image cube({.size = glm::min(volume.get_header().size, 64)});
  const MutableVolumeView voxels = cube.get_frame();
  for_each_voxel(make_box(voxels.size), [&](glm::ivec3 index) {
    voxels.get_data<float>()[voxels.get_offset(index)] =
        static_cast<float>(volume.get_frame().at(index + (volume.get_header().size - voxels.size) / 2));
  });
  return cube;
}

class Bm4dBenchmark {
 public:
  explicit Bm4dBenchmark(std::string python) : python_(std::move(python)) {}

  bool is_on_gpu() const { return device_.cuda_index.has_value(); }
  std::string get_device_name() const { return device_.backend->get_name(); }

  // From host memory to host memory. The authors' bm4d is compared in the CPU time of all threads.
  void compare_with_peer(const Image& clean, const std::string& peer) {
    Image noisy = add_noise(clean, NoiseKind::white, noise_sigma);
    Image result(noisy.get_header());
    const auto denoise = make_denoiser(noisy, noise_sigma);
    const auto run_job = [&] {
      const auto volume = device_.backend->load(noisy.get_frame(), {});
      denoise(*volume);
      volume->download(make_box(noisy.get_header().size), result.get_frame());
    };
    const auto measure_job = [&] {
      const std::clock_t start = std::clock();
      const double ms = measure_ms(run_job);
      return peer == "bm4d" ? 1000.0 * (std::clock() - start) / CLOCKS_PER_SEC : ms;
    };
    const double ms = measure_median(is_on_gpu() ? 11 : 3, measure_job);
    std::print("{:26} {:9.1f} ms {:6.2f} dB", format_label(noisy.get_frame()), ms, compute_psnr(result, clean));
    if (const auto outcome = run_peer(peer, noisy))
      std::print("   {:8} {:9.1f} ms {:6.2f} dB {:7.1f}x", peer, outcome->second, compute_psnr(outcome->first, clean),
                 outcome->second / ms);
    if (is_on_gpu()) {
      const auto pin_image = [&](Image& image) {
        return device_.backend->pin_memory({image.get_frame().data, image.get_frame().get_byte_size()});
      };
      const std::array tokens{pin_image(noisy), pin_image(result)};
      std::print("   page-locked {:.1f} ms", measure_median(11, measure_job));
    }
    std::println("");
  }

  // With the data in the device's memory.
  void time_data(glm::ivec3 size, VoxelType type, int channel_count = 1, double slice_spacing = 1) {
    Image image = make_noisy_steps(size, type, channel_count);
    image.set_geometry({.spacing = {1, 1, slice_spacing}});
    const auto volume = device_.backend->load(image.get_frame(), image.get_header().encoding);
    const double ms = measure_median_ms(3, std::bind_front(make_denoiser(image, 10), std::ref(*volume)));
    std::println("{:26} {:9.2f} ms {:8.2f} ns for each voxel{}", format_label(image.get_frame()), ms,
                 1e6 * ms / count_voxels(size), slice_spacing > 1 ? ", thick slices" : "");
  }

 private:
  static double compute_psnr(const Image& image, const Image& clean) {
    return compute_similarity(image.get_frame(), clean.get_frame(), {}).psnr;
  }

  std::function<void(DeviceVolume&)> make_denoiser(const Image& image, double sigma) {
    const Header& header = image.get_header();
    const auto method = make_method({.method = MethodKind::bm4d}, header,
                                    std::make_shared<NoiseModel>(make_white_noise_model(header.channel_count, sigma)));
    return [this, method, statistics = compute_statistics(image.get_frame()),
            bounds = make_box(header.size)](DeviceVolume& volume) {
      engine_->denoise(*method, {{volume.get_source()}, statistics, {volume.get_result()}, {&bounds, 1}}, {});
    };
  }

  // The peer's result and time in ms, unless it cannot run.
  std::optional<std::pair<Image, double>> run_peer(const std::string& peer, const Image& noisy) const {
    if (python_.empty()) return {};
    const auto path = std::filesystem::temp_directory_path() / std::format("clearslice-bench-{}.npy", getpid());
    write_image(path, noisy);
    const auto process = run_process({python_, CLEARSLICE_PEER_SCRIPT, peer, path, path, to_text(noise_sigma)}, {});
    Image result = read_image(path);
    std::filesystem::remove(path);
    if (!process || process->exit_code != 0) return {};
    return std::pair{std::move(result), parse_number(process->output)};
  }

  std::string python_;
  OpenedBackend device_ = open_backend({});
  std::unique_ptr<FilterEngine> engine_ = device_.backend->make_engine();
};

}  // namespace
}  // namespace clearslice::bench

int main(int argc, char** argv) {
  using namespace clearslice;
  using enum VoxelType;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  bench::Bm4dBenchmark benchmark(argc > 1 ? argv[1] : "");
  std::println("BM4D on {}\n\nWhite noise of a known deviation, {}", benchmark.get_device_name(), bench::noise_sigma);
  benchmark.compare_with_peer(bench::make_mosaic(), benchmark.is_on_gpu() ? "bm3dcuda" : "bm3dcpu");
  if (!benchmark.is_on_gpu()) benchmark.compare_with_peer(bench::make_mri_cube(), "bm4d");

  std::println("\nData in the device's memory");
  const int divisor = benchmark.is_on_gpu() ? 1 : 3;
  benchmark.time_data(glm::ivec3(512) / divisor, float32);
  benchmark.time_data(glm::ivec3(301, 283, 199) / divisor, int16);
  benchmark.time_data(glm::ivec3(512, 512, 120) / divisor, int16, 1, 4);
  benchmark.time_data(glm::ivec3(256) / divisor, float32, 3);
  benchmark.time_data(glm::ivec3(64), float32);
  benchmark.time_data({3840 / divisor, 2160 / divisor, 1}, float32);
  benchmark.time_data({4001 / divisor, 3001 / divisor, 1}, uint8, 3);
  benchmark.time_data({4001 / divisor, 3001 / divisor, 1}, float64);
  benchmark.time_data({256, 256, 1}, uint16);
}
