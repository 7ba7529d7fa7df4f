#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/render/rect.hpp"
#include "core/render/view.hpp"

namespace clearslice {

// A grid of square pixels in world space. For the 3D pane, it is the image plane of an orthographic camera.
struct Plane {
  glm::dvec3 centre{0};
  glm::dvec3 right{1, 0, 0};
  glm::dvec3 down{0, 1, 0};
  double pixel_size = 1;  // in world units

  double get_signed_distance(glm::dvec3 point) const;  // positive on the side that the normal points to
  glm::dvec3 get_normal() const;                       // cross(right, down), which points away from the camera
  glm::dvec2 project_vector(glm::dvec3 vector) const;  // its components along `right` and `down`
  bool operator==(const Plane&) const = default;
};

// A second view of a pane's plane, which is drawn over a part of the pane.
struct Inset {
  Rect rect;
  Plane plane;
  bool is_navigator = false;  // a thumbnail of the whole original, instead of a magnified part

  bool operator==(const Inset&) const = default;
};

// A rectangle of the output image and its content. Positions are pixel coordinates in the whole image.
struct Pane {
  PaneId id = PaneId::axial;
  Rect rect;
  Plane plane;
  Stage stage = Stage::before;
  std::optional<int> split_x;  // columns with x < split_x display Stage::before
  bool uses_overview = false;  // see make_overview_pane
  // The compared layer (see find_compared_layer) is drawn only in the columns with x >= layer_split_x.
  std::optional<int> layer_split_x;
  // For a straightened slice, the plane of each row, centred on its middle. Its `id` is PaneId::volume, and only the
  // pixel size of `plane` is meaningful.
  std::shared_ptr<const std::vector<Plane>> rows;
  bool uses_pinned = false;    // the pinned result replaces the original, in Stage::before and Stage::removed
  std::optional<int> channel;  // the only one of the blended channels that is displayed
  std::vector<Inset> insets;
  std::optional<std::size_t> level;  // the entry of Scene::levels that replaces the overview

  bool is_original() const { return stage == Stage::before && !uses_pinned; }
  bool casts_rays() const { return id == PaneId::volume && !rows; }
  // The divider that the user can drag.
  std::optional<int> get_divider_x() const {
    return layer_split_x > rect.begin.x && layer_split_x < rect.end.x ? layer_split_x : split_x;
  }
  const Plane& get_row_plane(int y) const { return (*rows)[std::clamp(y - rect.begin.y, 0, rect.size().y - 1)]; }
  glm::dvec3 to_world(glm::dvec2 position) const;
  glm::dvec2 to_pixel(glm::dvec3 world) const;  // projects `world` onto the plane along its normal
  Stage get_stage_at(double x) const { return split_x && x < *split_x ? Stage::before : stage; }
};

// Returns `pane` set to display only the original.
Pane make_original_pane(Pane pane);
// Makes the slices in `panes` display the pinned result instead of the original. 3D panes display the current result.
void use_pinned_result(std::span<Pane> panes);
// Returns `pane` set to render from Scene::overview. It displays Stage::before, because filtering an overview would not
// be exact.
Pane make_overview_pane(Pane pane, std::optional<std::size_t> level = {});

// The panes of an image of `size`, `gap` pixels apart. Side-by-side comparisons yield several panes with the same id.
// If `is_filtered` is false, all panes display Stage::before.
std::vector<Pane> lay_out_panes(const View& view, const Header& header, bool is_filtered, glm::ivec2 size, int gap);

// The number of columns and rows into which compared stages and split channels divide a single pane.
glm::ivec2 count_pane_copies(const View& view, bool is_filtered);

bool has_shared_scale(const View& view, const Header& header);

// Returns view.main_pane, or PaneId::axial if that is the 3D pane.
PaneId get_main_slice_pane(const View& view);

// The orientation and position of the plane of pane `id`, with the `pixel_size` for a pane of `size`.
Plane get_pane_plane(const View& view, const Header& header, PaneId id, glm::ivec2 size = {1, 1});

// The width and height, in world units, that a pane covers at zoom 1.
glm::dvec2 compute_fitted_extent(const Header& header, PaneId id);

// Returns a title such as "Axial", "XY" or "3D".
std::string get_pane_title(const Header& header, PaneId id);
Rgba get_pane_colour(PaneId id);  // the colour of the pane's crosshair line in the other panes

// The index axis that is most nearly perpendicular to `plane`.
int find_nearest_axis(const Geometry& geometry, const Plane& plane);

// A fine cover has half the voxels of a coarse one in four times as many boxes, which overlap where planes intersect.
// It is faster on the CPU.
enum class CoverGranularity { coarse, fine };

// Boxes that cover every result voxel that drawing `panes` reads: one thin box for a grid-aligned plane, runs of bricks
// for an oblique plane, and the whole volume for a 3D pane (omit that pane to process it last). The boxes overlap only
// with CoverGranularity::fine.
std::vector<Box> compute_sampled_boxes(const View& view, const Header& header, std::span<const Pane> panes,
                                       CoverGranularity granularity = CoverGranularity::coarse);

}  // namespace clearslice
