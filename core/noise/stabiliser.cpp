#include "core/noise/stabiliser.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clearslice {
namespace {

constexpr int max_poisson_rate = 8;  // above it, a count is taken to be normal

// Maps each knot's value to its stabilised value.
std::vector<Curve::Knot> integrate_curve(const Curve& sigma_curve, double level) {
  const std::vector<Curve::Knot>& knots = sigma_curve.knots;
  std::vector<Curve::Knot> points{{knots[0].x, 0}};
  for (std::size_t k = 1; k < knots.size(); ++k) {
    const double mean_sigma = level * (knots[k - 1].y + knots[k].y) / 2;
    points.push_back({knots[k].x, points.back().y + (knots[k].x - knots[k - 1].x) / mean_sigma});
  }
  return points;
}

template <class Real>
Polyline<Real> connect_points(std::span<const Curve::Knot> points, double first_slope, double last_slope) {
  Polyline<Real> line{.segment_count = static_cast<int>(points.size()) + 1};
  for (std::size_t k = 0; k <= points.size(); ++k) {
    const Curve::Knot& start = points[std::max<std::size_t>(k, 1) - 1];
    const double slope = k == 0               ? first_slope
                         : k == points.size() ? last_slope
                                              : (points[k].y - start.y) / (points[k].x - start.x);
    line.starts[k] = start.x;
    line.slopes[k] = slope;
    line.offsets[k] = start.y - slope * start.x;
  }
  return line;
}

// The mean change of the stabilised `value` under normal noise. It integrates the curve itself, since a segment of the
// transform can be much wider than the noise.
double average_normal_change(const Curve& sigma_curve, double value, double level) {
  const double sigma = sigma_curve.evaluate(value);
  glm::dvec2 sums(0, 1);
  for (const double step : {-0.5, 0.5}) {
    double change = 0;
    for (int node = 1; node <= 8; ++node) {
      change += step * sigma / sigma_curve.evaluate(value + level * sigma * step * (node - 0.5));
      sums += std::exp(-std::pow(step * node, 2) / 2) * glm::dvec2(change, 1);
    }
  }
  return sums.x / sums.y;
}

// The same at a `point` of `transform`, for a Poisson count with the mean `rate` <= max_poisson_rate.
double average_poisson_change(const Polyline<double>& transform, Curve::Knot point, double photon_step, double rate) {
  constexpr int term_count = 4 * max_poisson_rate;
  double values[term_count], stabilised[term_count];
  for (int count = 0; count < term_count; ++count) values[count] = point.x + photon_step * (count - rate);
  transform.evaluate<term_count>(values, stabilised);
  double sum = 0;
  double probability = std::exp(-rate);
  for (int count = 0; count < term_count; probability *= rate / ++count)
    sum += probability * (stabilised[count] - point.y);
  return sum;
}

}  // namespace

template <class Real>
Polyline<Real> make_stabilising_transform(const Curve& sigma_curve, double level) {
  return connect_points<Real>(integrate_curve(sigma_curve, level), 1 / (level * sigma_curve.knots.front().y),
                              1 / (level * sigma_curve.knots.back().y));
}

template <class Real>
Polyline<Real> make_unbiased_inverse(const Curve& sigma_curve, double level, double removed_fraction,
                                     double photon_step) {
  const Polyline<double> transform = make_stabilising_transform<double>(sigma_curve, level);
  std::vector<Curve::Knot> points = integrate_curve(sigma_curve, level);
  double previous = -HUGE_VAL;
  double previous_shift = 0;
  if (points.size() == 1) removed_fraction = 0;  // the transform is linear, and must not gain a rounding error
  for (Curve::Knot& point : points) {
    const double rate =
        photon_step > 0
            ? level * level * (std::pow(sigma_curve.evaluate(point.x) / photon_step, 2) - photon_rate_offset)
            : HUGE_VAL;
    const double mean_change = rate < max_poisson_rate ? average_poisson_change(transform, point, photon_step, rate)
                                                       : average_normal_change(sigma_curve, point.x, level);
    // The limits keep the inverse increasing and near the algebraic one, even where the noise is far from normal.
    const double shift = std::clamp(removed_fraction * mean_change, -0.3, 0.3);
    previous_shift = std::max(shift, previous_shift - (point.y - std::exchange(previous, point.y)) / 2);
    point = {point.y + previous_shift, point.x};
  }
  return connect_points<Real>(points, level * sigma_curve.knots.front().y, level * sigma_curve.knots.back().y);
}

template Polyline<float> make_stabilising_transform(const Curve&, double);
template Polyline<double> make_stabilising_transform(const Curve&, double);
template Polyline<float> make_unbiased_inverse(const Curve&, double, double, double);
template Polyline<double> make_unbiased_inverse(const Curve&, double, double, double);

}  // namespace clearslice
