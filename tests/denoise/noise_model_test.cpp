#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "core/base/random.hpp"
#include "core/cpu/backend.hpp"
#include "core/image/boxes.hpp"
#include "core/io/writer.hpp"
#include "cuda/backend.hpp"
#include "tests/denoise/noise_fixture.hpp"
#include "tests/denoise/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/images.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

class NoiseAdaptiveFilter : public BackendFixture {
 protected:
  std::filesystem::path save_image(const std::string& name, const Image& image) const {
    write_image(directory / name, image);
    return directory / name;
  }

  TemporaryDirectory directory;
};
CLEARSLICE_ON_EACH_BACKEND(NoiseAdaptiveFilter);

TEST_P(NoiseAdaptiveFilter, RelativeRangeScalesWithSigmaStrengthAndFrameLevel) {
  const auto image = make_steps_with_noise(make_image_header({30, 20, 6}));
  NoiseModel noise = make_white_noise_model(1, 4);
  noise.frame_levels = {{{0, 2.5}}};
  EXPECT_THAT(denoise_box(backend, image, parse_settings("sigma-space=1 sigma-range=2sigma strength=1.5"), noise),
              Pointwise(DoubleNear(3e-3), compute_reference(*image, parse_settings("sigma-space=1 sigma-range=30"))));
}

TEST_P(NoiseAdaptiveFilter, PhotonNoiseIsReducedEquallyAndMeansStay) {
  for (const double mean : {3.0, 20.0, 1000.0}) {
    std::mt19937 generator(1);
    std::poisson_distribution<int> poisson(mean);
    const auto image = std::make_shared<Image>(make_image(make_image_header({200, 200, 1}, VoxelType::uint16),
                                                          [&](glm::ivec3, int) { return poisson(generator); }));
    const std::vector<double> result = denoise_box(
        backend, image, parse_settings("sigma-space=2 sigma-range=1.2sigma sigma-guide=0.7"), make_photon_model(1));
    const double result_mean = std::reduce(result.begin(), result.end()) / result.size();
    const double variance = std::inner_product(result.begin(), result.end(), result.begin(), 0.0) / result.size() -
                            result_mean * result_mean;
    // The algebraic inverse would lower the mean by 0.25.
    EXPECT_NEAR(result_mean, compute_statistics(image->get_frame()).mean, std::max(0.08, 0.01 * std::sqrt(mean)))
        << mean;
    EXPECT_NEAR(std::sqrt(variance / mean), 0.17, 0.04) << mean;
  }
}

TEST_P(NoiseAdaptiveFilter, FlatRegionsAndInvalidVoxelsKeepTheirValues) {
  const auto image = std::make_shared<Image>(make_image(make_image_header({70, 9, 1}), [](glm::ivec3 index, int) {
    return index == glm::ivec3(3, 3, 0) ? NAN : index.x < 30 ? 7.3 : 900.1;
  }));
  EXPECT_THAT(denoise_box(backend, image, parse_settings("sigma-space=1 sigma-range=2sigma"), make_photon_model(1)),
              Pointwise(is_near_or_both_nan(0), get_physical_values(image->get_frame())));
}

TEST_P(NoiseAdaptiveFilter, WhiteningKeepsAnEdgeInTheDirectionWithLittleNoise) {
  // The noise is common to the channels. The edge is in their difference, and is smaller than the noise.
  const auto image = std::make_shared<Image>(
      make_image(make_image_header({40, 20, 1}, VoxelType::float32, 2), [](glm::ivec3 index, int c) {
        return 10 * generate_normal(index.y * 40 + index.x) + (c == 1 && index.x >= 20 ? 12 : 0);
      }));
  NoiseModel noise = make_white_noise_model(2, 10);
  noise.channel_correlations = {white_spectrum};
  const std::vector<double> result =
      denoise_box(backend, image, parse_settings("sigma-space=2 sigma-range=2sigma channels=joint"), noise);
  EXPECT_NEAR(result[2 * 419 + 1] - result[2 * 419], 0, 0.05);
  EXPECT_NEAR(result[2 * 420 + 1] - result[2 * 420], 12, 0.05);
}

TEST_P(NoiseAdaptiveFilter, EachPositionIsFilteredForItsOwnLevel) {
  const auto image = make_steps_with_noise(make_image_header({200, 12, 1}));
  NoiseModel noise = make_white_noise_model(1, 10);
  noise.position_levels = {{4, 1, 1}, {-32, -32, 8, 8}};
  const std::vector<double> result =
      denoise_box(backend, image, parse_settings("sigma-space=1 sigma-range=2sigma"), noise);
  const auto filter_plainly = [&](double range) { return compute_reference(*image, {{{1}}, {range}}); };
  const std::vector<double> quiet = filter_plainly(5), typical = filter_plainly(20), noisy = filter_plainly(40);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (i % 200 >= 74 && i % 200 <= 125) continue;
    // RestoreStep attenuates changes below 0.02 deviations.
    EXPECT_NEAR(result[i], i % 200 < 74 ? quiet[i] : (typical[i] + noisy[i]) / 2, 0.06) << i;
  }
}

TEST_P(NoiseAdaptiveFilter, OutliersAreReplacedAndThinLinesAreNot) {
  const auto is_hot = [](glm::ivec3 index) { return index.y == 4 && (index.x == 0 || index.x == 9 || index.x == 10); };
  const auto image =
      std::make_shared<Image>(make_image(make_image_header({80, 20, 1}, VoxelType::int16), [&](glm::ivec3 index, int) {
        if (index == glm::ivec3(70, 19, 0)) return -900.0F;
        return is_hot(index) || index.y == 12 ? 1000 : 100 + 5 * generate_normal(index.y * 80 + index.x);
      }));
  const std::vector<double> result = denoise_box(
      backend, image, parse_settings("sigma-space=0 sigma-range=0 remove-outliers=true"), make_white_noise_model(1, 5));
  for_each_voxel(make_box({80, 20, 1}), [&](glm::ivec3 index) {
    const bool is_outlier = is_hot(index) || index == glm::ivec3(70, 19, 0);
    if (index.y == 12 && index.x % 79 == 0) return;  // the end of a line is like one of a pair
    EXPECT_NEAR(result[index.y * 80 + index.x], is_outlier ? 100 : image->get_frame().at(index), is_outlier ? 10 : 0);
  });
}

TEST_P(NoiseAdaptiveFilter, TemporalFilteringAddsTwoFramesOnEachSide) {
  for (const auto& [size, frame] : {std::pair{glm::ivec3(9, 8, 4), 1}, {{40, 22, 1}, 2}, {{40, 22, 1}, 4}}) {
    Header header = make_image_header(size);
    header.frame_count = 5;
    const auto series = make_steps_with_noise(header);
    const std::vector<double> result =
        denoise_box(backend, series, parse_settings("sigma-space=1 sigma-range=25 radius=2 temporal=true"), {}, frame);
    const glm::ivec3 radius(2, 2, size.z > 1 ? 2 : 0);
    for_each_voxel(make_box(size), [&](glm::ivec3 index) {
      glm::dvec2 sums(0);
      for (int dt = -2; dt <= 2; ++dt) {
        for_each_voxel({-radius, radius + 1}, [&](glm::ivec3 offset) {
          const double distance = glm::length(glm::dvec4(offset, dt / 4.0));
          const double value =
              series->get_frame(std::clamp(frame + dt, 0, 4)).at(glm::clamp(index + offset, glm::ivec3(0), size - 1));
          const double difference = (value - series->get_frame(frame).at(index)) / 25;
          if (distance <= 2)
            sums += std::exp(-(distance * distance + difference * difference) / 2) * glm::dvec2(value, 1);
        });
      }
      EXPECT_NEAR(result[series->get_frame().get_offset(index)], sums.x / sums.y, 3e-3);
    });
  }
}

TEST_P(NoiseAdaptiveFilter, AMaskOnAnotherGridActsLikeNan) {
  Header header = make_image_header({30, 20, 4});
  header.geometry = {.origin = {5, 0, 0}, .unit = LengthUnit::mm};
  const auto image = make_steps_with_noise(header);
  Header mask_header = make_image_header({10, 10, 2}, VoxelType::uint8);
  mask_header.geometry = {.origin = {5.5, 0.5, 0.5}, .spacing = {2, 2, 2}, .unit = LengthUnit::mm};
  FilterSettings settings = parse_settings("sigma-space=1 sigma-range=25 sigma-guide=0.5");
  const auto is_valid = [](glm::ivec3 index) { return index.x < 20 && index.y / 2 != 3; };
  std::vector<double> expected = compute_reference(
      make_image(header, [&](glm::ivec3 index, int) { return is_valid(index) ? image->get_frame().at(index) : NAN; }),
      settings);
  for_each_voxel(make_box(header.size), [&](glm::ivec3 index) {
    if (!is_valid(index)) expected[image->get_frame().get_offset(index)] = image->get_frame().at(index);
  });
  settings.mask = save_image("mask.nrrd", make_image(mask_header, [](glm::ivec3 index, int) { return index.y != 3; }));
  EXPECT_THAT(denoise_box(backend, image, settings), Pointwise(DoubleNear(3e-3), expected));
}

TEST_P(NoiseAdaptiveFilter, AGuideImageSetsTheRangeWeights) {
  const Header header = make_image_header({30, 20, 4});
  const auto image = make_steps_with_noise(header);
  for (const char* const text : {"sigma-space=1 sigma-range=25", "sigma-space=1 sigma-range=25 sigma-guide=0.6"}) {
    FilterSettings settings = parse_settings(text);
    const std::vector<double> expected = compute_reference(*image, settings);
    settings.guide =
        save_image(std::format("guide{}.nrrd", settings.sigma_guide.size()),
                   make_image(header, [&](glm::ivec3 index, int) { return 7 - 2 * image->get_frame().at(index); }));
    settings.sigma_range = {50};
    EXPECT_THAT(denoise_box(backend, image, settings), Pointwise(DoubleNear(3e-3), expected));
  }
}

TEST_P(NoiseAdaptiveFilter, AnyBoxAgreesWithTheWholeFrameOnTheCpu) {
  std::mt19937 random(1);
  const auto pick_index = [&](int count) { return static_cast<int>(random() % count); };
  for (int trial = 0; trial < 60; ++trial) {
    // With one multiprocessor, the paired kernel takes every box that it can.
    if (GetParam() == "cuda" && trial == 30)
      backend = cuda::make_backend(0, {.multiprocessor_count = 1, .min_useful_fraction = 0});
    const VoxelType type =
        std::array{VoxelType::float32, VoxelType::uint8, VoxelType::int32, VoxelType::float64}[trial % 4];
    Header header = make_image_header(pick_index(2) ? glm::ivec3(150, 40, 1) : glm::ivec3(37, 18, 13), type,
                                      std::array{1, 1, 3, 5}[pick_index(4)]);
    header.frame_count = 3;
    if (pick_index(4) == 0) header.encoding.padding = {100, 100};
    const auto image = make_steps_with_noise(header);
    NoiseModel noise = make_photon_model(header.channel_count);
    noise.frame_levels = {{{0, 0.7}, {2, 1.5}}};
    if (header.channel_count == 3) noise.channel_correlations.resize(3), noise.channel_correlations[0].fill(0.6F);
    if (pick_index(2)) noise.position_levels.size = glm::min(header.size, 3);
    for (std::int8_t& step : std::span(noise.position_levels.steps).first(count_voxels(noise.position_levels.size)))
      step = static_cast<std::int8_t>(trial % 3 ? pick_index(81) - 48 : 0);
    const FilterSettings settings{.sigma_space = {{0.8}},
                                  .sigma_range = {2},
                                  .sigma_guide = {{0.5 * pick_index(2)}},
                                  .iterations = 1 + pick_index(2),
                                  .channels = pick_index(3) ? ChannelMode::joint : ChannelMode::separate,
                                  .is_range_relative = true,
                                  .temporal = pick_index(3) == 0,
                                  .remove_outliers = pick_index(3) == 0};
    const int frame = pick_index(3);
    const std::vector<double> whole = denoise_box(cpu::make_backend(), image, settings, noise, frame);
    const glm::ivec3 begin(pick_index(header.size.x), pick_index(header.size.y), pick_index(header.size.z));
    const Box box = trial % 5 == 0
                        ? make_box(header.size)
                        : Box{begin, begin + glm::ivec3(1 + pick_index(90), 9, 4)}.clip_to(make_box(header.size));
    ASSERT_THAT(denoise_box(backend, image, settings, noise, frame, box),
                Pointwise(is_near_or_both_nan(4e-3), crop_values(whole, *image, box)))
        << trial << ' ' << to_flags(settings);
  }
}

}  // namespace

}  // namespace clearslice::test
