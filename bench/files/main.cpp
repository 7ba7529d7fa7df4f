// Benchmarks reading and writing each format, and the complete filter command, against ITK with a warm page cache.

#include <malloc.h>
#include <zlib.h>
#include <print>

#include "bench/files/itk_peer.hpp"
#include "bench/support/bench.hpp"
#include "pipeline/filter_job.hpp"

namespace clearslice::bench {
namespace {

namespace fs = std::filesystem;

double get_size_mb(const fs::path& path) {
  if (!fs::is_directory(path)) return fs::file_size(path) / 1e6;
  double total = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) total += get_size_mb(entry);
  return total;
}

double compute_size_excess_percent(const fs::path& path, const fs::path& itk_path) {
  return 100 * (get_size_mb(path) / get_size_mb(itk_path) - 1);
}

// Removes `path` before each run, because overwriting a file would add disk I/O latency to the measurement.
double measure_write_ms(const fs::path& path, const std::function<void()>& write) {
  return measure_median(3, [&] {
    fs::remove_all(path);
    return measure_ms(write);
  });
}

// Prints the write and read times for `path`, and returns the write time in milliseconds.
double time_format(const fs::path& path, const Image& image, const std::string& format = "") {
  const double write_ms = measure_write_ms(path, [&] { write_image(path, image, {.format = format}); });
  const double read_ms = measure_median_ms(3, [&] { read_image(path); });
  std::print("{:16}{:7.1f}{:10.0f}{:9.0f}", path.filename().string(), get_size_mb(path), write_ms, read_ms);
  if (read_with_itk(path)) {
    const double itk_ms = measure_median_ms(3, [&] { read_with_itk(path); });
    std::print("{:13.0f}{:7.1f}x", itk_ms, itk_ms / read_ms);
  }
  std::println("");
  return write_ms;
}

void compare_decompression(const fs::path& path, const Header& header, const char* writer) {
  const double clearslice_ms = measure_median_ms(3, [&] { read_image(path); });
  const double zlib_ms = measure_median_ms(3, [&] {
    gzFile file = gzopen(path.c_str(), "rb");
    gzbuffer(file, 1 << 20);
    gzread(file, Image(header).get_frame().data, header.get_frame_bytes());
    gzclose(file);
  });
  std::println("{}'s .nii.gz is read {:.1f}x as fast as by zlib {} ({:.0f} ms)", writer, zlib_ms / clearslice_ms,
               zlibVersion(), zlib_ms);
}

void compare_gzip(const fs::path& path, const Header& header, double write_ms) {
  const fs::path copy = path.parent_path() / "itk.nii.gz";
  const double itk_ms = filter_file_with_itk(path, copy, 0, 0).write_ms;
  std::println("\n.nii.gz is written {:.1f}x as fast as by ITK ({:.1f} s), {:+.1f}% in size", itk_ms / write_ms,
               itk_ms / 1e3, compute_size_excess_percent(path, copy));
  compare_decompression(copy, header, "ITK");
  compare_decompression(path, header, "Clearslice");
}

void time_command(const fs::path& input) {
  constexpr double sigma_space = 1.2;
  constexpr double sigma_range = 25;
  FilterJob job{.settings = {.sigma_space = {{sigma_space}}, .sigma_range = {sigma_range}, .shape = WindowShape::box},
                .output = input.parent_path() / "filtered.nii.gz",
                .devices = {{DeviceChoice::Kind::cpu}}};
  const auto measure_job_ms = [&] {
    return measure_write_ms(job.output, [&] { run_filter_job(*open_reader(input), job, {}); });
  };
  const double unlimited_ms = measure_job_ms();
  std::println("\nfilter .nii.gz to .nii.gz on the CPU, sigma 1.2, box: {:.0f} ms", unlimited_ms);
  job.memory_bytes = 32 << 20;
  std::println("with --memory 32M: {:.0f}% of that speed", 100 * unlimited_ms / measure_job_ms());
  std::fflush(stdout);
  const fs::path itk_path = input.parent_path() / "itk.nii.gz";
  const double itk_ms = filter_file_with_itk(input, itk_path, sigma_space, sigma_range).total_ms;
  std::println("{:.1f}x as fast as ITK ({:.0f} s), {:+.1f}% in size", itk_ms / unlimited_ms, itk_ms / 1e3,
               compute_size_excess_percent(job.output, itk_path));
}

void run_benchmarks(const fs::path& directory) {
  const Image volume = make_noisy_steps({512, 512, 300}, VoxelType::int16);
  std::println("512 x 512 x 300 int16, and 3840 x 2160 colour\n{:16}{:>7}{:>10}{:>9}{:>13}", "", "MB", "write ms",
               "read ms", "ITK read ms");
  const double gzip_ms = time_format(directory / "volume.nii.gz", volume);
  for (const char* name :
       {"volume.nii", "volume.nrrd", "volume.mha", "volume.mrc", "volume.npy", "volume.tif", "tif-slices"}) {
    time_format(directory / name, volume);
  }
  time_format(directory / "dicom-slices", volume, "dcm");
  time_format(directory / "png-slices", make_noisy_steps(volume.get_header().size, VoxelType::uint16), "png");
  const Image image = make_noisy_steps({3840, 2160, 1}, VoxelType::uint8, 3);
  for (const char* name : {"image.png", "image.jpg", "image.tif", "image.exr"}) time_format(directory / name, image);
  compare_gzip(directory / "volume.nii.gz", volume.get_header(), gzip_ms);
  time_command(directory / "volume.nii.gz");
}

}  // namespace
}  // namespace clearslice::bench

int main() {
  // Serve large allocations with mmap, so that each run gets fresh pages as a new process would.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  std::string directory = std::filesystem::temp_directory_path() / "clearslice-bench-XXXXXX";
  if (!mkdtemp(directory.data())) return 1;
  clearslice::bench::run_benchmarks(directory);
  std::filesystem::remove_all(directory);
}
