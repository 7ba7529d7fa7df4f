#include <glm/gtc/quaternion.hpp>

#include <cmath>
#include <numbers>

#include "core/analysis/csv.hpp"
#include "core/analysis/default_view.hpp"
#include "core/analysis/distribution.hpp"
#include "core/analysis/measure.hpp"
#include "core/analysis/similarity.hpp"
#include "core/base/random.hpp"
#include "core/image/statistics.hpp"
#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

class Measure : public BackendFixture {
 protected:
  // A linear ramp, x + 10 y in millimetres, on 0.5 mm voxels.
  RenderFixture make_ramp_fixture() {
    Header header = make_image_header({41, 41, 3});
    header.geometry = {.spacing = glm::dvec3(0.5), .unit = LengthUnit::mm};
    return {*backend, make_world_image(header, [](glm::dvec3 p) { return p.x + 10 * p.y; })};
  }
};
CLEARSLICE_ON_EACH_BACKEND(Measure);

TEST_P(Measure, ProfileIncludesBothEndpointsInPhysicalUnits) {
  const RenderFixture fixture = make_ramp_fixture();
  const Measurement line{MeasurementKind::line, {1, 1, 0}, {2.2, 2.6, 0}};
  const Profile actual = compute_profile(fixture.get_scene(), Stage::before, line);
  EXPECT_THAT(actual.distances, Pointwise(DoubleNear(1e-9), {0.0, 0.5, 1.0, 1.5, 2.0}));
  EXPECT_THAT(actual.values[0], Pointwise(DoubleNear(1e-9), {11.0, 15.3, 19.6, 23.9, 28.2}));
  EXPECT_EQ(format_measurement_size(line, fixture.get_header().geometry), "2 mm");
}

TEST_P(Measure, RegionStatisticsOnRotatedGridIgnoreInterpolation) {
  Header header = make_image_header({64, 64, 16});
  header.geometry.direction = glm::mat3_cast(glm::angleAxis(glm::radians(6.0), glm::normalize(glm::dvec3(1))));
  std::uint64_t counter = 0;
  RenderFixture fixture(*backend, make_image(header, [&](glm::ivec3, int) { return 20 * generate_normal(counter++); }));
  const glm::dvec3 centre = header.geometry.to_world({31.5, 31.5, 7.5});
  const Measurement region{MeasurementKind::box, centre - glm::dvec3(25, 25, 0), centre + glm::dvec3(25, 25, 0)};
  const Summary expected = fixture.summarise_region(region);
  EXPECT_NEAR(expected.standard_deviation, 20, 1);
  EXPECT_NEAR(expected.count, 2500, 30);
  for (const Interpolation interpolation : {Interpolation::nearest, Interpolation::cubic}) {
    fixture.view.interpolation = interpolation;
    EXPECT_EQ(fixture.summarise_region(region).standard_deviation, expected.standard_deviation);
  }
}

TEST_P(Measure, ARegionBetweenUnevenSlicesMeasuresTheNearestSlice) {
  Header header = make_image_header({5, 5, 4});
  header.geometry = {.spacing = {1, 1, 4}, .slice_positions = {0, 1, 2, 12}};
  const RenderFixture fixture(*backend, make_image(header, [](glm::ivec3 index, int) { return 1.0 * index.z; }));
  for (const auto& [z, expected_slice] : {std::pair(0.4, 0), {1.4, 1}, {6.9, 2}, {7.1, 3}}) {
    const Summary summary = fixture.summarise_region({MeasurementKind::box, {0, 0, z}, {4, 4, z}});
    EXPECT_EQ(summary.count, 25) << z;
    EXPECT_EQ(summary.mean, expected_slice) << z;
  }
  Measurement across_slices{MeasurementKind::box, {0, 2, 0}, {4, 2, 6}};
  across_slices.down = {0, 0, 1};
  EXPECT_EQ(fixture.summarise_region(across_slices).count, 15);
}

TEST_P(Measure, PaddingAndTransparentPixelsAreTreatedAsNan) {
  for (const int channels : {1, 2}) {
    Header header = make_image_header({4, 1, 1}, VoxelType::int16, channels);
    if (channels == 1) header.encoding.padding = {-2000, -1990};
    if (channels == 2) header.encoding.alpha = Alpha::straight;
    const RenderFixture fixture(*backend, make_image(header, [](glm::ivec3 index, int channel) {
      return channel == 1 ? 20 * (index.x > 0) : (index.x == 0 ? -1995 : 10 * index.x);
    }));
    EXPECT_THAT(fixture.probe_value({0.9, 0, 0}), testing::IsNan());
    EXPECT_EQ(fixture.probe_value({1.5, 0, 0}), 15);
    EXPECT_EQ(fixture.summarise_region({MeasurementKind::box, {-1, -1, 0}, {4, 1, 0}}).mean, 20);
    EXPECT_EQ(compute_statistics(fixture.image.get_frame()).min, channels == 1 ? 10 : 0);
    EXPECT_EQ(compute_percentiles(sample_distribution(header, fixture.image.get_frame(), 0), 0, 100).low, 10);
  }
}

TEST_P(Measure, VectorMeasurementsIncludeMagnitude) {
  Header header = make_image_header({3, 1, 1});
  header.channel_count = 2;
  header.kind = ChannelKind::vector;
  const RenderFixture fixture{*backend,
                              make_image(header, [](glm::ivec3 index, int c) { return index.x * (c == 0 ? -3 : 4); })};
  const Measurement line{MeasurementKind::line, {0, 0, 0}, {2, 0, 0}};
  EXPECT_THAT(compute_profile(fixture.get_scene(), Stage::before, line).values.at(2), ElementsAre(0, 5, 10));
  EXPECT_EQ(
      summarise_measurement(fixture.get_scene(), Stage::before, {MeasurementKind::box, {-0.4, -0.4, 0}, {2.4, 0.4, 0}})
          .at(2)
          .mean,
      5);
  EXPECT_THAT(format_profile_csv(fixture.get_scene(), false, line),
              HasSubstr("\"Magnitude before\"\n0,0,0,0\n1,-3,4,5\n"));
}

TEST_P(Measure, BoxStatisticsCoverEnclosedVoxels) {
  const RenderFixture fixture = make_ramp_fixture();
  const Measurement box{MeasurementKind::box, {0.9, 1.9, 0}, {2.1, 2.6, 0}};  // x = 1, 1.5, 2 and y = 2, 2.5
  const Summary actual = fixture.summarise_region(box);
  EXPECT_EQ(actual.count, 6);
  EXPECT_NEAR(actual.mean, 24, 1e-12);
  EXPECT_NEAR(actual.standard_deviation, std::sqrt(7.7), 1e-12);
  EXPECT_EQ(actual.min, 21);
  EXPECT_EQ(actual.max, 27);
  EXPECT_NEAR(compute_measurement_size(box), 0.84, 1e-12);
}

TEST_P(Measure, EllipseExcludesBoundingBoxCorners) {
  const RenderFixture fixture = make_ramp_fixture();
  const Measurement circle{MeasurementKind::ellipse, {5, 5, 0}, {15, 15, 0}};
  const Summary actual = fixture.summarise_region(circle);
  EXPECT_EQ(actual.count, 317);  // lattice points within a radius of 10
  EXPECT_NEAR(actual.mean, 110, 1e-9);
  EXPECT_EQ(actual.max, 160);
  EXPECT_NEAR(compute_measurement_size(circle), 25 * std::numbers::pi, 1e-9);
}

TEST_P(Measure, RegionsAndHistogramsSkipNanAndOutOfBoundsSamples) {
  const RenderFixture fixture(*backend, make_world_image(make_image_header({4, 2, 1}),
                                                         [](glm::dvec3 p) { return p == glm::dvec3(0) ? NAN : p.x; }));
  const Summary actual = fixture.summarise_region({MeasurementKind::box, {-9, -9, 0}, {9, 9, 0}});
  EXPECT_EQ(actual.count, 7);
  EXPECT_NEAR(actual.mean, 12 / 7.0, 1e-12);
  EXPECT_THAT(compute_histogram(sample_distribution(fixture.get_scene(), Stage::before, {}), {0, 3}, 3),
              ElementsAre(1, 2, 4));
  EXPECT_EQ(format_histogram_csv(fixture.get_scene(), false, {0, 4}, 2), "\"from\",\"to\",\"before\"\n0,2,3\n2,4,4\n");
}

TEST_P(Measure, SolidsHaveAnalyticVolumesAndMeans) {
  Header header = make_image_header({60, 50, 40});
  header.geometry.spacing = {0.5, 0.5, 0.8};
  const RenderFixture fixture(*backend, make_world_image(header, [](glm::dvec3 p) { return p.x + 2 * p.y + 3 * p.z; }));
  const glm::dvec3 centre(15.1, 12.2, 16.3);
  const glm::dvec3 right = glm::normalize(glm::dvec3(2, 1, 2));
  const glm::dvec3 down = glm::normalize(glm::dvec3(1, -2, 0));
  const glm::dvec3 half_diagonal = 5.0 * right + 4.0 * down + 3.0 * glm::cross(right, down);
  for (const auto& [solid, volume] : std::vector<std::pair<Measurement, double>>{
           {{MeasurementKind::sphere, centre, centre + 9.0 * right}, 972 * std::numbers::pi},
           {{MeasurementKind::cuboid, centre - half_diagonal, centre + half_diagonal, right, down}, 480}}) {
    EXPECT_NEAR(compute_measurement_size(solid), volume, 1e-9);
    const Summary summary = fixture.summarise_region(solid);
    EXPECT_NEAR(summary.count * 0.2, volume, 0.02 * volume);
    EXPECT_NEAR(summary.mean, centre.x + 2 * centre.y + 3 * centre.z, 0.2);
    EXPECT_EQ(std::ssize(sample_region(fixture.get_scene(), Stage::before, solid, 0).values), summary.count);
  }
}

TEST_P(Measure, FwhmOfAPeakOrADipAndAngles) {
  for (const double height : {80, -80}) {
    const auto get_value = [&](glm::dvec3 p) { return 100 + height * std::exp(-std::pow((p.x - 30.3) / 5, 2) / 2); };
    const RenderFixture fixture(*backend, make_world_image(make_image_header({64, 4, 1}), get_value));
    EXPECT_NEAR(fixture.summarise_region({MeasurementKind::line, {-9, 1, 0}, {63, 1, 0}}).fwhm, 2.3548 * 5, 0.06);
    EXPECT_TRUE(std::isnan(fixture.summarise_region({MeasurementKind::line, {0, 1, 0}, {28, 1, 0}}).fwhm));
  }
  EXPECT_DOUBLE_EQ(
      compute_measurement_size({.kind = MeasurementKind::angle, .from{3, 1, 1}, .to{0, 2, 1}, .vertex{1, 1, 1}}), 135);
}

TEST_P(Measure, RegionsHaveSnrCnrAndAnAnnotation) {
  RenderFixture fixture(*backend, make_image(make_image_header({40, 40, 1}), [](glm::ivec3 index, int) {
    return (index.x < 20 ? 10 : 50) + 2 * (index.y % 3);
  }));
  fixture.view.measurements = {{MeasurementKind::box, {5, 21, 0}, {5, 23, 0}},
                               {MeasurementKind::box, {30, 21, 0}, {30, 23, 0}}};
  EXPECT_THAT(format_measurements_csv(fixture.get_scene(), false), testing::EndsWith(",3,52,2,50,54,26,20,\n"));
  fixture.view.show_measurements = true;
  EXPECT_LT(find_text(fixture.build_first_overlay({400, 400}), "52 \u00b1 2").position.y, 215);
}

TEST_P(Measure, CsvContainsBothStagesAndEscapesNames) {
  RenderFixture fixture = make_ramp_fixture();
  fixture.filter_image(make_sigma_settings(0, 0));
  const Measurement line{MeasurementKind::line, {1, 1, 0}, {1.5, 1, 0}};
  fixture.view.measurements = {line};
  fixture.view.measurements[0].name = "=SUM(A1), \"left\"";
  EXPECT_THAT(
      format_measurements_csv(fixture.get_scene(), true),
      HasSubstr("\n\"'=SUM(A1), \"\"left\"\"\",line,0.5,mm,\"Value\",after,2,11.25,0.353553390593274,11,11.5,"));
  EXPECT_EQ(format_profile_csv(fixture.get_scene(), true, line),
            "\"distance (mm)\",\"Value before\",\"Value after\"\n0,11,11\n0.5,11.5,11.5\n");
}

TEST(AutomaticRange, UsesPercentilesUnlessHeaderHasDisplayRange) {
  Header header = make_image_header({1001, 1, 2});
  const Image image = make_world_image(header, [](glm::dvec3 p) { return p.x == 1000 ? 1e9 : p.x; });
  EXPECT_EQ(make_default_view(header, image.get_frame()).range, (ValueRange{5, 998}));
  header.display_range = {-160, 240};
  EXPECT_EQ(make_default_view(header, image.get_frame()).range, (ValueRange{-160, 240}));
}

TEST(Similarity, MatchesAnalyticValuesOnCheckerboard) {
  // Each 7 x 7 x 7 window has 171 voxels of one value and 172 of the other. The volume spans several tiles.
  const Header header = make_image_header({70, 40, 136}, VoxelType::float64);
  const auto make_checkerboard = [&](double low, double high) {
    return make_world_image(header, [=](glm::dvec3 p) { return std::fmod(p.x + p.y + p.z, 2) == 0 ? low : high; });
  };
  const Similarity actual =
      compute_similarity(make_checkerboard(10, 90).get_frame(), make_checkerboard(0, 100).get_frame(), {});
  double ssim = 0;
  for (const double fraction : {171 / 343.0, 172 / 343.0}) {
    const double a = 10 + 80 * fraction;
    const double b = 100 * fraction;
    const double variance = fraction * (1 - fraction) * 343 / 342;
    ssim += (2 * a * b + 1) / (a * a + b * b + 1) * (2 * 8000 * variance + 9) / ((6400 + 10000) * variance + 9) / 2;
  }
  EXPECT_NEAR(actual.psnr, 20, 1e-9);
  EXPECT_NEAR(actual.ssim, ssim, 1e-9);
  EXPECT_NEAR(compute_similarity(make_checkerboard(0, 100).get_frame(), make_checkerboard(0, 100).get_frame(), {}).ssim,
              1, 1e-12);
  EXPECT_THROW(
      compute_similarity(make_checkerboard(0, 1).get_frame(), Image(make_image_header({3, 3, 3})).get_frame(), {}),
      Error);
}

}  // namespace
}  // namespace clearslice::test
