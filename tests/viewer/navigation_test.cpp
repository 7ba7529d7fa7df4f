#include "core/render/navigation.hpp"
#include "core/io/writer.hpp"
#include "core/render/view_fields.hpp"
#include "tests/support/images.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class Navigation : public WindowTest {
 protected:
  void start_with_ball(int frame_count = 1) {
    open_ball("--sigma-space 2 --sigma-range 40 --compare after --range 0,255", frame_count);
  }

  View get_view() const {
    View view;
    for (const ViewField& field : get_view_fields()) field.parse(view, get_state(field.key));
    return view;
  }

  // Assumes that the axial pane is unrotated and zoomed to fit.
  double get_pixels_per_voxel() const { return get_widget_rect("pane 0").size().y / 40.0; }
  glm::ivec2 to_axial_pixel(glm::dvec2 index) const {
    return get_widget_rect("pane 0").get_centre() + (index - glm::dvec2(23.5, 19.5)) * get_pixels_per_voxel();
  }
};

TEST_F(Navigation, CrosshairIsSharedAndWheelAndArrowKeysChangeSlice) {
  start_with_ball();
  const glm::ivec2 sagittal_pixel = get_widget_centre("pane 2") + 15;
  EXPECT_NEAR(get_pixel_colour(sagittal_pixel).r, 100, 6);
  click(to_axial_pixel({12, 22}));
  EXPECT_THAT(get_numbers("crosshair"), ElementsAre(12, 22, 16));
  EXPECT_NEAR(get_pixel_colour(sagittal_pixel).r, 200, 6);
  EXPECT_NEAR(get_number("probe"), 200, 40);

  click(to_axial_pixel({14, 18}), 4, 12);
  EXPECT_THAT(get_numbers("crosshair"), ElementsAre(12, 22, 28));
  EXPECT_NEAR(get_pixel_colour(to_axial_pixel({14, 18})).r, 100, 6);
  press_keys("Down");
  press_keys("Page_Down");
  EXPECT_THAT(get_numbers("crosshair"), ElementsAre(12, 22, 17));
}

TEST_F(Navigation, ZoomAndPanKeepVoxelUnderCursor) {
  start_with_ball();
  const glm::ivec2 position = to_axial_pixel({14, 17});
  move_mouse(position);
  const double value = get_number("probe");
  run_xdotool({"keydown", "ctrl", "click", "--repeat", "4", "--delay", "1", "4", "keyup", "ctrl"});
  wait_until_idle();
  EXPECT_NEAR(get_view().get_pane_view(PaneId::axial).zoom, 2, 1e-9);
  EXPECT_NEAR(get_number("probe"), value, 1e-6);

  drag_mouse(position, position + glm::ivec2(60, 25), 2);
  EXPECT_NEAR(get_number("probe"), value, 1e-6);
  run_xdotool({"keydown", "shift"});
  drag_mouse(position + glm::ivec2(60, 25), position);
  run_xdotool({"keyup", "shift"});
  drag_mouse(position, position - glm::ivec2(0, 120), 3);
  EXPECT_NEAR(get_view().get_pane_view(PaneId::axial).zoom, 4, 1e-9);
  move_mouse(position);
  EXPECT_NEAR(get_number("probe"), value, 1e-6);
  press_keys("f");
  EXPECT_EQ(get_view().get_pane_view(PaneId::axial), (PaneView{{23.5, 19.5, 15.5}, 1}));
}

TEST_F(Navigation, PlanesRotateByCrosshairDragTypedAnglesAndThreePoints) {
  start_with_ball();
  const Image unrotated = capture_widget("pane 1");
  drag_mouse(to_axial_pixel({24 + 15, 20}), to_axial_pixel({24 + 15, 20 + 15}));
  EXPECT_NEAR(get_view().axes[0].y, std::sqrt(0.5), 0.02);
  EXPECT_GT(compute_max_difference(capture_widget("pane 1"), unrotated), 50);
  click("Filter");
  click("Planes");
  click("Reset");
  EXPECT_EQ(compute_max_difference(capture_widget("pane 1"), unrotated), 0);

  fill_field("Angle x", "30");
  EXPECT_NEAR(get_view().axes[1].z, 0.5, 1e-9);
  press_keys("r");

  press_keys("p");
  click(to_axial_pixel({10, 10}));
  click(to_axial_pixel({30, 10}));
  click(to_axial_pixel({20, 20}), 4, 10);
  click(to_axial_pixel({20, 20}));
  const glm::dvec3 normal = get_view().axes[2];
  EXPECT_THAT((std::array{normal.x, normal.y, normal.z}),
              ElementsAre(DoubleNear(0, 0.02), DoubleNear(-0.707, 0.02), DoubleNear(0.707, 0.02)));
}

TEST_F(Navigation, DragOrbits3dPaneAndDoubleClickAndShortcutsChangeLayout) {
  start_with_ball();
  const Image front = capture_widget("pane 3");
  drag_mouse(get_widget_centre("pane 3"), get_widget_centre("pane 3") + glm::ivec2(100, 0));
  EXPECT_NEAR(get_view().azimuth, 30 - 40, 0.5);
  EXPECT_GT(compute_max_difference(capture_widget("pane 3"), front), 50);

  const std::string crosshair = get_state("crosshair");
  click(get_widget_centre("pane 1") + 30, 1, 2);
  EXPECT_EQ(get_widget_rect("pane 0"), get_widget_rect("canvas"));
  EXPECT_EQ(get_state("pane"), "coronal");
  EXPECT_EQ(get_state("crosshair"), crosshair);
  click(get_widget_centre("pane 0") + 90, 1, 2);
  EXPECT_EQ(get_state("layout"), "2x2");
  press_keys("4");
  EXPECT_EQ(get_state("pane-count"), "3");
  click("1+3");
  EXPECT_GT(get_widget_rect("pane 0").size().x, 2 * get_widget_rect("pane 1").size().x);
}

TEST_F(Navigation, SettingsSupportTextEntryResetUndoAndValidation) {
  start_with_ball();
  const Image initial = capture_widget("pane 0");
  fill_field("Sigma space value", "0.5mm");
  EXPECT_EQ(get_state("sigma-space"), "0.5mm");
  drag_mouse(get_widget_centre("Radius"), get_widget_centre("Radius") - glm::ivec2(40, 0));
  const std::string radius = get_state("radius");
  EXPECT_NE(radius, "");
  press_keys("ctrl+z");
  EXPECT_EQ(get_state("radius"), "");
  press_keys("ctrl+y");
  EXPECT_EQ(get_state("radius"), radius);

  fill_field("Radius value", "-3");
  EXPECT_EQ(get_state("radius"), radius);
  EXPECT_THAT(get_state("notices"), HasSubstr("-3"));
  click(get_widget_centre("Radius"), 1, 2);
  click(get_widget_centre("Sigma space"), 1, 2);
  EXPECT_EQ(get_state("flags"), "--sigma-space 2 --sigma-range 40");
  click("Dismiss");
  move_mouse({640, 715});
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), initial), 0);

  run_xdotool({"keydown", "ctrl"});
  drag_mouse(to_axial_pixel({30, 10}), to_axial_pixel({30, 10}) + glm::ivec2(160, 0));
  run_xdotool({"keyup", "ctrl"});
  EXPECT_NEAR(get_view().range.high - get_view().range.low, 510, 1);
  press_keys("question");
  EXPECT_NO_THROW(click("Close"));
}

TEST_F(Navigation, TimeSeriesSupportsSteppingAndPlayback) {
  start_with_ball(3);
  const glm::ivec2 background_pixel = to_axial_pixel({34, 10});
  press_keys("Right");
  EXPECT_EQ(get_state("frame"), "1");
  EXPECT_NEAR(get_pixel_colour(background_pixel).r, 150, 6);
  run_xdotool({"key", "space"});
  wait_until("playback to wrap to frame 0", [&] { return get_state("frame") == "0"; });
  press_keys("space");
  fill_field("Time point value", "2");
  EXPECT_NEAR(get_pixel_colour(background_pixel).r, 200, 6);
}

TEST_F(Navigation, Image2dHasOnePaneAndWheelZooms) {
  write_image(directory / "ramp.png", make_image(make_image_header({64, 48, 1}, VoxelType::uint8),
                                                 [](glm::ivec3 index, int) { return 4 * index.x; }));
  start_viewer({"ramp.png"});
  EXPECT_EQ(get_state("pane-count"), "1");
  click(get_widget_centre("pane 0") + 50, 4, 4);
  EXPECT_NEAR(get_view().get_pane_view(PaneId::axial).zoom, 2, 1e-9);
}

TEST_F(Navigation, ChannelsHaveIndependentVisibilityAndRangeSigma) {
  Header header = make_image_header({32, 32, 5}, VoxelType::uint8, 2);
  header.kind = ChannelKind::separate;
  write_image(directory / "two.tif",
              make_image(header, [](glm::ivec3 index, int channel) { return 7 * index[channel]; }));
  start_viewer({"two.tif", "--sigma-space", "1", "--sigma-range", "5", "--channel-views", "ff0000:0,217;00ff00:0,217"});
  const glm::ivec2 position = get_widget_centre("pane 0") + 60;
  const glm::ivec3 blended = get_pixel_colour(position);
  EXPECT_GT(std::min(blended.r, blended.g), 150);
  click("Show channel 0");
  EXPECT_EQ(get_pixel_colour(position), glm::ivec3(0, blended.g, 0));
  click("Channel 1");
  fill_field("Sigma range value", "9");
  EXPECT_EQ(get_state("sigma-range"), "5,9");
}

}  // namespace
}  // namespace clearslice::test
