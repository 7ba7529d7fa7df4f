#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/program.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::HasSubstr;

class Tweaking : public WindowTest {
 protected:
  void start_with_ball(const std::string& options) { open_ball("--sigma-space 2 --sigma-range 60 " + options); }

  Image capture_centre() const {
    return screen->capture_region({get_widget_centre("pane 0") - 100, get_widget_centre("pane 0") + 100});
  }

  Image capture_while_holding(const std::string& key) {
    run_xdotool({"keydown", key});
    wait_until_idle();
    Image image = capture_centre();
    run_xdotool({"keyup", key});
    wait_until_idle();
    return image;
  }
};

TEST_F(Tweaking, PinnedResultIsComparedByKeyAndDifferenceAndIsStored) {
  start_with_ball("--layout single --compare after");
  const Image first = capture_centre();
  const Image original = capture_while_holding("o");
  click("Pin");
  click("Difference");
  EXPECT_LT(compute_roughness(capture_centre()), 0.01);
  fill_field("Strength value", "0.2");
  EXPECT_GT(compute_roughness(capture_centre()), 0.3);
  click("Filtered");
  EXPECT_GT(compute_max_difference(capture_centre(), first), 10);
  EXPECT_LE(compute_max_difference(capture_while_holding("j"), first), 2);
  EXPECT_EQ(compute_max_difference(capture_while_holding("o"), original), 0);
  press_keys("ctrl+shift+s");
  type_text("work.json");
  start_viewer({"work.json"});
  EXPECT_EQ(get_state("pinned-flags"), "--sigma-space 2 --sigma-range 60");
  click("Unpin");
  EXPECT_EQ(get_state("pinned-flags"), "");
}

TEST_F(Tweaking, PanelFoldsAutomaticSigmasAndOpensTheNoisePlots) {
  open_ball("--auto");
  EXPECT_EQ(get_state("at Sigma space"), "");
  click("Sigmas");
  click("Noise plots");
  EXPECT_NE(get_state("at Sigma space"), "");
  EXPECT_NE(get_state("at Deviation by value"), "");
}

TEST_F(Tweaking, ScrollbarNavigatorBookmarksAndContextMenuNavigate) {
  start_with_ball("--layout single --compare after");
  click("Filter");
  click("Display");
  const Rect pane = get_widget_rect("pane 0");
  const std::string initial = get_state("crosshair") + get_state("panes");
  click(get_widget_centre("pane 0") + 40, 3);
  click("Add a bookmark");
  fill_field("Bookmark name", "a:b;c");
  drag_mouse({pane.end.x - 4, 300}, {pane.end.x - 4, pane.end.y - 5});
  const double lowest = get_numbers("crosshair")[2];
  click(glm::ivec2(pane.end.x - 4, pane.begin.y + 38));
  EXPECT_NEAR(std::abs(get_numbers("crosshair")[2] - lowest), 31, 1e-6);

  for (int i = 0; i < 6; ++i) press_keys("plus");
  const auto get_centre_x = [&] { return std::stod(get_state("panes")); };
  const double centre_x = get_centre_x();
  click(glm::ivec2(pane.begin.x + 6 + 96, pane.end.y - 90));  // at three quarters of the navigator's width
  EXPECT_NEAR(get_centre_x() - centre_x, 12, 0.5);
  press_keys("ctrl+shift+s");
  type_text("work.json");
  start_viewer({"work.json"});
  click("Filter");
  click("Display");
  click("Go");
  EXPECT_EQ(get_state("crosshair") + get_state("panes"), initial);
  EXPECT_THAT(get_state("bookmarks"), testing::StartsWith("a%3Ab%3Bc:"));
}

TEST_F(Tweaking, FirstMeasurementKeepsThePaneSize) {
  start_with_ball("--layout single");
  const Rect pane = get_widget_rect("pane 0");
  press_keys("b");
  drag_mouse(pane.begin + 200, pane.begin + 300);
  EXPECT_THAT(get_state("measure"), HasSubstr("box"));
  EXPECT_EQ(get_widget_rect("pane 0"), pane);
}

TEST_F(Tweaking, AnnotatedFigureIsExportedWithoutChangingTheViewAndIsCopied) {
  start_with_ball("--layout 2x2");
  const glm::ivec2 centre = get_widget_centre("pane 0");
  click("inset");
  drag_mouse(centre - 20, centre + 20);
  press_keys("d");
  drag_mouse(centre + 90, centre + 50);
  drag_mouse(centre + 50, centre + 40);
  press_keys("shift+t");
  click(centre + glm::ivec2(-60, 80));
  type_text("50%s <x>");
  EXPECT_THAT(get_state("annotate"), testing::MatchesRegex("inset:[^;]*;arrow:[^;]*;text:[^;]*:50%25s <x>"));

  press_keys("ctrl+e");
  click("Shows");
  click("Axial pane");
  click("Compare");
  click("Side by side");
  click("Panel letters");
  click("Export format");
  click("SVG");
  click("Export…");
  type_text("figure.svg");
  EXPECT_THAT(read_file(directory / "figure.svg"), testing::AllOf(HasSubstr("50%s &lt;x"), HasSubstr(">b</text>")));
  EXPECT_EQ(get_state("compare") + get_state("layout") + get_state("show-crosshair") + get_state("panel-letters"),
            "split2x2truefalse");
  press_keys("ctrl+shift+s");
  type_text("work.json");
  ASSERT_EQ(run_clearslice({"render", directory / "work.json", directory / "again.svg"}).exit_code, 0);
  const auto read_overlays = [&](const char* name) {
    const std::string text = read_file(directory / name);
    return text.substr(text.find("<clipPath"));
  };
  EXPECT_EQ(read_overlays("again.svg"), read_overlays("figure.svg"));

  press_keys("ctrl+c");
  write_file(directory / "pasted.png", screen->read_clipboard("image/png"));
  EXPECT_EQ(glm::ivec2(read_image(directory / "pasted.png").get_header().size), get_widget_rect("canvas").size());
}

TEST_F(Tweaking, MetadataListsAndSearchesDicomTags) {
  write_image(directory / "slice.dcm", Image(make_image_header({8, 6, 1}, VoxelType::uint16)));
  start_viewer({"slice.dcm"});
  press_keys("ctrl+i");
  run_xdotool({"type", "0028 COLUMNS"});
  wait_until_idle();
  click("Copy rows");
  EXPECT_EQ(screen->read_clipboard(), "(0028,0011)\tColumns\t8\n");
}

TEST_F(Tweaking, HdrHistogramIsLogarithmic) {
  write_image(directory / "bright.exr", make_image(make_image_header({64, 64, 1}), [](glm::ivec3 index, int) {
                return std::exp2((index.x + 64 * index.y) / 256.0 - 8);
              }));
  start_viewer({"bright.exr", "--sigma-space", "1", "--sigma-range", "0.01"});
  EXPECT_EQ(get_state("tone-map"), "true");
  // The window ends at 1, in the middle of 16 stops.
  const glm::ivec2 middle = get_widget_centre("Histogram");
  drag_mouse(middle, middle + glm::ivec2((get_widget_rect("Histogram").size().x - 12) / 4, 0));
  EXPECT_NEAR(get_numbers("range")[1], 16, 1.5);
}

}  // namespace
}  // namespace clearslice::test
