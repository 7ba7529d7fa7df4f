#include <format>

#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

TEST_F(CommandFixture, InfoPrintsValuesAndCoordinates) {
  Header header = make_image_header({4, 3, 2}, VoxelType::int16);
  header.geometry = {.origin = {10, 20, 30}, .spacing = {0.5, 1, 2}, .unit = LengthUnit::mm, .is_patient_space = true};
  save_image("a.nii.gz", make_index_ramp(header));
  const auto json = nlohmann::json::parse(run_arguments("info a.nii.gz --json --at 3,2,1 --at 0,0").out);
  const auto expected =
      nlohmann::json::parse(R"({"size": [4, 3, 2], "channels": 1, "frames": 1, "type": "int16", "spacing": [0.5, 1, 2],
      "unit": "mm", "min": 0, "max": 73, "mean": 36.5, "probes": [{"index": [3, 2, 1], "value": [73], "lps": [11.5, 22, 32]},
      {"index": [0, 0, 0], "value": [0], "lps": [10, 20, 30]}]})");
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(json.at(key), value) << key;
  EXPECT_THAT(run_arguments("info a.nii.gz --spacing 7um").out, HasSubstr("7 x 7 x 7 um"));
  EXPECT_THAT(run_arguments("info a.nii.gz --at 4,0,0"), fails_in_one_line(2, "outside"));
}

TEST_F(CommandFixture, FilterComputesKnownValueAndRecordsSettings) {
  save_image("in.npy", make_image(make_image_header({3, 3, 1}),
                                  [](glm::ivec3 index, int) { return index.x == 1 && index.y == 1 ? 10 : 0; }));
  const ProcessResult outcome =
      run_arguments("filter in.npy out.nii --sigma-space 1 --sigma-range 10 --radius 1 --shape box");
  EXPECT_THAT(outcome, succeeds());
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_NEAR(load_values("out.nii")[4], 2.972618, 1e-5);
  EXPECT_THAT(read_file(temporary_directory / "out.nii"),
              HasSubstr("--sigma-space 1 --sigma-range 10 --radius 1 --shape box"));
}

TEST_F(CommandFixture, PrintedAutomaticSettingsReproduceTheResult) {
  save_image("in.nii", make_noisy_stripes(make_image_header({40, 30, 12})));
  const ProcessResult outcome = run_arguments("filter in.nii auto.npy");
  ASSERT_THAT(outcome.out, testing::StartsWith("--sigma-space "));
  EXPECT_THAT(run_arguments("filter in.nii again.npy " + outcome.out), succeeds());
  EXPECT_EQ(load_values("again.npy"), load_values("auto.npy"));
  EXPECT_NE(load_values("again.npy"), load_values("in.nii"));
}

TEST_F(CommandFixture, FiltersFramesIndependently) {
  Header header = make_image_header({5, 4, 3});
  header.frame_count = 3;
  save_image("in.nii", make_image(header, [](glm::ivec3, int frame) { return frame; }));
  ASSERT_THAT(run_filter_command("in.nii out.nii"), succeeds());
  EXPECT_THAT(get_physical_values(load_image("out.nii").get_frame(1)), testing::Each(1));
}

TEST_F(CommandFixture, DoesNotFilterAcrossSliceGapWiderThanRadius) {
  Header header = make_image_header({4, 4, 5}, VoxelType::uint16);
  header.geometry = {
      .spacing = {1, 1, 2}, .unit = LengthUnit::mm, .is_patient_space = true, .slice_positions = {0, 1, 2, 5, 8}};
  save_image("in.dcm",
             make_image(header, [&](glm::ivec3 index, int) { return 100 * header.geometry.slice_positions[index.z]; }));
  ASSERT_THAT(run_arguments("filter in.dcm out/ --sigma-space 0.8mm --sigma-range 1000"), succeeds());
  const Image image = load_image("out");
  EXPECT_GT(image.get_frame().at({1, 1, 0}), 0);
  EXPECT_EQ(image.get_frame().at({1, 1, 3}), 500);
  EXPECT_EQ(image.get_frame().at({1, 1, 4}), 800);
}

TEST_F(CommandFixture, ErrorsPrintOneLineAndCreateNoFiles) {
  save_image("in.nii",
             make_image(make_image_header({64, 64, 8}), [](glm::ivec3 index, int) { return index.x * index.y; }));
  write_bytes("old.nii", "old");
  EXPECT_THAT(run_filter_command("in.nii old.nii"), fails_in_one_line(1, "--force"));
  EXPECT_THAT(run_filter_command("in.nii in.nii --force"), fails_in_one_line(1, "write over the input"));
  EXPECT_THAT(run_filter_command("in.nii out.nii --type uint8"), fails_in_one_line(1, "does not fit uint8"));
  EXPECT_THAT(run_filter_command("in.nii out.png"), fails_in_one_line(1, "one image"));
  EXPECT_THAT(run_filter_command("in.nii nowhere/out.nii"), fails_in_one_line(1, "nowhere does not exist"));
  EXPECT_THAT(run_filter_command("missing.nii out.nii"), fails_in_one_line(1, "missing.nii"));
  EXPECT_THAT(run_filter_command("in.nii out.nii --radius 1mm"), fails_in_one_line(2, "in.nii: the length 1mm"));
  for (const char* arguments : {"in.nii", "in.nii a.nii b.nii", "in.nii out.nii --memory 5", "in.nii out/ --part 0/2",
                                "in.nii out.nii --part 1/2"}) {
    EXPECT_THAT(run_filter_command(arguments), fails_in_one_line(2, "")) << arguments;
  }
  EXPECT_THAT(temporary_directory.list_paths(), ElementsAre("in.nii", "old.nii"));
}

TEST_F(CommandFixture, WriteErrorPreservesExistingOutput) {
  save_image("in.nii", make_noisy_stripes(make_image_header({200, 200, 1}, VoxelType::uint8)));
  for (const std::string name : {"a.nii", "a.nii.gz", "a.nrrd", "a.tif", "a.png", "a.jpg", "a.exr", "a.dcm"}) {
    write_bytes(name, "old");
    EXPECT_THAT(
        run_shell("ulimit -f 2; exec \"$0\" filter in.nii --quiet --force --sigma-space 0 --sigma-range 0 " + name),
        fails_in_one_line(1, "File too large"))
        << name;
    EXPECT_EQ(read_file(temporary_directory / name), "old");
  }
  EXPECT_EQ(temporary_directory.list_paths().size(), 9);
}

TEST_F(CommandFixture, SignalsPreserveExistingOutputAndNextRunRemovesPartialFiles) {
  save_image("in.nii", make_noisy_stripes(make_image_header({128, 128, 128})));
  write_bytes("out.nii", "old");
  // `set -m` lets the background job receive SIGINT. The settings keep the filter running until it is signalled.
  const std::string start =
      "set -m; \"$0\" filter in.nii out.nii --force --device cpu --sigma-space 30 --sigma-range 30 --iterations 100 & "
      "until [[ -e .out.nii.partial-0/files/out.nii ]] || ! kill -0 $!; do sleep 0.01; done; ";
  for (const std::string signal : {"INT", "TERM"}) {
    EXPECT_THAT(run_shell(std::format("{}kill -{} $!; wait $!", start, signal)).err, HasSubstr("cancelled"));
    EXPECT_THAT(temporary_directory.list_paths(), ElementsAre("in.nii", "out.nii"));
  }
  EXPECT_EQ(run_shell(start + "kill -KILL $!; wait $!").exit_code, 137);
  EXPECT_EQ(read_file(temporary_directory / "out.nii"), "old");
  EXPECT_GT(temporary_directory.list_paths().size(), 2);
  EXPECT_THAT(run_filter_command("in.nii out.nii --force"), succeeds());
  EXPECT_THAT(temporary_directory.list_paths(), ElementsAre("in.nii", "out.nii"));
}

TEST_F(CommandFixture, IgnoresSighupUnderNohup) {
  save_image("in.nii", make_noisy_stripes(make_image_header({64, 64, 64})));
  const ProcessResult job = run_shell(
      "nohup \"$0\" filter in.nii out.nii --device cpu --sigma-space 3 --sigma-range 30 --iterations 4 & "
      "until [[ -e .out.nii.partial-0 ]] || ! kill -0 $!; do :; done; kill -HUP $!; wait $!");
  EXPECT_THAT(job, succeeds());
  EXPECT_EQ(load_header("out.nii").size, glm::ivec3(64));
}

TEST_F(CommandFixture, MultipleSeriesRequireSeriesOption) {
  fs::create_directory(temporary_directory / "in");
  for (const char* name : {"a1", "a2", "b1", "b2"})
    save_image("in/"s + name + ".png", make_noisy_stripes(make_image_header({8, 8, 1}, VoxelType::uint8)));
  EXPECT_THAT(run_arguments("info in").out, HasSubstr("2: b#.png, 2 images"));
  EXPECT_THAT(run_filter_command("in out.nii"), fails_in_one_line(2, "choose one with --series"));
  const ProcessResult outcome = run_filter_command("in out.nii --series 2");
  EXPECT_THAT(outcome, succeeds());
  EXPECT_THAT(outcome.err, HasSubstr("series 2 is b#.png"));
  EXPECT_THAT(run_filter_command("in b.nii --series 'b#.png, 2 images'").err, HasSubstr("series 2 is b#.png"));
  EXPECT_THAT(run_arguments("slice in a.npy").err, HasSubstr("series 1 is a#.png"));
}

}  // namespace
}  // namespace clearslice::test
