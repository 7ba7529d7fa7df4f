#pragma once

#include <vector>

#include "app/preview/preview_frame.hpp"
#include "core/render/view.hpp"

// Editors that are drawn over a histogram.
namespace clearslice::viewer {

// Dragging moves one limit of `range` or both. A double click resets it to `default_range`.
void draw_levels_editor(const Histograms& histograms, ValueRange& range, const ValueRange& default_range,
                        bool is_logarithmic = false);

// Returns whether `level` is being dragged.
bool draw_threshold_editor(const Histograms& histograms, double& level);

// Dragging moves a point, a click adds one, and a right click removes one.
void draw_opacity_editor(const Histograms& histograms, std::vector<OpacityPoint>& points);

}  // namespace clearslice::viewer
