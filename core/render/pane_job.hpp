#pragma once

#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include "core/render/rect.hpp"
#include "core/render/sampling_modes.hpp"

namespace clearslice {

// Maps the stored values of one channel to levels: level = (stored - bias) * gain is in [0, 1] over the display range.
struct LevelMapping {
  int channel = 0;
  glm::vec3 tint{1};
  double bias[2]{};  // index 0 is the source and index 1 the result
  double gain[2]{};
  float float_bias[2]{};
  float float_gain[2]{};
};

// How levels are converted to signals, the values that are reduced across a slab and then mapped to colours.
enum class Signal {
  level,      // one signal per level
  absolute,   // one signal per level: its absolute value
  magnitude,  // a single signal: the Euclidean norm of the levels
};

enum class Projection { plane, mip, shaded };

// How a colour is combined with the pixel that the target already holds.
enum class Blend { replace, over, difference };

constexpr float tone_knee = 0.6f;

constexpr int table_size = 256;

// The members of a PaneJob that differ between the rows of a straightened slice.
struct RowPlacement {
  glm::vec3 origin;  // position of the row's first cell at depth 0
  glm::vec3 right;
  glm::vec3 down;
  glm::vec3 forward;
};

// The parameters for rendering one rectangle. Positions are voxel indices, except that z is in units of the mean slice
// spacing when slices are unevenly spaced. A cell is a square of `cell_size` pixels that share one colour.
struct PaneJob {
  Rect rect;
  glm::ivec2 anchor{0};  // the first pixel of cell (0, 0)
  int cell_size = 1;
  glm::vec3 origin{0};  // position of cell (0, 0) at depth 0
  glm::vec3 right{0};   // step between adjacent cells
  glm::vec3 down{0};
  glm::vec3 forward{0};  // step between adjacent depths
  glm::vec3 low{0};      // bounds of the volume
  glm::vec3 high{0};

  Projection projection = Projection::plane;
  Stage stage = Stage::before;
  Interpolation interpolation = Interpolation::linear;
  bool is_exact = false;
  int depth_count = 1;  // samples across a slab, or the maximum along a ray
  int footprint = 1;    // samples per axis that are averaged in a cell
  CombineMode combine = CombineMode::max;

  Signal signal = Signal::level;
  int level_count = 1;     // excludes alpha
  bool has_alpha = false;  // alpha is an additional, last level
  bool is_premultiplied = false;
  float offset = 0;  // the level of the value 0; added to a magnitude and to the residual
  bool maps_tones = false;
  float exponent = 1;
  bool invert = false;
  bool uses_colour_table = false;  // for a single signal; if false, the tinted signals are summed
  glm::vec3 nan_colour{0};
  glm::vec4 background{0, 0, 0, 1};

  glm::vec4 clip{0};                     // clip plane: rays sample where dot(xyz, position) + w >= 0
  glm::vec3 gradient_to_camera[3];       // matrix rows that transform a gradient from index axes to camera axes
  float opacity_origin = 0;              // the signal at the first entry of the opacity table
  float opacity_gain = 1;                // fraction of the opacity table per unit of signal
  float transparency_threshold = -1e6f;  // signals up to this value have zero opacity
  float skip_distance = 0;               // further depths for which a brick maximum is valid; 0 disables skipping

  Blend blend = Blend::replace;
  float opacity = 1;
  bool is_layer = false;  // NaN, and a single signal below `min_signal`, are transparent
  float min_signal = -3e38f;
  bool has_labels = false;  // the signal is an integer that selects an entry of the colour table
  float outline_width = 0;  // in cells; if it is positive, only the borders of labels are drawn
  float checker_size = 0;   // in cells; if it is positive, only every second square is drawn

  CLEARSLICE_HOST_DEVICE PaneJob place_row(const RowPlacement& placement, int row) const {
    PaneJob job = *this;
    job.origin = placement.origin - placement.down * static_cast<float>(row);
    job.right = placement.right;
    job.down = placement.down;
    job.forward = placement.forward;
    return job;
  }
  CLEARSLICE_HOST_DEVICE int get_signal_count() const {
    return signal == Signal::magnitude || stage == Stage::removed ? 1 : level_count;
  }
  // The cells that intersect `rect`.
  CLEARSLICE_HOST_DEVICE Rect get_cells() const {
    return {(rect.begin - anchor) / cell_size, (rect.end - anchor + cell_size - 1) / cell_size};
  }
  CLEARSLICE_HOST_DEVICE Rect get_cell_pixels(glm::ivec2 cell) const {
    return {glm::max(anchor + cell * cell_size, rect.begin), glm::min(anchor + (cell + 1) * cell_size, rect.end)};
  }
};

// The fractional slice index at `z`. `positions` holds the z coordinate of each slice.
CLEARSLICE_HOST_DEVICE float find_uneven_slice_index(const float* positions, int slice_count, float z) {
  int below = 0;
  for (int above = slice_count - 1; above - below > 1;) {
    const int middle = (below + above) / 2;
    (positions[middle] <= z ? below : above) = middle;
  }
  return static_cast<float>(below) + (z - positions[below]) / (positions[below + 1] - positions[below]);
}

}  // namespace clearslice
