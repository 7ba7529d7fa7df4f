// Compares the automatic settings with the best classic bilateral settings, found by a search against the clean image.

#include <format>
#include <map>
#include <numeric>
#include <print>
#include <ranges>

#include "bench/support/bench.hpp"
#include "bench/support/datasets.hpp"
#include "core/cpu/backend.hpp"
#include "core/denoise/tuning/auto_settings.hpp"
#include "core/noise/estimation.hpp"

namespace clearslice::bench {
namespace {

struct NoiseCase {
  NoiseKind kind;
  double sigma;
};
constexpr auto noise_cases = std::to_array<NoiseCase>({{NoiseKind::white, 5},
                                                       {NoiseKind::white, 12},
                                                       {NoiseKind::white, 25},
                                                       {NoiseKind::correlated, 8},
                                                       {NoiseKind::correlated, 20},
                                                       {NoiseKind::band_pass, 15},
                                                       {NoiseKind::poisson, 15},
                                                       {NoiseKind::poisson, 256},
                                                       {NoiseKind::photomultiplier, 128},
                                                       {NoiseKind::multiplicative, 15},
                                                       {NoiseKind::rician, 15}});

double compute_psnr(const Image& image, const Image& clean) {
  const float* const values = image.get_frame().get_data<float>();
  const std::int64_t count = image.get_frame().get_sample_count();
  const double sum_of_squares =
      std::transform_reduce(values, values + count, clean.get_frame().get_data<float>(), 0.0, std::plus(),
                            [](double a, double b) { return (a - b) * (a - b); });
  return 10 * std::log10(255.0 * 255 * count / sum_of_squares);
}

double compute_filtered_psnr(const Image& noisy, const Image& clean, const FilterSettings& settings,
                             const std::shared_ptr<const NoiseModel>& noise = {}) {
  const Box bounds = make_box(noisy.get_header().size);
  Image result(noisy.get_header());
  cpu::make_backend()->make_engine()->denoise(
      *make_method(settings, noisy.get_header(), noise),
      {{noisy.get_frame()}, compute_statistics(noisy.get_frame()), {result.get_frame()}, {&bounds, 1}}, {});
  return compute_psnr(result, clean);
}

std::pair<FilterSettings, std::shared_ptr<const NoiseModel>> tune_image(const Image& image) {
  const std::vector<DataSample> samples = read_samples(image);
  const auto noise = std::make_shared<NoiseModel>(estimate_noise(image.get_header(), samples));
  return {complete_settings({}, {image.get_header(), samples, noise}, {}), noise};
}

// By MethodKind.
std::array<double, 2> compute_auto_psnrs(const Image& noisy, const Image& clean) {
  const auto [settings, noise] = tune_image(noisy);
  return {compute_filtered_psnr(noisy, clean, settings, noise),
          compute_filtered_psnr(noisy, clean, {.mask_value = settings.mask_value, .method = MethodKind::bm4d}, noise)};
}

std::string format_gains(const std::vector<double>& gains) {
  const auto least = std::ranges::min_element(gains);
  return std::format("{:+10.2f} {:>16} {:+.2f}", std::reduce(gains.begin(), gains.end()) / gains.size(),
                     get_datasets()[least - gains.begin()].name, *least);
}

// Searches a grid with a step ratio of 2^(1/4): rows are spatial sigmas from 0.4 to 8 pixels, and columns are range
// sigmas from 1 to 64 times `sigma`. PSNR is unimodal, so each row is hill-climbed from the previous row's optimum. The
// search stops after two consecutive rows without improvement.
double find_best_classic_psnr(const Image& noisy, const Image& clean, double sigma) {
  const double step = std::pow(2, 0.25);
  double best_psnr = compute_psnr(noisy, clean);
  int column = 10;
  for (int row = 0, worse_row_count = 0; row <= 17 && worse_row_count < 2; ++row) {
    std::map<int, double> psnr_cache;
    const auto evaluate_column = [&](int column_index) {
      if (column_index < 0 || column_index > 24) return 0.0;
      if (psnr_cache.contains(column_index)) return psnr_cache[column_index];
      return psnr_cache[column_index] = compute_filtered_psnr(
                 noisy, clean,
                 {.sigma_space = {{0.4 * std::pow(step, row)}}, .sigma_range = {sigma * std::pow(step, column_index)}});
    };
    for (const int direction : {-1, 1}) {
      while (evaluate_column(column + direction) > evaluate_column(column)) column += direction;
    }
    worse_row_count = evaluate_column(column) > best_psnr ? 0 : worse_row_count + 1;
    best_psnr = std::max(best_psnr, evaluate_column(column));
  }
  return best_psnr;
}

void benchmark_quality() {
  std::vector<Image> images;
  for (const Dataset& dataset : get_datasets()) images.push_back(load_clean_image(dataset));
  std::println("\nAutomatic settings on {} datasets, in dB of PSNR", images.size());
  std::println("{:16} {:>10} {:>22} {:>18} {:>10} {:>22}", "Noise", "mean gain", "least gain", "over best classic",
               "BM4D: mean", "least");
  for (const auto& [kind, sigma] : noise_cases) {
    std::array<std::vector<double>, 2> gains;
    double total_over_classic = 0;
    for (const Image& clean : images) {
      const Image noisy = add_noise(clean, kind, sigma);
      const std::array<double, 2> psnrs = compute_auto_psnrs(noisy, clean);
      for (const int method : {0, 1}) gains[method].push_back(psnrs[method] - compute_psnr(noisy, clean));
      total_over_classic += psnrs[0] - find_best_classic_psnr(noisy, clean, sigma);
    }
    std::println("{:16} {} {:+18.2f} {}", std::format("{} {}", to_name(kind), sigma), format_gains(gains[0]),
                 total_over_classic / images.size(), format_gains(gains[1]));
    std::fflush(stdout);
  }
  std::print("PSNR without added noise, for each method:");
  for (const auto& [dataset, clean] : std::views::zip(get_datasets(), images))
    std::print(" {} {::.0f}", dataset.name, compute_auto_psnrs(clean, clean));
  std::println("");
}

void benchmark_speed() {
  std::println("\nTime to compute the automatic settings");
  for (const auto& [size, channels] : {std::pair{glm::ivec3(64, 64, 1), 1},
                                       {{3840, 2160, 1}, 1},
                                       {{3840, 2160, 1}, 3},
                                       {{256, 256, 256}, 1},
                                       {{512, 512, 512}, 1},
                                       {{128, 128, 128}, 3}}) {
    const Image image = make_noisy_steps(size, VoxelType::int16, channels);
    std::println("{}x{}x{} x{}: {:.0f} ms", size.x, size.y, size.z, channels,
                 measure_median_ms(3, [&] { tune_image(image); }));
  }
}

}  // namespace
}  // namespace clearslice::bench

int main() {
  clearslice::bench::benchmark_speed();
  clearslice::bench::benchmark_quality();
}
