#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/analysis/measure.hpp"
#include "core/render/panes.hpp"
#include "core/render/scene.hpp"

// A display list of the annotations over the voxels, in image pixels. The viewer draws it with ImGui, and
// core/annotation/rasterise.hpp draws it for export.
namespace clearslice {

struct FilledRect {
  glm::vec2 begin{0};
  glm::vec2 end{0};
  Rgba colour;
};

struct Stroke {
  std::vector<glm::vec2> points;
  Rgba colour;
  float width = 1;
  bool is_closed = false;
};

// One line of UTF-8 text, in the Roboto font.
struct Text {
  std::string text;
  glm::vec2 position{0};
  glm::vec2 anchor{0};  // the point of the bounding box at `position`: (0, 0) top left, (1, 1) bottom right
  float height = 16;    // from ascender to descender, like ImGui's font size
  Rgba colour;
};

// Drawn in member order, clipped to `clip`. Shadows are strokes, and text backgrounds are filled rectangles.
struct Overlay {
  Rect clip;
  std::vector<Stroke> strokes;
  std::vector<FilledRect> filled_rects;
  std::vector<Text> texts;
};

// Returns the summaries of view.measurements[index], or none if they are not available yet.
using SummarySource = std::function<std::vector<Summary>(std::size_t index, Stage stage)>;

// One overlay per pane. `panes` must be the whole layout. `scale` multiplies line widths and the 15-pixel text height.
// The statistics of regions come from `get_summaries` or, without it, from the scene.
std::vector<Overlay> build_overlays(const Scene& scene, std::span<const Pane> panes, float scale,
                                    const SummarySource& get_summaries = {});

// The direction, as a unit vector in pixels, of the line through the crosshair where plane `other` intersects `pane`.
glm::dvec2 get_crosshair_direction(const View& view, const Header& header, const Pane& pane, PaneId other);

}  // namespace clearslice
