#pragma once

#include "core/render/panes.hpp"

// View updates for mouse and keyboard input. Positions and distances are in image pixels, and angles in degrees.
namespace clearslice {

// Moves the crosshair to `world`, clamped to the volume.
void move_crosshair(View& view, const Header& header, glm::dvec3 world);
// Moves the crosshair along the normal of pane `id`. Positive `steps` increase the index along the nearest axis. A
// grid-aligned plane snaps to a stored slice.
void step_slices(View& view, const Header& header, PaneId id, int steps);

void pan_pane(View& view, const Pane& pane, glm::dvec2 distance);
// With a shared scale, the other slice panes zoom about the crosshair.
void zoom_pane(View& view, const Header& header, const Pane& pane, glm::dvec2 position, double factor);
// The crosshair's slice index along the index axis nearest to the normal of pane `id`, and the number of slices.
std::pair<int, int> get_slice_position(const View& view, const Header& header, PaneId id);
void apply_bookmark(View& view, const Header& header, const Bookmark& bookmark);
void fit_panes(View& view, const Header& header);
void orbit_camera(View& view, double azimuth, double elevation);  // the angles are increments

// Gives `view` the crosshair, the planes and the scale of `source`, which is a view of other data, unless that
// crosshair is outside the data of `view`.
void copy_position(const View& source, const Header& source_header, View& view, const Header& header);

// Rotates the other two planes about the crosshair, clockwise as seen in pane `id`, whose own plane is unchanged.
void rotate_planes(View& view, const Header& header, PaneId id, double degrees);
// The Euler angles of the planes relative to the default axes: about x, then y, then z.
glm::dvec3 get_plane_angles(const View& view, const Header& header);
void set_plane_angles(View& view, const Header& header, glm::dvec3 degrees);  // zeros restore the default axes
// Applies the smallest rotation that makes the plane of pane `id` contain `points`, and centres it on them. Throws
// UsageError if they are collinear.
void set_plane_through_points(View& view, const Header& header, PaneId id, const std::array<glm::dvec3, 3>& points);
// Applies the rotation that makes the acquired slices parallel to the nearest plane, with their rows along its sides.
void align_planes_with_grid(View& view, const Header& header);
// `down` is orthogonalised against `right`. Throws UsageError if they are parallel.
void set_plane_directions(View& view, const Header& header, PaneId id, glm::dvec3 right, glm::dvec3 down);

// The columns are `right`, `down` orthogonalised against it, and their cross product. They must not be parallel.
glm::dmat3 make_orthonormal_basis(glm::dvec3 right, glm::dvec3 down);

// View::axes without rotation: the world axes for a volume, and the slice's own axes for a 2D image.
glm::dmat3 get_default_axes(const Header& header);

}  // namespace clearslice
