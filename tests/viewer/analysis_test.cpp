#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::HasSubstr;

class Analysis : public WindowTest {
 protected:
  void start_with_ball(const std::string& options = "", int frame_count = 1) {
    open_ball("--sigma-space 2 --sigma-range 30 --compare after" + options, frame_count);
    click("Filter");
    click("Display");
  }

  // The window position that is `voxels` from the centre of a single axial pane.
  glm::ivec2 to_window(glm::dvec2 voxels) const {
    return get_widget_centre("pane 0") + glm::ivec2(glm::round(voxels * (get_widget_rect("pane 0").size().y / 40.0)));
  }
};

TEST_F(Analysis, DroppedSegmentationIsALayerThatIsProbedMeasuredAndStored) {
  start_with_ball(" --layout single");
  Header header = read_image(directory / "ball.nii").get_header();
  header.encoding = {VoxelType::uint8};
  write_image(directory / "labels.nrrd",
              make_image(header, [](glm::ivec3 index, int) { return index.y < 20 ? 0 : 5; }));
  const Image plain = capture_widget("pane 0");
  click("Layers");
  screen->drop_file(directory / "labels.nrrd");
  wait_until_idle();
  EXPECT_EQ(get_state("documents"), "1");
  EXPECT_EQ(get_state("layer 0 colormap"), "labels");
  EXPECT_GT(compute_max_difference(capture_widget("pane 0"), plain), 50);
  std::vector<std::string> probes;
  for (const double y : {-10, 10}) {
    move_mouse(to_window({3, y}));
    probes.push_back(get_state("layer-probes"));
  }
  EXPECT_THAT(probes, testing::UnorderedElementsAre("0", "5"));

  click("Measure labels");
  click("Copy labels");
  EXPECT_THAT(screen->read_clipboard(), HasSubstr("\"Label 5\",label,30720,mm^3,\"Value\",after,30720,"));
  fill_field("Opacity value", "0.25");
  press_keys("ctrl+shift+s");
  type_text("work.json");
  click("Remove layer");
  press_keys("Escape");  // dismisses the notices that cover the pane
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), plain), 0);
  press_keys("ctrl+z");
  EXPECT_EQ(get_state("layer 0 opacity"), "0.25");

  start_viewer({"work.json"});
  EXPECT_EQ(get_state("layer 0 opacity"), "0.25");
  std::filesystem::remove(directory / "labels.nrrd");
  start_viewer({"work.json"});
  EXPECT_THAT(get_state("notices"), HasSubstr("without this layer"));
}

TEST_F(Analysis, CropAndThresholdGiveTheVolumeOfTheSavedMask) {
  start_with_ball(" --layout single");
  press_keys("x");
  drag_mouse(to_window({-20.5, -15.5}), to_window({9.5, 14.5}));
  EXPECT_THAT(get_state("crop"), testing::EndsWith(",0:32"));
  press_keys("t");
  EXPECT_NEAR(get_number("threshold"), 150, 30);
  const double otsu_level = get_number("threshold");
  click(get_widget_centre("Threshold histogram") + glm::ivec2(30, 0));
  EXPECT_NE(get_number("threshold"), otsu_level);
  click("Save mask…");
  type_text("mask.nrrd");
  const Image mask = read_image(directory / "mask.nrrd");
  EXPECT_EQ(mask.get_header().size, glm::ivec3(31, 31, 32));
  EXPECT_GT(get_number("threshold-volume"), 500);
  EXPECT_NEAR(std::ranges::count(get_physical_values(mask.get_frame()), 1), get_number("threshold-volume"), 1);

  press_keys("ctrl+s");
  type_text("part.nrrd");
  EXPECT_EQ(read_image(directory / "part.nrrd").get_header().geometry, mask.get_header().geometry);
  click("Use as mask…");
  type_text("used.nrrd");
  EXPECT_THAT(get_state("mask"), testing::EndsWith("used.nrrd"));
}

TEST_F(Analysis, CurveIsClickedDraggedAndTurned) {
  start_with_ball(" --layout 2x2");
  press_keys("u");
  for (const glm::dvec2 point : {glm::dvec2(-20, -12), {-9, 3}, {15, 9}}) click(to_window(point));
  EXPECT_EQ(std::ranges::count(get_state("curve"), ':'), 2);
  const Image first = capture_widget("pane 3");
  drag_mouse(to_window({-9, 3}), to_window({5, -14}));
  EXPECT_EQ(std::ranges::count(get_state("curve"), ':'), 2);
  EXPECT_GT(compute_max_difference(capture_widget("pane 3"), first), 100);
  drag_mouse(get_widget_centre("pane 3"), get_widget_centre("pane 3") + glm::ivec2(60, 0));
  EXPECT_EQ(get_number("curve-angle"), 30);
  click("Clear curve");
  EXPECT_EQ(get_state("curve"), "");
}

TEST_F(Analysis, SolidsAnglesAndTheMeanOverTime) {
  start_with_ball(" --layout single", 3);
  press_keys("m");
  press_keys("shift+l");
  for (const glm::dvec2 point : {glm::dvec2(-10, -15), {0, -15}, {0, -5}}) click(to_window(point));
  press_keys("shift+b");
  drag_mouse(to_window({-20, 10}), to_window({-14, 18}));
  press_keys("shift+e");
  drag_mouse(to_window({15, 0}), to_window({20, 0}));
  click("Copy table");
  EXPECT_THAT(screen->read_clipboard(),
              testing::AllOf(HasSubstr("angle,90,degrees"), testing::ContainsRegex("cuboid,2[6-9]"),
                             testing::ContainsRegex("sphere,5[0-9][0-9]")));
  click("Over time");
  click("Copy plot");
  const std::string csv = screen->read_clipboard();
  EXPECT_NEAR(std::stod(csv.substr(csv.rfind(',') + 1)), 200, 2);
}

TEST_F(Analysis, KeysAlignATiltedScanAndZoomToItsVoxels) {
  Header header = make_image_header({30, 30, 30});
  header.geometry = {
      .direction = {{0, 0.8, 0.6}, {0, 0.6, -0.8}, {-1, 0, 0}}, .unit = LengthUnit::mm, .is_patient_space = true};
  write_image(directory / "tilted.nrrd", make_image(header, [](glm::ivec3 index, int) { return index.x; }));
  start_viewer({"tilted.nrrd", "--layout", "single", "--sigma-space", "1", "--sigma-range", "1"});
  press_keys("shift+r");
  EXPECT_THAT(get_state("axes-of-planes"), testing::ContainsRegex("^1,.*:-?0,0\\.(8|799)"));
  press_keys("0");
  std::vector<double> values;
  for (const int y : {-5, 5}) {
    move_mouse(get_widget_centre("pane 0") + glm::ivec2(3, y));
    values.push_back(get_number("probe"));
  }
  EXPECT_NEAR(values[1] - values[0], 10, 1e-6);
}

TEST_F(Analysis, EscapeClosesADropDownListButNotItsDialog) {
  start_with_ball();
  press_keys("ctrl+e");
  click("Shows");
  press_keys("Escape");
  click("Print");
  EXPECT_NE(get_state("at Resolution"), "");
  EXPECT_EQ(get_state("at Coronal pane"), "");
}

TEST_F(Analysis, LinkedTabsShareTheCrosshair) {
  write_ball(directory / "other.nii");
  open_ball("other.nii --sigma-space 1 --sigma-range 9");
  click("View menu");
  click("Link the tabs");
  click(get_widget_centre("pane 0") + 40);
  const std::string crosshair = get_state("crosshair");
  press_keys("ctrl+Tab");
  EXPECT_EQ(get_state("crosshair"), crosshair);
}

}  // namespace
}  // namespace clearslice::test
