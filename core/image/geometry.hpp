#pragma once

#include <glm/mat3x3.hpp>
#include <glm/vec3.hpp>
#include <vector>

#include "core/image/length.hpp"

namespace clearslice {

// Maps voxel indices to world coordinates: LPS millimetres in patient space, and otherwise in `unit`. An integer index
// is the centre of a voxel. `origin`, `spacing` and `slice_positions` are in `unit`.
struct Geometry {
  glm::dvec3 origin{0};
  glm::dvec3 spacing{1};               // positive; for unevenly spaced slices, z is the mean spacing
  glm::dmat3 direction{1};             // column i is the unit vector of index axis i; the columns may be sheared
  LengthUnit unit = LengthUnit::none;  // never `none` in patient space
  bool is_patient_space = false;
  // Each slice's distance from the first along direction[2], ascending. Empty if the slices are evenly spaced.
  std::vector<double> slice_positions;

  double get_world_scale() const;
  // Column i is the world displacement of one voxel along index axis i (the mean, for unevenly spaced slices).
  glm::dmat3 get_step_matrix() const;
  // For unevenly spaced slices, these interpolate `slice_positions` linearly, and extrapolate the first and last gap.
  glm::dvec3 to_world(glm::dvec3 index) const;
  glm::dvec3 to_index(glm::dvec3 world) const;

  // The smallest spacing along x, y and, if `includes_z`, z, in `unit`.
  double get_min_spacing(bool includes_z) const;
  // Converts `length` to multiples of the smallest spacing. Throws UsageError if only `length` has a physical unit.
  double to_pixels(const Length& length, bool includes_z) const;

  bool operator==(const Geometry&) const = default;
};

}  // namespace clearslice
