#include "app/workspace/workspace.hpp"

#include "app/workspace/command_text.hpp"
#include "core/analysis/default_view.hpp"
#include "core/render/navigation.hpp"
#include "tests/render/command_fixture.hpp"

namespace clearslice::test {
namespace {

using Workspaces = CommandTest;

TEST_F(Workspaces, AllFieldsRoundTripExactly) {
  const Header header = make_image_header({9, 8, 7}, VoxelType::uint16, 2);
  const View initial_view = make_default_view(header, make_image(header, compute_hash_noise).get_frame());
  View view = initial_view;
  set_plane_angles(view, header, {11, 22, 33});
  view.range = {0.1, 1 / 3.0};
  view.channel = 1;
  view.channels[0].is_visible = false;
  view.slab = {2.5};
  view.show_letters = false;
  view.measurements = {
      {MeasurementKind::ellipse, {1, 2, 3}, {4, 5, 6}, view.axes[0], view.axes[1], " a:b;100% \u732b\n"},
      {.kind = MeasurementKind::angle, .from{1, 2, 3}, .to{4, 5, 7}, .name = "knee", .vertex{0, 1, 0}},
      {MeasurementKind::sphere, {1, 2, 3}, {4, 5, 6}}};
  view.crop = {{1, 2, 3}, {4, 5, 6}};
  view.threshold = 1 / 3.0;
  view.curve = {{1, 2, 3}, {0.1, 5, 6}};
  const Workspace saved{directory / "scan.nrrd",
                        {.axes = "zyx"},
                        make_sigma_settings(1.5, 20),
                        get_view_settings(view),
                        {.size = {300, 0}, .dpi = 600}};
  save_workspace(saved, directory / "work.json", {});

  const Workspace opened = open_workspace(directory / "work.json");
  EXPECT_TRUE(std::filesystem::equivalent(opened.data, saved.data));
  EXPECT_EQ(opened.read, saved.read);
  EXPECT_EQ(opened.filter, saved.filter);
  EXPECT_EQ(opened.image_options.size, saved.image_options.size);
  EXPECT_EQ(get_view_settings(apply_view_settings(initial_view, opened.view, header)), saved.view);
  EXPECT_EQ(apply_view_settings(initial_view, opened.view, header).measurements, view.measurements);
}

TEST_F(Workspaces, WorkspaceMovedWithItsDataRendersSameImage) {
  const Image first = run_and_read_output(
      "render scan.nrrd a.png --layout 1+3 --size 320x240 --colormap magma --frame 1 --slab 4mm --compare split "
      "--sigma-space 3mm --sigma-range 9",
      {"--save-workspace", directory / "work.json"});
  std::filesystem::create_directory(directory / "moved");
  std::filesystem::rename(directory / "work.json", directory / "moved/work.json");
  expect_failure("render moved/work.json b.png", 1, "no longer at");
  std::filesystem::rename(directory / "scan.nrrd", directory / "moved/scan.nrrd");
  EXPECT_EQ(compute_max_difference(run_and_read_output("render moved/work.json b.png"), first), 0);
  EXPECT_GT(compute_max_difference(run_and_read_output("render moved/work.json b.png --colormap grey"), first), 50);
}

TEST_F(Workspaces, MaskPathIsStoredRelativeAndOptionsOverrideTheRangeUnit) {
  std::filesystem::copy_file(directory / "scan.nrrd", directory / "mask.nrrd");
  const FilterSettings filter{.sigma_space = {{1}},
                              .sigma_range = {2.5},
                              .is_range_relative = true,
                              .strength = 1.5,
                              .noise_region = NoiseRegion{{{0, 1, 2}, {8, 9, 3}}, 1},
                              .mask = std::filesystem::canonical(directory / "mask.nrrd"),
                              .temporal = true};
  std::filesystem::create_directory(directory / "saved");
  save_workspace({directory / "scan.nrrd", {}, filter}, directory / "saved/work.json", {});
  save_preset(filter, directory / "saved/preset.json", {});
  for (const std::string name : {"saved/work.json", "saved/preset.json"}) {
    EXPECT_THAT(read_file(directory / name), testing::HasSubstr(R"("mask": "../mask.nrrd")"));
    EXPECT_EQ(open_preset(directory / name), filter);
  }

  run_and_read_output("render saved/work.json out.png --size 64x --sigma-range 9 --noise-sigma 2");
  EXPECT_EQ(to_flags(open_preset(directory / "out.png")),
            "--sigma-space 1 --sigma-range 9 --strength 1.5 --noise-sigma 2 --temporal");
}

TEST_F(Workspaces, VersionOneFilesStillOpen) {
  for (const std::string name : {"workspace-1.json", "preset-1.json"}) {
    std::filesystem::copy_file(std::filesystem::path(STORED_FILES) / name, directory / name);
    EXPECT_EQ(to_flags(open_preset(directory / name)), "--sigma-space 3mm --sigma-range 25 --shape box --iterations 2");
  }
  const Image rendered = run_and_read_output("render workspace-1.json out.png --compare before --no-overlays");
  EXPECT_EQ(rendered.get_header().size, glm::ivec3(200, 160, 1));
  EXPECT_EQ(get_pixel_colour(rendered, {0, 0}), glm::dvec3(255 - 50 - 3 * 8));
  EXPECT_EQ(run_command("render workspace-1.json out.png --force", {"--csv", directory / "out.csv"}).exit_code, 0);
  EXPECT_THAT(read_file(directory / "out.csv"), testing::HasSubstr("\"ruler\",line,10,mm"));
}

TEST_F(Workspaces, VersionTwoFilesStillOpen) {
  for (const std::string name : {"workspace-2.json", "preset-2.json"}) {
    std::filesystem::copy_file(std::filesystem::path(STORED_FILES) / name, directory / name);
    EXPECT_EQ(open_preset(directory / name),
              (FilterSettings{.strength = 0.8, .noise_sigma = 3, .method = MethodKind::bm4d}));
  }
  run_and_read_output("render workspace-2.json out.png --size 200x", {"--save-workspace", directory / "again.json"});
  const Workspace stored = open_workspace(directory / "workspace-2.json");
  EXPECT_THAT(open_workspace(directory / "again.json").view, testing::IsSupersetOf(stored.view));
  EXPECT_EQ(open_workspace(directory / "again.json").layers, stored.layers);
}

TEST_F(Workspaces, ReportsNewerVersionsAndCorruptFiles) {
  const auto expect_load_error = [&](const std::string& text, const std::string& cause) {
    write_file(directory / "work.json", text);
    expect_failure("render work.json out.png", 1, cause);
  };
  expect_load_error(R"({"clearslice": "workspace", "version": 3, "new": {}})", "newer Clearslice");
  expect_load_error(R"({"clearslice": "workspace", "vers)", "damaged");
  expect_load_error("", "damaged");
  expect_load_error(std::string(100000, '['), "work.json");
  expect_load_error(R"({"name": "other"})", "not a Clearslice workspace");
  expect_load_error(R"({"clearslice": "workspace", "version": 1, "data": "scan.nrrd", "view": {"gamma": -1}})",
                    "\"gamma\"");
  expect_load_error(R"({"clearslice": "preset", "version": 1})", "--preset");
}

TEST_F(Workspaces, AcceptsByteOrderMarkCrlfAndUnquotedValues) {
  write_file(directory / "work.json",
             "\xef\xbb\xbf{\"clearslice\": \"workspace\",\r\n\"version\": 1, \"data\": \"scan.nrrd\",\r\n"
             "\"view\": {\"frame\": 1, \"invert\": true}, \"picture\": {\"size\": \"40x30\"}}\r\n");
  EXPECT_EQ(compute_max_difference(
                run_and_read_output("render work.json a.png"),
                run_and_read_output(
                    "render scan.nrrd b.png --frame 1 --invert --size 40x30 --show-crosshair --shared-scale false")),
            0);
}

TEST_F(Workspaces, LoadsFilterSettingsFromPresetOrExportedPng) {
  save_preset(make_sigma_settings(1.25, 30), directory / "preset.json", {});
  run_and_read_output("render scan.nrrd shot.png --size 64x --sigma-space 1.25 --sigma-range 30 --colormap hot");
  const Image expected = run_and_read_output("filter scan.nrrd a.nrrd --sigma-space 1.25 --sigma-range 30");
  for (const std::string name : {"preset.json", "shot.png"}) {
    EXPECT_EQ(compute_max_difference(run_and_read_output("filter scan.nrrd b.nrrd", {"--preset", directory / name}),
                                     expected),
              0);
  }

  // On other data, the embedded colour map is applied and the out-of-bounds crosshair is not.
  const Image other(make_image_header({4, 4, 1}));
  const View before = make_default_view(other.get_header(), other.get_frame());
  const View after = apply_compatible_settings(before, read_embedded_settings(directory / "shot.png").value().view,
                                               other.get_header());
  EXPECT_EQ(after.colour_map, ColourMap::hot);
  EXPECT_EQ(after.crosshair, before.crosshair);
}

TEST_F(Workspaces, FilterCommandIsQuotedForPosixShell) {
  const std::filesystem::path special_path = directory / "it's a $HOME `x` \"scan\" *.nrrd";
  std::filesystem::copy_file(directory / "scan.nrrd", special_path);
  const std::string line = format_filter_command({special_path, {.spacing = {1, 2, 3}}, make_sigma_settings(1.5, 20)},
                                                 {}, directory / "out (1).nrrd");
  const ProcessResult outcome = run_program({"env", "PATH=" + get_program_path("").string(), "/bin/sh", "-c", line});
  ASSERT_EQ(outcome.exit_code, 0) << line << outcome.err;
  EXPECT_EQ(compute_max_difference(
                read_image(directory / "out (1).nrrd"),
                run_and_read_output("filter scan.nrrd b.nrrd --spacing 1,2,3 --sigma-space 1.5 --sigma-range 20")),
            0);
}

}  // namespace
}  // namespace clearslice::test
