#include "core/denoise/bilateral/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/error.hpp"
#include "core/denoise/bilateral/formulas.hpp"

namespace clearslice {
namespace {

constexpr double radius_slack = 1e-4;
constexpr double max_radius_sigmas = 12;  // at this many sigmas the spatial weight is below 1e-31
constexpr double max_sigma_guide = max_guide_radius / 4.0;

double find_min_gap(const std::vector<double>& positions) {
  double gap = positions[1] - positions[0];
  for (std::size_t z = 2; z < positions.size(); ++z) gap = std::min(gap, positions[z] - positions[z - 1]);
  return gap;
}

// Below the minimum, every range weight is 1 in double precision, and a smaller scale would only underflow.
double clamp_range_scale(double scale, const Statistics& statistics) {
  const double min_scale = statistics.max > statistics.min ? 1e-9 / (statistics.max - statistics.min) : 0;
  return std::min(std::max(scale, min_scale), 1e300);
}

double get_max_magnitude(const Statistics& statistics) {
  return std::max(std::abs(statistics.min), std::abs(statistics.max));
}

// Whether float32 arithmetic would exceed the filter's tolerance.
bool needs_double(const ChannelGroup& group, const Encoding& encoding, const Statistics& statistics) {
  if (group.is_identity()) return false;
  if (encoding.type == VoxelType::float64) return true;
  const double max_stored =
      std::max(std::abs(statistics.min - encoding.intercept), std::abs(statistics.max - encoding.intercept)) /
      std::abs(encoding.slope);
  if (is_integer(encoding.type) && max_stored > 0x1p24) return true;
  if (group.range_scale > 1e25 || group.range_scale < 1e-25) return true;
  // The rounding error of the guide, in one or two float32 parts, would be significant in the range weights.
  if (group.is_guided() && get_max_magnitude(statistics) * group.range_scale > (group.has_double_guide ? 1e9 : 5000))
    return true;
  if (group.channels > 1 && group.may_overflow) return true;
  // Only the tiled kernels sum in stages. On a GPU, a tile must take well under a second, and a row fit shared memory.
  if (group.channels > max_tiled_channels) return group.tap_count > max_unstaged_taps || group.radius_voxels.x > 256;
  return group.tap_count * group.channels > 1e6 || group.radius_voxels.x * group.channels > 1000;
}

void set_window(ChannelGroup& group, const BilateralPlan& plan, double radius, bool is_3d) {
  radius = std::min(radius, max_radius_sigmas * group.sigma_space);
  const int limit = is_3d ? max_radius_3d : max_radius_2d;
  group.radius = radius * (1 + radius_slack);
  const glm::dvec3 reach = glm::floor(group.radius / plan.step) * glm::dvec3(1, 1, is_3d);
  if (std::max({reach.x, reach.y, reach.z}) > limit) {
    throw UsageError({Remedy::Kind::reduce_radius}, "a radius of {:g} pixels exceeds the limit of {} in {}D", radius,
                     limit, is_3d ? 3 : 2);
  }
  if (group.sigma_guide > max_sigma_guide) {
    throw UsageError("a guide sigma of {:g} pixels exceeds the limit of {:g}", group.sigma_guide, max_sigma_guide);
  }
  group.radius_voxels = reach;
  if (group.is_identity()) return;
  const glm::dvec3 guide_reach = glm::min(glm::round(4 * group.sigma_guide / plan.step), 1.0 * max_guide_radius);
  group.guide_radius_voxels = guide_reach * glm::dvec3(1, 1, is_3d);

  const double ball_fraction = group.radius_voxels.z > 0 ? std::numbers::pi / 6 : std::numbers::pi / 4;
  group.tap_count = static_cast<double>(count_voxels(2 * group.radius_voxels + 1)) *
                    (plan.shape == WindowShape::ball ? ball_fraction : 1);
}

}  // namespace

double BilateralPlan::get_slice_distance(int z, int dz) const {
  if (slice_positions.size() < 2) return std::abs(dz) * step.z;
  const auto get_position = [&](int slice) {
    const int below = std::clamp(slice, 0, static_cast<int>(slice_positions.size()) - 2);
    return std::lerp(slice_positions[below], slice_positions[below + 1], slice - below);
  };
  return std::abs(get_position(z + dz) - get_position(z));
}

BilateralPlan make_plan(const FilterSettings& settings, const Header& header) {
  check_settings(settings, header);
  const Geometry& geometry = header.geometry;
  const bool is_3d = is_filtered_along_z(settings, header);
  const double finest = geometry.get_min_spacing(is_3d);
  BilateralPlan plan{.step = geometry.spacing / finest,
                     .shape = settings.shape,
                     .iterations = settings.iterations,
                     .is_temporal = settings.temporal,
                     .has_guide_image = !settings.guide.empty(),
                     .uses_double = settings.precision == Precision::double_,
                     .mask_value = settings.mask_value};
  if (is_3d && geometry.slice_positions.size() > 1) {
    for (const double position : geometry.slice_positions) plan.slice_positions.push_back(position / finest);
    plan.step.z = find_min_gap(plan.slice_positions);
  }

  const int signal_count = header.count_signal_channels();
  const int group_size = get_channel_mode(settings, header) == ChannelMode::joint ? signal_count : 1;
  for (int first = 0; first < signal_count; first += group_size) {
    ChannelGroup group{.first_channel = first,
                       .channels = group_size,
                       .sigma_space = geometry.to_pixels(get_group_entry(settings.sigma_space, first), is_3d),
                       .sigma_guide = geometry.to_pixels(get_group_entry(settings.sigma_guide, first), is_3d)};
    const double radius =
        settings.radius ? geometry.to_pixels(*settings.radius, is_3d) : compute_default_radius(group.sigma_space);
    const double sigma_range = settings.strength * get_group_entry(settings.sigma_range, first);
    set_window(group, plan, radius, is_3d);
    group.range_scale = std::sqrt(std::numbers::log2e / 2) / sigma_range;
    plan.groups.push_back(sigma_range > 0 ? group : ChannelGroup{.first_channel = first, .channels = group_size});
  }
  if (header.has_alpha()) plan.groups.push_back({.first_channel = signal_count});
  return plan;
}

BilateralPlan specialize_plan(BilateralPlan plan, const Encoding& encoding, const Statistics& statistics,
                              std::int64_t sample_count) {
  plan.validity = plan_validity(encoding, plan.mask_value, statistics, sample_count);
  const bool is_constant = statistics.max <= statistics.min && statistics.finite_count > 0;
  for (ChannelGroup& group : plan.groups) {
    if (is_constant) group = {.first_channel = group.first_channel, .channels = group.channels};
    group.range_scale = clamp_range_scale(group.range_scale, statistics);
    group.may_overflow = get_max_magnitude(statistics) * group.range_scale > 1e25;
    group.has_double_guide =
        group.is_guided() && group.channels == 1 && get_max_magnitude(statistics) * group.range_scale > 500;
    plan.uses_double |= needs_double(group, encoding, statistics);
  }
  return plan;
}

}  // namespace clearslice
