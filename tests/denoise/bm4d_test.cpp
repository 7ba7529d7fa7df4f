#include <hwy/targets.h>

#include <numeric>
#include <random>
#include <ranges>

#include "core/cpu/backend.hpp"
#include "core/denoise/bm4d/formulas.hpp"
#include "core/denoise/bm4d/plane_noise.hpp"
#include "core/noise/synthesis.hpp"
#include "cuda/backend.hpp"
#include "tests/denoise/bm4d_reference.hpp"
#include "tests/denoise/noise_fixture.hpp"
#include "tests/support/backends.hpp"

namespace clearslice::test {
namespace {

constexpr double bm4d_sigma = 10;  // that of make_steps_with_noise
const FilterSettings bm4d_settings{.method = MethodKind::bm4d};

// NaN if only one of a pair of values is NaN.
double compute_rms_difference(std::span<const double> first, std::span<const double> second) {
  double sum = 0;
  for (const auto [a, b] : std::views::zip(first, second))
    sum += a == b || (std::isnan(a) && std::isnan(b)) ? 0 : (a - b) * (a - b);
  return std::sqrt(sum / first.size());
}

struct RandomCase {
  std::shared_ptr<const Image> image;
  FilterSettings settings = bm4d_settings;
  NoiseModel noise;
  int frame = 0;
};

// Generates every kind of data and option, with sides of up to `scale` times those of the smallest useful case.
class CaseGenerator {
 public:
  int pick_index(int count) { return static_cast<int>(random_() % count); }

  RandomCase generate_case(int trial, int scale) {
    Header header = generate_header(trial, scale);
    RandomCase generated;
    FilterSettings& settings = generated.settings;
    settings.strength = std::array{1.0, 1.0, 0.6, 2.0}[pick_index(4)];
    settings.per_slice = pick_index(8) == 0;
    settings.temporal = trial % 5 == 4;
    settings.channels = pick_index(4) ? ChannelMode::joint : ChannelMode::separate;
    if (settings.temporal) header.frame_count = 2 + pick_index(header.is_volume() ? 5 : 14);
    generated.frame = pick_index(header.frame_count);
    const bool has_invalid = pick_index(3) == 0;
    if (has_invalid) header.encoding.padding = {7, 7};
    generated.image = std::make_shared<Image>(make_image(header, [&](glm::ivec3 index, int channel) -> double {
      if (has_invalid && (pick_index(50) == 0 || index.x + index.y < 20))
        return is_integer(header.encoding.type) ? 7 : NAN;
      return 90 + 50 * ((index.x / 9 + index.y / 7 + index.z / 5) % 2) + 20 * std::sin(0.3 * index.x + channel) +
             bm4d_sigma * generate_normal(random_());
    }));
    generated.noise = make_white_noise_model(header.count_signal_channels(), bm4d_sigma);
    if (pick_index(4) == 0) generated.noise.position_levels = {{2, 2, 1}, {-16, 0, 8, 16}};
    return generated;
  }

 private:
  Header generate_header(int trial, int scale) {
    const glm::ivec3 max_size = trial % 2 ? glm::ivec3(22, 14, 10) : glm::ivec3(50, 36, 1);
    glm::ivec3 size(1);
    for (int axis = 0; axis < 2 + trial % 2; ++axis)
      size[axis] = pick_index(8) ? max_size[axis] * scale - pick_index(max_size[axis] * scale / 3) : 1 + pick_index(5);
    const std::array types{VoxelType::float32, VoxelType::float32, VoxelType::uint8, VoxelType::int32,
                           VoxelType::float64};
    Header header = make_image_header(size, types[pick_index(5)],
                                      std::array{1, 1, 1, 1, 2, 3, 3, 5}[pick_index(scale > 1 ? 7 : 8)]);
    if (header.channel_count == 2) header.encoding.alpha = Alpha::straight;
    if (pick_index(4) == 0) header.geometry.spacing[pick_index(3) ? 2 : pick_index(2)] = 2 + pick_index(6);
    return header;
  }

  std::mt19937 random_{1};
};

class Bm4d : public BackendFixture {
 protected:
  // The RMS error that remains of noise from `noise`, whose deviation is bm4d_sigma, on smooth shading and steps.
  double measure_error(glm::ivec3 size, const NoiseModel& noise, const NoiseModel& assumed) {
    const Header header = make_image_header(size, VoxelType::float32, static_cast<int>(noise.channels.size()));
    const auto get_clean = [](glm::ivec3 index, int) {
      return 40.0 * ((index.x + index.y / 2) / 13 % 2) + index.z + index.y;
    };
    const Image field = synthesise_noise(noise, size, 1);
    const auto image = std::make_shared<Image>(make_image(header, [&](glm::ivec3 index, int c) {
      return get_clean(index, c) + bm4d_sigma * field.get_frame().at(index, c);
    }));
    return compute_rms_difference(
        denoise_box(backend, image, {.channels = ChannelMode::joint, .method = MethodKind::bm4d}, assumed),
        get_physical_values(make_image(header, get_clean).get_frame()));
  }

  void expect_reference_results(int case_count) {
    CaseGenerator generator;
    for (int trial = 0; trial < case_count; ++trial) {
      const auto [image, settings, noise, frame] = generator.generate_case(trial, 1);
      const std::vector<double> result = denoise_box(backend, image, settings, noise, frame);
      EXPECT_LT(compute_rms_difference(result, compute_bm4d_reference(*image, settings, noise, frame)),
                1e-2 * bm4d_sigma * settings.strength)
          << trial << ' ' << to_flags(settings);
    }
  }
};
CLEARSLICE_ON_EACH_BACKEND(Bm4d);

// Noise that is blurred within and between slices.
NoiseModel make_correlated_model() {
  NoiseModel noise = make_white_noise_model(1, bm4d_sigma);
  Spectrum& spectrum = noise.channels[0].spectrum;
  for (int k = 0; k < coefficient_count; ++k)
    spectrum[k] = std::exp(-std::pow(k % 8, 2.0F) / 10 - std::pow(k >> 3, 2.0F) / 25);
  const float mean = std::reduce(spectrum.begin(), spectrum.end()) / coefficient_count;
  for (float& power : spectrum) power /= mean;
  noise.channels[0].slice_correlation = 0.5;
  return noise;
}

TEST_P(Bm4d, MatchesTheReference) { expect_reference_results(40); }

TEST_P(Bm4d, MatchesTheReferenceOnOlderHardware) {
  if (GetParam() == "cuda") {
    backend = cuda::make_backend(0, {.multiprocessor_count = 2, .shared_bytes_per_block = 64 << 10});
    return expect_reference_results(40);
  }
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target != HWY_AVX3 && target != HWY_AVX2 && target != HWY_SSE2) continue;
    hwy::SetSupportedTargetsForTest(target);
    expect_reference_results(4);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(Bm4d, AnyBoxEqualsTheWholeFrameAndBackEndsAgree) {
  CaseGenerator generator;
  for (int trial = 0; trial < 40; ++trial) {
    auto [image, settings, noise, frame] = generator.generate_case(trial, trial % 2 ? 3 : 4);
    const glm::ivec3 size = image->get_header().size;
    if (trial % 3 == 0) {
      for (ChannelNoise& channel : noise.channels) channel = make_correlated_model().channels[0];
    }
    if (trial % 7 == 0) noise.channels[0].sigma_curve = make_photon_model(1).channels[0].sigma_curve;
    settings.remove_outliers = generator.pick_index(4) == 0;
    const std::vector<double> whole = denoise_box(backend, image, settings, noise, frame);
    for (int repeat = 0; repeat < 3; ++repeat) {
      const glm::ivec3 begin(generator.pick_index(size.x), generator.pick_index(size.y), generator.pick_index(size.z));
      const Box box =
          Box{begin, begin + glm::ivec3(1 + generator.pick_index(70), 9, 1 + repeat)}.clip_to(make_box(size));
      ASSERT_THAT(denoise_box(backend, image, settings, noise, frame, box),
                  testing::Pointwise(is_near_or_both_nan(1e-3 * bm4d_sigma), crop_values(whole, *image, box)))
          << trial << ' ' << to_flags(settings);
    }
    if (GetParam() == "cpu") continue;
    EXPECT_LT(compute_rms_difference(whole, denoise_box(cpu::make_backend(), image, settings, noise, frame)),
              1e-2 * bm4d_sigma)
        << trial;
  }
}

TEST_P(Bm4d, ManyBoxesAndRepeatedRunsAreBitIdentical) {
  for (const glm::ivec3 size : {glm::ivec3(260, 200, 1), glm::ivec3(90, 40, 80)}) {
    const auto image = make_steps_with_noise(make_image_header(size));
    const NoiseModel noise = make_white_noise_model(1, bm4d_sigma);
    const std::vector<double> whole = denoise_box(backend, image, bm4d_settings, noise);
    EXPECT_EQ(denoise_box(backend, image, bm4d_settings, noise), whole);

    std::vector<Box> boxes(20);  // an oblique plane
    for (int step = 0; step < 20; ++step)
      boxes[step] = {size * glm::ivec3(step, 0, step) / 20,
                     size * glm::ivec3(step + 1, 20, step) / 20 + glm::ivec3(0, 0, 1)};
    FilteredBlock block({make_box(size), image->get_frame(), image}, backend, {});
    block.denoise(*make_method(bm4d_settings, image->get_header(), std::make_shared<NoiseModel>(noise)), boxes, {});
    for (const Box& box : boxes) {
      Image part({.size = box.size()});
      block.download(box, part.get_frame());
      ASSERT_EQ(get_physical_values(part.get_frame()), crop_values(whole, *image, box));
    }
  }
}

TEST_P(Bm4d, FlatRegionsAndInvalidVoxelsKeepTheirValues) {
  for (const glm::ivec3 size : {glm::ivec3(70, 30, 1), glm::ivec3(30, 9, 8), glm::ivec3(3, 2, 1), glm::ivec3(1)}) {
    const auto image = std::make_shared<Image>(make_image(make_image_header(size), [](glm::ivec3 index, int) {
      return index.y != 1 || index.x > 3 ? 900.1 : std::array<double, 4>{NAN, INFINITY, -3e38, 1e30}[index.x];
    }));
    EXPECT_EQ(compute_rms_difference(denoise_box(backend, image, bm4d_settings, make_photon_model(1)),
                                     get_physical_values(image->get_frame())),
              0);
  }
}

TEST_P(Bm4d, RemovesMostWhiteNoise) {
  const NoiseModel noise = make_white_noise_model(1, bm4d_sigma);
  EXPECT_LT(measure_error({96, 96, 1}, noise, noise), 0.45 * bm4d_sigma);
  EXPECT_LT(measure_error({40, 40, 24}, noise, noise), 0.15 * bm4d_sigma);
  EXPECT_LT(measure_error({6, 6, 1}, noise, noise), 0.7 * bm4d_sigma);
}

TEST_P(Bm4d, UsesTheSpectrumAndTheChannelCorrelation) {
  const NoiseModel blurred = make_correlated_model();
  EXPECT_LT(measure_error({40, 40, 24}, blurred, blurred),
            0.6 * measure_error({40, 40, 24}, blurred, make_white_noise_model(1, bm4d_sigma)));
  NoiseModel common = make_white_noise_model(2, bm4d_sigma);
  common.channel_correlations.emplace_back().fill(0.9F);
  EXPECT_LT(measure_error({96, 96, 1}, common, common),
            0.8 * measure_error({96, 96, 1}, common, make_white_noise_model(2, bm4d_sigma)));
}

TEST_P(Bm4d, CancellationStopsTheJob) {
  const auto image = make_steps_with_noise(make_image_header({40, 40, 40}));
  const Box bounds = make_box(image->get_header().size);
  FilteredBlock block({bounds, image->get_frame(), image}, backend, {});
  const auto noise = std::make_shared<NoiseModel>(make_white_noise_model(1, bm4d_sigma));
  EXPECT_THROW(
      block.denoise(*make_method(bm4d_settings, image->get_header(), noise), {&bounds, 1}, {[] { return true; }}),
      Cancelled);
}

TEST(Bm4dNoise, CoefficientVariancesAreThoseOfSynthesisedNoise) {
  const NoiseModel noise = make_correlated_model();
  const Image field = synthesise_noise(noise, {96, 96, 32}, 1);
  for (const auto shape : {bm4d::BlockShape::square, bm4d::BlockShape::cube}) {
    const auto expected = compute_coefficient_noise({noise.channels[0].spectrum, noise.channels[0].slice_correlation},
                                                    shape, bm4d::Shrinkage::threshold);
    std::array<double, bm4d::block_voxel_count> variances{};
    const Box corners{glm::ivec3(2), {22, 22, 10}};
    for_each_voxel(corners, [&](glm::ivec3 corner) {
      std::array<float, bm4d::block_voxel_count> values{};
      for (int i = 0; i < std::ssize(values); ++i)
        values[i] = static_cast<float>(field.get_frame().at(corner * glm::ivec3(4, 4, 3) + to_block_index(shape, i)));
      visit_variant(shape, bm4d::Shrinkage::threshold, [&]<bm4d::BlockShape fixed_shape, bm4d::Shrinkage shrinkage> {
        bm4d::transform_block<fixed_shape, shrinkage, false>(values.data());
      });
      for (int k = 0; k < std::ssize(values); ++k)
        variances[k] += values[k] * values[k] * expected.scales[k] / corners.get_voxel_count();
    });
    for (int k = 0; k < std::ssize(variances); ++k)
      EXPECT_NEAR(expected.variances[k], variances[k], 0.06 + 0.35 * variances[k]) << k;
  }
}

}  // namespace
}  // namespace clearslice::test
