#include "core/render/extent.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/matrix.hpp>

namespace clearslice {
namespace {

// `extent` contains the offsets at which the volume may lie.
SlabSamples make_slab_samples(const View& view, const Header& header, const ValueRange& extent) {
  const double half_thickness = compute_half_thickness(view, header);
  if (half_thickness == 0) return {};
  const double interval_count = std::max(1.0, std::ceil(2 * half_thickness / get_min_spacing(header) - 1e-6));
  const double step = 2 * half_thickness / interval_count;
  const double first = std::clamp(std::floor((extent.low + half_thickness) / step), 0.0, interval_count);
  const double last = std::clamp(std::ceil((extent.high + half_thickness) / step), first, interval_count);
  return {first * step - half_thickness, step, static_cast<int>(last - first) + 1};
}

}  // namespace

std::array<glm::dvec3, 8> get_volume_corners(const Header& header) {
  std::array<glm::dvec3, 8> corners{};
  for (int i = 0; i < 8; ++i) {
    corners[i] = header.geometry.to_world(glm::dvec3(glm::ivec3(i & 1, i >> 1 & 1, i >> 2) * header.size) - 0.5);
  }
  return corners;
}

glm::dvec3 get_volume_centre(const Header& header) {
  const auto corners = get_volume_corners(header);
  return (corners.front() + corners.back()) / 2.0;
}

glm::dvec3 get_centre_in_plane(const Header& header, const Plane& plane) {
  const glm::dvec3 axis_direction = header.geometry.direction[find_nearest_axis(header.geometry, plane)];
  const glm::dvec3 centre = get_volume_centre(header);
  return centre + axis_direction * (glm::dot(plane.centre - centre, plane.get_normal()) /
                                    glm::dot(axis_direction, plane.get_normal()));
}

ValueRange compute_extent_along(const Header& header, glm::dvec3 direction, glm::dvec3 origin) {
  ValueRange extent{HUGE_VAL, -HUGE_VAL};
  for (const glm::dvec3& corner : get_volume_corners(header)) {
    const double distance = glm::dot(corner - origin, direction);
    extent = {std::min(extent.low, distance), std::max(extent.high, distance)};
  }
  return extent;
}

glm::dvec2 compute_extent_in_plane(const Header& header, const Plane& plane) {
  const ValueRange x = compute_extent_along(header, plane.right, header.geometry.to_world({}));
  const ValueRange y = compute_extent_along(header, plane.down, header.geometry.to_world({}));
  return {x.high - x.low, y.high - y.low};
}

double compute_volume_diagonal(const Header& header) {
  const auto corners = get_volume_corners(header);
  double max_length = 0;
  for (int i = 0; i < 4; ++i) max_length = std::max(max_length, glm::distance(corners[i], corners[7 - i]));
  return max_length;
}

std::vector<glm::dvec3> compute_cross_section(const Header& header, const Plane& plane) {
  const auto corners = get_volume_corners(header);
  std::vector<glm::dvec3> points;
  glm::dvec3 sum(0);
  for (int edge = 0; edge < 24; ++edge) {
    const int from = edge / 3;
    const int to = from | 1 << edge % 3;
    const double a = plane.get_signed_distance(corners[from]);
    const double b = plane.get_signed_distance(corners[to]);
    if ((a < 0) != (b < 0)) sum += points.emplace_back(glm::mix(corners[from], corners[to], a / (a - b)));
  }
  std::ranges::sort(points, {}, [&](const glm::dvec3& point) {
    const glm::dvec3 radial = point - sum / static_cast<double>(points.size());
    return std::atan2(glm::dot(radial, plane.down), glm::dot(radial, plane.right));
  });
  return points;
}

double get_min_spacing(const Header& header) {
  return header.geometry.get_min_spacing(header.is_volume()) * header.geometry.get_world_scale();
}

double get_min_spacing_in_plane(const Header& header, const Plane& plane) {
  const Geometry& geometry = header.geometry;
  if (!is_grid_aligned(geometry, plane)) return get_min_spacing(header);
  const int axis = find_nearest_axis(geometry, plane);
  return std::min(geometry.spacing[(axis + 1) % 3], geometry.spacing[(axis + 2) % 3]) * geometry.get_world_scale();
}

bool is_grid_aligned(const Geometry& geometry, const Plane& plane) {
  const glm::dvec3 grid_normal = glm::transpose(glm::inverse(geometry.direction))[find_nearest_axis(geometry, plane)];
  return glm::length(glm::cross(glm::normalize(grid_normal), plane.get_normal())) < 1e-6;
}

double compute_half_thickness(const View& view, const Header& header) {
  return header.is_volume() ? std::min(header.geometry.to_pixels(view.slab, true), 1e9) * get_min_spacing(header) / 2
                            : 0;
}

SlabSamples compute_slab_samples(const View& view, const Header& header, const Plane& plane) {
  return make_slab_samples(view, header, compute_extent_along(header, plane.get_normal(), plane.centre));
}

SlabSamples compute_slab_samples(const View& view, const Header& header, const Pane& pane) {
  if (!pane.rows) return compute_slab_samples(view, header, pane.plane);
  const double diagonal = compute_volume_diagonal(header);
  return make_slab_samples(view, header, {-diagonal, diagonal});
}

}  // namespace clearslice
