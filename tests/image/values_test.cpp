#include <gmock/gmock.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/image/convert.hpp"
#include "core/image/statistics.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Image make_row(const std::vector<double>& values, Encoding encoding = {}) {
  Header header = make_image_header({values.size(), 1, 1});
  header.encoding = encoding;
  return make_image(header, [&](glm::ivec3 index, int) { return values[index.x]; });
}

TEST(Statistics, ExcludeNanAndInfinity) {
  const Statistics result = compute_statistics(make_row({1, NAN, 5, INFINITY, -INFINITY}).get_frame());
  EXPECT_EQ(result.min, 1);
  EXPECT_EQ(result.max, 5);
  EXPECT_EQ(result.mean, 3);
  EXPECT_EQ(result.finite_count, 2);
}

TEST(Statistics, UsePhysicalValuesWithNegativeSlope) {
  const Statistics result = compute_statistics(make_row({10, -30, 2}, {VoxelType::uint16, -2, 10}).get_frame());
  EXPECT_EQ(result.min, -30);
  EXPECT_EQ(result.max, 10);
  EXPECT_DOUBLE_EQ(result.mean, -6);
}

TEST(Convert, RoundsToNearestAndRejectsOutOfRangeValues) {
  Image bytes(make_image_header({3, 1, 1}, VoxelType::uint8));
  convert_voxels(make_row({-0.4, 7.6, 255.4}).get_frame(), bytes.get_frame());
  EXPECT_THAT(get_physical_values(bytes.get_frame()), ElementsAre(0, 8, 255));
  for (const double unrepresentable : {-1.0, 255.5, double{NAN}}) {
    EXPECT_THAT([&] { convert_voxels(make_row({0, unrepresentable, 0}).get_frame(), bytes.get_frame()); },
                ThrowsMessage<Error>(HasSubstr("does not fit uint8")));
  }
}

TEST(Geometry, InterpolatesUnevenSlicePositions) {
  const Geometry geometry{.origin = {0, 0, 10}, .spacing = {1, 1, 2}, .slice_positions = {0, 1, 2, 5, 8}};
  EXPECT_DOUBLE_EQ(geometry.to_world({0, 0, 3}).z, 15);
  EXPECT_DOUBLE_EQ(geometry.to_index({0, 0, 13.5}).z, 2.5);
  EXPECT_DOUBLE_EQ(geometry.to_index({0, 0, 9.5}).z, -0.5);
  EXPECT_DOUBLE_EQ(geometry.to_index({0, 0, 19.5}).z, 4.5);
}

TEST(Geometry, ConvertsLengthsToPixelsOfMinimumSpacing) {
  const Geometry geometry{.spacing = {2, 4, 0.5}, .unit = LengthUnit::um};
  EXPECT_DOUBLE_EQ(geometry.to_pixels(parse_length("0.002mm"), true), 4);
  EXPECT_DOUBLE_EQ(geometry.to_pixels(parse_length("2 \u00b5m"), false), 1);
  EXPECT_DOUBLE_EQ(geometry.to_pixels(parse_length("1e-30"), true), 1e-30);
  EXPECT_THROW(Geometry().to_pixels(parse_length("1mm"), true), UsageError);
}

TEST(FilterSettings, RoundTripThroughText) {
  FilterSettings settings;
  get_filter_field("sigma-space").parse(settings, "1.5mm, 2");
  get_filter_field("sigma-range").parse(settings, "0.1");
  get_filter_field("per-slice").parse(settings, "true");
  get_filter_field("precision").parse(settings, "double");
  EXPECT_EQ(to_flags(settings), "--sigma-space 1.5mm,2 --sigma-range 0.1 --per-slice --precision double");

  FilterSettings copy;
  for (const FilterField& field : get_filter_fields()) field.parse(copy, field.print(settings));
  EXPECT_EQ(copy, settings);
}

TEST(FilterSettings, RejectInvalidValuesWithoutModification) {
  FilterSettings settings;
  for (const auto& [key, text] : {std::pair{"sigma-space", "-1"},
                                  {"sigma-space", "1ft"},
                                  {"sigma-range", "nan"},
                                  {"sigma-range", "1,,2"},
                                  {"iterations", "0"},
                                  {"iterations", "1.5"},
                                  {"shape", "disc"},
                                  {"radius", "mm"}}) {
    EXPECT_THROW(get_filter_field(key).parse(settings, text), UsageError) << key << ' ' << text;
  }
  EXPECT_EQ(settings, FilterSettings());
}

}  // namespace
}  // namespace clearslice::test
