#pragma once

#include "core/render/panes.hpp"

// The extent of a volume, in world units.
namespace clearslice {

// Bit i of a corner's array index selects the lower or upper face along index axis i.
std::array<glm::dvec3, 8> get_volume_corners(const Header& header);
glm::dvec3 get_volume_centre(const Header& header);
// The intersection of `plane` with the line through the volume's centre along the index axis nearest to its normal.
glm::dvec3 get_centre_in_plane(const Header& header, const Plane& plane);

// The minimum and maximum of dot(point - origin, direction) over all points of the volume.
ValueRange compute_extent_along(const Header& header, glm::dvec3 direction, glm::dvec3 origin = glm::dvec3(0));
glm::dvec2 compute_extent_in_plane(const Header& header, const Plane& plane);
double compute_volume_diagonal(const Header& header);

// The vertices, in order, of the polygon in which `plane` intersects the volume. Empty if there is no intersection.
std::vector<glm::dvec3> compute_cross_section(const Header& header, const Plane& plane);

double get_min_spacing(const Header& header);
// The smaller spacing of the two index axes in `plane`, or get_min_spacing(header) if `plane` is oblique.
double get_min_spacing_in_plane(const Header& header, const Plane& plane);

// Whether `plane` is parallel to two index axes.
bool is_grid_aligned(const Geometry& geometry, const Plane& plane);

// `count` offsets along a plane's normal, `step` apart, starting at `first`.
struct SlabSamples {
  double first = 0;
  double step = 0;
  int count = 1;

  double get_last_offset() const { return first + step * (count - 1); }
};

double compute_half_thickness(const View& view, const Header& header);  // of view.slab

// Samples view.slab on both faces and at most get_min_spacing apart. Omits offsets that cannot intersect the volume.
SlabSamples compute_slab_samples(const View& view, const Header& header, const Plane& plane);
// The same for all rows of a straightened slice.
SlabSamples compute_slab_samples(const View& view, const Header& header, const Pane& pane);

}  // namespace clearslice
