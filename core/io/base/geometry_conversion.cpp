#include "core/io/base/geometry_conversion.hpp"

#include <cmath>
#include <glm/geometric.hpp>
#include <glm/matrix.hpp>

#include "core/base/error.hpp"

namespace clearslice::io {

void set_voxel_steps(Geometry& geometry, glm::dmat3 steps) {
  if (steps[2] == glm::dvec3(0)) {
    const glm::dvec3 normal = glm::normalize(glm::cross(steps[0], steps[1]));
    steps[2] = normal.x == 0 && normal.y == 0 ? glm::abs(normal) : normal;
  }
  for (int axis = 0; axis < 3; ++axis) {
    geometry.spacing[axis] = glm::length(steps[axis]);
    geometry.direction[axis] = steps[axis] / geometry.spacing[axis];
  }
  if (!(std::abs(glm::determinant(geometry.direction)) > 1e-6)) {
    throw Error("the axis directions must be finite and linearly independent, but their determinant is {:g}",
                glm::determinant(geometry.direction));
  }
}

glm::dmat3 get_voxel_steps(const Geometry& geometry) { return geometry.get_step_matrix() / geometry.get_world_scale(); }

Geometry convert_to_unit(Geometry geometry, LengthUnit unit) {
  const double factor = to_millimetres(geometry.unit) / to_millimetres(unit);
  geometry.origin *= factor;
  geometry.spacing *= factor;
  for (double& position : geometry.slice_positions) position *= factor;
  geometry.unit = unit;
  return geometry;
}

void set_axis_coordinates(Geometry& geometry, int axis, double step, double origin, std::string_view unit_name) {
  const ScaledUnit unit = parse_length_unit(unit_name);
  if (geometry.unit == LengthUnit::none) geometry.unit = unit.unit;
  const double factor =
      unit.unit == LengthUnit::none ? 1 : unit.factor * (to_millimetres(unit.unit) / to_millimetres(geometry.unit));
  geometry.spacing[axis] = std::abs(step) * factor;
  geometry.direction[axis][axis] = step < 0 ? -1 : 1;
  geometry.origin[axis] = origin * factor;
}

std::string get_orientation_code(const glm::dmat3& direction) {
  std::string letters;
  for (int axis = 0; axis < 3; ++axis) {
    const glm::dvec3 magnitude = glm::abs(direction[axis]);
    const int dominant_axis =
        magnitude.x >= magnitude.y && magnitude.x >= magnitude.z ? 0 : (magnitude.y >= magnitude.z ? 1 : 2);
    letters += (direction[axis][dominant_axis] > 0 ? "LPS" : "RAI")[dominant_axis];
  }
  return letters;
}

bool has_world_transform(const Geometry& geometry) {
  return geometry.is_patient_space || geometry.origin != glm::dvec3(0) || geometry.direction != glm::dmat3(1);
}

bool has_spacing(const Geometry& geometry) {
  return geometry.unit != LengthUnit::none || geometry.spacing != glm::dvec3(1);
}

bool is_in_xy_plane(const Geometry& geometry) {
  return !geometry.is_patient_space && geometry.origin.z == 0 && geometry.direction[0].z == 0 &&
         geometry.direction[1].z == 0;
}

}  // namespace clearslice::io
