#include "core/annotation/scene_image.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/annotation/overlay_builder.hpp"
#include "core/annotation/rasterise.hpp"
#include "core/base/parallel.hpp"
#include "core/render/draw.hpp"

namespace clearslice {
namespace {

// Calls function(T{}, begin, end) in parallel for ranges of pixels, where T is the sample type in `header`.
template <class Function>
void for_each_pixel_range(const Header& header, const Function& function) {
  parallel_for_ranges(count_voxels(header.size), 1 << 18, [&](std::int64_t begin, std::int64_t end) {
    header.encoding.type == VoxelType::uint8 ? function(std::uint8_t{}, begin, end)
                                             : function(std::uint16_t{}, begin, end);
  });
}

}  // namespace

int get_pane_gap(const View& view, double height) {
  return has_overlays(view) ? std::max(2, static_cast<int>(height / 250)) : 0;
}

Rgba get_gap_colour(const View& view, bool is_transparent) {
  const auto blend_with_grey = [](int value) { return static_cast<std::uint8_t>((2 * value + 128) / 3); };
  if (is_transparent) return {0, 0, 0, 0};
  return has_overlays(view) ? Rgba{blend_with_grey(view.background.r), blend_with_grey(view.background.g),
                                   blend_with_grey(view.background.b)}
                            : view.background;
}

float compute_overlay_scale(std::span<const Pane> panes, const SceneImageOptions& options) {
  constexpr double print_points = 7;  // the minimum font size that journals accept
  constexpr double text_pixels = 15;  // the text height at overlay scale 1
  double min_pane_width = max_scene_image_side;
  for (const Pane& pane : panes)
    min_pane_width = std::min({min_pane_width, 1.0 * pane.rect.size().x, 1.5 * pane.rect.size().y});
  const double size_scale = std::sqrt(1.0 * options.size.x * options.size.y) / 900;
  const double print_scale = print_points / 72 * options.dpi / text_pixels;
  return static_cast<float>(options.text_scale *
                            std::max(0.8, std::min(std::max(size_scale, print_scale), min_pane_width / 170)));
}

std::vector<Pane> lay_out_image_panes(const View& view, const Header& header, bool is_filtered,
                                      const SceneImageOptions& options) {
  return lay_out_panes(view, header, is_filtered, options.size, get_pane_gap(view, options.size.y));
}

Drawing draw_scene(const Scene& scene, bool is_filtered, const SceneImageOptions& options,
                   const ProgressCallbacks& progress) {
  View view = scene.view;
  view.background.a = options.is_transparent ? 0 : 255;
  const Scene export_scene{scene.header,
                           view,
                           scene.renderer,
                           scene.noise_sigma,
                           scene.overview,
                           scene.layers,
                           scene.is_result_unchanged,
                           scene.has_pinned_result};
  std::vector<Pane> panes = lay_out_image_panes(view, scene.header, is_filtered, options);
  if (scene.has_pinned_result) use_pinned_result(panes);
  Image image = make_blank_image(options.size, options.format, get_gap_colour(view, options.is_transparent));
  // Draws in bands, so that a long render can be cancelled between them.
  const int band_height = std::max(32, (1 << 19) / options.size.x);
  for (int y = 0; y < options.size.y; y += band_height) {
    progress.report_progress(1.0 * y / options.size.y);
    draw_panes(export_scene, panes, make_render_target(image), {.is_exact = true},
               {{0, y}, {options.size.x, y + band_height}});
  }
  const float scale = compute_overlay_scale(panes, options);
  std::vector<Overlay> overlays = build_overlays(export_scene, panes, scale);
  if (!options.caption.empty()) {
    Font font;
    OverlayBuilder builder(overlays.emplace_back(Overlay{.clip = {{0, 0}, options.size}}), font, scale);
    const bool is_above_letter = view.show_letters && scene.header.geometry.is_patient_space;
    builder.add_text(options.caption,
                     builder.get_inset_point({0.5, 1}) - glm::dvec2(0, is_above_letter ? builder.get_line_height() : 0),
                     {0.5, 1});
  }
  return {std::move(image), std::move(overlays)};
}

Image rasterise_drawing(Drawing drawing) {
  rasterise_overlays(drawing.overlays, make_render_target(drawing.image));
  return std::move(drawing.image);
}

Image make_blank_image(glm::ivec2 size, PixelFormat format, Rgba colour) {
  const VoxelType type = format == PixelFormat::rgba8 ? VoxelType::uint8 : VoxelType::uint16;
  Image image({.size = {size, 1},
               .channel_count = 4,
               .encoding = {.type = type, .alpha = Alpha::straight},
               .kind = ChannelKind::colour});
  const MutableVolumeView pixels = image.get_frame();
  for_each_pixel_range(image.get_header(), [&]<class T>(T, std::int64_t begin, std::int64_t end) {
    const auto widen_sample = [](std::uint8_t value) { return static_cast<T>(value * 257); };
    const std::array pixel{widen_sample(colour.r), widen_sample(colour.g), widen_sample(colour.b),
                           widen_sample(colour.a)};
    std::fill(pixels.get_data<std::array<T, 4>>() + begin, pixels.get_data<std::array<T, 4>>() + end, pixel);
  });
  return image;
}

RenderTarget make_render_target(Image& image) {
  const Header& header = image.get_header();
  return {image.get_frame().data, header.size,
          header.encoding.type == VoxelType::uint8 ? PixelFormat::rgba8 : PixelFormat::rgba16};
}

void paste_image(const Image& source, Image& destination, glm::ivec2 corner) {
  const VolumeView from = source.get_frame();
  const MutableVolumeView to = destination.get_frame();
  const std::size_t bytes = get_type_size(from.encoding.type);
  for (int y = 0; y < from.size.y; ++y) {
    std::memcpy(to.data + to.get_offset({corner.x, corner.y + y, 0}) * bytes,
                from.data + from.get_offset({0, y, 0}) * bytes, bytes * from.size.x * from.channel_count);
  }
}

Image remove_alpha(const Image& image) {
  Header header = image.get_header();
  header.channel_count = 3;
  header.encoding.alpha = Alpha::none;
  Image opaque(header);
  for_each_pixel_range(header, [&]<class T>(T, std::int64_t begin, std::int64_t end) {
    const T* const from = image.get_frame().get_data<T>();
    T* const to = opaque.get_frame().get_data<T>();
    for (std::int64_t i = begin; i < end; ++i) std::memcpy(to + 3 * i, from + 4 * i, 3 * sizeof(T));
  });
  return opaque;
}

}  // namespace clearslice
