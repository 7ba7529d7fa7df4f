#include "core/image/boxes.hpp"
#include "core/io/reader.hpp"
#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

class Convert : public CommandFixture {
 protected:
  Convert() {
    header.geometry = {.origin = {5, -7, 9}, .spacing = {0.5, 1, 2}, .unit = LengthUnit::mm, .is_patient_space = true};
    save_image("in.nrrd", make_noisy_stripes(header));
  }

  // Expects that `part` has the values and the world position of `box` of `whole`.
  void expect_part(const std::string& part, const std::string& whole, const Box& box, bool has_position = true) const {
    const Image cropped = read_image(temporary_directory / part);
    const Image image = read_image(temporary_directory / whole);
    ASSERT_EQ(cropped.get_header().size, box.size()) << part;
    for (int frame = 0; frame < image.get_header().frame_count; ++frame) {
      for_each_voxel(box, [&](glm::ivec3 index) {
        ASSERT_NEAR(cropped.get_frame(frame).at(index - box.begin), image.get_frame(frame).at(index), 0.01) << part;
      });
    }
    const glm::dvec3 shift =
        cropped.get_header().geometry.to_world(box.size() - 1) - image.get_header().geometry.to_world(box.end - 1);
    EXPECT_TRUE(!has_position || glm::length(shift) < 1e-4) << part;
  }

  nlohmann::json run_threshold(const std::string& arguments) const {
    return nlohmann::json::parse(run_arguments("threshold --json --force " + arguments).out);
  }

  Header header = make_image_header({64, 48, 40});
  const Box crop{{7, 11, 13}, {41, 30, 29}};
};

TEST_F(Convert, CropKeepsValuesAndWorldPositionInTheSameFormat) {
  for (const std::string extension : {".nii.gz", ".nrrd", ".mha", ".mrc", ".tif", ".ome.tif", ".npy"}) {
    ASSERT_THAT(run_arguments("convert in.nrrd whole" + extension), succeeds());
    ASSERT_THAT(run_arguments(std::format("convert whole{0} part{0} --crop 7:41,11:30,13:29", extension)), succeeds());
    expect_part("part" + extension, "whole" + extension, crop, extension != ".npy" && extension != ".ome.tif");
  }
  ASSERT_THAT(run_arguments("convert in.nrrd open.nrrd --crop :20,5:"), succeeds());
  expect_part("open.nrrd", "in.nrrd", {{0, 5, 0}, {20, 48, 40}});
}

TEST_F(Convert, CropOfAnImageDoesNotKeepTheSourcesDataWindow) {
  save_image("in.exr", make_noisy_stripes(make_image_header({64, 48, 1})));
  ASSERT_THAT(run_arguments("convert in.exr part.exr --crop 7:41,11:30"), succeeds());
  expect_part("part.exr", "in.exr", {{7, 11, 0}, {41, 30, 1}}, false);
}

TEST_F(Convert, CroppedResultEqualsThatPartOfTheWholeResult) {
  for (const std::string options : {"--auto", "--method bm4d", "--sigma-space 2 --sigma-range 30 --iterations 2"}) {
    ASSERT_THAT(run_arguments("filter --force in.nrrd whole.nrrd " + options), succeeds());
    for (const std::string memory : {" --memory 1G", " --memory 1M"}) {
      ASSERT_THAT(
          run_arguments(std::format("filter --force in.nrrd part.nrrd --crop 7:41,11:30,13:29 {}{}", options, memory)),
          succeeds());
      expect_part("part.nrrd", "whole.nrrd", crop);
    }
  }
}

TEST_F(Convert, BatchRepeatsAnInputForAnotherCrop) {
  ASSERT_THAT(run_filter_command("in.nrrd --output-dir out --crop 0:8,0:8,0:8"), succeeds());
  EXPECT_THAT(run_filter_command("in.nrrd --output-dir out --crop 0:8,0:8,0:8").out, HasSubstr("1 skipped"));
  EXPECT_THAT(run_filter_command("in.nrrd --output-dir out --crop 0:9,0:8,0:8 --force").out, HasSubstr("1 filtered"));
}

TEST_F(Convert, RejectsInvalidOptions) {
  for (const auto& [options, cause] :
       std::vector<std::pair<std::string, std::string>>{{"--crop 0:65,0:8,0:8", "spans 0:64,0:48,0:40"},
                                                        {"--crop 0:8,0:8,40:", "outside the data"},
                                                        {"--crop 8:8,0:8,0:8", "BEGIN < END"},
                                                        {"--crop 0:8", "not a region"},
                                                        {"--rescale 0,100", "needs --type"},
                                                        {"--rescale 100,0 --type uint8", "LOW less than HIGH"}}) {
    EXPECT_THAT(run_arguments("convert in.nrrd out.nrrd " + options), fails_in_one_line(2, cause));
  }
  EXPECT_THAT(run_arguments("convert in.nrrd in.nrrd --force"), fails_in_one_line(1, "write over the input"));
}

TEST_F(Convert, RescaleMapsTheRangeOntoTheTypeAndClamps) {
  const std::array<double, 6> values{-50, 100, 350, 1100, 5000, NAN};
  save_image("row.nrrd",
             make_image(make_image_header({6, 1, 1}), [&](glm::ivec3 index, int) { return values[index.x]; }));
  EXPECT_THAT(run_arguments("convert row.nrrd a.npy --rescale 100,1100 --type uint8").err, HasSubstr("NaN"));
  EXPECT_THAT(load_values("a.npy"), testing::ElementsAre(0, 0, 64, 255, 255, 0));
  ASSERT_THAT(run_arguments("convert row.nrrd b.npy --rescale 100,1100 --type float32"), succeeds());
  EXPECT_THAT(load_values("b.npy"), testing::ElementsAre(0, 0, 0.25, 1, 1, testing::IsNan()));
}

TEST_F(Convert, ThresholdWritesTheMaskAndItsVolume) {
  save_image("ramp.nrrd", make_image(header, [](glm::ivec3 index, int) { return index.y < 8 ? NAN : index.x; }));
  const nlohmann::json report = run_threshold("ramp.nrrd mask.nrrd --level 48 --memory 1M");
  EXPECT_EQ(report.at("fraction"), 0.25);
  EXPECT_EQ(report.at("volume"), 16 * 40 * 40);
  const Image mask = read_image(temporary_directory / "mask.nrrd");
  EXPECT_EQ(mask.get_header().geometry, header.geometry);
  EXPECT_EQ(mask.get_header().encoding.type, VoxelType::uint8);
  for_each_voxel(make_box(header.size),
                 [&](glm::ivec3 index) { ASSERT_EQ(mask.get_frame().at(index), index.y >= 8 && index.x >= 48); });
  EXPECT_EQ(run_threshold("ramp.nrrd mask.nrrd --level 48 --crop 40:56,:,:").at("fraction"), 0.5);
}

TEST_F(Convert, OtsuSeparatesTheClassesAtAnyOffsetAndMemoryLimit) {
  const Image stripes = make_noisy_stripes(header);
  header.encoding.type = VoxelType::float64;
  for (const double offset : {0.0, -1e9}) {
    save_image(std::format("{}.nrrd", -offset),
               make_image(header, [&](glm::ivec3 index, int) { return offset + stripes.get_frame().at(index); }));
    for (const char* memory : {"1G", "1M"}) {
      const nlohmann::json report =
          run_threshold(std::format("./{}.nrrd mask.npy --level Otsu --memory {}", -offset, memory));
      EXPECT_EQ(report.at("level"), offset + 119.5);
      EXPECT_EQ(report.at("fraction"), 0.5);
    }
  }
}

TEST_F(Convert, ThresholdWithAFilterOptionUsesTheDenoisedData) {
  ASSERT_THAT(run_filter_command("in.nrrd clean.nrrd"), succeeds());
  const double expected = run_threshold("clean.nrrd a.npy --level 160").at("fraction");
  EXPECT_EQ(run_threshold("in.nrrd b.npy --level 160 --sigma-space 1 --sigma-range 30").at("fraction"), expected);
  EXPECT_LT(run_threshold("in.nrrd c.npy --level 160").at("fraction"), expected - 0.05);
}

TEST_F(Convert, ThresholdRejectsAmbiguousData) {
  save_image("two.nrrd", make_noisy_stripes(make_image_header({16, 16, 1}, VoxelType::uint8, 2)));
  EXPECT_THAT(run_arguments("threshold two.nrrd out.npy --level 5"), fails_in_one_line(2, "2 channels"));
  EXPECT_THAT(run_arguments("threshold two.nrrd out.npy --level 5 --channel 2"), fails_in_one_line(2, "0 to 1"));
  save_image("flat.nrrd", make_image(header, [](glm::ivec3, int) { return 3; }));
  EXPECT_THAT(run_arguments("threshold flat.nrrd out.npy --level otsu"), fails_in_one_line(1, "two distinct values"));
}

}  // namespace
}  // namespace clearslice::test
