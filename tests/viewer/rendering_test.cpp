
#include "core/io/reader.hpp"
#include "tests/support/program.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Rendering : public WindowTest {
 protected:
  // Returns a 40 x 40 pixel region of pane 0 that avoids the crosshair, the split line and the overlays. Its offset
  // from the pane's centre is 60 * `x_step` pixels to the right.
  Rect get_sample_region(int x_step) const {
    const glm::ivec2 centre = get_widget_centre("pane 0") + glm::ivec2(x_step * 60, -50);
    return {centre - 20, centre + 20};
  }
  Image capture_sample(int x_step) const { return screen->capture_region(get_sample_region(x_step)); }
};

TEST_F(Rendering, StartsWithSampleInSplitViewWithOriginalOnLeft) {
  start_viewer({});
  EXPECT_EQ(get_state("document"), "sample:head");
  EXPECT_EQ(screen->get_title(), "sample:head – Clearslice");
  const Image left = capture_sample(-1);
  const Image right = capture_sample(1);
  click("Original");
  EXPECT_EQ(compute_max_difference(capture_sample(-1), left), 0);
  EXPECT_GT(compute_roughness(capture_sample(1)), compute_roughness(right));
  EXPECT_GT(get_numbers("psnr").at(1), get_numbers("psnr").at(0) + 3);
  EXPECT_EQ(quit_viewer(), 0);
}

TEST_F(Rendering, UpdatesDuringSliderDragAndResizeAndSavesScreenshot) {
  start_viewer(
      {write_ball(directory / "ball.nii.gz"), "--sigma-space", "2", "--sigma-range", "1", "--compare", "after"});
  EXPECT_EQ(get_state("transport"), is_on_gpu() ? "shared PBO" : "");
  const double noisy_roughness = compute_roughness(capture_sample(1));

  const Rect track = get_widget_rect("Sigma range");
  move_mouse({track.begin.x + 10, track.get_centre().y});
  run_xdotool({"mousedown", "1"});
  move_mouse({track.end.x, track.get_centre().y});
  EXPECT_GT(get_number("sigma-range"), 30);
  EXPECT_EQ(get_state("shown-flags"), get_state("flags"));
  EXPECT_LT(compute_roughness(capture_sample(1)), noisy_roughness / 4);
  run_xdotool({"mouseup", "1"});

  const glm::ivec2 initial_size = get_widget_rect("canvas").size();
  resize_window({1500, 900});
  EXPECT_EQ(get_widget_rect("canvas").size(), initial_size + glm::ivec2(220, 180));
  EXPECT_EQ(get_widget_rect("pane 3").end, get_widget_rect("canvas").end);

  press_keys("h");
  const Image displayed = capture_widget("pane 0");
  press_keys("F12");
  press_keys("F12");
  EXPECT_THAT(directory.list_paths(), ElementsAre("ball.nii.gz", "clearslice-001.png", "clearslice-002.png"));
  EXPECT_THAT(get_state("notices"), HasSubstr("Saved " + (directory / "clearslice-002.png").string()));
  const Image saved = read_image(directory / "clearslice-001.png");
  ASSERT_EQ(glm::ivec2(saved.get_header().size), get_widget_rect("canvas").size());
  for (const glm::ivec2 pixel : {glm::ivec2(200, 150), {330, 260}, {400, 90}}) {
    EXPECT_NEAR(saved.get_frame().at({pixel, 0}), displayed.get_frame().at({pixel, 0}), 2);
  }
}

TEST_F(Rendering, HostCopyFallbackProducesIdenticalPixels) {
  const std::vector<std::string> arguments{
      write_ball(directory / "ball.nii"), "--sigma-space", "1", "--sigma-range", "30", "--layout", "row"};
  const auto edit_and_capture = [this] {
    fill_field("Iterations value", "2");
    resize_window({1400, 800});
    press_keys("h");  // hides the labels, whose glyph edges can differ between runs
    return capture_widget("canvas");
  };
  start_viewer(arguments);
  const Image expected = edit_and_capture();
  for (const std::string error : {"304", "999"}) {
    start_viewer(arguments, {"CLEARSLICE_TEST_PBO_ERROR=" + error});
    EXPECT_EQ(get_state("transport"), "host copy");
    EXPECT_EQ(get_state("notice-count"), "1");
    press_keys("Escape");
    EXPECT_EQ(compute_max_difference(edit_and_capture(), expected), 0);
    EXPECT_EQ(get_state("notice-count"), "1");
    press_keys("F12");
  }
  EXPECT_THAT(directory.list_paths(), ElementsAre("ball.nii", "clearslice-001.png", "clearslice-002.png"));
}

TEST_F(Rendering, SwitchingDevicePreservesImage) {
  open_ball("--sigma-space 1 --sigma-range 30 --device cpu");
  const Image cpu_image = capture_widget("pane 0");
  for (const char* section : {"Filter", "Display", "Device"}) click(section);
  click("All devices…");
  click("Close");
  click("Runs on");
  if (get_state("at cuda:0").empty()) GTEST_SKIP() << "there is no GPU to switch to";
  click("cuda:0");
  EXPECT_EQ(get_state("transport"), "shared PBO");
  EXPECT_LE(compute_max_difference(capture_widget("pane 0"), cpu_image), 3);
  click("Runs on");
  click("cpu");
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), cpu_image), 0);
}

TEST_F(Rendering, DeviceReportIncludesPixelBufferSharingStatus) {
  start_viewer({write_ball(directory / "ball.nii")});
  const ProcessResult report = run_clearslice({"devices"});
  EXPECT_THAT(report.out,
              testing::ContainsRegex(is_on_gpu() ? "OpenGL +NVIDIA.*PBO shared +yes" : "PBO shared +no.*What to try"));
}

TEST_F(Rendering, ComparisonModesShowOriginalAndResultInExpectedRegions) {
  open_ball("--sigma-space 2 --sigma-range 40 --layout single --no-overlays");
  const Rect left = get_sample_region(-3);
  const Rect right = get_sample_region(3);
  const Image split_left = screen->capture_region(left);
  const Image split_right = screen->capture_region(right);
  click("Original");
  EXPECT_EQ(compute_max_difference(screen->capture_region(left), split_left), 0);
  const Image original_right = screen->capture_region(right);
  click("Filtered");
  EXPECT_EQ(compute_max_difference(screen->capture_region(right), split_right), 0);
  EXPECT_GT(compute_roughness(original_right), 3 * compute_roughness(split_right));

  run_xdotool({"keydown", "o"});
  wait_until_idle();
  EXPECT_EQ(compute_max_difference(screen->capture_region(right), original_right), 0);
  run_xdotool({"keyup", "o"});
  wait_until_idle();
  EXPECT_EQ(compute_max_difference(screen->capture_region(right), split_right), 0);

  click("Split");
  drag_mouse({get_number("split") * get_widget_rect("pane 0").size().x, 500}, {right.end.x + 40, 400});
  EXPECT_EQ(compute_max_difference(screen->capture_region(right), original_right), 0);
  click("All three");
  EXPECT_EQ(get_state("pane-count"), "3");
}

TEST_F(Rendering, InversionDisplayRangeAndColourMapChangePixels) {
  open_ball("--sigma-space 3 --sigma-range 40 --compare after");
  const glm::ivec2 background_pixel = get_sample_region(1).get_centre();
  fill_field("Window low", "0");
  fill_field("Window high", "400");
  EXPECT_NEAR(get_pixel_colour(background_pixel).r, 255 * 100 / 400.0, 2);
  click("Invert");
  EXPECT_NEAR(get_pixel_colour(background_pixel).r, 255 * 300 / 400.0, 2);
  click("Colour map");
  click("Viridis");
  EXPECT_GT(get_pixel_colour(background_pixel).g, get_pixel_colour(background_pixel).r + 50);
}

TEST_F(Rendering, IdleWindowSleepsAndNavigationDoesNotRefilter) {
  open_ball("--sigma-space 1 --sigma-range 30");
  const double filtered_count = get_number("voxels-filtered");
  // The CPU may also filter the volume while a GPU starts.
  EXPECT_GE(filtered_count, 48 * 40 * 32);
  EXPECT_LE(filtered_count, 48 * 40 * 32 * (is_on_gpu() ? 2 : 1));
  click(get_widget_centre("pane 0") + 40, 4, 3);
  press_keys("plus");
  EXPECT_EQ(get_number("voxels-filtered"), filtered_count);
  wait_until("the frame loop to sleep", [&] { return get_state("sleeps") == "true"; });
  const std::string iteration_count = get_state("turns");
  run_program({"sleep", "1"});
  EXPECT_EQ(get_state("turns"), iteration_count);
  viewer->stop_process(reproc::stop::terminate);
  EXPECT_EQ(viewer->poll_exit_code(), 0);
}

}  // namespace
}  // namespace clearslice::test
