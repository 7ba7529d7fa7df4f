#include <random>

#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/program.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::HasSubstr;

// Opens a 19 MB volume. With `is_paged`, the memory budget for the volume and its filtered result is 16 MB.
class PagedVolume : public WindowTest {
 protected:
  void start_with_stack(bool is_paged, const std::string& name = "stack.nii") {
    if (!std::filesystem::exists(directory / "stack.nii")) {
      std::minstd_rand random(1);
      const auto compute_value = [&](glm::ivec3 index, int) {
        return 60 * ((index.x / 40 + index.y / 30 + index.z / 50) % 3) + random() % 30;
      };
      write_image(directory / "stack.nii",
                  make_image(make_image_header({180, 160, 330}, VoxelType::int16), compute_value));
    }
    start_viewer({name, "--sigma-space", "1", "--sigma-range", "20", "--range", "0,160", "--layout", "2x2",
                  "--no-overlays", "--memory", is_paged ? "16M" : "1G"});
  }
};

TEST_F(PagedVolume, PanesAndSavedDataMatchInMemoryVolume) {
  const auto navigate_and_save = [this](const std::string& name) {
    click(get_widget_centre("pane 0") + 30);
    click(get_widget_centre("pane 0") + 30, 4, 9);
    fill_field("Sigma range value", "35");
    press_keys("ctrl+s");
    type_text(name);
    press_keys("Escape");
    move_mouse(get_widget_centre("pane 0") + 20);
    return std::tuple(std::array{capture_widget("pane 0"), capture_widget("pane 1"), capture_widget("pane 2")},
                      get_state("probe"));
  };
  start_with_stack(false);
  EXPECT_EQ(get_state("reduced 3"), "false");
  const auto [expected, value] = navigate_and_save("in-memory.nii");
  start_with_stack(true);
  const auto [paged, paged_value] = navigate_and_save("paged.nii");
  for (int pane = 0; pane < 3; ++pane) EXPECT_LE(compute_max_difference(paged[pane], expected[pane]), 2) << pane;
  EXPECT_NEAR(std::stod(paged_value), std::stod(value), 1e-6);
  EXPECT_EQ(get_state("reduced 3"), "true");
  EXPECT_THAT(
      get_physical_values(read_image(directory / "paged.nii").get_frame().get_slab(100, 40)),
      testing::Pointwise(testing::DoubleNear(1),
                         get_physical_values(read_image(directory / "in-memory.nii").get_frame().get_slab(100, 40))));
}

TEST_F(PagedVolume, PyramidIsRefinedToFullResolutionAndItsLabelsAreLayers) {
  const auto capture_panes = [this] {
    return std::array{capture_widget("pane 0"), capture_widget("pane 1"), capture_widget("pane 2")};
  };
  start_with_stack(false);
  const std::array expected = capture_panes();
  const Image stack = read_image(directory / "stack.nii");
  write_image(directory / "stack.zarr", stack);
  start_with_stack(true, "stack.zarr");
  const std::array actual = capture_panes();
  for (int pane = 0; pane < 3; ++pane) EXPECT_LE(compute_max_difference(actual[pane], expected[pane]), 2) << pane;
  EXPECT_EQ(get_state("reduced 0"), "false");

  Header header = stack.get_header();
  header.is_label_map = true;
  std::filesystem::create_directory(directory / "stack.zarr/labels");
  write_file(directory / "stack.zarr/labels/.zattrs", R"({"labels": ["cells"]})");
  write_image(directory / "stack.zarr/labels/cells",
              make_image(header, [](glm::ivec3 index, int) { return index.x / 60; }), {.format = "zarr"});
  start_with_stack(true, "stack.zarr");
  EXPECT_EQ(get_state("layer 0 colormap"), "labels");
  EXPECT_GT(compute_max_difference(capture_panes()[0], expected[0]), 20);
}

TEST_F(PagedVolume, TruncatedOrDeletedFileReportsOneErrorAndKeepsOverview) {
  for (const bool is_deleted : {false, true}) {
    std::filesystem::remove(directory / "stack.nii");
    start_with_stack(true);
    press_keys("1");
    is_deleted ? void(std::filesystem::remove(directory / "stack.nii"))
               : std::filesystem::resize_file(directory / "stack.nii", 1000);
    click(get_widget_centre("pane 0") + 30, 4, 120);
    EXPECT_THAT(get_state("notices"), HasSubstr("stack.nii"));
    EXPECT_EQ(get_state("notice-count"), "1");
    EXPECT_EQ(get_state("reduced 0"), "true");
    EXPECT_GT(compute_roughness(capture_widget("pane 0")), 0.1);
    press_keys("ctrl+s");
    type_text("out.nii");
    EXPECT_FALSE(std::filesystem::exists(directory / "out.nii"));
    EXPECT_EQ(quit_viewer(), 0);
  }
}

}  // namespace
}  // namespace clearslice::test
