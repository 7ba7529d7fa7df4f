#pragma once

#include "core/render/panes.hpp"

namespace clearslice {

// Whether view.curve has two distinct points.
bool has_curve(const View& view);

// The cubic spline through view.curve, by arc length. It requires has_curve.
class Spline {
 public:
  explicit Spline(const View& view);

  double get_length() const { return distances_.back(); }

  // The plane that is centred at `distance` along the spline, with its tangent as `down`. `right` does not twist about
  // the tangent. Beyond its ends, the spline continues straight.
  Plane get_frame(double distance) const;

  // The frames of `row_count` rows that are `pixel_size` apart, with the middle row at `centre_distance`.
  std::shared_ptr<const std::vector<Plane>> make_rows(double centre_distance, double pixel_size, int row_count) const;

 private:
  std::vector<double> distances_;
  std::vector<Plane> frames_;  // at `distances_`
};

}  // namespace clearslice
