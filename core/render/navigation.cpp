#include "core/render/navigation.hpp"

#include <algorithm>
#include <cmath>
#include <glm/gtc/quaternion.hpp>
#include <utility>

#include "core/base/error.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

constexpr double min_zoom = 0.05;
constexpr double max_zoom = 1e5;

std::string format_vector(glm::dvec3 vector) { return std::format("({:g}, {:g}, {:g})", vector.x, vector.y, vector.z); }

bool are_parallel(glm::dvec3 a, glm::dvec3 b) {
  return !(glm::length(glm::cross(a, b)) > 1e-9 * glm::length(a) * glm::length(b));
}

// Sets view.axes and preserves the screen position of the crosshair in each pane.
void set_axes(View& view, const glm::dmat3& axes, std::optional<PaneId> fixed_pane = {}) {
  const glm::dmat3 rotation = axes * glm::transpose(view.axes);
  for (const PaneId id : slice_panes) {
    glm::dvec3& centre = view.get_pane_view(id).centre;
    if (id != fixed_pane) centre = view.crosshair + rotation * (centre - view.crosshair);
  }
  view.axes = make_orthonormal_basis(axes[0], axes[1]);
}

}  // namespace

glm::dmat3 make_orthonormal_basis(glm::dvec3 right, glm::dvec3 down) {
  right = glm::normalize(right);
  down = glm::normalize(down - right * glm::dot(down, right));
  return {right, down, glm::cross(right, down)};
}

void move_crosshair(View& view, const Header& header, glm::dvec3 world) {
  const glm::dvec3 index = header.geometry.to_index(world);
  const glm::dvec3 clamped = glm::clamp(index, glm::dvec3(0), glm::dvec3(header.size - 1));
  view.crosshair = clamped == index ? world : header.geometry.to_world(clamped);
}

void step_slices(View& view, const Header& header, PaneId id, int steps) {
  const Geometry& geometry = header.geometry;
  const Plane plane = get_pane_plane(view, header, id);
  const int axis = find_nearest_axis(geometry, plane);
  const glm::dvec3 index = geometry.to_index(view.crosshair);
  glm::dvec3 next = index;
  next[axis] = std::clamp(std::round(index[axis]) + steps, 0.0, header.size[axis] - 1.0);
  if (is_grid_aligned(geometry, plane)) {
    view.crosshair += plane.get_normal() * glm::dot(geometry.to_world(next) - view.crosshair, plane.get_normal());
    return;
  }
  // Steps one voxel along the normal. Stopping inside the volume avoids clamping, which would move the other planes.
  const glm::dvec3 rate = glm::inverse(geometry.get_step_matrix()) * plane.get_normal();
  const glm::dvec3 step = plane.get_normal() * std::copysign(1 / glm::length(rate), rate[axis] * steps);
  for (int i = 0; i < std::abs(steps); ++i) {
    const glm::dvec3 from_centre = geometry.to_index(view.crosshair + step) - glm::dvec3(header.size - 1) / 2.0;
    if (glm::any(glm::greaterThan(glm::abs(from_centre), glm::dvec3(header.size) / 2.0))) break;
    view.crosshair += step;
  }
}

void pan_pane(View& view, const Pane& pane, glm::dvec2 distance) {
  view.get_pane_view(pane.id).centre -=
      (distance.x * pane.plane.right + distance.y * pane.plane.down) * pane.plane.pixel_size;
}

void zoom_pane(View& view, const Header& header, const Pane& pane, glm::dvec2 position, double factor) {
  double& zoom = view.get_pane_view(pane.id).zoom;
  const double previous_zoom = std::exchange(zoom, std::clamp(zoom * factor, min_zoom, max_zoom));
  pan_pane(view, pane, (pane.rect.get_centre() - position) * (1 - previous_zoom / zoom));
  if (!has_shared_scale(view, header) || pane.id == PaneId::volume) return;
  for (const PaneId id : slice_panes) {
    PaneView& other = view.get_pane_view(id);
    if (id != pane.id) other = {glm::mix(view.crosshair, other.centre, other.zoom / zoom), zoom};
  }
}

std::pair<int, int> get_slice_position(const View& view, const Header& header, PaneId id) {
  const int axis = find_nearest_axis(header.geometry, get_pane_plane(view, header, id));
  const double index = std::round(header.geometry.to_index(view.crosshair)[axis]);
  return {static_cast<int>(std::clamp(index, 0.0, header.size[axis] - 1.0)), header.size[axis]};
}

void apply_bookmark(View& view, const Header& header, const Bookmark& bookmark) {
  view.frame = std::min(bookmark.frame, header.frame_count - 1);
  view.crosshair = bookmark.crosshair;
  view.axes = bookmark.axes;
  view.panes = bookmark.panes;
}

void fit_panes(View& view, const Header& header) { view.panes.fill({.centre = get_volume_centre(header)}); }

void copy_position(const View& source, const Header& source_header, View& view, const Header& header) {
  const glm::dvec3 offset = header.geometry.to_index(source.crosshair) - glm::dvec3(header.size - 1) / 2.0;
  if (glm::any(glm::greaterThan(glm::abs(offset), glm::dvec3(header.size) / 2.0))) return;
  view.crosshair = source.crosshair;
  view.azimuth = source.azimuth;
  view.elevation = source.elevation;
  if (header.is_volume() && source_header.is_volume()) view.axes = source.axes;
  for (const PaneId id : {PaneId::axial, PaneId::coronal, PaneId::sagittal, PaneId::volume}) {
    constexpr glm::ivec2 typical_size(4, 3);
    PaneView& pane = view.get_pane_view(id) = source.get_pane_view(id);
    pane.zoom *= get_pane_plane(view, header, id, typical_size).pixel_size /
                 get_pane_plane(source, source_header, id, typical_size).pixel_size;
  }
}

void align_planes_with_grid(View& view, const Header& header) {
  const glm::dmat3 grid = make_orthonormal_basis(header.geometry.direction[0], header.geometry.direction[1]);
  std::array axes{0, 1, 2};
  std::array best = axes;
  const auto sum_alignments = [&](const std::array<int, 3>& order) {
    return std::abs(grid[order[0]].x) + std::abs(grid[order[1]].y) + std::abs(grid[order[2]].z);
  };
  while (std::ranges::next_permutation(axes).found) best = std::ranges::max(best, axes, {}, sum_alignments);
  view.axes = make_orthonormal_basis(grid[best[0]] * std::copysign(1.0, grid[best[0]].x),
                                     grid[best[1]] * std::copysign(1.0, grid[best[1]].y));
  for (const PaneId id : slice_panes) step_slices(view, header, id, 0);
}

void orbit_camera(View& view, double azimuth, double elevation) {
  view.azimuth = std::remainder(view.azimuth + azimuth, 360.0);
  view.elevation = std::clamp(view.elevation + elevation, -90.0, 90.0);
}

void rotate_planes(View& view, const Header& header, PaneId id, double degrees) {
  const glm::dvec3 normal = get_pane_plane(view, header, id).get_normal();
  set_axes(view, glm::mat3_cast(glm::angleAxis(glm::radians(degrees), normal)) * view.axes, id);
}

glm::dvec3 get_plane_angles(const View& view, const Header& header) {
  return glm::degrees(glm::eulerAngles(glm::quat_cast(view.axes * glm::transpose(get_default_axes(header))))) + 0.0;
}

void set_plane_angles(View& view, const Header& header, glm::dvec3 degrees) {
  set_axes(view, glm::mat3_cast(glm::dquat(glm::radians(degrees))) * get_default_axes(header));
  if (degrees != glm::dvec3(0)) return;
  for (const PaneId id : slice_panes) {
    if (view.get_pane_view(id).zoom <= 1) view.get_pane_view(id).centre = get_volume_centre(header);
  }
}

void set_plane_through_points(View& view, const Header& header, PaneId id, const std::array<glm::dvec3, 3>& points) {
  const glm::dvec3 a = points[1] - points[0];
  const glm::dvec3 b = points[2] - points[0];
  if (are_parallel(a, b)) {
    throw UsageError("points {}, {} and {} are collinear, so they do not define a plane", format_vector(points[0]),
                     format_vector(points[1]), format_vector(points[2]));
  }
  const glm::dvec3 from = get_pane_plane(view, header, id).get_normal();
  glm::dvec3 to = glm::normalize(glm::cross(a, b));
  if (glm::dot(from, to) < 0) to = -to;
  view.crosshair = (points[0] + points[1] + points[2]) / 3.0;
  set_axes(view, glm::mat3_cast(glm::normalize(glm::dquat(1 + glm::dot(from, to), glm::cross(from, to)))) * view.axes);
  view.get_pane_view(id).centre = view.crosshair;
}

void set_plane_directions(View& view, const Header& header, PaneId id, glm::dvec3 right, glm::dvec3 down) {
  if (are_parallel(right, down)) {
    throw UsageError("right {} and down {} must be two different directions", format_vector(right),
                     format_vector(down));
  }
  View default_orientation;
  const Plane plane = get_pane_plane(default_orientation, header, id);
  set_axes(view, make_orthonormal_basis(right, down) * glm::transpose(make_orthonormal_basis(plane.right, plane.down)));
}

glm::dmat3 get_default_axes(const Header& header) {
  if (header.is_volume()) return {1};
  const glm::dmat3 stored = make_orthonormal_basis(header.geometry.direction[0], header.geometry.direction[1]);
  if (!header.geometry.is_patient_space) return stored;
  // Selects, among the slice's eight orientations on the screen, the one nearest to the radiological convention.
  const glm::dvec3 normal = glm::abs(stored[2]);
  const bool is_axial = normal.z >= std::max(normal.x, normal.y);
  const glm::dvec3 right = is_axial || normal.y >= normal.x ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0);
  const glm::dvec3 down = is_axial ? glm::dvec3(0, 1, 0) : glm::dvec3(0, 0, -1);
  const int first = std::abs(glm::dot(stored[0], right)) >= std::abs(glm::dot(stored[1], right)) ? 0 : 1;
  const auto align_sign = [](glm::dvec3 axis, glm::dvec3 reference) {
    return glm::dot(axis, reference) < 0 ? -axis : axis;
  };
  return make_orthonormal_basis(align_sign(stored[first], right), align_sign(stored[1 - first], down));
}

}  // namespace clearslice
