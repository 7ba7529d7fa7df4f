#include "core/denoise/bilateral/window.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace clearslice {
namespace {

constexpr double frame_distance = 0.25;  // between adjacent frames, in pixels of the finest axis

double compute_log_gaussian(double distance, double sigma) {
  return -std::numbers::log2e / 2 * (distance / sigma) * (distance / sigma);
}

}  // namespace

Window::Window(const BilateralPlan& plan, const ChannelGroup& group, int z, int frame_radius)
    : radius_voxels_(group.radius_voxels),
      step_x_(plan.step.x),
      step_y_(plan.step.y),
      radius_(group.radius),
      sigma_(group.sigma_space),
      shape_(plan.shape) {
  for (int dz = -radius_voxels_.z; dz <= radius_voxels_.z; ++dz) {
    for (int dt = -frame_radius; dt <= frame_radius; ++dt)
      z_distances_.push_back(std::hypot(plan.get_slice_distance(z, dz), dt * frame_distance));
  }
  radius_voxels_.z = static_cast<int>(z_distances_.size()) / 2;
}

std::vector<WindowRow> Window::compute_rows() const {
  std::vector<WindowRow> rows;
  const double falloff = radius_voxels_.x > 0 ? -compute_log_gaussian(step_x_, sigma_) : 0;
  for (int dz = -radius_voxels_.z; dz <= radius_voxels_.z; ++dz) {
    const double z = z_distances_[dz + radius_voxels_.z];
    if (z > radius_) continue;
    for (int dy = -radius_voxels_.y; dy <= radius_voxels_.y; ++dy) {
      const double distance = std::hypot(dy * step_y_, z);
      int half_width = radius_voxels_.x;
      if (shape_ == WindowShape::ball) {
        if (distance > radius_) continue;
        half_width =
            std::min(radius_voxels_.x, static_cast<int>(std::sqrt(radius_ * radius_ - distance * distance) / step_x_));
      }
      rows.push_back({dy, dz, half_width, compute_log_gaussian(distance, sigma_), falloff});
    }
  }
  return rows;
}

std::int64_t Window::count_taps() const {
  std::int64_t count = 0;
  for (const WindowRow& row : compute_rows()) count += 2 * row.half_width + 1;
  return count;
}

Window Window::make_transposed() const {
  Window result = *this;
  std::swap(result.radius_voxels_.x, result.radius_voxels_.y);
  std::swap(result.step_x_, result.step_y_);
  return result;
}

std::vector<double> compute_guide_weights(const BilateralPlan& plan, const ChannelGroup& group, int axis, int z) {
  std::vector<double> weights;
  for (int offset = -group.guide_radius_voxels[axis]; offset <= group.guide_radius_voxels[axis]; ++offset) {
    const double distance = axis == 2 ? plan.get_slice_distance(z, offset) : offset * plan.step[axis];
    weights.push_back(std::exp2(compute_log_gaussian(distance, group.sigma_guide)));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace clearslice
