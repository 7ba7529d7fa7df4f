#include <cmath>
#include <glm/geometric.hpp>

#include "tests/render/command_fixture.hpp"

namespace clearslice::test {
namespace {

using Slice = CommandTest;

TEST_F(Slice, ObliquePlaneHasAnalyticValuesAndGeometry) {
  const Image plane = run_and_read_output(
      "slice scan.nrrd out.nrrd --center 19,15,11 --right 3,4,0 --down 0,0,-2 --pixel 0.5 --size 7x4");
  ASSERT_EQ(plane.get_header().size, glm::ivec3(7, 4, 1));
  EXPECT_EQ(plane.get_header().encoding.type, VoxelType::float32);
  for (int j = 0; j < 4; ++j) {
    for (int i = 0; i < 7; ++i) {
      const glm::dvec3 world =
          glm::dvec3(19, 15, 11) + (i - 3) * 0.5 * glm::dvec3(0.6, 0.8, 0) - glm::dvec3(0, 0, (j - 1.5) * 0.5);
      EXPECT_NEAR(plane.get_frame().at({i, j, 0}), glm::dot(world, {1, 2, 3}), 1e-4);
      EXPECT_LT(glm::distance(plane.get_header().geometry.to_world({i, j, 0}), world), 1e-6);
    }
  }
}

TEST_F(Slice, AxisAlignedPlanesEqualStoredVoxels) {
  const Image axial = run_and_read_output("slice scan.nrrd out.npy --plane axial --index 3 --frame 2");
  EXPECT_EQ(axial.get_header().size, glm::ivec3(20, 16, 1));
  EXPECT_EQ(axial.get_frame().at({5, 7, 0}), 10 + 28 + 18 + 100);
  // The first row is the superior slice in the coronal plane, and slice 0 in the xz plane.
  EXPECT_EQ(run_and_read_output("slice scan.nrrd out.tif --plane coronal").get_frame().at({}), 32 + 66);
  EXPECT_EQ(run_and_read_output("slice scan.nrrd out.tif --plane xz").get_frame().at({}), 32);
  EXPECT_EQ(run_and_read_output("slice scan.nrrd out.tif --plane yz --index 1").get_frame().at({3, 2, 0}), 2 + 12 + 12);
}

TEST_F(Slice, TiffStoresPixelSizeAndPlanePosition) {
  EXPECT_EQ(run_and_read_output("slice scan.nrrd out.tif --plane coronal --index 1").get_header().geometry.spacing.x,
            2);
  EXPECT_THAT(read_file(directory / "out.tif"),
              testing::HasSubstr("--center 19,2,11 --right 1,0,0 --down 0,0,-1 --pixel 2"));
}

TEST_F(Slice, ReducesSlabsAndWritesNanOutsideVolume) {
  EXPECT_NEAR(run_and_read_output("slice scan.nrrd out.npy --index 5 --slab 3mm --combine min").get_frame().at({}),
              3 * 8.5, 1e-5);
  const Image wide = run_and_read_output("slice scan.nrrd out.npy --index 0 --pixel 2 --size 22x16");
  EXPECT_TRUE(std::isnan(wide.get_frame().at({0, 0, 0})));
  EXPECT_EQ(wide.get_frame().at({2, 0, 0}), 2);
}

TEST_F(Slice, FilteredPlaneEqualsPlaneOfFilteredVolume) {
  write_image(directory / "noise.nrrd", make_image(make_image_header({24, 20, 30}), compute_hash_noise));
  const std::string settings = " --sigma-space 1 --sigma-range 50 --iterations 2";
  run_and_read_output("filter noise.nrrd filtered.nrrd" + settings);
  for (const std::string plane : {" --index 14", " --plane yz", " --center 9,9,9 --right 1,1,1 --down 0,1,-1"}) {
    const std::string slice = plane + settings;
    EXPECT_LE(compute_max_difference(run_and_read_output("slice noise.nrrd a.nrrd" + slice),
                                     run_and_read_output("slice filtered.nrrd b.nrrd" + plane)),
              0.005);
  }
}

TEST_F(Slice, ExportsVectorFieldAsCsvOrMagnitudes) {
  Header header = make_image_header({2, 1, 3});
  header.channel_count = 2;
  header.kind = ChannelKind::vector;
  header.geometry = {.origin = {10, 0, 0}, .unit = LengthUnit::mm};
  write_image(directory / "flow.nrrd", make_image(header, [](glm::ivec3 index, int c) {
                return index.x == 1 ? NAN : (index.z == 0 ? -2.0 : 1.0) * (3 + c);
              }));
  ASSERT_EQ(run_command("slice flow.nrrd flow.csv --plane xy").exit_code, 0);
  EXPECT_EQ(read_file(directory / "flow.csv"),
            "\"column\",\"row\",\"x (mm)\",\"y (mm)\",\"z (mm)\",\"X\",\"Y\"\n0,0,10,0,1,3,4\n1,0,11,0,1,,\n");
  // The slab reduction applies to the magnitudes, not to the individual components.
  const Image speeds = run_and_read_output("slice flow.nrrd speed.npy --plane xy --magnitude --slab 2 --combine max");
  EXPECT_EQ(speeds.get_header().channel_count, 1);
  EXPECT_EQ(speeds.get_frame().at({0, 0, 0}), 10);
  expect_failure("slice scan.nrrd out.npy --magnitude", 2, "vector field");
  expect_failure("slice flow.nrrd flow.csv", 1, "--force");
}

TEST_F(Slice, RejectsInvalidRequestsWithOneLineError) {
  expect_failure("slice scan.nrrd out.npy --index 12", 2, "0 to 11");
  expect_failure("slice scan.nrrd out.npy --frame 3", 2, "0 to 2");
  expect_failure("slice scan.nrrd out.npy --channel 1", 2, "no channel 1");
  expect_failure("slice scan.nrrd out.npy --right 1,0,0", 2, "--down");
  expect_failure("slice scan.nrrd out.npy --right 1,0,0 --down -2,0,0", 2, "two different directions");
  expect_failure("slice scan.nrrd out.npy --pixel 1e-6", 2, "limit");
  expect_failure("slice scan.nrrd out.nrrd --type int8", 1, "out.nrrd");
  expect_failure("slice scan.nrrd scan.nrrd --force", 1, "input");
  expect_failure("slice lost.nrrd out.npy", 1, "lost.nrrd");
}

}  // namespace
}  // namespace clearslice::test
