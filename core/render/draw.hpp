#pragma once

#include <climits>

#include "core/render/panes.hpp"
#include "core/render/scene.hpp"

namespace clearslice {

struct RenderQuality {
  // 1 is full quality. Larger values give a draft: the 3D pane casts one ray per `draft_factor` x `draft_factor` pixels
  // with longer steps, and planes take fewer samples.
  int draft_factor = 1;
  // For export: disables hardware interpolation and reduced-precision tables, so that back ends agree within one grey
  // level.
  bool is_exact = false;
  bool shows_outside_crop = false;  // as a dimmed original, in slices
};

// Draws the voxels of `panes`, which may be any subset of a layout. Pixels outside `panes` or outside `region` are not
// modified, so a slow pane can be refined in bands.
void draw_panes(const Scene& scene, std::span<const Pane> panes, const RenderTarget& target,
                const RenderQuality& quality = {}, const Rect& region = {.end = glm::ivec2(INT_MAX)});

// The values at the two ends of the colour map in panes that display `stage`.
ValueRange get_display_range(const Scene& scene, Stage stage);

// The colour at `fraction` of the display range, with gamma and inversion applied.
glm::vec3 get_display_colour(const View& view, Stage stage, double fraction);

}  // namespace clearslice
