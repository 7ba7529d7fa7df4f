#include <glm/geometric.hpp>

#include "core/analysis/default_view.hpp"
#include "core/render/navigation.hpp"
#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

class Navigation : public testing::Test {
 protected:
  Header header = make_image_header({40, 30, 20});
  View view = make_default_view(header, Image(header).get_frame());
};

TEST_F(Navigation, LayoutsFillTheImageWithoutOverlap) {
  for (const auto& [layout, count] :
       {std::pair(Layout::single, 1), {Layout::grid, 4}, {Layout::one_and_three, 4}, {Layout::row, 3}}) {
    view.layout = layout;
    const std::vector<Pane> panes = lay_out_panes(view, header, false, {101, 77}, 0);
    int area = 0;
    for (const Pane& pane : panes) {
      area += pane.rect.size().x * pane.rect.size().y;
      for (const Pane& other : panes) EXPECT_EQ(pane.rect.clip_to(other.rect).empty(), &pane != &other);
    }
    EXPECT_EQ(panes.size(), count);
    EXPECT_EQ(area, 101 * 77);
  }
}

TEST_F(Navigation, ZoomKeepsThePointUnderTheCursor) {
  const Pane before = lay_out_panes(view, header, false, {400, 300}, 2)[1];
  zoom_pane(view, header, before, {260, 40}, 3);
  const Pane after = lay_out_panes(view, header, false, {400, 300}, 2)[1];
  EXPECT_NEAR(before.plane.pixel_size, 3 * after.plane.pixel_size, 1e-12);
  EXPECT_LT(glm::distance(before.to_world({260, 40}), after.to_world({260, 40})), 1e-9);
}

TEST_F(Navigation, SliceStepsSnapToStoredSlicesAndClamp) {
  view.crosshair.z = 4.3;
  step_slices(view, header, PaneId::axial, 2);
  EXPECT_EQ(view.crosshair, glm::dvec3(20, 15, 6));
  step_slices(view, header, PaneId::axial, 500);
  EXPECT_EQ(view.crosshair.z, 19);
}

TEST_F(Navigation, RotatedPlanesReportTheirAnglesAndReset) {
  rotate_planes(view, header, PaneId::axial, 30);
  EXPECT_LT(glm::distance(get_plane_angles(view, header), {0, 0, 30}), 1e-9);
  EXPECT_LT(glm::distance(get_pane_plane(view, header, PaneId::coronal).right, {std::sqrt(0.75), 0.5, 0}), 1e-9);
  set_plane_angles(view, header, {10, -20, 70});
  EXPECT_LT(glm::distance(get_plane_angles(view, header), {10, -20, 70}), 1e-9);
  set_plane_angles(view, header, {});
  EXPECT_EQ(view.axes, glm::dmat3(1));
}

TEST_F(Navigation, PlaneContainsThreeGivenPoints) {
  const std::array<glm::dvec3, 3> points{{{3, 4, 5}, {30, 8, 12}, {11, 25, 2}}};
  set_plane_through_points(view, header, PaneId::coronal, points);
  const Plane actual = get_pane_plane(view, header, PaneId::coronal);
  for (const glm::dvec3& point : points) EXPECT_NEAR(actual.get_signed_distance(point), 0, 1e-9);
  EXPECT_THROW(set_plane_through_points(view, header, PaneId::axial, {{{0, 0, 0}, {1, 1, 1}, {3, 3, 3}}}), UsageError);
}

}  // namespace
}  // namespace clearslice::test
