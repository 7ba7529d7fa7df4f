// Layers, the threshold, the crop and straightened slices, against analytic answers.
#include <numbers>

#include "app/export/plane_values.hpp"
#include "app/workspace/workspace.hpp"
#include "core/analysis/default_view.hpp"
#include "core/image/boxes.hpp"
#include "core/image/crop.hpp"
#include "core/render/spline.hpp"
#include "pipeline/voxel_statistics.hpp"
#include "tests/render/command_fixture.hpp"

namespace clearslice::test {
namespace {

// The data is 64 x 48 x 16 voxels of 1 mm, whose value at world position p is p.x + 2 p.y + 3 p.z.
class Composition : public BackendFixture {
 protected:
  using ColourFunction = std::function<std::optional<glm::dvec3>(glm::dvec3 world)>;

  Composition() {
    header.geometry.unit = LengthUnit::mm;
    image = std::make_shared<Image>(make_world_image(header, get_ramp));
    figure.view = make_default_view(header, image->get_frame());
    figure.view.layout = Layout::single;
    figure.view.range = {0, 255};
    set_overlays_visible(figure.view, false);
    figure.image_options.size = {128, 96};
  }

  static double get_ramp(glm::dvec3 p) { return p.x + 2 * p.y + 3 * p.z; }

  // The layer has voxels of 2 mm, in micrometres, and covers x from 9 to 49.
  LayerView& add_layer(const std::function<double(glm::dvec3 world)>& get_value, VoxelType type) {
    Header layer = make_image_header({20, 30, 10}, type);
    layer.geometry = {.origin = {10'000, -4000, 0}, .spacing = glm::dvec3(2000), .unit = LengthUnit::um};
    const std::string path = directory / std::format("layer{}.tif", figure.view.layers.size());
    write_image(path, make_world_image(layer, [&](glm::dvec3 world) { return get_value(world / 1000.0); }));
    return figure.view.layers.emplace_back(open_source(0)->get_layers().open_layer(path, {})->defaults);
  }

  std::shared_ptr<VolumeSource> open_source(std::size_t memory_limit) const {
    const auto source = std::make_shared<VolumeSource>(open_reader(image), memory_limit);
    if (memory_limit == 0) source->load({});
    return source;
  }

  // Checks the exported image, in memory and paged, and the interactive quality.
  void expect_colours(const ColourFunction& get_expected) const {
    std::vector<Image> images;
    for (const std::size_t memory_limit : {0, 20'000}) {
      FigureSource source(open_source(memory_limit), parse_device(GetParam()));
      images.push_back(draw_figure(source, figure, {}));
    }
    const std::vector<Pane> panes = lay_out_image_panes(figure.view, header, false, figure.image_options);
    FigureSource(open_source(0), parse_device(GetParam()))
        .visit_scene({figure.view, {}, {make_box(header.size)}}, {}, [&](const Scene& scene) {
          draw_panes(scene, panes, make_render_target(images.emplace_back(images[0].get_header())));
        });
    for (const Image& drawn : images) {
      const Rect& rect = panes.back().rect;
      for_each_voxel({{rect.begin, 0}, {rect.end, 1}}, [&](glm::ivec2 pixel) {
        const auto expected = get_expected(panes.back().to_world(glm::dvec2(pixel) + 0.5));
        const glm::dvec3 error =
            glm::abs(get_pixel_colour(drawn, pixel) - expected.value_or(get_pixel_colour(drawn, pixel)));
        if (HasFailure()) return;
        EXPECT_LE(std::max({error.x, error.y, error.z}), 1.6)
            << &drawn - images.data() << ": " << pixel.x << ',' << pixel.y;
      });
    }
  }

  static bool is_in_layer(glm::dvec3 p) { return p.x > 9 && p.x < 49; }
  static glm::dvec3 get_grey(glm::dvec3 p) { return glm::dvec3(get_ramp(glm::clamp(p, glm::dvec3(0), {63, 47, 15}))); }

  Header header = make_image_header({64, 48, 16}, VoxelType::int16);
  std::shared_ptr<const Image> image;
  Figure figure;
  TemporaryDirectory directory;
};
CLEARSLICE_ON_EACH_BACKEND(Composition);

TEST_P(Composition, LayerLiesAtItsWorldPositionAndIsTransparentBelowItsThreshold) {
  LayerView& layer = add_layer([](glm::dvec3 p) { return 4 * p.y + p.z; }, VoxelType::float32);
  layer = {.path = layer.path, .opacity = 0.25, .colour_map = ColourMap::grey, .range = {0, 255}, .threshold = 60.5};
  expect_colours([&](glm::dvec3 p) {
    const double value = 4 * p.y + p.z;
    return glm::mix(get_grey(p), glm::dvec3(value), is_in_layer(p) && value >= 60.5 ? 0.25 : 0);
  });
}

TEST_P(Composition, LabelsAreDetectedSampledNearestAndOutlined) {
  const auto get_label = [](glm::dvec3 p) { return !is_in_layer(p) || p.y < 11 ? 0 : p.y < 31 ? 1 : 1000; };
  LayerView& layer = add_layer(get_label, VoxelType::uint16);
  ASSERT_EQ(layer.style, LayerStyle::labels);
  layer.opacity = 1;
  const auto get_colour = [&](glm::dvec3 p) {
    return 255.0 * glm::dvec3(get_label_colour((get_label(p) - 1) % 256 + 1));
  };
  expect_colours([&](glm::dvec3 p) { return get_label(p) > 0 ? get_colour(p) : get_grey(p); });
  layer.style = LayerStyle::outlines;
  expect_colours([&](glm::dvec3 p) {
    const auto differs = [&](glm::dvec3 step) {
      return get_label(p + step) != get_label(p) || get_label(p - step) != get_label(p);
    };
    return get_label(p) > 0 && (differs({0.5, 0, 0}) || differs({0, 0.5, 0})) ? get_colour(p) : get_grey(p);
  });
}

TEST_P(Composition, TopLayerIsComparedInEachMode) {
  LayerView& layer = add_layer([](glm::dvec3) { return 100; }, VoxelType::uint8);
  layer = {.path = layer.path, .colour_map = ColourMap::grey, .range = {0, 255}};
  const auto expect_mode = [&](LayerComparison mode, const std::function<glm::dvec3(glm::dvec3)>& get_inside) {
    figure.view.layer_comparison = mode;
    expect_colours([&](glm::dvec3 p) { return is_in_layer(p) ? get_inside(p) : get_grey(p); });
  };
  expect_mode(LayerComparison::split, [](glm::dvec3 p) { return p.x > 31.5 ? glm::dvec3(100) : get_grey(p); });
  expect_mode(LayerComparison::difference, [](glm::dvec3 p) { return glm::abs(get_grey(p) - 100.0); });
  expect_mode(LayerComparison::checkerboard, [](glm::dvec3 p) {
    const glm::ivec2 square = (glm::dvec2(p) + 0.5) / 7.0;
    return (square.x + square.y) % 2 ? glm::dvec3(100) : get_grey(p);
  });
  figure.image_options.size.x *= 2;
  expect_mode(LayerComparison::side_by_side, [](glm::dvec3) { return glm::dvec3(100); });
}

TEST_P(Composition, LayerShowsInThe3dPane) {
  figure.view.main_pane = PaneId::volume;
  figure.view.opacity = {{0, 0}, {1, 0}};
  add_layer([](glm::dvec3 p) { return glm::distance(p, {30, 24, 8}) < 7 ? 1 : 0; }, VoxelType::uint8).opacity = 1;
  FigureSource source(open_source(0), parse_device(GetParam()));
  const Image drawn = draw_figure(source, figure, {});
  const glm::dvec3 centre = get_pixel_colour(drawn, {64, 48});
  EXPECT_LT(glm::distance(glm::normalize(centre), glm::dvec3(glm::normalize(get_label_colour(1)))), 0.02);
  EXPECT_EQ(get_pixel_colour(drawn, {64, 30}), glm::dvec3(0));
}

TEST_P(Composition, ThresholdTintsExactlyTheVoxelsAtOrAboveItsLevel) {
  figure.view.threshold = 100;
  expect_colours([](glm::dvec3 p) {
    return glm::mix(get_grey(p), glm::dvec3(255, 96, 48), get_ramp(glm::round(p)) >= 100 ? 0.45 : 0);
  });
}

TEST_P(Composition, CropLimitsTheLayers) {
  LayerView& layer = add_layer([](glm::dvec3) { return 1; }, VoxelType::float32);
  layer.colour_map = ColourMap::grey;
  layer.range = {0, 1};
  layer.opacity = 1;
  for (const int end : {8, 30}) {
    figure.view.crop = Box{{2, 8, 4}, {end, 40, 16}};
    expect_colours([&](glm::dvec3 p) {
      if (p.x < 1.5 || p.x > end - 0.5 || p.y < 7.5 || p.y > 39.5) return glm::dvec3(0);
      return is_in_layer(p) ? glm::dvec3(255) : get_grey(p);
    });
  }
}

TEST_P(Composition, CropLimitsThePictureTheValuesAndTheStatistics) {
  figure.view.crop = parse_box("10:30,8:40,4:");
  const auto is_inside = [](glm::dvec3 p) { return p.x > 9.5 && p.x < 29.5 && p.y > 7.5 && p.y < 39.5; };
  expect_colours([&](glm::dvec3 p) { return is_inside(p) ? get_grey(p) : glm::dvec3(0); });

  figure.filter = make_sigma_settings(1.5, 20);
  FigureSource source(open_source(0), parse_device(GetParam()));
  const Image part = source.compute_result(figure.view, *figure.filter, {});
  figure.view.crop.reset();
  const Image whole = source.compute_result(figure.view, *figure.filter, {});
  EXPECT_EQ(compute_max_difference(part, crop_voxels(whole.get_frame(), {{10, 8, 4}, {30, 40, 16}})), 0);

  const StreamingHistogram histogram =
      compute_full_histogram(*open_source(0), {.crop = Box{{10, 8, 4}, {30, 9, 5}}}, 0, {}, {});
  EXPECT_EQ(histogram.compute_volume_from(-HUGE_VAL), 20);
  EXPECT_EQ(histogram.compute_volume_from(get_ramp({25, 8, 4})), 5);
}

TEST_P(Composition, StraightenedSliceFollowsACircleAndTurnsAboutIt) {
  constexpr double radius = 15;
  const glm::dvec3 centre(32, 24, 8);
  for (int step = 0; step <= 12; ++step)
    figure.view.curve.push_back(centre + radius * glm::dvec3(std::cos(step * std::numbers::pi / 12),
                                                             std::sin(step * std::numbers::pi / 12), 0));
  EXPECT_NEAR(Spline(figure.view).get_length(), radius * std::numbers::pi, 0.01);
  figure.view.main_pane = PaneId::volume;
  for (const double angle : {0.0, 90.0}) {
    figure.view.curve_angle = angle;
    FigureSource source(open_source(0), parse_device(GetParam()));
    const Image values = sample_plane_values(source, figure, make_curved_grid(figure.view, header, 0.5, {{9, 80}}), {});
    for_each_voxel(make_box({9, 80, 1}), [&](glm::ivec3 pixel) {
      const double phase = std::numbers::pi / 2 + (pixel.y - 39.5) * 0.5 / radius;
      const glm::dvec3 outward(std::cos(phase), std::sin(phase), 0);
      const glm::dvec3 p =
          centre + radius * outward + (pixel.x - 4) * 0.5 * (angle == 0 ? outward : glm::dvec3(0, 0, 1));
      ASSERT_NEAR(values.get_frame().at(pixel), get_ramp(p), 0.03);
    });
    figure.image_options.size = {24, 96};
    expect_colours(get_grey);
  }
}

TEST_P(Composition, StraightenedSliceOfTheResultReadsOnlyDenoisedVoxels) {
  image = std::make_shared<Image>(make_image(header, compute_hash_noise));
  figure.view.curve = {{5, 5, 2}, {30, 40, 8}, {60, 10, 13}};
  figure.view.main_pane = PaneId::volume;
  figure.view.slab = {3};
  figure.filter = make_sigma_settings(1, 80);
  figure.image_options.size = {20, 200};
  FigureSource source(open_source(0), parse_device(GetParam()));
  const Image drawn = draw_figure(source, figure, {});
  image = std::make_shared<Image>(source.compute_result(figure.view, *figure.filter, {}));
  figure.filter.reset();
  FigureSource result(open_source(0), parse_device(GetParam()));
  EXPECT_EQ(compute_max_difference(drawn, draw_figure(result, figure, {})), 0);
}

TEST_P(Composition, OnlyAResultThatMayDifferIsLabelledFiltered) {
  figure.view.show_labels = true;
  FigureSource source(open_source(0), parse_device(GetParam()));
  for (const double strength : {0.0, 1.0}) {
    FilterSettings filter = make_sigma_settings(1, 5);
    filter.strength = strength;
    source.visit_scene({figure.view, filter, {make_box(header.size)}}, {}, [&](const Scene& scene) {
      EXPECT_THAT(get_overlay_texts(build_overlays(scene, lay_out_panes(figure.view, header, true, {64, 48}, 0), 1)[0]),
                  testing::Contains(strength == 0 ? "Unchanged" : "Filtered"));
    });
  }
}

TEST_P(Composition, LabelStatisticsUseTheDatasVoxels) {
  const LayerView layer = add_layer([](glm::dvec3 p) { return p.x < 19 ? 3 : p.x < 29 ? 0 : 7; }, VoxelType::uint8);
  const LabelSummaries labels =
      summarise_labels(*open_source(0), {make_sigma_settings(0.1, 1), 0, Box{{0, 10, 2}, {40, 20, 4}}}, layer,
                       parse_device(GetParam()), {});
  ASSERT_THAT(labels, testing::ElementsAre(testing::Key(3), testing::Key(7)));
  EXPECT_EQ(labels.at(3).volume, 10 * 10 * 2);
  EXPECT_NEAR(labels.at(3).channels[0].mean, get_ramp({13.5, 14.5, 2.5}), 1e-9);
  EXPECT_EQ(labels.at(7).channels[0].max, get_ramp({39, 19, 3}));
}

using CompositionCommands = CommandTest;

TEST_F(CompositionCommands, LayersAreStoredInWorkspacesButNotInPictures) {
  run_and_read_output("convert scan.nrrd patient.nrrd --crop 4:12,:,:");
  const std::string layer = directory / "patient.nrrd";
  const Image first = run_and_read_output(
      "render scan.nrrd a.png --size 320x240 --threshold 90 --crop 2:18,:,: --curve 2,2,8:30,20,12 --layout 2x2",
      {"--layer", layer, "--layer-colormap", "outlines", "--layer", layer, "--layer-opacity", "0.2", "--layer-range",
       "0,50", "--save-workspace", directory / "work.json"});
  EXPECT_EQ(compute_max_difference(run_and_read_output("render work.json b.png"), first), 0);
  const Workspace stored = open_workspace(directory / "work.json");
  ASSERT_EQ(stored.layers.size(), 2);
  EXPECT_THAT(stored.layers[0].settings,
              testing::IsSupersetOf(ViewSettings{{"colormap", "outlines"}, {"opacity", "0.5"}}));
  EXPECT_THAT(stored.layers[1].settings, testing::IsSupersetOf(ViewSettings{{"range", "0,50"}, {"opacity", "0.2"}}));
  EXPECT_THAT(read_attachment(directory / "a.png"), testing::Not(testing::HasSubstr("patient")));
  EXPECT_THAT(run_command("render scan.nrrd c.png --force", {"--layer", layer, "--save-workspace", layer}).err,
              testing::HasSubstr("write over the input"));
}

TEST_F(CompositionCommands, InvalidRequestsNameTheirCause) {
  Header distant = make_image_header({4, 4, 4});
  distant.geometry.origin.x = 1000;
  write_image(directory / "far.nrrd", make_image(distant, compute_hash_noise));
  expect_failure("render scan.nrrd a.png --layer " + (directory / "far.nrrd").string(), 1, "spans (999.5, -0.5, -0.5)");
  expect_failure("render scan.nrrd a.png --layer-opacity 1", 2, "must follow a --layer");
  expect_failure("render scan.nrrd a.png --crop 0:21,:,:", 2, "spans 0:20,0:16,0:12");
  expect_failure("slice scan.nrrd a.npy --crop :,:,2:4 --index 7", 2, "outside the range 2 to 3");
  expect_failure("slice scan.nrrd a.npy --curve 1,2,3:1,2,3", 2, "two distinct points");
}

TEST_F(CompositionCommands, CroppedAndStraightSlicesEqualPartsOfThePlane) {
  const Image plane = run_and_read_output("slice scan.nrrd a.nrrd --plane axial --index 5");
  const Image part = run_and_read_output("slice scan.nrrd b.nrrd --plane axial --index 5 --crop 3:10,2:7,4:");
  EXPECT_EQ(compute_max_difference(part, crop_voxels(plane.get_frame(), {{3, 2, 0}, {10, 7, 1}})), 0);
  EXPECT_EQ(part.get_header().geometry.origin, glm::dvec3(6, 4, 10));
  const Image straight =
      run_and_read_output("slice scan.nrrd c.nrrd --curve 19,0,10:19,30,10 --right 1,0,0 --pixel 2 --size 20x16");
  EXPECT_LT(compute_max_difference(straight, plane), 1e-4);
}

TEST_F(CompositionCommands, ReferenceMayHaveAnotherGrid) {
  run_and_read_output("convert scan.nrrd part.nrrd --crop 2:18,2:14,1:11");
  EXPECT_THAT(run_command("render scan.nrrd a.png --frame 1", {"--reference", directory / "part.nrrd"}).out,
              testing::HasSubstr("PSNR inf"));
}

}  // namespace
}  // namespace clearslice::test
