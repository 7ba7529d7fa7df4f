#pragma once

#include <optional>
#include <vector>

#include "core/denoise/filter_settings.hpp"
#include "core/denoise/job_planning.hpp"
#include "core/image/statistics.hpp"

namespace clearslice {

// Consecutive channels that share one weight. Lengths are in pixels of the finest axis.
struct ChannelGroup {
  int first_channel = 0;
  int channels = 1;
  double sigma_space = 0;
  double sigma_guide = 0;
  double range_scale = 0;             // a difference d of physical values has the weight 2^-(range_scale d)^2
  double radius = 0;                  // including the comparison slack
  glm::ivec3 radius_voxels{0};        // of the window
  glm::ivec3 guide_radius_voxels{0};  // of the guide's blur
  double tap_count = 0;               // the approximate number of voxels in the window
  bool has_double_guide = false;      // the guide is float64, even if the passes are not
  bool may_overflow = false;          // some value times range_scale is near the limit of float32

  bool is_identity() const { return radius_voxels == glm::ivec3(0); }
  bool is_guided() const { return guide_radius_voxels != glm::ivec3(0); }
  bool operator==(const ChannelGroup&) const = default;
};

// The bilateral filter's settings, validated against a header and converted to voxel units.
struct BilateralPlan {
  std::vector<ChannelGroup> groups;     // together they contain every channel
  glm::dvec3 step{1};                   // the spacing in pixels of the finest axis; the minimum gap of uneven slices
  std::vector<double> slice_positions;  // in the same unit; empty if slices are evenly spaced
  WindowShape shape = WindowShape::ball;
  int iterations = 1;
  bool is_temporal = false;
  bool has_guide_image = false;
  bool uses_double = false;
  std::optional<double> mask_value;  // physical
  Validity validity;                 // set by specialize_plan

  // The distance from slice z to slice z + dz. Beyond the first and last slice, the nearest gap is extrapolated.
  double get_slice_distance(int z, int dz) const;
  bool operator==(const BilateralPlan&) const = default;
};

// Throws UsageError.
BilateralPlan make_plan(const FilterSettings& settings, const Header& header);

// Selects the precision and the validity handling for `sample_count` samples with the given statistics. If
// statistics.finite_count is 0, any value between its min and max is assumed to occur.
BilateralPlan specialize_plan(BilateralPlan plan, const Encoding& encoding, const Statistics& statistics,
                              std::int64_t sample_count);

}  // namespace clearslice
