// The pixels produced by each view mode.
#include <cmath>
#include <glm/gtc/quaternion.hpp>

#include "app/workspace/view_request.hpp"
#include "core/analysis/measure.hpp"
#include "core/render/extent.hpp"
#include "core/render/navigation.hpp"
#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

class Views : public BackendFixture {
 protected:
  // A 255 x 1 ramp from 0 to 254, in which each value maps to the equal grey level.
  RenderFixture make_ramp_fixture() {
    RenderFixture fixture(*backend, make_world_image(make_image_header({255, 1, 1}), [](glm::dvec3 p) { return p.x; }));
    fixture.view.range = {0, 255};
    return fixture;
  }

  // A 32 x 32 x 32 volume centred on the world origin, in the 3D pane with azimuth and elevation 0.
  RenderFixture make_volume_fixture(const std::function<double(glm::dvec3)>& compute_value) {
    Header header = make_image_header(glm::ivec3(32));
    header.geometry.origin = glm::dvec3(-15.5);
    RenderFixture fixture(*backend, make_world_image(header, compute_value));
    fixture.view.main_pane = PaneId::volume;
    fixture.view.azimuth = fixture.view.elevation = 0;
    fixture.view.crosshair = {};
    fixture.view.range = {0, 255};
    return fixture;
  }
};
CLEARSLICE_ON_EACH_BACKEND(Views);

TEST_P(Views, InterpolationModesMatchAnalyticCurves) {
  RenderFixture fixture(*backend,
                        make_world_image(make_image_header({16, 4, 3}), [](glm::dvec3 p) { return p.x * p.x; }));
  fixture.view.range = {0, 255};
  const auto expect_curve = [&](Interpolation mode, double (*compute_curve)(double)) {
    fixture.view.interpolation = mode;
    fixture.expect_greys(
        {64, 16}, [&](glm::dvec3 p) { return p.x > 1 && p.x < 14 ? std::optional(compute_curve(p.x)) : std::nullopt; },
        0.6);
    EXPECT_NEAR(fixture.probe_value({6.3, 1.2, 0.7}), compute_curve(6.3), 1e-9);
  };
  expect_curve(Interpolation::nearest, [](double x) { return std::round(x) * std::round(x); });
  expect_curve(Interpolation::linear, [](double x) { return x * x + (x - std::floor(x)) * (std::ceil(x) - x); });
  expect_curve(Interpolation::cubic, [](double x) { return x * x; });  // Catmull-Rom is exact for quadratics
}

TEST_P(Views, SlabReductionIncludesBoundaryAndInteriorSlices) {
  RenderFixture fixture(*backend,
                        make_world_image(make_image_header({8, 8, 15}), [](glm::dvec3 p) { return p.z * p.z + p.x; }));
  fixture.view.range = {0, 255};
  fixture.view.slab = {4};  // z = 5 to 9
  for (const auto& [combine, expected] :
       {std::pair(CombineMode::max, 81), {CombineMode::min, 25}, {CombineMode::mean, 51}}) {
    fixture.view.combine = combine;
    fixture.expect_greys({8, 8}, [&](glm::dvec3 p) { return expected + p.x; }, 0);
  }
  fixture.view.crosshair.z = 0;  // samples outside the volume are ignored
  fixture.expect_greys({8, 8}, [](glm::dvec3 p) { return 5 / 3.0 + p.x; });
}

TEST_P(Views, MinifiedCheckerboardEqualsItsMeanAtAnyOffset) {
  RenderFixture fixture(*backend, make_world_image(make_image_header({512, 512, 1}, VoxelType::uint8),
                                                   [](glm::dvec3 p) { return std::fmod(p.x + p.y, 2) * 200; }));
  for (const int side : {64, 100, 171}) {
    for (const double shift : {0.0, 0.3, 1.0}) {
      fixture.view.get_pane_view(PaneId::axial).centre = {255.5 + shift, 255.5, 0};
      fixture.expect_greys(
          {side, side}, [](glm::dvec3 p) { return p.x > 8 && p.x < 500 ? std::optional(100) : std::nullopt; }, 12);
    }
  }
}

TEST_P(Views, StrongMinificationAveragesNoise) {
  RenderFixture fixture(*backend, make_image(make_image_header({4096, 64, 1}, VoxelType::uint8), compute_hash_noise));
  fixture.expect_greys({64, 1}, [](glm::dvec3) { return 99.5; }, 6);
}

TEST_P(Views, AppliesRangeInversionGammaAndExposure) {
  RenderFixture fixture = make_ramp_fixture();
  fixture.view.range = {100, 151};
  fixture.expect_greys({255, 1}, [](glm::dvec3 p) { return 5 * (p.x - 100); }, 0);
  fixture.view.invert = true;
  fixture.expect_greys({255, 1}, [](glm::dvec3 p) { return 255 - 5 * (p.x - 100); }, 0);
  fixture.view = make_ramp_fixture().view;
  fixture.view.gamma = 2;
  fixture.view.exposure = 1;
  fixture.expect_greys({255, 1}, [](glm::dvec3 p) { return 255 * std::sqrt(2 * p.x / 255); });
}

TEST_P(Views, ColourMapsSpanTheDisplayRange) {
  RenderFixture fixture = make_ramp_fixture();
  for (std::size_t map = 0; map < get_names(ColourMap{}).size(); ++map) {
    fixture.view.colour_map = static_cast<ColourMap>(map);
    fixture.expect_colours({255, 1},
                           [&](glm::dvec3 p) { return map_colour(fixture.view.colour_map, p.x / 255) * 255.0f; });
  }
  fixture.view.colour_map = ColourMap::viridis;
  EXPECT_EQ(get_pixel_colour(fixture.draw_image({255, 1}), {0, 0}), glm::dvec3(0x44, 0x01, 0x54));
  fixture.view.invert = true;
  EXPECT_EQ(get_pixel_colour(fixture.draw_image({255, 1}), {0, 0}), glm::dvec3(0xfd, 0xe7, 0x25));
}

TEST_P(Views, SixteenBitOutputPreservesSmallValues) {
  RenderFixture fixture = make_ramp_fixture();
  fixture.view.range = {0, 65535};
  EXPECT_EQ(get_pixel_colour(fixture.draw_image({255, 1}, {.is_exact = true}, PixelFormat::rgba16), {77, 0}),
            glm::dvec3(77));
}

TEST_P(Views, NanUsesNanColourAndDoesNotPropagate) {
  const auto compute_value = [](glm::dvec3 p) {
    return p == glm::dvec3(2, 2, 1) || p.z == 2 ? NAN : p.x == 4 ? INFINITY : 100;
  };
  RenderFixture fixture(*backend, make_world_image(make_image_header({5, 5, 3}), compute_value));
  fixture.view.range = {0, 255};
  fixture.view.nan_colour = {10, 20, 30};
  for (const Interpolation mode : {Interpolation::nearest, Interpolation::linear, Interpolation::cubic}) {
    fixture.view.interpolation = mode;
    fixture.expect_colours({5, 5}, [&](glm::dvec3 p) {
      return std::isnan(compute_value(p)) ? glm::dvec3(10, 20, 30)
                                          : glm::dvec3(std::min<double>(compute_value(p), 255));
    });
  }
}

TEST_P(Views, ColourImageIsCompositedOverBackground) {
  for (const VoxelType type : {VoxelType::uint8, VoxelType::uint16, VoxelType::float32}) {
    const double max_value = type == VoxelType::uint8 ? 255 : type == VoxelType::uint16 ? 65535 : 1;
    for (const int channels : {3, 4}) {
      Header header = make_image_header({11, 7, 1}, type, channels);
      header.kind = ChannelKind::colour;
      header.encoding.alpha = channels == 4 ? Alpha::straight : Alpha::none;
      RenderFixture fixture(*backend, make_image(header, [&](glm::ivec3 i, int c) {
        return compute_hash_noise(i, c) / 255 * max_value;
      }));
      fixture.view.background = {0, 0, 100};
      fixture.expect_colours({11, 7}, [&](glm::dvec3 p) {
        const glm::ivec3 i = glm::round(p);
        return glm::mix(glm::dvec3(0, 0, 100),
                        glm::dvec3(compute_hash_noise(i, 0), compute_hash_noise(i, 1), compute_hash_noise(i, 2)),
                        channels == 4 ? compute_hash_noise(i, 3) / 255 : 1);
      });
    }
  }
}

TEST_P(Views, ChannelsBlendAdditivelyWithOwnColoursAndRanges) {
  for (const int count : {2, 5}) {
    const Header header = make_image_header({9, 6, 4}, VoxelType::uint16, count);
    RenderFixture fixture(*backend, make_image(header, compute_hash_noise));
    View& view = fixture.view;
    for (ChannelView& channel : view.channels) channel.is_visible = false;
    view.channels.front() = {true, {255, 51, 0}, {0, 255}};
    view.channels.back() = {true, {0, 102, 255}, {0, 510}};
    const auto compute_value = [](glm::dvec3 p, int channel) { return compute_hash_noise(glm::round(p), channel); };
    fixture.expect_colours({9, 6}, [&](glm::dvec3 p) {
      return compute_value(p, 0) * glm::dvec3(1, 0.2, 0) + compute_value(p, count - 1) / 2 * glm::dvec3(0, 0.4, 1);
    });
    view.channel = 1;
    view.range = {0, 255};
    fixture.expect_greys({9, 6}, [&](glm::dvec3 p) { return compute_value(p, 1); });
  }
}

TEST_P(Views, LargeValuesInOneChannelDoNotReducePrecisionOfAnother) {
  RenderFixture fixture(*backend, make_image(make_image_header({16, 4, 1}, VoxelType::float32, 2),
                                             [](glm::ivec3 i, int c) { return c == 0 ? 1e12 : i.x * 1e-3; }));
  fixture.view.channels = {{true, {255, 0, 0}, {1e11, 1e12}}, {true, {0, 255, 0}, {0, 0.015}}};
  fixture.expect_colours({16, 4}, [](glm::dvec3 p) { return glm::dvec3(255, 17 * p.x, 0); });
}

TEST_P(Views, AVectorFieldShowsMagnitudeComponentDirectionAndArrows) {
  Header header = make_image_header({10, 8, 6}, VoxelType::float32, 3);
  header.kind = ChannelKind::vector;
  RenderFixture fixture(*backend,
                        make_image(header, [](glm::ivec3 i, int c) { return std::array{-3, 4, 12}[c] * (i.x + 1); }));
  View& view = fixture.view;
  view.colour_map = ColourMap::grey;
  view.range = {0, 255};
  fixture.expect_greys({10, 8}, [](glm::dvec3 p) { return 13 * (p.x + 1); });
  view.vector_mode = VectorMode::direction;
  fixture.expect_colours({10, 8}, [](glm::dvec3 p) { return glm::dvec3(3, 4, 12) * (p.x + 1); });
  view.channel = 1;
  fixture.expect_greys({10, 8}, [](glm::dvec3 p) { return 4 * (p.x + 1); });

  view.range = {0, 50};
  view.show_arrows = true;
  int shaft_count = 0;
  const Overlay overlay = fixture.build_first_overlay({200, 160});
  for (const Stroke& stroke : overlay.strokes) {
    if (stroke.points.size() != 2) continue;
    EXPECT_LT(glm::distance(glm::normalize(stroke.points[1] - stroke.points[0]), glm::vec2(-0.6, 0.8)), 1e-3);
    ++shaft_count;
  }
  EXPECT_GT(shaft_count, 30);
}

TEST_P(Views, ComparisonsShowTheOriginalTheResultAndTheirDifference) {
  RenderFixture fixture(*backend, make_image(make_image_header({12, 9, 5}), compute_hash_noise));
  fixture.view.range = {0, 255};
  fixture.filter_image(make_sigma_settings(2, 10));
  fixture.draw_image({12, 9});  // caches a texture, which the next filter call must invalidate
  const Image result = fixture.filter_image(make_sigma_settings(1, 60));
  const auto get_original = [&](glm::dvec3 p) { return fixture.image.get_frame().at(glm::round(p)); };
  const auto get_filtered = [&](glm::dvec3 p) { return result.get_frame().at(glm::round(p)); };
  const auto get_removed_colour = [&](glm::dvec3 p) {
    return glm::dvec3(map_colour(ColourMap::coolwarm, 0.5 + (get_original(p) - get_filtered(p)) / 120) * 255.0f);
  };
  fixture.noise = 20;

  fixture.expect_greys({12, 9}, get_filtered);
  fixture.view.compare = CompareMode::before;
  fixture.expect_greys({12, 9}, get_original);
  fixture.view.compare = CompareMode::split;
  fixture.view.split = 0.25;
  fixture.expect_greys({12, 9}, [&](glm::dvec3 p) { return p.x < 2.5 ? get_original(p) : get_filtered(p); });
  fixture.view.compare = CompareMode::removed;
  fixture.expect_colours({12, 9}, get_removed_colour);

  const glm::dvec3 voxel(7, 4, 2);
  for (const auto& [compare, copy_count] : {std::pair(CompareMode::side_by_side, 2), {CompareMode::all, 3}}) {
    fixture.view.compare = compare;
    const Image rendered = fixture.draw_image({12 * copy_count, 9});
    const std::array expected{glm::dvec3(get_original(voxel)), glm::dvec3(get_filtered(voxel)),
                              get_removed_colour(voxel)};
    for (int i = 0; i < copy_count; ++i)
      EXPECT_LT(glm::distance(get_pixel_colour(rendered, {12 * i + 7, 4}), expected[i]), 1.5);
  }
}

TEST_P(Views, RenderingReadsOnlyTheReportedBoxes) {
  for (const auto& [angles, granularity] : {std::pair{glm::dvec3(0), CoverGranularity::coarse},
                                            {{25, 40, -10}, CoverGranularity::coarse},
                                            {{25, 40, -10}, CoverGranularity::fine},
                                            {{0, 0, 15}, CoverGranularity::fine}}) {
    RenderFixture fixture(*backend, make_image(make_image_header({90, 70, 80}, VoxelType::int16), compute_hash_noise));
    fixture.view.layout = Layout::row;
    fixture.view.interpolation = Interpolation::cubic;
    fixture.view.slab = {1.5};
    set_plane_angles(fixture.view, fixture.get_header(), angles);
    const std::vector<Pane> panes = lay_out_panes(fixture.view, fixture.get_header(), true, {330, 110}, 0);
    for (const Box& box : compute_sampled_boxes(fixture.view, fixture.get_header(), panes, granularity))
      fixture.filter_image(make_sigma_settings(0.8, 50), std::vector{box});
    const Image partial_image = fixture.draw_image({330, 110});
    fixture.filter_image(make_sigma_settings(0.8, 50));
    EXPECT_LE(compute_max_difference(partial_image, fixture.draw_image({330, 110})), 1);
  }
}

TEST_P(Views, MaximumIntensityIsTheLargestValueOnEachRay) {
  // The maximum of each ray is 200 - 5 r at y = 0, where r is the ray's distance from the central ray.
  RenderFixture fixture = make_volume_fixture(
      [](glm::dvec3 p) { return 200 - 5 * std::hypot(p.x, p.z) - 10 * std::max(0.0, std::abs(p.y) - 2); });
  fixture.view.volume_mode = VolumeMode::mip;
  fixture.expect_greys({48, 48}, [](glm::dvec3 p) {
    const double r = std::hypot(p.x, p.z);
    return r > 2 && r < 15 ? std::optional(200 - 5 * r) : std::nullopt;
  });
}

TEST_P(Views, UniformOpacityFollowsBeerLambertAndClipPlaneHalvesDepth) {
  RenderFixture fixture = make_volume_fixture([](glm::dvec3) { return 255; });
  fixture.view.opacity = {{0, 0.01}, {255, 0.01}};
  const auto expect_depth = [&](double depth) {
    const double grey = 255 * (1 - std::pow(0.99, depth / compute_volume_diagonal(fixture.get_header()) * 256));
    fixture.expect_greys(
        {40, 40}, [&](glm::dvec3 p) { return std::max(std::abs(p.x), std::abs(p.z)) < 16 ? grey : 0; }, 3);
  };
  expect_depth(32);
  fixture.view.clip = ClipPlane::coronal;
  expect_depth(16);
}

TEST_P(Views, ClipPlaneRemovesHalfSpaceFacingCamera) {
  RenderFixture fixture = make_volume_fixture([](glm::dvec3 p) { return std::abs(p.y) < 3 ? 0 : p.y < 0 ? 200 : 100; });
  fixture.view.volume_mode = VolumeMode::mip;
  fixture.view.clip = ClipPlane::coronal;
  const double from_front = get_pixel_colour(fixture.draw_image({9, 9}), {4, 4}).x;
  const bool front_is_low_y = get_pane_plane(fixture.view, fixture.get_header(), PaneId::volume).get_normal().y > 0;
  orbit_camera(fixture.view, 180, 0);
  EXPECT_EQ(from_front, front_is_low_y ? 100 : 200);
  EXPECT_EQ(get_pixel_colour(fixture.draw_image({9, 9}), {4, 4}).x, 300 - from_front);
}

TEST_P(Views, SphereShadingFollowsSurfaceNormals) {
  RenderFixture fixture = make_volume_fixture([](glm::dvec3 p) { return 100 + 30 * (12 - glm::length(p)); });
  fixture.view.range = {-255, 90};  // the whole sphere maps to white
  fixture.view.opacity = {{99, 0}, {100, 1}};
  const Plane camera = get_pane_plane(fixture.view, fixture.get_header(), PaneId::volume);
  fixture.expect_greys(
      {64, 64},
      [&](glm::dvec3 p) -> std::optional<double> {
        const glm::dvec2 position = camera.project_vector(p) / 12.0;
        if (glm::length(position) > 1.01) return 0;
        if (glm::length(position) > 0.7) return {};
        const glm::dvec3 inwards(-position, std::sqrt(1 - glm::dot(position, position)));
        return 255 * (0.15 + 0.85 * glm::dot(inwards, {0.28, 0.36, 0.89}));
      },
      10);
}

TEST_P(Views, DraftApproximatesFinalImageAndBandsReproduceIt) {
  RenderFixture fixture = make_volume_fixture([](glm::dvec3 p) { return 200 - 4 * glm::length(p); });
  fixture.view.volume_mode = VolumeMode::mip;
  const Image final_image = fixture.draw_image({61, 50});
  EXPECT_NEAR(get_pixel_colour(fixture.draw_image({61, 50}, {.draft_factor = 4}), {35, 20}).x,
              get_pixel_colour(final_image, {35, 20}).x, 10);
  Image banded = fixture.draw_image({61, 50}, {.draft_factor = 4});
  for (int y = 0; y < 50; y += 7)
    draw_panes(fixture.get_scene(), fixture.get_panes({61, 50}), make_render_target(banded), {}, {{0, y}, {61, y + 7}});
  EXPECT_EQ(compute_max_difference(banded, final_image), 0);
}

// float64 values with a large offset on a slightly rotated grid disable every fast path (separable sums, packed voxel
// pairs and empty-space skipping), and so give the reference image.
TEST_P(Views, FastPathsMatchGeneralPath) {
  const std::vector<ViewSettings> settings_cases{
      {{"layout", "row"}},
      {{"layout", "row"}, {"interpolation", "cubic"}, {"compare", "removed"}, {"removed-range", "100"}},
      {{"layout", "row"}, {"interpolation", "nearest"}, {"axes-of-planes", "0,-1,0:1,0,0"}},
      {{"layout", "row"}, {"slab", "4.5"}, {"combine", "mean"}},
      {{"layout", "row"}, {"slab", "90"}, {"combine", "min"}},
      {{"layout", "row"}, {"axes-of-planes", "0.6,0,0.8:0,1,0"}},
      {{"pane", "3d"}, {"opacity", "30,0;200,0.5"}},
      {{"pane", "3d"}, {"volume", "mip"}}};
  const auto compute_sparse_value = [](glm::ivec3 i, int c) {
    return i.x % 40 < 6 && i.z % 33 < 4 ? compute_hash_noise(i, c) : compute_hash_noise(i, c) < 99;
  };
  for (const int channels : {1, 3}) {
    Header header = make_image_header({50, 21, 37}, VoxelType::float64, channels);
    header.encoding.intercept = -1e9;
    header.geometry.direction = glm::mat3_cast(glm::dquat(glm::dvec3(3e-9)));
    std::array fixtures{RenderFixture(*backend, make_image(make_image_header(header.size, VoxelType::uint8, channels),
                                                           compute_sparse_value)),
                        RenderFixture(*backend, make_image(header, compute_sparse_value))};
    const View initial_view = fixtures[0].view;
    for (const ViewSettings& settings : settings_cases) {
      for (const int side : {13, 70}) {
        std::vector<Image> images;
        for (RenderFixture& fixture : fixtures) {
          fixture.filter_image(make_sigma_settings(0, 0));
          fixture.view = apply_view_settings(initial_view, settings, fixture.get_header());
          fixture.view.range = {0, 255};
          images.push_back(fixture.draw_image({3 * side, side}, {.is_exact = true}));
        }
        EXPECT_LE(compute_max_difference(images[0], images[1]), 1) << testing::PrintToString(settings) << side;
      }
    }
  }
}

TEST_P(Views, VolumePaneUpdatesAfterRefiltering) {
  RenderFixture fixture = make_volume_fixture([](glm::dvec3 p) { return glm::length(p) < 3 ? 255 : 0; });
  fixture.view.opacity = {{200, 0}, {201, 1}};
  fixture.filter_image(make_sigma_settings(3, 1e6));
  EXPECT_EQ(get_pixel_colour(fixture.draw_image({9, 9}), {4, 4}).x, 0);
  fixture.filter_image(make_sigma_settings(1, 1));
  EXPECT_GT(get_pixel_colour(fixture.draw_image({9, 9}), {4, 4}).x, 100);
}

TEST_P(Views, ExportsAgreeWithTheCpuWithinOneGreyLevel) {
  const std::shared_ptr<Backend> cpu = open_backend(parse_device("cpu")).backend;
  std::vector<Image> images;
  for (Backend* current_backend : {cpu.get(), backend.get()}) {
    RenderFixture fixture(*current_backend,
                          make_image(make_image_header({31, 26, 19}, VoxelType::int16), compute_hash_noise));
    fixture.view.layout = Layout::grid;
    fixture.view.opacity = {{100, 0}, {200, 0.3}};
    fixture.view.slab = {2.5};
    set_plane_angles(fixture.view, fixture.get_header(), {15, 25, 35});
    images.push_back(rasterise_drawing(draw_scene(fixture.get_scene(), false, {.size = {150, 130}})));
  }
  EXPECT_LE(compute_max_difference(images[0], images[1]), 1);
}

}  // namespace
}  // namespace clearslice::test
