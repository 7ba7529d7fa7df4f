// The mapping from voxel indices to world and pixel positions.
#include <cmath>
#include <glm/gtc/quaternion.hpp>

#include "app/export/figure.hpp"
#include "app/export/plane_values.hpp"
#include "core/analysis/measure.hpp"
#include "core/render/navigation.hpp"
#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

class Space : public BackendFixture {};
CLEARSLICE_ON_EACH_BACKEND(Space);

Header make_patient_header(glm::ivec3 size, const glm::dmat3& direction, glm::dvec3 spacing = glm::dvec3(1)) {
  Header header = make_image_header(size);
  header.geometry = {.spacing = spacing, .direction = direction, .unit = LengthUnit::mm, .is_patient_space = true};
  header.geometry.origin = -header.geometry.to_world(glm::dvec3(size - 1) / 2.0);
  return header;
}

TEST_P(Space, StoredOrientationDoesNotChangeTheImage) {
  const auto compute_marked_value = [](glm::dvec3 lps) { return lps.x < -6 ? 255 : 60 + 4 * lps.y + 2 * lps.z; };
  std::vector<Image> images;
  for (const glm::dvec2 signs : {glm::dvec2(-1, -1), glm::dvec2(1, -1), glm::dvec2(1, 1)}) {  // RAS, LAS, LPS
    RenderFixture fixture(*backend,
                          make_world_image(make_patient_header({21, 17, 13}, {signs.x, 0, 0, 0, signs.y, 0, 0, 0, 1}),
                                           compute_marked_value));
    fixture.view.range = {0, 255};
    fixture.view.show_letters = true;
    const Overlay overlay = fixture.build_first_overlay({210, 170});
    EXPECT_EQ(get_pixel_colour(fixture.draw_image({210, 170}), find_text(overlay, "R").position).x, 255);
    EXPECT_LT(find_text(overlay, "R").position.x, find_text(overlay, "L").position.x);
    EXPECT_LT(find_text(overlay, "A").position.y, find_text(overlay, "P").position.y);
    fixture.view.layout = Layout::row;
    images.push_back(fixture.draw_image({300, 100}));
  }
  EXPECT_LE(compute_max_difference(images[0], images[2]), 1);
  EXPECT_LE(compute_max_difference(images[1], images[2]), 1);
}

TEST_P(Space, PlanesOfRotatedGridReproduceLinearFunction) {
  const auto compute_linear_value = [](glm::dvec3 p) { return p.x + 2 * p.y + 3 * p.z; };
  const glm::dmat3 rotation = glm::mat3_cast(glm::angleAxis(glm::radians(30.0), glm::dvec3(0, 0, 1)));
  RenderFixture fixture(
      *backend, make_world_image(make_patient_header({40, 34, 22}, rotation, {0.8, 1, 1.5}), compute_linear_value));
  fixture.view.layout = Layout::row;
  fixture.view.range = {-51, 51};
  for (const Interpolation mode : {Interpolation::linear, Interpolation::cubic}) {
    for (const glm::dvec3 angles : {glm::dvec3(0), glm::dvec3(20, -35, 50)}) {
      fixture.view.interpolation = mode;
      set_plane_angles(fixture.view, fixture.get_header(), angles);
      fixture.expect_greys({240, 80}, [&](glm::dvec3 p) {
        return glm::length(p) < 12 ? std::optional((compute_linear_value(p) + 51) * 2.5) : std::nullopt;
      });
      EXPECT_NEAR(fixture.probe_value({1.3, -2.7, 4.1}), compute_linear_value({1.3, -2.7, 4.1}), 1e-5);
    }
  }
}

TEST_P(Space, VolumeExtendsHalfAVoxelBeyondOuterCentres) {
  for (const int side : {4, 5}) {
    RenderFixture fixture(*backend,
                          make_world_image(make_image_header(glm::ivec3(side)), [](glm::dvec3 p) { return p.x; }));
    EXPECT_EQ(fixture.probe_value({1.5, 1, 1}), 1.5);
    EXPECT_EQ(fixture.probe_value({-0.5, 1, 1}), 0);
    EXPECT_EQ(fixture.probe_value({side - 0.5, 1, 1}), side - 1);
    EXPECT_TRUE(std::isnan(fixture.probe_value({-0.501, 1, 1})));
    EXPECT_TRUE(std::isnan(fixture.probe_value({1, 1, side - 0.499})));
    fixture.view.range = {0, 5};
    fixture.view.background = {200, 200, 200};
    fixture.expect_greys({20 * side, 10 * side}, [&](glm::dvec3 p) {
      return p.x < -0.5 || p.x > side - 0.5 ? 200 : 51 * std::clamp(p.x, 0.0, side - 1.0);
    });
  }
}

TEST_P(Space, ProbesAndExportsExceedTextureInterpolationPrecision) {
  const Header header = make_image_header({2, 1, 1}, VoxelType::uint16);
  const auto compute_step_value = [](glm::dvec3 p) { return 65535 * p.x; };
  const RenderFixture fixture(*backend, make_world_image(header, compute_step_value));
  EXPECT_NEAR(fixture.probe_value({0.001, 0, 0}), 65.535, 1e-9);
  FigureSource source(
      std::make_shared<VolumeSource>(std::make_shared<Image>(make_world_image(header, compute_step_value))),
      parse_device(GetParam()));
  EXPECT_NEAR(sample_plane_values(source, {fixture.view}, {{.centre = {0.001, 0, 0}}, {1, 1}}, {}).get_frame().at({}),
              65.535, 1e-9);
}

TEST_P(Space, UnevenSlicesAreRenderedAtTheirPositions) {
  Header header = make_image_header({6, 5, 5});
  header.geometry = {.spacing = {1, 1, 2}, .slice_positions = {0, 1, 2, 5, 8}};
  RenderFixture fixture(*backend, make_world_image(header, [](glm::dvec3 p) { return 100 * p.z; }));
  EXPECT_NEAR(fixture.probe_value({2, 2, 3.5}), 350, 1e-9);
  fixture.view.main_pane = PaneId::coronal;
  fixture.view.range = {0, 1020};
  fixture.expect_greys({60, 100}, [](glm::dvec3 p) { return 25 * std::clamp(p.z, 0.0, 8.0); });
}

TEST_P(Space, SphereIsUndistortedByGantryTilt) {
  const double tilt = glm::radians(20.0);
  const Header header =
      make_patient_header({40, 40, 24}, {1, 0, 0, 0, std::cos(tilt), -std::sin(tilt), 0, 0, 1}, {1, 1, 2});
  EXPECT_LT(glm::distance(header.geometry.to_world({0, 10, 3}) - header.geometry.origin, {0, 9.397, 2.580}), 1e-3);
  RenderFixture fixture(*backend, make_world_image(header, [](glm::dvec3 p) { return glm::length(p); }));
  fixture.view.layout = Layout::row;
  fixture.view.range = {12, 12.01};
  fixture.expect_greys({450, 150}, [](glm::dvec3 p) -> std::optional<double> {
    if (std::abs(glm::length(p) - 12) < 0.1 || glm::length(p) > 15) return {};
    return glm::length(p) < 12 ? 0 : 255;
  });
}

TEST_P(Space, AxisBeyondTextureSizeLimitIsRenderedAtFullResolution) {
  for (int axis = 0; axis < 3; ++axis) {
    glm::ivec3 size(4);
    size[axis] = 16385;
    const auto compute_stripe_value = [&](glm::dvec3 p) {
      return static_cast<double>(std::lround(p[axis]) * 37 % 251);
    };
    RenderFixture fixture(*backend, make_world_image(make_image_header(size, VoxelType::uint8), compute_stripe_value));
    View& view = fixture.view;
    view.main_pane = axis == 2 ? PaneId::coronal : PaneId::axial;
    view.range = {0, 255};
    // Show the last 64 voxels, at one pixel per voxel.
    const glm::ivec2 pixels = axis == 0 ? glm::ivec2(64, 4) : glm::ivec2(4, 64);
    view.get_pane_view(view.main_pane).centre[axis] = 16384 - 31.5;
    view.get_pane_view(view.main_pane).zoom = 16385 / 64.0;
    fixture.expect_greys(pixels, compute_stripe_value, 0);
  }
}

TEST_P(Space, EveryTypeAndEncodingShowsItsPhysicalValues) {
  for (std::size_t type_index = 0; type_index < get_names(VoxelType{}).size(); ++type_index) {
    const auto type = static_cast<VoxelType>(type_index);
    SCOPED_TRACE(to_name(type));
    Header header = make_image_header({13, 10, 7}, type);
    const bool is_signed = !to_name(type).starts_with('u');
    header.encoding = {type, -0.5, is_signed ? 30.0 : 100.0};
    const auto compute_value = [](glm::dvec3 p) { return p.x + 2 * p.y + 4 * p.z; };
    RenderFixture fixture(*backend, make_world_image(header, compute_value));
    fixture.view.layout = Layout::row;
    fixture.view.range = {0, 63.75};
    fixture.expect_greys({156, 52}, [&](glm::dvec3 p) {
      return p == glm::clamp(p, glm::dvec3(0), glm::dvec3(header.size - 1)) ? std::optional(4 * compute_value(p))
                                                                            : std::nullopt;
    });
  }
}

TEST_P(Space, NarrowRangeOfLargeDoublesPreservesPrecision) {
  RenderFixture fixture(*backend, make_world_image(make_image_header({16, 2, 1}, VoxelType::float64),
                                                   [](glm::dvec3 p) { return 1e12 + p.x; }));
  fixture.view.range = {1e12, 1e12 + 15};
  fixture.expect_greys({16, 2}, [](glm::dvec3 p) { return 17 * p.x; });
}

}  // namespace
}  // namespace clearslice::test
