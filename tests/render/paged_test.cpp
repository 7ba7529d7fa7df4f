// Rendering from a paged VolumeSource.
#include <fstream>

#include "app/export/figure.hpp"
#include "app/export/plane_values.hpp"
#include "core/analysis/default_view.hpp"
#include "core/analysis/measure.hpp"
#include "core/render/navigation.hpp"
#include "pipeline/filtered_volume.hpp"
#include "tests/render/render_fixture.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {
namespace {

constexpr std::size_t small_memory_limit = 200'000;  // a tenth of the volume with its result

class Paged : public BackendFixture {
 protected:
  static std::shared_ptr<const Image> make_noise_image(const Geometry& geometry = {}, glm::ivec3 size = {90, 80, 70}) {
    Header header = make_image_header(size, VoxelType::int16);
    header.geometry = geometry;
    return std::make_shared<Image>(make_image(header, compute_hash_noise));
  }

  static std::shared_ptr<VolumeSource> make_paged_source(const std::shared_ptr<const Image>& image) {
    return std::make_shared<VolumeSource>(open_reader(image), small_memory_limit);
  }

  static Figure make_figure(const Image& image) {
    Figure figure{
        make_default_view(image.get_header(), image.get_frame()), make_sigma_settings(0.8, 60), {.size = {330, 110}}};
    figure.view.layout = Layout::row;
    figure.view.compare = CompareMode::split;
    return figure;
  }

  static void expect_equal_to_in_memory(const std::shared_ptr<const Image>& image, const Figure& figure) {
    FigureSource in_memory(std::make_shared<VolumeSource>(image), parse_device(GetParam()));
    FigureSource paged(make_paged_source(image), parse_device(GetParam()));
    ASSERT_TRUE(paged.get_source().is_paged());
    EXPECT_LE(compute_max_difference(draw_figure(paged, figure, {}), draw_figure(in_memory, figure, {})), 1);
    for (const PaneId id : slice_panes) {
      if (id != PaneId::axial && !image->get_header().is_volume()) break;
      const PlaneGrid grid = make_full_plane_grid(figure.view, image->get_header(), id);
      EXPECT_LE(compute_max_difference(sample_plane_values(paged, figure, grid, {}),
                                       sample_plane_values(in_memory, figure, grid, {})),
                0.006);
    }
  }
};
CLEARSLICE_ON_EACH_BACKEND(Paged);

TEST_P(Paged, StoredPlanesHaveNoSeams) {
  const auto image = make_noise_image();
  Figure figure = make_figure(*image);
  figure.filter->iterations = 2;
  expect_equal_to_in_memory(image, figure);
}

TEST_P(Paged, ObliqueCubicSlabsHaveNoSeams) {
  const auto image = make_noise_image();
  Figure figure = make_figure(*image);
  figure.view.interpolation = Interpolation::cubic;
  figure.view.slab = {2};
  set_plane_angles(figure.view, image->get_header(), {20, 35, -15});
  expect_equal_to_in_memory(image, figure);
}

TEST_P(Paged, UnevenSlicesHaveNoSeams) {
  Geometry geometry{.spacing = {1, 1, 1.25}};
  for (int z = 0; z < 70; ++z) geometry.slice_positions.push_back(1.25 * z + (z % 3 == 1 ? 0.25 : 0));
  const auto image = make_noise_image(geometry);
  expect_equal_to_in_memory(image, make_figure(*image));
}

TEST_P(Paged, LargeImageHasNoSeams) {
  const auto image = make_noise_image({}, {700, 600, 1});
  expect_equal_to_in_memory(image, make_figure(*image));
}

TEST_P(Paged, VolumePaneShowsLabelledOverview) {
  const auto image = std::make_shared<Image>(
      make_world_image(make_image_header({90, 80, 70}), [](glm::dvec3 p) { return p.x + p.z; }));
  const auto source = make_paged_source(image);
  FilteredVolume frame(source, 0, backend, image->get_header().encoding);
  const auto overview = source->read_overview(0, OverviewDetail::full, {});
  EXPECT_LE(overview->get_header().get_frame_bytes(), small_memory_limit / 8);
  frame.set_overview(overview);

  View view = make_default_view(image->get_header(), overview->get_frame());
  view.range = {0, 255};
  std::vector<Pane> panes = lay_out_panes(view, image->get_header(), false, {180, 160}, 0);
  panes[0] = make_overview_pane(panes[0]);
  const std::vector<Overlay> overlays = build_overlays(frame.make_scene(view, 0), panes, 1);
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_THAT(get_overlay_texts(overlays[i]),
                testing::Contains(testing::HasSubstr("reduced 1:")).Times(i == 0 || i == 3));
  }
  Image rendered = make_blank_image({180, 160}, PixelFormat::rgba8, {});
  draw_panes(frame.make_scene(view, 0), panes, make_render_target(rendered));
  EXPECT_NEAR(get_pixel_colour(rendered, {30, 40}).x, 30 + 35, 1);  // the overview has the data's world position
  EXPECT_GT(get_pixel_colour(rendered, {135, 120}).x, 20);
}

TEST_P(Paged, OversizedSlabThrowsAndRenderingIsCancellable) {
  const auto image = make_noise_image();
  FigureSource paged(make_paged_source(image), parse_device(GetParam()));
  Figure figure = make_figure(*image);
  EXPECT_THROW(draw_figure(paged, figure, {.is_cancelled = [] { return true; }}), Cancelled);
  figure.view.slab = {80};
  set_plane_angles(figure.view, image->get_header(), {40, 35, 0});
  EXPECT_THROW(draw_figure(paged, figure, {}), MemoryLimitError);
}

// The file is sparse: only its last three voxels are written.
TEST_P(Paged, ReadsTheLastOfEightBillionVoxels) {
  const TemporaryDirectory directory;
  std::ofstream(directory / "huge.raw").seekp((std::int64_t{1} << 33) - 3).write("\x0a\x14\x1e", 3);
  const std::shared_ptr reader = open_reader(directory / "huge.raw", {.raw = {{2048, 2048, 2048}, VoxelType::uint8}});
  EXPECT_TRUE(VolumeSource(reader).is_paged());
  FilteredVolume frame(std::make_shared<VolumeSource>(reader, 8 << 20), 0, backend, reader->get_header().encoding);
  View view{.crosshair = glm::dvec3(2047), .range = {0, 255}};
  view.get_pane_view(PaneId::axial) = {glm::dvec3(2043.5), 256};
  const Scene scene{reader->get_header(), view, frame};
  EXPECT_EQ(probe_values(scene, Stage::before, {2046.5, 2047, 2047})[0], 25);
  Image rendered = make_blank_image({8, 8}, PixelFormat::rgba8, {});
  draw_panes(scene, lay_out_panes(view, scene.header, false, {8, 8}, 0), make_render_target(rendered));
  EXPECT_EQ(get_pixel_colour(rendered, {6, 7}).x, 20);
}

}  // namespace
}  // namespace clearslice::test
