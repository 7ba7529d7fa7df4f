// Pinned results, insets, split channels, tone mapping, and the vector and animated formats.
#include <zlib.h>

#include <pugixml.hpp>
#include <regex>

#include "app/export/figure.hpp"
#include "app/workspace/workspace.hpp"
#include "core/analysis/default_view.hpp"
#include "core/io/base/samples.hpp"
#include "core/render/insets.hpp"
#include "core/render/navigation.hpp"
#include "tests/render/command_fixture.hpp"

namespace clearslice::test {
namespace {

class FigureParts : public BackendFixture {
 protected:
  void set_image(Image source) {
    image = std::make_shared<Image>(std::move(source));
    figure = {make_default_view(image->get_header(), image->get_frame())};
    figure.view.layout = Layout::single;
    figure.view.range = {0, 255};
    set_overlays_visible(figure.view, false);
  }

  Image draw_image(std::size_t memory_limit = 0) const {
    FigureSource source(std::make_shared<VolumeSource>(open_reader(image), memory_limit), parse_device(GetParam()));
    return draw_figure(source, figure, {});
  }

  std::shared_ptr<const Image> image;
  Figure figure;
};
CLEARSLICE_ON_EACH_BACKEND(FigureParts);

TEST_P(FigureParts, PinnedResultReplacesTheOriginalInComparisons) {
  set_image(make_image(make_image_header({40, 30, 60}), compute_hash_noise));
  figure.filter = make_sigma_settings(1.6, 200);
  const Image pinned = draw_image();
  figure.pinned = std::exchange(figure.filter, make_sigma_settings(0.6, 40));
  const Image current = draw_image();
  ASSERT_GT(compute_max_difference(pinned, current), 20);
  figure.view.removed_range = 200;
  for (const std::size_t memory_limit : {0, 600'000}) {
    figure.view.compare = CompareMode::before;
    EXPECT_LE(compute_max_difference(draw_image(memory_limit), pinned), 1);
    figure.view.compare = CompareMode::split;
    const Image split_image = draw_image(memory_limit);
    figure.view.compare = CompareMode::removed;
    const Image difference = draw_image(memory_limit);
    for (int x = 0; x < 40; ++x) {
      EXPECT_NEAR(get_pixel_colour(split_image, {x, 9}).x, get_pixel_colour(x < 20 ? pinned : current, {x, 9}).x, 1);
      const double expected = get_pixel_colour(pinned, {x, 9}).x - get_pixel_colour(current, {x, 9}).x;
      EXPECT_LT(glm::distance(get_pixel_colour(difference, {x, 9}),
                              255.0 * glm::dvec3(map_colour(ColourMap::coolwarm, 0.5 + expected / 400))),
                3.5);
    }
  }
}

TEST_P(FigureParts, InsetMagnifiesItsRectangle) {
  set_image(make_image(make_image_header({100, 100, 1}), [](glm::ivec3 index, int) { return index.x + index.y; }));
  figure.view.show_measurements = true;
  figure.view.annotations = {{AnnotationKind::inset, {10, 60, 0}, {30, 70, 0}}};
  figure.image_options.size = {400, 400};
  const Rect rect =
      lay_out_image_panes(figure.view, image->get_header(), false, figure.image_options).at(0).insets.at(0).rect;
  EXPECT_NEAR(rect.size().x, 2 * rect.size().y, 2);
  EXPECT_GT(rect.size().x, 1.5 * 80);
  const Image drawn = draw_image();
  for (const glm::dvec2 fraction : {glm::dvec2(0.1, 0.2), {0.9, 0.2}, {0.5, 0.8}}) {
    EXPECT_NEAR(get_pixel_colour(drawn, glm::dvec2(rect.begin) + fraction * glm::dvec2(rect.size())).x,
                70 + 20 * fraction.x + 10 * fraction.y, 1);
  }
}

TEST_P(FigureParts, SplitChannelsAreFollowedByTheirMerge) {
  Header header = make_image_header({10, 10, 1}, VoxelType::uint8, 3);
  header.kind = ChannelKind::separate;
  set_image(make_image(header, [](glm::ivec3, int channel) { return 50 + 50 * channel; }));
  figure.view.channels = {
      {true, {0, 255, 0}, {0, 255}}, {false, {255, 0, 0}, {0, 255}}, {true, {255, 0, 255}, {0, 255}}};
  figure.view.splits_channels = true;
  const Image drawn = draw_image();
  ASSERT_EQ(drawn.get_header().size, glm::ivec3(30, 10, 1));
  EXPECT_EQ(get_pixel_colour(drawn, {5, 5}), glm::dvec3(0, 50, 0));
  EXPECT_EQ(get_pixel_colour(drawn, {15, 5}), glm::dvec3(150, 0, 150));
  EXPECT_EQ(get_pixel_colour(drawn, {25, 5}), glm::dvec3(150, 50, 150));
}

TEST_P(FigureParts, ToneMappingKeepsShadowsAndSeparatesHighlights) {
  const std::array values{0.2, 0.6, 1.0, 4.2, 1e30};
  Header header = make_image_header({5, 1, 1});
  header.is_linear_light = true;
  set_image(make_image(header, [&](glm::ivec3 index, int) { return values[index.x]; }));
  figure.view.range = {0, 1};
  figure.view.gamma = 1;
  figure.view.interpolation = Interpolation::nearest;
  const Image drawn = draw_image();
  for (const auto& [x, expected] : std::views::enumerate(std::array{0.2, 0.6, 0.8, 0.96, 1.0}))
    EXPECT_NEAR(get_pixel_colour(drawn, {x, 0}).x, 255 * expected, 1);
}

TEST(SharedScale, EqualPanesHaveOnePixelSizeAndZoomTogether) {
  const Header header = make_image_header({100, 30, 50});
  View view = make_default_view(header, Image(header).get_frame());
  zoom_pane(view, header, lay_out_panes(view, header, false, {801, 601}, 2)[1], {500, 100}, 3);
  const std::vector<Pane> panes = lay_out_panes(view, header, false, {801, 601}, 2);
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(panes[i].plane.pixel_size, 100.0 / 399 / 3, 1e-12);
}

using FigureFiles = CommandTest;

std::string inflate_bytes(std::string_view compressed, std::size_t size) {
  std::string bytes(size, '\0');
  uLongf length = size;
  EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(bytes.data()), &length,
                       reinterpret_cast<const Bytef*>(compressed.data()), compressed.size()),
            Z_OK);
  bytes.resize(length);
  return bytes;
}

TEST_F(FigureFiles, SvgHasUsersTextAsTextAndItsPrintSize) {
  const std::string label = "<b>&\"µ: 1</b>";
  ASSERT_EQ(run_command("render scan.nrrd out.svg --layout row --panel-letters --width 85mm",
                        {"--annotate", "text:10,10,12:" + label + ";arrow:4,4,12:9,9,12"})
                .exit_code,
            0);
  pugi::xml_document document;
  ASSERT_TRUE(document.load_file((directory / "out.svg").c_str()));
  std::vector<std::string> texts;
  for (const pugi::xpath_node& text : document.select_nodes("//text")) texts.emplace_back(text.node().text().get());
  EXPECT_THAT(texts, testing::IsSupersetOf({label.c_str(), "a", "b", "c", "5 mm"}));
  EXPECT_NEAR(document.child("svg").attribute("width").as_double(), 85, 0.05);
  EXPECT_EQ(document.select_nodes("//polyline[@stroke='#ffe040']").size(), 3);
  EXPECT_THAT(document.child("svg").child("image").attribute("xlink:href").value(),
              testing::StartsWith("data:image/png;base64,iVBORw0KGgo"));
  expect_failure("render scan.nrrd deep.svg --bits 16", 2, "8 bits");
  expect_failure("render scan.nrrd bad.svg --annotate arrow:1,2,3", 2, "arrow:TAIL:TIP");
}

TEST_F(FigureFiles, PdfHasExactPixelsAValidIndexAndMappedText) {
  const std::string view = " --plane axial --size 100x80 --no-overlays";
  const Image expected = run_and_read_output("render scan.nrrd out.png" + view);
  ASSERT_EQ(run_command("render scan.nrrd out.pdf --caption (Q)" + view).exit_code, 0);
  const std::string pdf = read_file(directory / "out.pdf");
  const auto read_stream = [&](std::size_t from) {
    return inflate_bytes(std::string_view(pdf).substr(pdf.find(">>stream\n", from) + 9), 1 << 20);
  };
  EXPECT_TRUE(read_stream(0) == std::string_view(expected.get_frame().get_data<char>(), 100UZ * 80 * 3));
  const std::string index = pdf.substr(std::stoul(pdf.substr(pdf.rfind("startxref") + 9)));
  const std::regex entry(R"((\d{10}) 00000 n \n)");
  int number = 0;
  for (std::sregex_iterator match(index.begin(), index.end(), entry); match != std::sregex_iterator(); ++match)
    EXPECT_THAT(pdf.substr(std::stoul(match->str(1)), 12), testing::StartsWith(std::format("{} 0 obj", ++number)));
  EXPECT_THAT(index, testing::HasSubstr(std::format("/Size {}/", number + 1)));
  EXPECT_THAT(read_stream(pdf.find("/FontDescriptor")), testing::HasSubstr("<0051>endbfchar"));
}

TEST_F(FigureFiles, AnimatedPngHasEveryStep) {
  ASSERT_EQ(run_command("render scan.nrrd out.apng --sweep time --plane axial --index 0 --range 0,255 --no-overlays")
                .exit_code,
            0);
  const std::string file = read_file(directory / "out.apng");
  std::vector<std::string> frames;
  std::uint32_t sequence_number = 0;
  for (std::string_view chunk = std::string_view(file).substr(8); !chunk.empty();) {
    const std::string_view type = chunk.substr(4, 4);
    const std::string_view data = chunk.substr(8, io::load_scalar<std::uint32_t>(chunk, 0, true));
    if (type == "fcTL" || type == "fdAT") {
      EXPECT_EQ(io::load_scalar<std::uint32_t>(data, 0, true), sequence_number++);
    }
    if (type == "fcTL") frames.emplace_back();
    if (type == "IDAT" || type == "fdAT") frames.back() += data.substr(type == "fdAT" ? 4 : 0);
    chunk.remove_prefix(data.size() + 12);
  }
  ASSERT_EQ(frames.size(), 3);
  // The first sample follows the row's filter type, and has no predictor.
  for (int frame = 0; frame < 3; ++frame) EXPECT_EQ(inflate_bytes(frames[frame], 1 << 12).at(1), 50 * frame);
  EXPECT_EQ(read_image(directory / "out.apng").get_header().size, glm::ivec3(20, 16, 1));
}

TEST_F(FigureFiles, PinAndAnnotationsAreStoredInAWorkspace) {
  save_preset(make_sigma_settings(3, 90), directory / "preset.json", {});
  const Image expected =
      run_and_read_output("render scan.nrrd out.png --sigma-space 1 --sigma-range 1 --plane axial --panel-letters",
                          {"--pin", directory / "preset.json", "--annotate", "inset:2,2,12:8,8,12;text:20,20,12:a%3Bb",
                           "--save-workspace", directory / "work.json"});
  EXPECT_EQ(open_workspace(directory / "work.json").pinned, make_sigma_settings(3, 90));
  EXPECT_EQ(compute_max_difference(run_and_read_output("render work.json again.png"), expected), 0);
}

}  // namespace
}  // namespace clearslice::test
