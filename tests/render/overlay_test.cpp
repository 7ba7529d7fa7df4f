#include <algorithm>
#include <glm/geometric.hpp>

#include "core/annotation/rasterise.hpp"
#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

class Overlays : public BackendFixture {};
CLEARSLICE_ON_EACH_BACKEND(Overlays);

TEST_P(Overlays, VoxelValuesAreShownOnlyAtHighZoom) {
  RenderFixture fixture(
      *backend, make_world_image(make_image_header({2, 2, 3}), [](glm::dvec3 p) { return p.x + 10 * p.y + p.z / 4; }));
  fixture.view.show_values = true;
  EXPECT_THAT(fixture.build_first_overlay({40, 40}).texts, IsEmpty());
  const Overlay overlay = fixture.build_first_overlay({200, 200});
  EXPECT_THAT(get_overlay_texts(overlay), UnorderedElementsAre("0.25", "1.25", "10.25", "11.25"));
  EXPECT_EQ(find_text(overlay, "1.25").position, glm::vec2(150, 50));
}

TEST_P(Overlays, OrientationLabelsRequirePatientGeometry) {
  RenderFixture fixture(*backend, Image(make_image_header({8, 8, 8})));
  fixture.view.show_letters = true;
  EXPECT_THAT(fixture.build_first_overlay({300, 300}).texts, IsEmpty());
}

TEST_P(Overlays, LegendsShowSliceIndexScaleAndRange) {
  Header header = make_image_header({100, 100, 9});
  header.geometry = {.spacing = glm::dvec3(3e-4), .unit = LengthUnit::mm};
  RenderFixture fixture(*backend, Image(header));
  View& view = fixture.view;
  view.show_labels = view.show_scale_bar = view.show_colour_bar = true;
  view.range = {-160, 240};
  view.colour_map = ColourMap::hot;
  const Overlay overlay = fixture.build_first_overlay({300, 300});
  EXPECT_THAT(get_overlay_texts(overlay), UnorderedElementsAre("XY 4", "5 \u00b5m", "\u2212160", "240"));
  const auto get_bar_colour = [&](double fraction) {
    const float x =
        std::lerp(find_text(overlay, "\u2212160").position.x, find_text(overlay, "240").position.x - 1, fraction);
    return std::ranges::find(overlay.filled_rects, std::round(x), [](const FilledRect& bar) { return bar.begin.x; })
        ->colour;
  };
  EXPECT_EQ(get_bar_colour(0), Rgba{});
  EXPECT_EQ(get_bar_colour(0.3).g, 0);
  EXPECT_EQ(get_bar_colour(1), (Rgba{255, 255, 255}));
}

TEST_P(Overlays, CrosshairAndOutlinesMatchPlanePositions) {
  RenderFixture fixture(*backend, Image(make_image_header({20, 20, 20})));
  fixture.view.show_crosshair = true;
  fixture.view.crosshair = {4, 12, 7};
  const Overlay slice = fixture.build_first_overlay({200, 200});
  EXPECT_EQ(slice.strokes.size(), 8);  // four line segments, each with a shadow
  for (const Stroke& segment : slice.strokes) {
    for (const glm::vec2 end : segment.points) EXPECT_LT(std::min(std::abs(end.x - 45), std::abs(end.y - 125)), 1e-3);
  }

  fixture.view.main_pane = PaneId::volume;
  const glm::vec2 corner = fixture.get_panes({200, 200})[0].to_pixel({-0.5, 19.5, 7});
  EXPECT_TRUE(std::ranges::any_of(fixture.build_first_overlay({200, 200}).strokes, [&](const Stroke& edge) {
    return edge.colour.r == get_pane_colour(PaneId::axial).r && glm::distance(edge.points[0], corner) < 1e-3;
  }));
}

TEST_P(Overlays, MeasurementIsVisibleOnlyInItsSlice) {
  RenderFixture fixture(*backend, Image(make_image_header({20, 20, 20})));
  fixture.view.show_measurements = true;
  fixture.view.measurements = {{MeasurementKind::line, {2, 2, 10}, {5, 6, 10}, {1, 0, 0}, {0, 1, 0}, "%s {}"}};
  EXPECT_THAT(get_overlay_texts(fixture.build_first_overlay({200, 200})), IsSupersetOf({"%s {}  5 px"}));
  fixture.view.crosshair.z = 11;
  EXPECT_THAT(fixture.build_first_overlay({200, 200}).texts, IsEmpty());
}

TEST(Rasterise, EdgesAreAntialiasedAndClipped) {
  Image rendered = make_blank_image({20, 20}, PixelFormat::rgba8, {});
  const Stroke line{{{-1e6, 10.25}, {1e6, 10.25}}, {200, 200, 200}, 2};
  rasterise_overlays(std::array{Overlay{.clip = {{0, 0}, {15, 20}}, .strokes = {line}}}, make_render_target(rendered));
  for (const auto& [y, grey] : {std::pair(8, 0), {9, 150}, {10, 200}, {11, 50}})
    EXPECT_NEAR(get_pixel_colour(rendered, {5, y}).x, grey, 1);
  EXPECT_EQ(get_pixel_colour(rendered, {15, 10}).x, 0);
}

}  // namespace
}  // namespace clearslice::test
