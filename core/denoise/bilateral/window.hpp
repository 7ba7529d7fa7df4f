#pragma once

#include <vector>

#include "core/denoise/bilateral/formulas.hpp"
#include "core/denoise/bilateral/plan.hpp"

namespace clearslice {

// The neighbour offsets that the filter sums over for one voxel, and their spatial weights.
class Window {
 public:
  // `z` is the slice index of the centre voxel. It affects the window only if slices are unevenly spaced.
  // With a `frame_radius`, slices are interleaved with those of that many frames on each side, and time adds to
  // the distance along z in quadrature.
  Window(const BilateralPlan& plan, const ChannelGroup& group, int z, int frame_radius = 0);

  glm::ivec3 get_radius() const { return radius_voxels_; }
  // Returns the rows sorted by dz, then by dy.
  std::vector<WindowRow> compute_rows() const;
  std::int64_t count_taps() const;
  // The same window with x and y exchanged.
  Window make_transposed() const;

  bool operator==(const Window&) const = default;

 private:
  glm::ivec3 radius_voxels_;
  double step_x_;
  double step_y_;
  std::vector<double> z_distances_;  // indexed by dz + radius_voxels_.z
  double radius_;
  double sigma_;
  WindowShape shape_;
};

// The Gaussian weights of the guide blur along `axis`, for offsets from -radius to radius. They sum to 1.
std::vector<double> compute_guide_weights(const BilateralPlan& plan, const ChannelGroup& group, int axis, int z);

}  // namespace clearslice
