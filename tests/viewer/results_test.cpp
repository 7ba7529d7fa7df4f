#include "core/base/text.hpp"
#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/program.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::HasSubstr;

class Results : public WindowTest {
 protected:
  void start_with_ball(const std::string& options = "") { open_ball("--sigma-space 2 --sigma-range 30" + options); }
  void export_as(const std::string& name) {
    click("Export…");
    type_text(name);
  }
};

TEST_F(Results, AutoFlatRegionAndContactSheetSetFilterSettings) {
  start_with_ball();
  click("Auto");
  const ProcessResult result = run_clearslice({"filter", directory / "ball.nii", directory / "auto.nii"});
  EXPECT_THAT(result.out + result.err, HasSubstr(get_state("flags")));
  press_keys("ctrl+z");
  EXPECT_EQ(get_state("flags"), "--sigma-space 2 --sigma-range 30");

  press_keys("shift+a");
  drag_mouse(get_widget_centre("pane 0") + glm::ivec2(10, -110), get_widget_centre("pane 0") + glm::ivec2(150, 110));
  const std::string notices = get_state("notices");
  const std::string prefix = "The noise is ";
  EXPECT_NEAR(std::stod(notices.substr(notices.rfind(prefix) + prefix.size())), 10, 2);
  EXPECT_NE(get_state("noise-region"), "");

  EXPECT_THAT(get_state("sigma-range"), testing::EndsWith("sigma"));
  const double relative_range = std::stod(get_state("sigma-range"));
  click("Values");
  const double range = get_number("sigma-range");
  EXPECT_NEAR(range / relative_range, 10, 2);
  press_keys("g");
  click(get_widget_centre("Preview") + get_widget_rect("Preview").size() / 3);
  EXPECT_GT(get_number("sigma-range"), range);
}

TEST_F(Results, Bm4dIsOneClickFromTheBilateralFilter) {
  start_with_ball(" --layout single --compare after");
  const Image bilateral = capture_widget("pane 0");
  click("BM4D");
  EXPECT_THAT(get_state("flags"), HasSubstr("--method bm4d"));
  const Image bm4d = capture_widget("pane 0");
  EXPECT_GT(compute_max_difference(bm4d, bilateral), 2);
  fill_field("Strength value", "0.3");
  EXPECT_GT(compute_roughness(capture_widget("pane 0")), 2 * compute_roughness(bm4d));

  fill_field("Strength value", "1");
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), bm4d), 0);
  click("Bilateral");
  EXPECT_EQ(get_state("flags"), "--sigma-space 2 --sigma-range 30");
}

TEST_F(Results, MeasurementsAreDrawnCopiedAndSaved) {
  start_with_ball(" --layout single");
  press_keys("m");
  const double pixels_per_voxel = get_widget_rect("pane 0").size().y / 40.0;
  const glm::ivec2 centre = get_widget_centre("pane 0");
  press_keys("l");
  drag_mouse(centre, centre + glm::ivec2(12 * pixels_per_voxel, 16 * pixels_per_voxel));
  click("Copy plot");
  const std::string profile = screen->read_clipboard();
  EXPECT_NEAR(std::stod(profile.substr(profile.rfind('\n', profile.size() - 2))), 20, 0.2);

  press_keys("Delete");
  press_keys("b");
  drag_mouse(centre - glm::ivec2(0, 15 * pixels_per_voxel),
             centre + glm::ivec2(20 * pixels_per_voxel, 15 * pixels_per_voxel));
  fill_field("Name", "=1+1");
  click("Save table");
  type_text("table.csv");
  const std::string table = read_file(directory / "table.csv");
  EXPECT_THAT(table, HasSubstr("'=1+1"));
  const std::vector<std::string_view> lines = split(table, '\n');
  const auto get_cell = [&](int row, std::string_view column_name) {
    const std::vector<std::string_view> column_names = split(lines.at(0), ',');
    return parse_number(
        split(lines.at(row), ',').at(std::ranges::find(column_names, column_name) - column_names.begin()));
  };
  EXPECT_NEAR(get_cell(1, "mean"), 100, 1.5);
  EXPECT_NEAR(get_cell(1, "deviation"), 10, 1);
  EXPECT_LT(get_cell(2, "deviation"), 3);
}

TEST_F(Results, HistogramCurveSpansPlotOnLinearAndLogScales) {
  start_with_ball();
  press_keys("m");
  for (int scale = 0; scale < 2; ++scale) {
    const Image plot = capture_widget("Curves");
    const VolumeView pixels = plot.get_frame();
    int rows_with_curve = 0;
    for (int y = 0; y < pixels.size.y; ++y) {
      bool has_curve = false;
      // Scan the left half only, to exclude the legend. The result's curve is the only other blue element.
      for (int x = 0; x < pixels.size.x / 2; ++x) has_curve |= pixels.at({x, y, 0}, 2) > pixels.at({x, y, 0}, 0) + 60;
      rows_with_curve += has_curve;
    }
    EXPECT_GT(rows_with_curve, pixels.size.y / 2);
    click("Log");
  }
}

TEST_F(Results, ExportedFigureMatchesRenderedWorkspaceAndRestoresSettings) {
  start_with_ball();
  click(get_widget_centre("pane 0") + 50);
  press_keys("ctrl+e");
  click("Shows");
  click("Coronal pane");
  click("Print");
  fill_field("Resolution", "254");
  export_as("figure.png");
  press_keys("ctrl+shift+s");
  type_text("work.json");
  ASSERT_EQ(run_clearslice({"render", directory / "work.json", directory / "rendered.png"}).exit_code, 0);
  const Image figure = read_image(directory / "figure.png");
  EXPECT_EQ(figure.get_header().size.x, 850);
  EXPECT_LE(compute_max_difference(figure, read_image(directory / "rendered.png")), is_on_gpu() ? 1 : 0);

  const std::string crosshair = get_state("crosshair");
  fill_field("Sigma range value", "5");
  click(get_widget_centre("pane 0") - 50);
  screen->drop_file(directory / "figure.png");
  wait_until_idle();
  EXPECT_EQ(get_state("documents"), "1");
  EXPECT_EQ(get_state("sigma-range"), "30");
  EXPECT_EQ(get_state("crosshair"), crosshair);

  std::filesystem::rename(directory / "ball.nii", directory / "moved.nii");
  start_viewer({"work.json"});
  click("Find it…");
  type_text("moved.nii");
  EXPECT_EQ(get_state("crosshair"), crosshair);
}

TEST_F(Results, ExportsAreIndependentOfUiScale) {
  Header header = make_image_header({100, 100, 1});
  header.geometry.unit = LengthUnit::mm;
  write_image(directory / "field.nrrd",
              make_image(header, [](glm::ivec3 index, int) { return index.x * index.y % 50; }));
  for (const std::string scale : {"1", "1.5", "2"}) {
    start_viewer({"field.nrrd", "--sigma-space", "1", "--sigma-range", "9", "--ui-scale", scale});
    press_keys("ctrl+e");
    fill_field("Height", "2000");
    export_as(scale + ".png");
    if (scale == "1.5") continue;
    press_keys("ctrl+e");
    fill_field("Width", "800");
    fill_field("Height", "450");
    click("Shows");
    click("The whole application");
    export_as("window-" + scale + ".png");
  }
  const Image unscaled = read_image(directory / "1.png");
  EXPECT_EQ(unscaled.get_header().size, glm::ivec3(2000, 2000, 1));
  for (const char* name : {"1.5.png", "2.png"})
    EXPECT_EQ(compute_max_difference(unscaled, read_image(directory / name)), 0) << name;

  // Glyph pixels depend slightly on their position in ImGui's font atlas, so the comparison is approximate.
  const Image window = read_image(directory / "window-1.png");
  EXPECT_EQ(window.get_header().size, glm::ivec3(800, 450, 1));
  EXPECT_GT(compute_roughness(window), 0.1);
  EXPECT_NEAR(compute_roughness(read_image(directory / "window-2.png")), compute_roughness(window), 0.01);
}

TEST_F(Results, SweepsPlanesAndPresetsAreWritten) {
  start_with_ball(" --layout single");
  press_keys("ctrl+e");
  fill_field("Width", "200");
  click("Sweep");
  fill_field("Steps", "2");
  export_as("sweep.png");
  press_keys("ctrl+e");
  click("Plane's values");
  export_as("plane");
  EXPECT_NEAR(read_image(directory / "plane.nrrd").get_frame().at({12, 20, 0}), 200, 5);

  click("Filter menu");
  click("Save preset…");
  type_text("preset");
  fill_field("Sigma range value", "5");
  click("Filter menu");
  click("Load preset…");
  type_text("preset.json");
  EXPECT_EQ(get_state("sigma-range"), "30");
  EXPECT_THAT(directory.list_paths(),
              testing::ElementsAre("ball.nii", "plane.nrrd", "preset.json", "sweep-0000.png", "sweep-0001.png"));
}

}  // namespace
}  // namespace clearslice::test
