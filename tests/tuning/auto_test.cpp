#include <gmock/gmock.h>

#include <numeric>

#include "core/base/random.hpp"
#include "core/denoise/tuning/auto_settings.hpp"
#include "core/image/convert.hpp"
#include "tests/support/images.hpp"
#include "tests/tuning/tuning_fixture.hpp"

namespace clearslice::test {
namespace {

constexpr glm::ivec3 image_size(192, 160, 1);

// The noise-free test image: constant blocks with step edges, plus a gradient of 0.1 per pixel along x.
double get_clean_value(glm::ivec3 index) {
  return 100 + 60 * ((index.x / 37 + index.y / 29 + index.z / 11) % 3) + 0.1 * index.x;
}

double get_white_noise(glm::ivec3 index, int channel = 0) {
  return generate_normal(((std::uint64_t(channel) * 1024 + index.z) * 1024 + index.y) * 1024 + index.x);
}

// Unit-variance noise with a correlation length of 0.8 pixels along x and y.
double get_correlated_noise(glm::ivec3 index) {
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < 49; ++i) {
    const glm::ivec3 offset(i % 7, i / 7, 0);
    const double weight = std::exp(-(std::pow(offset.x - 3, 2) + std::pow(offset.y - 3, 2)) / (2 * 0.8 * 0.8));
    sum += weight * get_white_noise(index + offset);
    squares += weight * weight;
  }
  return sum / std::sqrt(squares);
}

Image generate_image(glm::ivec3 size, const std::function<double(glm::ivec3)>& value) {
  return make_image(make_image_header(size), [&](glm::ivec3 index, int) { return value(index); });
}

Image make_noisy_image(glm::ivec3 size = image_size) {
  return generate_image(size, [](glm::ivec3 index) { return get_clean_value(index) + 10 * get_white_noise(index); });
}

ChannelNoise estimate_image_noise(const Image& image) { return estimate_model(image)->channels.at(0); }

// Filters `image` with `settings`, and returns the root mean square error against the noise-free test image.
double compute_filtered_rmse(const Image& image, const FilterSettings& settings) {
  const std::vector<double> values = get_physical_values(denoise_image(image, settings).get_frame());
  const std::vector<double> clean =
      get_physical_values(generate_image(image.get_header().size, get_clean_value).get_frame());
  return std::sqrt(std::transform_reduce(values.begin(), values.end(), clean.begin(), 0.0, std::plus(),
                                         [](double a, double b) { return (a - b) * (a - b); }) /
                   values.size());
}

TEST(NoiseEstimate, MeasuresWhiteNoiseInImageWithEdges) {
  const ChannelNoise noise = estimate_image_noise(make_noisy_image());
  EXPECT_NEAR(noise.sigma, 10, 0.5);
  EXPECT_EQ(noise.sigma_curve.knots.size(), 1);
  EXPECT_THAT(noise.spectrum, testing::Each(testing::FloatNear(1, 0.5)));
}

TEST(NoiseEstimate, MeasuresSigmaAndSpectrumOfCorrelatedNoise) {
  const ChannelNoise noise = estimate_image_noise(generate_image(
      {96, 96, 12}, [](glm::ivec3 index) { return get_clean_value(index) + 10 * get_correlated_noise(index); }));
  EXPECT_NEAR(noise.sigma, 10, 1);
  // The power of Gaussian-blurred noise at frequency f is exp(-(2 pi 0.8 f)^2), apart from leakage.
  EXPECT_NEAR(noise.spectrum[3 * 8 + 3] / noise.spectrum[8 + 1], 0.23, 0.08);
  EXPECT_LT(noise.spectrum[63], 0.01);
  EXPECT_LT(noise.slice_correlation, 0.1);
}

TEST(NoiseEstimate, MeasuresSignalDependentNoise) {
  const ChannelNoise noise = estimate_image_noise(generate_image(image_size, [](glm::ivec3 index) {
    return get_clean_value(index) + std::sqrt(get_clean_value(index)) * get_white_noise(index);
  }));
  EXPECT_NEAR(noise.sigma_curve.evaluate(110), std::sqrt(110), 0.8);
  EXPECT_NEAR(noise.sigma_curve.evaluate(230), std::sqrt(230), 1.2);
}

TEST(NoiseEstimate, DoesNotTakeBrightSpotsForNoise) {
  constexpr double peak = 5000;
  // One spot in each cell of 24 x 24 pixels, with a random position and brightness.
  const auto get_signal = [](glm::ivec3 index) {
    const std::uint64_t seed = 3 * (index.y / 24 * 100ULL + index.x / 24);
    const glm::dvec2 offset =
        glm::dvec2(index % 24) - 6.0 - 12.0 * glm::dvec2(generate_uniform(seed), generate_uniform(seed + 1));
    return 25 + peak * (0.2 + generate_uniform(seed + 2)) * std::exp(-glm::dot(offset, offset) / (2 * 1.3 * 1.3));
  };
  const Image photons = generate_image({312, 312, 1}, [&](glm::ivec3 index) {
    return get_signal(index) + std::sqrt(get_signal(index)) * get_white_noise(index);
  });
  const Curve photon_curve = estimate_image_noise(photons).sigma_curve;
  EXPECT_NEAR(photon_curve.evaluate(25), 5, 0.5);
  EXPECT_LT(photon_curve.evaluate(peak), 1.5 * std::sqrt(peak));

  const Image correlated = generate_image(
      {312, 312, 1}, [&](glm::ivec3 index) { return get_signal(index) + 20 * get_correlated_noise(index); });
  EXPECT_NEAR(estimate_image_noise(correlated).sigma_curve.evaluate(peak), 20, 10);
}

TEST(NoiseEstimate, IgnoresPaddingMasksAndClippedValues) {
  for (const double fill_value : {-2000.0, 255.0, double{NAN}}) {
    const Image image = generate_image(image_size, [&](glm::ivec3 index) {
      return index.x < 130 ? fill_value : get_clean_value(index) + 10 * get_white_noise(index);
    });
    EXPECT_NEAR(estimate_image_noise(image).sigma, 10, 0.8) << fill_value;
  }
}

TEST(NoiseEstimate, IgnoresSmallMaskedRegions) {
  for (const double fill_value : {-2000.0, 3000.0}) {
    const Image image = generate_image(image_size, [&](glm::ivec3 index) {
      return index.x < 160 && index.x % 8 < 2 && index.y % 8 < 2 ? fill_value
                                                                 : get_clean_value(index) + 10 * get_white_noise(index);
    });
    EXPECT_NEAR(estimate_image_noise(image).sigma, 10, 1) << fill_value;
  }
}

TEST(NoiseEstimate, AFlatRegionCalibratesTheModel) {
  const Image image = make_noisy_image();
  for (const Box& box : {Box{{2, 2, 0}, {35, 27, 1}}, Box{{2, 2, 0}, {9, 27, 1}}}) {
    Image region(make_image_header(box.size()));
    copy_box(image.get_frame(), box, region.get_frame());
    const NoiseModel model =
        calibrate_noise(make_white_noise_model(1, 3), image.get_header(), {0, box, region.get_frame()});
    EXPECT_NEAR(model.channels[0].sigma, 10, 1.5);
  }
}

TEST(NoiseEstimate, MeasuresBandPassNoiseAndItsSliceCorrelation) {
  const ChannelNoise noise = estimate_image_noise(generate_image({96, 96, 24}, [](glm::ivec3 index) {
    const auto get_difference = [](glm::ivec3 at) {
      return get_white_noise(at + glm::ivec3(2, 0, 0)) - get_white_noise(at);
    };
    return get_clean_value(index) + 5 * (get_difference(index) + get_difference(index + glm::ivec3(0, 0, 1)));
  }));
  EXPECT_NEAR(noise.sigma, 10, 1);
  EXPECT_GT(noise.spectrum[8 + 4], 2 * noise.spectrum[8 + 1]);
  EXPECT_GT(noise.spectrum[8 + 4], 2 * noise.spectrum[8 + 7]);
  EXPECT_NEAR(noise.slice_correlation, 0.5, 0.08);
}

TEST(NoiseEstimate, MeasuresChannelCorrelation) {
  const auto model =
      estimate_model(make_image(make_image_header(image_size, VoxelType::float32, 3), [](glm::ivec3 index, int c) {
        return get_clean_value(index) +
               (c < 2 ? 8 * get_white_noise(index, 5) + 6 * get_white_noise(index, c) : 10 * get_white_noise(index, c));
      }));
  EXPECT_NEAR(model->compute_correlation_matrix()[1][0], 0.64, 0.08);
  EXPECT_NEAR(model->compute_correlation_matrix()[2][0], 0, 0.08);
}

TEST(NoiseEstimate, MeasuresTheLevelOfEachFrameAndSkipsABlankOne) {
  Header header = make_image_header(image_size);
  header.frame_count = 4;
  const auto model = estimate_model(make_image(header, [](glm::ivec3 index, int frame) {
    return frame == 0 ? 0 : get_clean_value(index) + 4 * frame * get_white_noise(index, frame);
  }));
  for (const int frame : {1, 2, 3})
    EXPECT_NEAR(model->channels[0].sigma * model->frame_levels.evaluate(frame), 4 * frame, 0.4 * frame);
}

TEST(NoiseEstimate, MeasuresTheLevelAtEachPosition) {
  const glm::ivec3 size(384, 256, 1);
  const auto model = estimate_model(generate_image(size, [](glm::ivec3 index) {
    return get_clean_value({index.x % 100, index.y, 0}) + (3 + index.x / 16.0) * get_white_noise(index);
  }));
  for (const int x : {40, 190, 340}) {
    const double sigma =
        model->channels[0].sigma_curve.evaluate(160) * model->position_levels.get_level({x, 128, 0}, size);
    EXPECT_NEAR(sigma / (3 + x / 16.0), 1, 0.3) << x;
  }
}

TEST(NoiseEstimate, ARegionOfPureNoiseDoesNotSetTheLevel) {
  const Image image = generate_image({256, 256, 1}, [](glm::ivec3 index) {
    const bool is_inside = glm::distance(glm::dvec2(index), glm::dvec2(128)) < 60;
    return is_inside ? get_clean_value(index) + 10 * get_white_noise(index) : 500 * get_white_noise(index);
  });
  EXPECT_NEAR(estimate_image_noise(image).sigma, 10, 2);
}

TEST(NoiseEstimate, SamplesSpanAllFramesAndSlicesWithinTheirBudget) {
  Header header = make_image_header({900, 700, 500}, VoxelType::uint16);
  header.frame_count = 40;
  const auto read = [](int, const Box&, const MutableVolumeView&) {};
  const std::vector<DataSample> samples = read_samples(header, read, false, {});
  EXPECT_EQ(samples.front().frame, 0);
  EXPECT_EQ(samples.back().frame, 39);
  EXPECT_LT(samples.front().box.end.z, 150);
  EXPECT_GT(samples.back().box.begin.z, 350);
  EXPECT_LE(samples.size() * samples.front().voxels.get_byte_size(), 24 << 20);
}

TEST(Auto, HasLowerErrorThanFixedSettingsOnWhiteNoise) {
  const Image image = make_noisy_image();
  const double error = compute_filtered_rmse(image, tune_settings(image));
  EXPECT_LT(error, 2);
  for (const double space : {1, 2, 4}) {
    for (const double range : {10, 20, 40}) {
      EXPECT_LT(error, compute_filtered_rmse(image, {.sigma_space = {{space}}, .sigma_range = {range}}))
          << space << " " << range;
    }
  }
}

TEST(Auto, RemovesMostCorrelatedNoiseFromAVolume) {
  const Image image = generate_image(
      {80, 64, 22}, [](glm::ivec3 index) { return get_clean_value(index) + 10 * get_correlated_noise(index); });
  EXPECT_LT(compute_filtered_rmse(image, tune_settings(image)), 3.5);
}

TEST(Auto, PreservesNoiseFreeData) {
  const Image image = generate_image(image_size, get_clean_value);
  EXPECT_LT(compute_filtered_rmse(image, tune_settings(image)), 0.01);
}

TEST(Auto, DoesNotClassifySmoothFieldOrCheckerboardAsNoise) {
  const auto get_smooth_field = [](glm::ivec3 index) {
    double sum = 0;
    for (int i = 0; i < 121; ++i) {
      sum += std::exp(-(std::pow(i % 11 - 5, 2) + std::pow(i / 11 - 5, 2)) / 4.5) *
             get_white_noise(index + glm::ivec3(i % 11, i / 11, 0));
    }
    return sum;
  };
  EXPECT_EQ(tune_settings(generate_image({96, 96, 1}, get_smooth_field)).sigma_range.at(0), 0);
  const auto get_checkerboard = [](glm::ivec3 index) { return 100.0 * ((index.x / 3 + index.y / 3) % 2); };
  EXPECT_LT(tune_settings(generate_image(image_size, get_checkerboard)).sigma_range.at(0), 1e-9);
}

TEST(Auto, RemovesWeakNoiseFromIntegerData) {
  const Image image = make_image(make_image_header(image_size, VoxelType::int16), [](glm::ivec3 index, int) {
    return get_clean_value(index) + 1.2 * get_white_noise(index);
  });
  EXPECT_LT(compute_filtered_rmse(image, tune_settings(image)), 0.45);
}

TEST(Auto, RemovesNoiseOfHalfAnIntegerStep) {
  const Image image = make_image(make_image_header(image_size, VoxelType::int16), [](glm::ivec3 index, int) {
    return get_clean_value(index) + 0.5 * get_white_noise(index);
  });
  // Rounding the noise-free image gives 0.29, and the input has 0.58.
  EXPECT_LT(compute_filtered_rmse(image, tune_settings(image)), 0.45);
}

TEST(Auto, ReturnsFiniteSigmasForConstantTinyAndNanData) {
  for (const glm::ivec3 size : {glm::ivec3(8), glm::ivec3(1), {2, 2, 1}, {1, 1, 50}, {300, 1, 1}}) {
    for (const double value : {0.0, -1000.0, 65535.0, double{NAN}}) {
      const FilterSettings settings = tune_settings(generate_image(size, [&](glm::ivec3) { return value; }));
      EXPECT_TRUE(std::isfinite(settings.sigma_space.at(0).value) && std::isfinite(settings.sigma_range.at(0)));
    }
    EXPECT_TRUE(std::isfinite(tune_settings(make_noisy_image(size)).sigma_range.at(0)));
  }
}

TEST(Auto, IsDeterministicAndRoundTripsThroughText) {
  const Image image = make_noisy_image();
  const FilterSettings settings = tune_settings(image);
  EXPECT_EQ(tune_settings(image), settings);
  FilterSettings parsed;
  for (const FilterField& field : get_filter_fields()) {
    if (const std::string text = field.print(settings); !text.empty()) field.parse(parsed, text);
  }
  EXPECT_EQ(parsed, settings);
}

TEST(Auto, ChoosesOnlyTheMissingSigmaAndNoGuide) {
  const FilterSettings settings = tune_settings(make_noisy_image(), {.sigma_space = {{1.5}}});
  EXPECT_EQ(settings.sigma_space, std::vector{Length{1.5}});
  EXPECT_TRUE(settings.is_range_relative);
  EXPECT_NEAR(settings.sigma_range.at(0), 2.2, 1);
  EXPECT_TRUE(settings.sigma_guide.empty());
}

TEST(Auto, TunesSeparateChannelsIndependently) {
  Header header = make_image_header(image_size, VoxelType::float32, 2);
  header.kind = ChannelKind::separate;
  const Image image = make_image(header, [](glm::ivec3 index, int c) {
    return (c == 0 ? 1 : 100) * (get_clean_value(index) + 10 * get_white_noise(index, c));
  });
  const FilterSettings settings = tune_settings(image);
  ASSERT_EQ(settings.sigma_range.size(), 2);
  EXPECT_NEAR(settings.sigma_range[1] / settings.sigma_range[0], 1, 0.5);
  EXPECT_NEAR(estimate_model(image)->channels[1].sigma, 1000, 60);
}

}  // namespace
}  // namespace clearslice::test
