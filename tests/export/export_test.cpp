#include <algorithm>

#include "app/export/contact_sheet.hpp"
#include "app/export/sweep.hpp"
#include "core/analysis/default_view.hpp"
#include "tests/render/command_fixture.hpp"

namespace clearslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Export = CommandTest;

// Returns the bounding box of the pixels in `region` whose red component exceeds 200.
Rect find_bright_bounds(const Image& rendered, const Rect& region) {
  Rect bounds{region.end, region.begin};
  for (glm::ivec2 pixel = region.begin; pixel.y < region.end.y; ++pixel.y) {
    for (pixel.x = region.begin.x; pixel.x < region.end.x; ++pixel.x) {
      if (get_pixel_colour(rendered, pixel).x > 200)
        bounds = {glm::min(bounds.begin, pixel), glm::max(bounds.end, pixel + 1)};
    }
  }
  return bounds;
}

TEST_F(Export, RendersOnePixelPerVoxelWithoutOverlays) {
  const Image rendered =
      run_and_read_output("render scan.nrrd out.png --plane axial --index 2 --frame 1 --range 0,255 --no-overlays");
  EXPECT_EQ(rendered.get_header().size, glm::ivec3(20, 16, 1));
  EXPECT_EQ(get_pixel_colour(rendered, {5, 7}), glm::dvec3(10 + 28 + 12 + 50));
}

TEST_F(Export, ScaleBarLengthIsExactAndTextScalesWithImageSize) {
  Header header = make_image_header({50, 50, 1});
  header.geometry = {.spacing = glm::dvec3(2), .unit = LengthUnit::mm};
  write_image(directory / "field.nrrd", Image(header));
  std::vector<int> text_heights;
  for (const int side : {1000, 2000}) {
    const std::string size = std::to_string(side) + 'x' + std::to_string(side);
    const Image rendered =
        run_and_read_output("render field.nrrd out.png --no-overlays --show-scale-bar --size " + size);
    ASSERT_EQ(rendered.get_header().size, glm::ivec3(side, side, 1));
    const Rect bounds = find_bright_bounds(rendered, {{0, 0}, {side, side}});
    EXPECT_EQ(find_bright_bounds(rendered, {{0, bounds.end.y - 1}, {side, bounds.end.y}}).size().x, side / 10);
    text_heights.push_back(bounds.size().y);
  }
  EXPECT_NEAR(text_heights[1], 2 * text_heights[0], 3);
}

TEST_F(Export, PrintWidthSetsImageSizeAndFileStoresDpi) {
  EXPECT_EQ(run_and_read_output("render scan.nrrd out.png --plane axial --width 25.4mm --dpi 600").get_header().size,
            glm::ivec3(600, 480, 1));
  EXPECT_THAT(read_file(directory / "out.png"),
              HasSubstr(std::string("pHYs\0\0\x5c\x46\0\0\x5c\x46\1", 13)));  // 23622 pixels per metre
  EXPECT_EQ(run_and_read_output("render scan.nrrd out.png --sweep time --montage --plane axial --width 50.8mm")
                .get_header()
                .size.x,
            600);
  EXPECT_EQ(run_and_read_output("render scan.nrrd out.png --plane axial --size 16384x2").get_header().size.x, 16384);
}

TEST_F(Export, SupportsEachFormatBitDepthAndTransparency) {
  const std::string view = " --plane axial --range 0,255 --no-overlays --pixel 2 --size 24x16";
  const Image image_8_bit = run_and_read_output("render scan.nrrd out.png" + view);
  EXPECT_EQ(compute_max_difference(run_and_read_output("render scan.nrrd out.tif" + view), image_8_bit), 0);
  EXPECT_LE(compute_max_difference(run_and_read_output("render scan.nrrd out.JPG" + view), image_8_bit), 8);
  const Image image_16_bit = run_and_read_output("render scan.nrrd out.png --bits 16 --transparent" + view);
  EXPECT_EQ(get_pixel_colour(image_16_bit, {9, 9}), 257.0 * get_pixel_colour(image_8_bit, {9, 9}));
  EXPECT_EQ(image_16_bit.get_frame().at({1, 9, 0}, 3), 0);
  EXPECT_EQ(image_16_bit.get_frame().at({2, 9, 0}, 3), 65535);
}

TEST_F(Export, ImageFileOmitsInputNameAndPath) {
  for (const std::string name : {"out.png", "out.jpg", "out.tif"}) {
    run_and_read_output("render scan.nrrd " + name + " --size 200x");
    EXPECT_THAT(read_file(directory / name), Not(HasSubstr("scan.nrrd")));
  }
  EXPECT_THAT(read_attachment(directory / "out.png"), testing::AllOf(HasSubstr("colormap"), Not(HasSubstr("scan"))));
}

TEST_F(Export, SweepsWriteFramesOrAMontage) {
  const std::string view = " --plane axial --range 0,255 --no-overlays";
  ASSERT_EQ(run_command("render scan.nrrd z.png --sweep slices --sweep-range 4,6" + view).exit_code, 0);
  EXPECT_THAT(directory.list_paths(), ElementsAre("scan.nrrd", "z-0000.png", "z-0001.png", "z-0002.png"));
  EXPECT_EQ(get_pixel_colour(read_image(directory / "z-0002.png"), {0, 0}).x, 36);
  expect_failure("render scan.nrrd z.png --sweep slices --sweep-range 4,5 --force" + view, 1, "longer sweep");
  ASSERT_EQ(run_command("render scan.nrrd c.png --sweep slices --crop :,:,4:7" + view).exit_code, 0);
  EXPECT_EQ(compute_max_difference(read_image(directory / "c-0002.png"), read_image(directory / "z-0002.png")), 0);
  EXPECT_FALSE(std::filesystem::exists(directory / "c-0003.png"));

  const std::string sheet = "render scan.nrrd out.png --sweep slices --montage --range 0,255";
  EXPECT_EQ(run_and_read_output(sheet).get_header().size,
            run_and_read_output(sheet + " --layout single").get_header().size);

  const Image time_montage = run_and_read_output("render scan.nrrd out.png --sweep time --montage --index 0" + view);
  for (int frame = 0; frame < 3; ++frame) EXPECT_EQ(get_pixel_colour(time_montage, {20 * frame, 0}).x, 50 * frame);

  // A 180 degree rotation about the vertical axis mirrors the plane at the crosshair.
  const Image angle_montage = run_and_read_output(
      "render scan.nrrd out.png --sweep angle --steps 2 --montage --pixel 2 --size 21x60 --center 20,16,12 --range "
      "0,255 --no-overlays");
  EXPECT_EQ(get_pixel_colour(angle_montage, {3, 30}), get_pixel_colour(angle_montage, {41 - 3, 30}));
  EXPECT_NE(get_pixel_colour(angle_montage, {3, 30}), get_pixel_colour(angle_montage, {21 + 3, 30}));
}

TEST_F(Export, FilterSweepStepEqualsSingleRenderWithSameSettings) {
  write_image(directory / "noise.nrrd", make_image(make_image_header({30, 30, 1}), compute_hash_noise));
  const std::string view = " --sigma-space 1 --no-overlays --size 300x300";
  ASSERT_EQ(
      run_command("render noise.nrrd s.png --sweep sigma-range --sigma-range 1 --sweep-range 10,90 --steps 3" + view)
          .exit_code,
      0);
  EXPECT_EQ(compute_max_difference(read_image(directory / "s-0001.png"),
                                   run_and_read_output("render noise.nrrd out.png --sigma-range 50" + view,
                                                       {"--caption", "Sigma range 50"})),
            0);
}

TEST_F(Export, MovieWithSpecialCharactersInNameContainsEveryStep) {
  if (!can_write_movies()) GTEST_SKIP() << "ffmpeg is not on PATH";
  const std::string name = "-a'b;$c:%d.mp4";
  ASSERT_EQ(run_command("render scan.nrrd " + name +
                        " --sweep time --plane axial --index 0 --range 0,255 --no-overlays --size 101x80")
                .exit_code,
            0);
  EXPECT_THAT(directory.list_paths(), ElementsAre(name, "scan.nrrd"));
  const std::string greys =
      run_program({"ffmpeg", "-i", directory / name, "-f", "rawvideo", "-pix_fmt", "gray", "-"}).out;
  ASSERT_EQ(greys.size(), 3 * 102 * 80);
  for (int frame = 0; frame < 3; ++frame)
    EXPECT_NEAR(static_cast<unsigned char>(greys[(frame * 80 + 40) * 102 + 50]), 49 + 50 * frame, 3);
}

TEST_F(Export, MissingFfmpegGivesAnAnimatedPngAndFailingFfmpegNoFile) {
  const auto render_with_path = [&](const std::filesystem::path& tool_directory) {
    return run_program({"env", "PATH=" + tool_directory.string(), get_program_path("clearslice"), "render",
                        directory / "scan.nrrd", directory / "out.mp4", "--sweep", "time", "--layout", "row"});
  };
  const ProcessResult outcome = render_with_path(directory.get_path());
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("out.apng"));
  EXPECT_TRUE(std::filesystem::remove(directory / "out.apng"));

  const TemporaryDirectory tool_directory;
  write_file(tool_directory / "ffmpeg", "#!/bin/sh\necho No encoder >&2\nexit 1\n");
  std::filesystem::permissions(tool_directory / "ffmpeg", std::filesystem::perms::owner_all);
  const ProcessResult failed_outcome = render_with_path(tool_directory.get_path());
  EXPECT_EQ(failed_outcome.exit_code, 1);
  EXPECT_THAT(failed_outcome.err, HasSubstr("ffmpeg failed: No encoder"));
  EXPECT_THAT(directory.list_paths(), ElementsAre("scan.nrrd"));
}

TEST_F(Export, PrintsSimilarityScoresAndWritesMeasurementCsv) {
  const Header header = make_image_header({11, 9, 1});
  write_image(directory / "clean.nrrd", make_world_image(header, [](glm::dvec3 p) { return 10 * p.x; }));
  write_image(directory / "off.nrrd", make_world_image(header, [](glm::dvec3 p) { return 10 * p.x + 1; }));
  const ProcessResult outcome = run_command(
      "render off.nrrd out.png --measure box:1,1,0:2,2,0:bone;line:2,2,0:4,2,0 --sigma-space 1 --sigma-range 0",
      {"--reference", directory / "clean.nrrd", "--csv", directory / "out.csv"});
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex("original: PSNR 40.00 dB, SSIM 0.99..\nfiltered: PSNR 40.00 dB, SSIM 0.99..\n"));
  EXPECT_THAT(read_file(directory / "out.csv"), HasSubstr("\"bone\",box,1,px^2,\"Value\",after,4,16,"));
  run_command("render scan.nrrd out.png --force --plane coronal --measure box:0,2,0:4,2,2",
              {"--csv", directory / "out.csv"});
  EXPECT_THAT(read_file(directory / "out.csv"), HasSubstr("box,8,mm^2,\"Value\",before,6,9,"));
}

TEST_F(Export, RejectsInvalidRequestsWithOneLineError) {
  expect_failure("render scan.nrrd out.png --size 16385x10", 2, "16384");
  expect_failure("render scan.nrrd out.png --width 2m --dpi 600", 2, "16384");
  expect_failure("render scan.nrrd out.gif", 2, ".png");
  expect_failure("render scan.nrrd out.jpg --transparent", 2, "JPEG");
  expect_failure("render scan.nrrd out.png --range 5,5", 2, "--range");
  expect_failure("render scan.nrrd out.png --colormap jet", 2, "viridis");
  expect_failure("render scan.nrrd out.png --measure box:0,0,0:4,4,4", 2, "one plane");
  expect_failure("render scan.nrrd out.mp4", 2, "--sweep");
  expect_failure("render scan.nrrd out.png --sweep time --sweep-range 0,3", 2, "0 to 2");
  write_file(directory / "old.png", "mine");
  expect_failure("render scan.nrrd old.png", 1, "--force");
  EXPECT_EQ(read_file(directory / "old.png"), "mine");
}

TEST(ContactSheet, EachCellIsRenderedWithItsSettings) {
  const auto image = std::make_shared<Image>(make_image(make_image_header({60, 60, 4}), compute_hash_noise));
  FigureSource source(std::make_shared<VolumeSource>(image), parse_device("cpu"));
  View view = make_default_view(image->get_header(), image->get_frame());
  const Pane pane = lay_out_panes(view, image->get_header(), true, {500, 500}, 0)[0];
  const ContactSheet sheet = draw_contact_sheet(source, view, make_sigma_settings(1, 40), pane, {364, 364}, {});
  ASSERT_EQ(sheet.cells.size(), 9);
  EXPECT_EQ(sheet.cells[4].settings, make_sigma_settings(1, 40));
  EXPECT_EQ(sheet.cells[2].settings, make_sigma_settings(0.65, 80));

  view.layout = Layout::single;
  set_overlays_visible(view, false);
  for (const auto& [rect, settings] : sheet.cells) {
    const Image expected = draw_figure(source, {view, settings, {.size = rect.size()}}, {});
    for (int x = 0; x < rect.size().x; ++x)
      EXPECT_EQ(get_pixel_colour(sheet.image, rect.begin + glm::ivec2(x, 30)), get_pixel_colour(expected, {x, 30}));
  }
}

}  // namespace
}  // namespace clearslice::test
