#pragma once

#include "core/image/geometry.hpp"

namespace clearslice::io {

// Converts RAS coordinates to LPS. It is its own inverse.
constexpr glm::dmat3 ras_to_lps{-1, 0, 0, 0, -1, 0, 0, 0, 1};

// Sets spacing and direction from `steps`, whose columns are the world displacement per voxel along each axis. A zero
// third column, as in 2D files, becomes the normal of the other two. Throws if the columns are linearly dependent.
void set_voxel_steps(Geometry& geometry, glm::dmat3 steps);
glm::dmat3 get_voxel_steps(const Geometry& geometry);

// Converts the origin, spacing and slice positions to `unit`.
Geometry convert_to_unit(Geometry geometry, LengthUnit unit);

// Sets the spacing, direction and origin of one world-aligned axis from a signed `step` and an `origin` in the unit
// `unit_name`. `geometry` takes that unit unless it has one.
void set_axis_coordinates(Geometry& geometry, int axis, double step, double origin, std::string_view unit_name);

// Returns the anatomical direction in which each axis increases, such as "LPS".
std::string get_orientation_code(const glm::dmat3& direction);

// Whether `geometry` has patient coordinates, a non-zero origin or a non-identity direction.
bool has_world_transform(const Geometry& geometry);
bool has_spacing(const Geometry& geometry);
// Whether the first slice lies in the plane z = 0 of a non-patient space, so that 2D coordinates describe it.
bool is_in_xy_plane(const Geometry& geometry);

}  // namespace clearslice::io
