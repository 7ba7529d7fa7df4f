#include <gmock/gmock.h>

#include <format>
#include <map>
#include <random>

#include "core/image/boxes.hpp"
#include "tests/support/images.hpp"
#include "tests/tuning/tuning_fixture.hpp"

namespace clearslice::test {
namespace {

constexpr double dark_level = 500;
constexpr double photon_value = 1000;

enum class Detector { counter, counter_with_read_noise, photomultiplier };

class SparsePhotons : public testing::Test {
 protected:
  // Blocks with three levels of brightness, whose mean is 1.
  static double get_brightness(glm::ivec3 index) { return 0.2 + 0.8 * ((index.x / 37 + index.y / 29) % 3); }

  double draw_normal() { return std::normal_distribution()(generator); }

  double draw_sample(double rate, Detector detector) {
    const int count = std::poisson_distribution(rate)(generator);
    const bool varies = detector == Detector::photomultiplier && count > 0;
    const double pulses = varies ? std::gamma_distribution(2.0 * count, 0.5)(generator) : count;
    return dark_level + photon_value * (pulses + (detector == Detector::counter ? 0 : 0.06 * draw_normal()));
  }

  static Image generate_image(const std::function<double(glm::ivec3)>& get_value, glm::ivec3 size = {256, 224, 1}) {
    return make_image(make_image_header(size), [&](glm::ivec3 index, int) { return get_value(index); });
  }

  Image make_photon_image(double mean_rate, Detector detector, glm::ivec3 size = {256, 224, 1}) {
    return generate_image([&](glm::ivec3 index) { return draw_sample(mean_rate * get_brightness(index), detector); },
                          size);
  }

  // In photons.
  static glm::dvec2 measure_bias_and_rmse(const Image& image, double mean_rate) {
    glm::dvec2 sums(0);
    for_each_voxel(make_box(image.get_header().size), [&](glm::ivec3 index) {
      const double error =
          (image.get_frame().at(index) - dark_level) / photon_value - mean_rate * get_brightness(index);
      sums += glm::dvec2(error, error * error) / static_cast<double>(count_voxels(image.get_header().size));
    });
    return {sums.x, std::sqrt(sums.y)};
  }

  std::mt19937 generator{1};
};

TEST_F(SparsePhotons, StepAndDeviationAreMeasured) {
  for (const Detector detector : {Detector::counter, Detector::counter_with_read_noise, Detector::photomultiplier}) {
    for (const double rate : {0.1, 0.5, 2.0}) {
      SCOPED_TRACE(std::format("detector {}, rate {}", std::to_underlying(detector), rate));
      const ChannelNoise noise = estimate_model(make_photon_image(rate, detector))->channels[0];
      const double excess_factor = detector == Detector::photomultiplier ? 1.5 : 1;
      EXPECT_NEAR(noise.photon_step / photon_value / excess_factor, 1, 0.15);
      const double sigma = noise.sigma_curve.evaluate(dark_level + photon_value * rate);
      EXPECT_NEAR(sigma / photon_value / std::sqrt(excess_factor * rate), 1, 0.1);
    }
  }
}

TEST_F(SparsePhotons, BothMethodsRemoveTheNoiseAndKeepTheMean) {
  for (const Detector detector : {Detector::counter, Detector::photomultiplier}) {
    for (const auto& [rate, depth] : {std::pair{0.1, 8}, {0.3, 1}, {2.0, 1}}) {
      const Image image = make_photon_image(rate, detector, {224, 174, depth});
      const glm::dvec2 before = measure_bias_and_rmse(image, rate);
      for (const FilterSettings& settings : {tune_settings(image), FilterSettings{.method = MethodKind::bm4d}}) {
        SCOPED_TRACE(
            std::format("{}, detector {}, rate {}", to_name(settings.method), std::to_underlying(detector), rate));
        const glm::dvec2 after = measure_bias_and_rmse(denoise_image(image, settings), rate);
        EXPECT_LT(after.y, before.y / 3.5);
        EXPECT_NEAR(after.x, before.x, 0.05 * rate);
      }
    }
  }
}

TEST_F(SparsePhotons, CorrelationAlongScanLinesIsMeasured) {
  const Image photons = make_photon_image(0.4, Detector::photomultiplier);
  const ChannelNoise noise = estimate_model(generate_image([&](glm::ivec3 index) {
                               const glm::ivec3 previous(std::max(index.x - 1, 0), index.y, 0);
                               return 0.75 * photons.get_frame().at(index) + 0.25 * photons.get_frame().at(previous);
                             }))->channels[0];
  EXPECT_NEAR(noise.photon_step / photon_value, 1.5 * 0.625, 0.15);
  EXPECT_NEAR(compute_neighbour_correlation(noise.spectrum, 0), 0.3, 0.08);
  EXPECT_NEAR(compute_neighbour_correlation(noise.spectrum, 1), 0, 0.05);
}

TEST_F(SparsePhotons, PaddingIsIgnored) {
  const Image image = generate_image([&](glm::ivec3 index) {
    return index.x < 21 + index.y / 9 ? 0 : draw_sample(0.4 * get_brightness(index), Detector::counter_with_read_noise);
  });
  EXPECT_NEAR(estimate_model(image)->channels[0].photon_step, photon_value, 0.1 * photon_value);
}

TEST_F(SparsePhotons, OtherSkewedDataIsNotTakenForThem) {
  const std::map<std::string, std::function<double(glm::ivec3)>> cases{
      {"hot pixels",
       [&](glm::ivec3 index) { return generator() % 30 == 0 ? 1000 : 20 * get_brightness(index) + 2 * draw_normal(); }},
      {"beads",
       [&](glm::ivec3 index) {
         const glm::dvec2 offset = glm::dvec2(index % 17) - 8.3;
         return 200 * std::exp(-glm::dot(offset, offset) / 2) + draw_normal();
       }},
      {"magnitude image",
       [&](glm::ivec3 index) {
         return std::hypot(50 * get_brightness(index) + 8 * (draw_normal() - 1.25), 8 * draw_normal());
       }},
      {"many photons", [&](glm::ivec3 index) { return draw_sample(50 * get_brightness(index), Detector::counter); }}};
  for (const auto& [name, get_value] : cases)
    EXPECT_EQ(estimate_model(generate_image(get_value))->channels[0].photon_step, 0) << name;
}

TEST_F(SparsePhotons, OnlyTheirChannelIsAffected) {
  const auto model = estimate_model(
      make_image(make_image_header({256, 224, 1}, VoxelType::float32, 2), [&](glm::ivec3 index, int channel) {
        return channel == 0 ? 100 * get_brightness(index) + 7 * draw_normal()
                            : draw_sample(0.3 * get_brightness(index), Detector::counter);
      }));
  EXPECT_EQ(model->channels[0].photon_step, 0);
  EXPECT_NEAR(model->channels[0].sigma, 7, 0.5);
  EXPECT_NEAR(model->channels[1].photon_step, photon_value, 0.1 * photon_value);
}

TEST_F(SparsePhotons, AnEmptyNoiseRegionLeavesTheModelUnchanged) {
  const Image image = generate_image([&](glm::ivec3 index) {
    return draw_sample(index.y < 32 ? 1e-9 : 0.4 * get_brightness(index), Detector::counter);
  });
  const Image region = generate_image([](glm::ivec3) { return dark_level; }, {256, 32, 1});
  const auto model = estimate_model(image);
  ASSERT_GT(model->channels[0].photon_step, 0);
  EXPECT_EQ(calibrate_noise(*model, image.get_header(), {0, make_box({256, 32, 1}), region.get_frame()}), *model);
}

}  // namespace
}  // namespace clearslice::test
