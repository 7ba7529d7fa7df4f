#include "core/image/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <glm/matrix.hpp>

#include "core/base/error.hpp"

namespace clearslice {

double Geometry::get_world_scale() const { return is_patient_space ? to_millimetres(unit) : 1; }

glm::dmat3 Geometry::get_step_matrix() const {
  return glm::dmat3(direction[0] * spacing.x, direction[1] * spacing.y, direction[2] * spacing.z) * get_world_scale();
}

glm::dvec3 Geometry::to_world(glm::dvec3 index) const {
  if (slice_positions.size() > 1) {
    const auto last_gap = static_cast<double>(slice_positions.size() - 2);
    const auto below = static_cast<std::size_t>(std::clamp(std::floor(index.z), 0.0, last_gap));
    index.z = std::lerp(slice_positions[below], slice_positions[below + 1], index.z - below) / spacing.z;
  }
  return origin * get_world_scale() + get_step_matrix() * index;
}

glm::dvec3 Geometry::to_index(glm::dvec3 world) const {
  glm::dvec3 index = glm::inverse(get_step_matrix()) * (world - origin * get_world_scale());
  if (slice_positions.size() > 1) {
    const double position = index.z * spacing.z;
    const auto above = std::upper_bound(slice_positions.begin() + 1, slice_positions.end() - 1, position);
    index.z = (above - 1 - slice_positions.begin()) + (position - above[-1]) / (above[0] - above[-1]);
  }
  return index;
}

double Geometry::get_min_spacing(bool includes_z) const {
  return std::min({spacing.x, spacing.y, includes_z ? spacing.z : spacing.x});
}

double Geometry::to_pixels(const Length& length, bool includes_z) const {
  if (length.unit == LengthUnit::none) return length.value;
  if (unit == LengthUnit::none) {
    throw UsageError({Remedy::Kind::set_spacing}, "the length {} must be in pixels unless the file states its unit",
                     to_string(length));
  }
  return length.value * to_millimetres(length.unit) / to_millimetres(unit) / get_min_spacing(includes_z);
}

}  // namespace clearslice
