#include <gmock/gmock.h>

#include <atomic>
#include <cfloat>

#include "core/base/random.hpp"
#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"
#include "pipeline/filtered_block.hpp"
#include "tests/denoise/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

Image make_impulse(const Header& header, double height = 1) {
  return make_image(header, [&](glm::ivec3 index, int) { return index == header.size / 2 ? height : 0; });
}

Image make_noise_image(const Header& header, double level = 100, double sigma = 20) {
  return make_image(header, [&, i = 0](glm::ivec3, int) mutable { return level + sigma * generate_normal(i++); });
}

class Filter : public BackendFixture {
 protected:
  std::vector<double> filter_values(const Image& image, std::string_view settings) {
    return run_filter(*backend, image, parse_settings(settings), image.get_header().encoding);
  }
};
CLEARSLICE_ON_EACH_BACKEND(Filter);

TEST_P(Filter, GivesTheKnownValuesOnThreeByThree) {
  const Image image = make_impulse(make_image_header({3, 3, 1}), 10);
  EXPECT_NEAR(filter_values(image, "sigma-space=1 sigma-range=10 radius=1 shape=box")[4], 2.972618, 2e-5);
  EXPECT_NEAR(filter_values(image, "sigma-space=1 sigma-range=10 radius=1")[4], 4.046097, 2e-5);
}

TEST_P(Filter, SpreadsAnImpulseAsAGaussian) {
  const char* const settings = "sigma-space=1 sigma-range=1e6 radius=3 shape=box";
  const std::vector<double> result_2d = filter_values(make_impulse(make_image_header({9, 9, 1})), settings);
  EXPECT_NEAR(result_2d[40], 0.159241, 2e-6);
  EXPECT_NEAR(result_2d[41], 0.096585, 2e-6);
  const std::vector<double> result_3d = filter_values(make_impulse(make_image_header({9, 9, 9})), settings);
  EXPECT_NEAR(result_3d[364], 0.063545, 2e-6);
  for (const int step : {1, 9, 81}) EXPECT_NEAR(result_3d[364 + step], 0.038542, 2e-6);
}

TEST_P(Filter, LeavesConstantsUnchanged) {
  for (const double constant : {0, 1000, -1000, 65535}) {
    const Image image = make_image(make_image_header({8, 8, 8}), [&](glm::ivec3, int) { return constant; });
    EXPECT_THAT(filter_values(image, "sigma-space=2 sigma-range=10"), Each(constant));
  }
}

TEST_P(Filter, KeepsFlatRegionsExact) {
  const Image image =
      make_image(make_image_header({40, 9, 1}), [](glm::ivec3 index, int) { return index.x == 39 ? 0.2F : 0.1F; });
  const std::vector<double> result = filter_values(image, "sigma-space=2 sigma-range=0.37 iterations=2");
  EXPECT_THAT(std::span(result).first(25), Each(0.1F));
}

TEST_P(Filter, DefaultRadiusIsEightAtSigmaThree) {
  const std::vector<double> result =
      filter_values(make_impulse(make_image_header({21, 21, 1})), "sigma-space=3 sigma-range=1e6");
  for (const int step : {1, -1, 21, -21}) {
    EXPECT_NEAR(result[220 + 8 * step] / result[220], std::exp(-64.0 / 18), 1e-5);
    EXPECT_EQ(result[220 + 9 * step], 0);
  }
  for (int i = 0; i < 441; ++i) EXPECT_NEAR(result[i], result[440 - i], 1e-7);
}

TEST_P(Filter, KeepsNanAndInfinityAndGivesThemNoWeight) {
  const Image image = make_image(make_image_header({9, 9, 1}), [](glm::ivec3 index, int) {
    return index == glm::ivec3(2, 2, 0)
               ? NAN
               : (index == glm::ivec3(3, 2, 0) ? INFINITY : (index.x + index.y == 16 ? 500 : 5));
  });
  for (const char* const settings : {"sigma-space=1 sigma-range=1", "sigma-space=1 sigma-range=1 sigma-guide=0.5"}) {
    const std::vector<double> result = filter_values(image, settings);
    EXPECT_TRUE(std::isnan(result[20]));
    EXPECT_EQ(result[21], INFINITY);
    EXPECT_EQ(std::ranges::count(result, 5.0), 78);
  }
}

TEST_P(Filter, ReturnsTheInputForVanishingSigmas) {
  const Image image = make_image(make_image_header({8, 5, 1}), [](glm::ivec3 index, int) { return index.x / 4; });
  for (const char* const settings : {"sigma-space=1 sigma-range=0", "sigma-space=0 sigma-range=1",
                                     "sigma-space=1 sigma-range=1e-30", "sigma-space=1e-30 sigma-range=1",
                                     "sigma-space=1e-30 sigma-range=1 radius=2", "sigma-space=1 sigma-range=1e-320"}) {
    EXPECT_EQ(filter_values(image, settings), get_physical_values(image.get_frame())) << settings;
  }
}

TEST_P(Filter, KeepsASixteenBitStep) {
  const Image image = make_image(make_image_header({16, 7, 1}, VoxelType::uint16),
                                 [](glm::ivec3 index, int) { return index.x < 8 ? 10000 : 50000; });
  EXPECT_EQ(filter_values(image, "sigma-space=2 sigma-range=655"), get_physical_values(image.get_frame()));
}

TEST_P(Filter, SupportsAWindowLargerThanTheImage) {
  EXPECT_TRUE(matches_reference(*backend, make_noise_image(make_image_header({2, 2, 1})),
                                parse_settings("sigma-space=30 sigma-range=25 radius=67")));
  EXPECT_TRUE(matches_reference(*backend, make_noise_image(make_image_header({3, 2, 1})),
                                parse_settings("sigma-space=120 sigma-range=25")));
  EXPECT_TRUE(matches_reference(*backend, make_noise_image(make_image_header({5, 3, 4})),
                                parse_settings("sigma-space=6 sigma-range=25 radius=13 shape=box")));
}

TEST_P(Filter, MatchesTheReferenceAtSigmaTwentyOne) {
  EXPECT_TRUE(matches_reference(*backend, make_noise_image(make_image_header({256, 256, 1})),
                                parse_settings("sigma-space=21 sigma-range=25")));
}

TEST_P(Filter, EngineIsReusableAfterCancellation) {
  const Image image = make_noise_image(make_image_header({4096, 1500, 1}));
  const auto volume = backend->load(image.get_frame(), {});
  const auto engine = backend->make_engine();
  const auto method = make_method(parse_settings("sigma-space=28 sigma-range=25"), image.get_header());
  Box box = make_box(image.get_header().size);
  const DenoiseJob job{
      {volume->get_source()}, compute_statistics(image.get_frame()), {volume->get_result()}, {&box, 1}};
  std::atomic<int> poll_count = 0;
  double last_fraction = 0;
  const ProgressCallbacks progress{[&] { return ++poll_count > 6; },
                                   [&](double fraction) { last_fraction = fraction; }};
  EXPECT_THROW(engine->denoise(*method, job, progress), Cancelled);
  EXPECT_LT(last_fraction, 1);

  box = {{0, 0, 0}, {4, 4, 1}};
  engine->denoise(*method, job, {});
  Image corner(make_image_header(box.size()));
  volume->download(box, corner.get_frame());
  EXPECT_THAT(get_physical_values(corner.get_frame()), Each(testing::DoubleNear(100, 40)));
}

TEST_P(Filter, AddressesABlockByTheIndicesOfItsFrame) {
  Header header = make_image_header({40, 30, 24});
  for (int z = 0; z < 24; ++z) header.geometry.slice_positions.push_back(z + 0.3 * (z % 3));
  const Image image = make_noise_image(header);
  const FilterSettings settings = parse_settings("sigma-space=0.8 sigma-range=25 sigma-guide=0.4 iterations=2");
  const auto method = make_method(settings, header);
  const Box core{{17, 13, 15}, {23, 18, 18}};
  const Box padded = core.expand_by(method->get_halo()).clip_to(make_box(header.size));
  Image block(make_image_header(padded.size()));
  copy_box(image.get_frame(), padded, block.get_frame());

  FilteredBlock filtered_block({padded, block.get_frame()}, backend, {});
  filtered_block.denoise(*method, {&core, 1}, {});
  Image result(make_image_header(core.size()));
  filtered_block.download(core, result.get_frame());
  const std::vector<double> expected = compute_reference(image, settings);
  for_each_voxel(core, [&](glm::ivec3 index) {
    EXPECT_NEAR(result.get_frame().at(index - core.begin), expected[image.get_frame().get_offset(index)], 25e-4);
  });
}

TEST_P(Filter, MeasuresDistanceWithTheSpacing) {
  Header header = make_image_header({11, 11, 5});
  header.geometry = {.spacing = {0.5, 0.5, 2}, .unit = LengthUnit::mm};
  const std::vector<double> result = filter_values(make_impulse(header), "sigma-space=1mm sigma-range=1e9");
  EXPECT_NEAR(result[303] / result[302], 0.882497, 1e-5);
  EXPECT_NEAR(result[302 + 121] / result[302], 0.135335, 1e-5);
}

TEST_P(Filter, WindowExcludesSlicesBeyondAWideGap) {
  Header header = make_image_header({4, 4, 5});
  header.geometry = {.spacing = {1, 1, 2}, .unit = LengthUnit::mm, .slice_positions = {0, 1, 2, 5, 8}};
  const Image image =
      make_image(header, [&](glm::ivec3 index, int) { return 100 * header.geometry.slice_positions[index.z]; });
  const std::vector<double> result = filter_values(image, "sigma-space=0.8mm sigma-range=1e6");
  EXPECT_LT(result[2 * 16], 190);
  EXPECT_EQ(result[3 * 16], 500);
  EXPECT_EQ(result[4 * 16], 800);
}

TEST_P(Filter, UsesDoubleForIntegersThatFloatCannotHold) {
  const Image image = make_noise_image(make_image_header({20, 9, 1}, VoxelType::int32), 2e9, 10);
  const FilterSettings settings = parse_settings("sigma-space=1 sigma-range=15");
  const std::vector<double> expected = compute_reference(image, settings);
  EXPECT_THAT(filter_values(image, "sigma-space=1 sigma-range=15"),
              testing::Pointwise(testing::DoubleNear(0.501), expected));
}

TEST_P(Filter, TreatsTheLargestFloatAsAnOrdinaryValue) {
  for (const int channels : {1, 3}) {
    const Image image = make_image(
        make_image_header({12, 9, 1}, VoxelType::float32, channels), [i = 0](glm::ivec3 index, int c) mutable {
          return index.x < 3 && c == 0 ? -FLT_MAX : (index.x == 3 && c == 0 ? FLT_MAX : generate_normal(i++));
        });
    EXPECT_TRUE(matches_reference(*backend, image, parse_settings("sigma-space=1.5 sigma-range=0.7")));
  }
}

TEST(BilateralSettings, RejectsInvalidAndOutOfRangeValues) {
  const auto bind_make_method = [](const char* settings, const Header& header) {
    return [=] { make_method(parse_settings(settings), header); };
  };
  const Header volume = make_image_header({4, 4, 4});
  const Header photo = make_image_header({4, 4, 1}, VoxelType::uint8, 3);
  EXPECT_THAT(bind_make_method("sigma-space=1e9 sigma-range=1", volume),
              ThrowsMessage<UsageError>(HasSubstr("limit of 100 in 3D")));
  EXPECT_THAT(bind_make_method("sigma-space=1 sigma-range=1 sigma-guide=26", photo),
              ThrowsMessage<UsageError>(HasSubstr("limit of 25")));
  EXPECT_THAT(bind_make_method("sigma-space=1mm sigma-range=1", photo),
              ThrowsMessage<UsageError>(HasSubstr("states its unit")));
  EXPECT_THAT(bind_make_method("sigma-space=1,5 sigma-range=1", volume),
              ThrowsMessage<UsageError>(HasSubstr("has 1 channel")));
  EXPECT_THAT(bind_make_method("sigma-space=1 sigma-range=1,2,3", photo),
              ThrowsMessage<UsageError>(HasSubstr("joint channels take one")));
}

}  // namespace
}  // namespace clearslice::test
