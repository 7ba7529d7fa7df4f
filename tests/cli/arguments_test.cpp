// Argument parsing, and the properties of outputs that depend on the identity of the inputs.

#include "core/io/digest.hpp"
#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

class Arguments : public CommandFixture {
 protected:
  void SetUp() override {
    Header header = make_image_header({8, 8, 8}, VoxelType::int16);
    header.geometry.unit = LengthUnit::mm;
    save_image("in.nii", make_noisy_stripes(header));
  }

  std::vector<double> filter_with_options(const std::string& options) {
    EXPECT_THAT(run_arguments("filter in.nii out.npy --force --sigma-range 30 " + options), succeeds());
    return load_values("out.npy");
  }

  fs::perms get_permissions(const std::string& name) const {
    return fs::status(temporary_directory / name).permissions();
  }
};

TEST_F(Arguments, ParsingIgnoresCaseWhitespaceAndUnitSpelling) {
  const std::vector<double> expected = filter_with_options("--sigma-space 1.27mm --shape box --type float32");
  for (const char* length : {"1.27MM", "'1.27 mm '", "0.05in", "12700000\u00c5", "12700000\u212b", "1270Microns"}) {
    EXPECT_THAT(
        filter_with_options("--shape 'Box ' --type FLOAT32 --device CPU --memory '1G ' --sigma-space "s + length),
        testing::Pointwise(testing::DoubleNear(1e-4), expected))
        << length;
  }
  EXPECT_THAT(run_arguments("filter in.nii out.npy --sigma-space 2ft"), fails_in_one_line(2, "'ft'"));
}

TEST_F(Arguments, ADoubleDashEndsTheOptions) {
  fs::copy(temporary_directory / "in.nii", temporary_directory / "-in.nii");
  EXPECT_THAT(run_filter_command("-- -in.nii --out.nii"), succeeds());
  EXPECT_TRUE(fs::exists(temporary_directory / "--out.nii"));
}

TEST_F(Arguments, RejectsDecimalCommaInVolumeSpacing) {
  EXPECT_THAT(run_arguments("info in.nii --spacing 4,5um"), fails_in_one_line(2, "4.5um"));
  EXPECT_THAT(run_arguments("render in.nii out.png --spacing 4,5um"), fails_in_one_line(2, "4x5um"));
  EXPECT_THAT(run_arguments("info in.nii --spacing 4x5mm").out, HasSubstr("4 x 5 x 1 mm"));
  write_bytes("stored.json",
              R"({"clearslice": "workspace", "version": 1, "data": "in.nii", "read": {"spacing": "4,5um"}})");
  EXPECT_THAT(run_arguments("render stored.json out.png"), succeeds())
      << "format version 1 stores two spacings with a comma";
}

TEST_F(Arguments, AnUnknownWorkspaceSectionIsAnError) {
  write_bytes("a.json", R"({"clearslice": "workspace", "version": 1, "data": "in.nii", "filters": {}})");
  EXPECT_THAT(run_arguments("render a.json out.png"), fails_in_one_line(1, "\"filters\""));
}

TEST_F(Arguments, BatchDistinguishesInputsWithEqualNameSizeAndTimestamp) {
  for (const int seed : {1, 2}) {
    fs::create_directory(temporary_directory / std::to_string(seed));
    const fs::path input =
        save_image(std::to_string(seed) + "/scan.npy", make_noisy_stripes(make_image_header({8, 8, 8}), seed));
    fs::last_write_time(input, fs::last_write_time(temporary_directory / "in.nii"));
  }
  EXPECT_THAT(run_filter_command("1/scan.npy --output-dir out --force").out, HasSubstr("1 filtered"));
  EXPECT_THAT(run_filter_command("1/scan.npy --output-dir out --force").out, HasSubstr("1 skipped"));
  EXPECT_THAT(run_filter_command("2/scan.npy --output-dir out --force").out, HasSubstr("1 filtered"));
  EXPECT_EQ(compute_digest(""), "99aa06d3014798d86001c324468d497f") << "the published XXH3 test vector";
}

TEST_F(Arguments, OutputPermissionsDoNotExceedInputPermissions) {
  using enum fs::perms;
  const auto run_filter_with_umask = [&](const std::string& paths) {
    return run_shell("umask 022 && \"$0\" filter --force --sigma-space 1 --sigma-range 9 " + paths);
  };
  ASSERT_THAT(run_filter_with_umask("in.nii old.nii"), succeeds());
  fs::permissions(temporary_directory / "old.nii", owner_read | owner_write | group_read | others_read);
  fs::create_directory(temporary_directory / "private");
  fs::permissions(temporary_directory / "private", owner_all);
  ASSERT_THAT(run_filter_with_umask("old.nii private/a.nii"), succeeds());
  EXPECT_EQ(get_permissions("private/a.nii"), get_permissions("old.nii"));
  ASSERT_THAT(run_filter_with_umask("private/a.nii moved.nii"), succeeds());

  fs::permissions(temporary_directory / "in.nii", owner_read);
  for (const char* output : {"old.nii", "a.mhd", "slices/"})
    ASSERT_THAT(run_filter_with_umask("in.nii "s + output), succeeds());
  for (const char* name : {"moved.nii", "old.nii", "a.mhd", "a.raw", "slices", "slices/filtered_0000.tif"})
    EXPECT_EQ(get_permissions(name) & (group_all | others_all), none) << name;
}

TEST_F(Arguments, TimeSweepMeasuresEveryFrame) {
  Header header = make_image_header({4, 4, 2});
  header.frame_count = 3;
  save_image("series.nii", make_image(header, [](glm::ivec3, int frame) { return 10 * (frame + 1); }));
  ASSERT_THAT(
      run_arguments(
          "render series.nii out.png --plane xy --size 32x32 --sweep time --measure box:0,0,0:3,3,0 --csv out.csv"),
      succeeds());
  EXPECT_THAT(read_file(temporary_directory / "out.csv"),
              testing::ContainsRegex(",frame\n.*,16,10,0,10,10,,,,0\n.*,16,20,0,20,20,,,,1\n.*,16,30,0,30,30,,,,2\n$"));
}

}  // namespace
}  // namespace clearslice::test
