#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <optional>

#include "core/analysis/measure.hpp"
#include "core/annotation/scene_image.hpp"
#include "core/render/draw.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {

// An image loaded on a back end. The initial view is one axial pane without overlays.
class RenderFixture {
 public:
  RenderFixture(Backend& backend, Image data);

  const Header& get_header() const { return image.get_header(); }
  Scene get_scene() const { return {get_header(), view, device_volume_->get_renderer(), noise}; }
  std::vector<Pane> get_panes(glm::ivec2 size) const {
    return lay_out_panes(view, get_header(), is_filtered_, size, 0);
  }

  Overlay build_first_overlay(glm::ivec2 size) const { return build_overlays(get_scene(), get_panes(size), 1)[0]; }

  // These two functions measure the original in channel 0.
  double probe_value(glm::dvec3 world) const { return probe_values(get_scene(), Stage::before, world)[0]; }
  Summary summarise_region(const Measurement& region) const {
    return summarise_measurement(get_scene(), Stage::before, region)[0];
  }

  // Filters `boxes`, or by default the whole frame. The returned image holds the result only in the default case.
  Image filter_image(const FilterSettings& settings, const std::optional<std::vector<Box>>& boxes = {});
  // Unless `quality.is_exact` is set, a GPU samples its 3D textures.
  Image draw_image(glm::ivec2 size, const RenderQuality& quality = {}, PixelFormat format = PixelFormat::rgba8) const;
  // Compares each pixel with `get_expected`, in exact and in interactive quality. `get_expected` maps the pixel's world
  // position to a colour from 0 to 255, or to nullopt to skip the pixel.
  void expect_colours(glm::ivec2 size, const std::function<std::optional<glm::dvec3>(glm::dvec3 world)>& get_expected,
                      double tolerance = 1) const;
  void expect_greys(glm::ivec2 size, const std::function<std::optional<double>(glm::dvec3 world)>& get_expected,
                    double tolerance = 1) const;

  Image image;
  View view;
  double noise = 0;

 private:
  Backend& backend_;
  std::unique_ptr<DeviceVolume> device_volume_;
  bool is_filtered_ = false;
};

Image make_world_image(const Header& header, const std::function<double(glm::dvec3 world)>& get_value);
// Returns a deterministic pseudo-random integer in [0, 200).
double compute_hash_noise(glm::ivec3 index, int channel);
FilterSettings make_sigma_settings(double space, double range);

glm::dvec3 get_pixel_colour(const Image& rendered, glm::ivec2 pixel);
// Returns the maximum absolute difference. NaN equals NaN; a mismatch in size, channel count or NaN positions gives
// infinity.
double compute_max_difference(const Image& a, const Image& b);
std::vector<std::string> get_overlay_texts(const Overlay& overlay);
const Text& find_text(const Overlay& overlay, const std::string& text);

}  // namespace clearslice::test
