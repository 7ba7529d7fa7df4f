// Rendering of padding, premultiplied alpha and channel colours stored in a file.

#include "tests/render/render_fixture.hpp"

namespace clearslice::test {
namespace {

class RenderedValidity : public BackendFixture {};
CLEARSLICE_ON_EACH_BACKEND(RenderedValidity);

TEST_P(RenderedValidity, PaddingIsRenderedLikeNan) {
  for (const VoxelType type : {VoxelType::uint8, VoxelType::int16, VoxelType::int32, VoxelType::float32}) {
    const auto render_image = [&](const Header& header, double invalid, double slab, bool is_exact) {
      RenderFixture fixture(*backend, make_image(header, [&](glm::ivec3 index, int) {
        return index.x + index.z < 6 ? invalid : 10 * index.y;
      }));
      fixture.view.range = {0, 100};
      fixture.view.nan_colour = {200, 0, 100};
      fixture.view.slab = {slab};
      return fixture.draw_image({90, 70}, {.is_exact = is_exact});
    };
    Header padded = make_image_header({9, 7, 5}, type);
    padded.encoding.padding = {250, 250};
    for (const double slab : {0, 4}) {
      for (const bool is_exact : {false, true})
        EXPECT_LE(compute_max_difference(render_image(padded, 250, slab, is_exact),
                                         render_image(make_image_header(padded.size), NAN, slab, is_exact)),
                  1)
            << to_name(type);
    }
  }
}

TEST_P(RenderedValidity, PremultipliedAlphaMatchesEquivalentStraightAlpha) {
  const auto render_image = [&](Alpha alpha) {
    Header header = make_image_header({4, 4, 1}, VoxelType::float32, 4);
    header.kind = ChannelKind::colour;
    header.encoding.alpha = alpha;
    RenderFixture fixture(*backend, make_image(header, [&](glm::ivec3 index, int channel) {
      const double coverage = index.x / 3.0;
      return channel == 3 ? coverage : (0.3 + 0.3 * channel) * (alpha == Alpha::premultiplied ? coverage : 1);
    }));
    fixture.view.range = {0.1, 1};
    fixture.view.gamma = 2.2;
    return fixture.draw_image({32, 32});
  };
  EXPECT_LE(compute_max_difference(render_image(Alpha::premultiplied), render_image(Alpha::straight)), 1);
}

TEST_P(RenderedValidity, ChannelsUseColoursFromHeader) {
  Header header = make_image_header({2, 1, 1}, VoxelType::uint16, 2);
  header.kind = ChannelKind::separate;
  header.channel_styles = {{std::array<std::uint8_t, 3>{0, 0, 255}, ValueRange{0, 200}},
                           {std::array<std::uint8_t, 3>{255, 255, 0}}};
  const RenderFixture fixture(
      *backend, make_image(header, [](glm::ivec3 index, int channel) { return index.x == channel ? 100 : 0; }));
  const Image rendered = fixture.draw_image({32, 16});
  EXPECT_LE(glm::distance(get_pixel_colour(rendered, {4, 8}), glm::dvec3(0, 0, 127.5)), 1);
  EXPECT_EQ(get_pixel_colour(rendered, {28, 8}), glm::dvec3(255, 255, 0));
}

}  // namespace
}  // namespace clearslice::test
