#include "tests/render/render_fixture.hpp"
#include "core/analysis/default_view.hpp"
#include "tests/support/denoise.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace clearslice::test {

RenderFixture::RenderFixture(Backend& backend, Image data)
    : image(std::move(data)),
      view(make_default_view(get_header(), image.get_frame())),
      backend_(backend),
      device_volume_(backend.load(image.get_frame(), get_header().encoding)) {
  view.layout = Layout::single;
  set_overlays_visible(view, false);
}

Image RenderFixture::filter_image(const FilterSettings& settings, const std::optional<std::vector<Box>>& boxes) {
  denoise_volume(backend_, *device_volume_, image, settings, boxes.value_or(std::vector<Box>{}));
  is_filtered_ = true;
  Image result(get_header());
  if (!boxes) device_volume_->download(make_box(get_header().size), result.get_frame());
  return result;
}

Image RenderFixture::draw_image(glm::ivec2 size, const RenderQuality& quality, PixelFormat format) const {
  Image rendered = make_blank_image(size, format, {1, 2, 3});
  draw_panes(get_scene(), get_panes(size), make_render_target(rendered), quality);
  return rendered;
}

void RenderFixture::expect_colours(glm::ivec2 size,
                                   const std::function<std::optional<glm::dvec3>(glm::dvec3)>& get_expected,
                                   double tolerance) const {
  for (const bool is_exact : {true, false}) {
    const Image rendered = draw_image(size, {.is_exact = is_exact});
    int checked_count = 0;
    for (const Pane& pane : get_panes(size)) {
      for (int y = pane.rect.begin.y; y < pane.rect.end.y; ++y) {
        for (int x = pane.rect.begin.x; x < pane.rect.end.x; ++x) {
          const std::optional<glm::dvec3> colour = get_expected(pane.to_world({x + 0.5, y + 0.5}));
          for (int c = 0; c < 3 && colour; ++c, ++checked_count) {
            ASSERT_NEAR(get_pixel_colour(rendered, {x, y})[c], (*colour)[c], tolerance)
                << "pixel " << x << ", " << y << ", component " << c << (is_exact ? ", exact" : ", interactive");
          }
        }
      }
    }
    EXPECT_GT(checked_count, 0);
  }
}

void RenderFixture::expect_greys(glm::ivec2 size, const std::function<std::optional<double>(glm::dvec3)>& get_expected,
                                 double tolerance) const {
  const auto get_expected_colour = [&](glm::dvec3 world) {
    return get_expected(world).transform([](double grey) { return glm::dvec3(std::clamp(grey, 0.0, 255.0)); });
  };
  expect_colours(size, get_expected_colour, tolerance);
}

Image make_world_image(const Header& header, const std::function<double(glm::dvec3)>& get_value) {
  return make_image(header, [&](glm::ivec3 index, int) { return get_value(header.geometry.to_world(index)); });
}

double compute_hash_noise(glm::ivec3 index, int channel) {
  const double wave = std::sin(index.x * 12.9 + index.y * 78.2 + index.z * 37.7 + channel * 5.1) * 43758.5;
  return std::floor(200 * (wave - std::floor(wave)));
}

FilterSettings make_sigma_settings(double space, double range) {
  return {.sigma_space = {{space}}, .sigma_range = {range}};
}

glm::dvec3 get_pixel_colour(const Image& rendered, glm::ivec2 pixel) {
  const VolumeView pixels = rendered.get_frame();
  return {pixels.at({pixel, 0}, 0), pixels.at({pixel, 0}, 1), pixels.at({pixel, 0}, 2)};
}

double compute_max_difference(const Image& a, const Image& b) {
  if (a.get_header().size != b.get_header().size || a.get_header().channel_count != b.get_header().channel_count)
    return HUGE_VAL;
  const std::vector<double> first = get_physical_values(a.get_frame());
  const std::vector<double> second = get_physical_values(b.get_frame());
  double max_difference = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (std::isnan(first[i]) != std::isnan(second[i])) return HUGE_VAL;
    max_difference = std::fmax(max_difference, std::abs(first[i] - second[i]));
  }
  return max_difference;
}

std::vector<std::string> get_overlay_texts(const Overlay& overlay) {
  return {std::from_range, overlay.texts | std::views::transform(&Text::text)};
}

const Text& find_text(const Overlay& overlay, const std::string& text) {
  return overlay.texts.at(std::ranges::find(overlay.texts, text, &Text::text) - overlay.texts.begin());
}

}  // namespace clearslice::test
