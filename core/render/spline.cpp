#include "core/render/spline.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>

namespace clearslice {
namespace {

std::vector<glm::dvec3> remove_repeated_points(std::vector<glm::dvec3> points) {
  const auto is_repeated = [](glm::dvec3 a, glm::dvec3 b) {
    return glm::distance(a, b) <= 1e-12 * (1 + glm::length(a));
  };
  points.erase(std::ranges::unique(points, is_repeated).begin(), points.end());
  return points;
}

// The derivative by chord length of the parabola through point `index` and its neighbours, or the next two at an end.
glm::dvec3 compute_derivative(std::span<const glm::dvec3> points, std::size_t index) {
  if (points.size() == 2) return glm::normalize(points[1] - points[0]);
  const std::size_t middle = std::clamp<std::size_t>(index, 1, points.size() - 2);
  const glm::dvec3 before = points[middle] - points[middle - 1];
  const glm::dvec3 after = points[middle + 1] - points[middle];
  const double weight = glm::length(before) / (glm::length(before) + glm::length(after));
  return glm::mix(glm::normalize(before), glm::normalize(after),
                  index < middle   ? -weight
                  : index > middle ? 1 + (1 - weight)
                                   : weight);
}

// The unit vector that is perpendicular to `tangent` and nearest to `direction`.
glm::dvec3 make_perpendicular(glm::dvec3 direction, glm::dvec3 tangent) {
  direction -= tangent * glm::dot(direction, tangent);
  if (glm::length(direction) > 1e-9) return glm::normalize(direction);
  return glm::normalize(glm::cross(tangent, std::abs(tangent.z) < 0.9 ? glm::dvec3(0, 0, 1) : glm::dvec3(0, -1, 0)));
}

// The rows lie in the world plane that is nearest to the curve.
glm::dvec3 choose_first_right(std::span<const glm::dvec3> points, glm::dvec3 tangent) {
  glm::dvec3 travel(0);
  for (std::size_t i = 1; i < points.size(); ++i) travel += glm::abs(points[i] - points[i - 1]);
  glm::dvec3 normal(0);
  normal[std::ranges::min({2, 1, 0}, {}, [&](int axis) { return travel[axis]; })] = 1;
  return glm::cross(tangent, normal);
}

}  // namespace

bool has_curve(const View& view) { return remove_repeated_points(view.curve).size() >= 2; }

Spline::Spline(const View& view) {
  const std::vector<glm::dvec3> points = remove_repeated_points(view.curve);
  const int step_count = std::clamp(4096 / static_cast<int>(points.size()), 4, 128);
  Plane frame{.centre = points[0], .down = glm::normalize(compute_derivative(points, 0))};
  frame.right = make_perpendicular(view.curve_right.value_or(choose_first_right(points, frame.down)), frame.down);
  const double angle = glm::radians(view.curve_angle);
  frame.right = std::cos(angle) * frame.right + std::sin(angle) * frame.get_normal();
  frames_ = {frame};
  distances_ = {0};
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    // The Hermite segment is start + t (a + t (b + t c)).
    const glm::dvec3 chord = points[i + 1] - points[i];
    const glm::dvec3 a = compute_derivative(points, i) * glm::length(chord);
    const glm::dvec3 c = a + compute_derivative(points, i + 1) * glm::length(chord) - 2.0 * chord;
    const glm::dvec3 b = chord - a - c;
    for (int step = 1; step <= step_count; ++step) {
      const double t = 1.0 * step / step_count;
      frame.centre = points[i] + t * (a + t * (b + t * c));
      if (const glm::dvec3 velocity = a + t * (2.0 * b + 3 * t * c); glm::length(velocity) > 0)
        frame.down = glm::normalize(velocity);
      frame.right = make_perpendicular(frame.right, frame.down);
      distances_.push_back(distances_.back() + glm::distance(frame.centre, frames_.back().centre));
      frames_.push_back(frame);
    }
  }
}

Plane Spline::get_frame(double distance) const {
  const double inside = std::clamp(distance, 0.0, get_length());
  const auto above = std::upper_bound(distances_.begin() + 1, distances_.end() - 1, inside);
  const Plane& first = frames_[above - distances_.begin() - 1];
  const Plane& second = frames_[above - distances_.begin()];
  const double fraction = above[0] > above[-1] ? (inside - above[-1]) / (above[0] - above[-1]) : 0;
  // The tangent reverses at a cusp.
  const glm::dvec3 down =
      glm::dot(first.down, second.down) > 0 ? glm::normalize(glm::mix(first.down, second.down, fraction)) : first.down;
  return {glm::mix(first.centre, second.centre, fraction) + down * (distance - inside),
          make_perpendicular(glm::mix(first.right, second.right, fraction), down), down};
}

std::shared_ptr<const std::vector<Plane>> Spline::make_rows(double centre_distance, double pixel_size,
                                                            int row_count) const {
  const auto rows = std::make_shared<std::vector<Plane>>(row_count);
  for (int row = 0; row < row_count; ++row) {
    (*rows)[row] = get_frame(centre_distance + (row - (row_count - 1) / 2.0) * pixel_size);
    (*rows)[row].pixel_size = pixel_size;
  }
  return rows;
}

}  // namespace clearslice
