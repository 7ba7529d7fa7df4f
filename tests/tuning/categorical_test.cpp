#include <gmock/gmock.h>
#include <glm/geometric.hpp>

#include <ranges>

#include "core/base/random.hpp"
#include "core/denoise/tuning/auto_settings.hpp"
#include "core/noise/categorical.hpp"
#include "tests/support/images.hpp"
#include "tests/tuning/tuning_fixture.hpp"

namespace clearslice::test {
namespace {

constexpr glm::ivec3 volume_size(48, 48, 24);

double get_noise(glm::ivec3 index) {
  return generate_normal((std::uint64_t(index.z) * 1024 + index.y) * 1024 + index.x);
}

// The Voronoi cell that contains `index`, for `count` random seed points.
int get_cell(glm::ivec3 index, int count) {
  const auto get_distance = [&](std::uint64_t cell) {
    return glm::distance(glm::dvec3(index), glm::dvec3(volume_size) * glm::dvec3(generate_uniform(3 * cell),
                                                                                 generate_uniform(3 * cell + 1),
                                                                                 generate_uniform(3 * cell + 2)));
  };
  return std::ranges::min(std::views::iota(0, count), {}, get_distance);
}

Image make_volume(VoxelType type, const std::function<double(glm::ivec3)>& value) {
  return make_image(make_image_header(volume_size, type), [&](glm::ivec3 index, int) { return value(index); });
}

bool is_detected_as_label_map(const VolumeView& frame) {
  return detect_categorical_values(std::array{DataSample{0, make_box(frame.size), frame}}).is_label_map;
}
std::optional<double> detect_background(const VolumeView& frame) {
  return detect_categorical_values(std::array{DataSample{0, make_box(frame.size), frame}}).background;
}

TEST(Categorical, LabelMapIsNotFilteredAndReportsNotice) {
  for (const int count : {2, 10, 200}) {
    const Image labels = make_volume(count == 10 ? VoxelType::float32 : VoxelType::uint8,
                                     [&](glm::ivec3 index) { return get_cell(index, count); });
    std::string notice;
    const FilterSettings settings =
        tune_settings(labels, {}, {.on_notice = [&](const Diagnostic& diagnostic) { notice = diagnostic.text; }});
    EXPECT_THAT(settings.sigma_range, testing::ElementsAre(0)) << count;
    EXPECT_THAT(notice, testing::HasSubstr("label map")) << count;
  }
}

TEST(Categorical, NoisyUpsampledAndSmoothImagesAreNotLabelMaps) {
  for (const double sigma : {0.3, 1.0, 8.0}) {
    const Image scan = make_volume(
        VoxelType::uint8, [&](glm::ivec3 index) { return 40 + 50 * get_cell(index, 4) + sigma * get_noise(index); });
    EXPECT_FALSE(is_detected_as_label_map(scan.get_frame())) << sigma;
  }
  EXPECT_FALSE(is_detected_as_label_map(
      make_volume(VoxelType::uint8, [](glm::ivec3 index) { return 100 + 9 * get_noise(index / 3); }).get_frame()));
  EXPECT_FALSE(is_detected_as_label_map(make_volume(VoxelType::uint8, [](glm::ivec3 index) {
                                          return 0.3 * index.x + 0.2 * index.y + 2 * index.z;
                                        }).get_frame()));
  EXPECT_FALSE(is_detected_as_label_map(
      make_volume(VoxelType::uint8, [](glm::ivec3 index) { return std::max(0.0, get_noise(index) - 1); }).get_frame()));
}

TEST(Categorical, AConstantBackgroundIsMaskedAndClippedNoiseIsNot) {
  const Image masked =
      make_volume(VoxelType::float32, [](glm::ivec3 index) { return get_cell(index, 4) == 0 ? 0 : get_noise(index); });
  const FilterSettings settings = tune_settings(masked, {}, {});
  EXPECT_EQ(settings.mask_value, 0);
  EXPECT_GT(settings.sigma_range.at(0), 0);
  EXPECT_FALSE(detect_background(
      make_volume(VoxelType::uint8, [](glm::ivec3 index) { return std::max(0.0, 9 * get_noise(index)); }).get_frame()));
}

TEST(Categorical, ExplicitRangeSigmaYieldsPositiveSpatialSigma) {
  const Image clean = make_volume(VoxelType::float32,
                                  [](glm::ivec3 index) { return 30 * get_cell(index, 9) + 0.1 * get_noise(index); });
  EXPECT_GT(tune_settings(clean, {.sigma_range = {40}}, {}).sigma_space.at(0).value, 0);
}

}  // namespace
}  // namespace clearslice::test
