#pragma once

#include "core/annotation/overlay.hpp"
#include "core/base/progress.hpp"
#include "core/image/image.hpp"

namespace clearslice {

constexpr int max_scene_image_side = 16384;

// Options for offscreen rendering, which needs no window or display.
struct SceneImageOptions {
  glm::ivec2 size{0};
  PixelFormat format = PixelFormat::rgba8;
  bool is_transparent = false;  // applies to the background around the data
  double dpi = 0;               // if non-zero, text is enlarged to a printable size
  double text_scale = 1;        // multiplies the size-dependent scale of all overlays
  std::string caption;          // one line of text at the bottom of the image
};

// The gap in pixels between the panes of an image that is `height` pixels high.
int get_pane_gap(const View& view, double height);
// Differs slightly from the background, so that dark panes remain distinguishable.
Rgba get_gap_colour(const View& view, bool is_transparent);
// The `scale` argument for build_overlays.
float compute_overlay_scale(std::span<const Pane> panes, const SceneImageOptions& options);
std::vector<Pane> lay_out_image_panes(const View& view, const Header& header, bool is_filtered,
                                      const SceneImageOptions& options);

// An RGBA image, and the overlays that belong on top of it.
struct Drawing {
  Image image;
  std::vector<Overlay> overlays;
};

Image rasterise_drawing(Drawing drawing);

// Renders the panes exactly. If `is_filtered`, the result must be valid in the
// boxes that compute_sampled_boxes returns for lay_out_image_panes.
Drawing draw_scene(const Scene& scene, bool is_filtered, const SceneImageOptions& options,
                   const ProgressCallbacks& progress = {});

// An RGBA image filled with `colour`.
Image make_blank_image(glm::ivec2 size, PixelFormat format, Rgba colour);
RenderTarget make_render_target(Image& image);

// Copies `source` into `destination` with its top left pixel at `corner`. It must fit, and the formats must match.
void paste_image(const Image& source, Image& destination, glm::ivec2 corner);

Image remove_alpha(const Image& image);

}  // namespace clearslice
