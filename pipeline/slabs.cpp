#include "pipeline/slabs.hpp"

#include <algorithm>

#include "core/image/boxes.hpp"
#include "pipeline/memory.hpp"

namespace clearslice {
namespace {

// The part of the documented 100 MB overhead above the memory limit that slabs may use.
constexpr double overhead_bytes = 24 * mebibyte;

class SlabPlanner {
 public:
  SlabPlanner(glm::ivec3 size, const SlabCosts& costs, int lane_count)
      : size_(size), costs_(costs), lane_count_(lane_count) {}

  double estimate_bytes(const SlabPlan& plan) const {
    const auto count_padded_voxels = [&](glm::dvec3 extent) {
      extent = glm::min(extent + 2.0 * glm::dvec3(costs_.halo), size_ + glm::dvec3(costs_.margin));
      return extent.x * extent.y * extent.z;
    };
    const double source = count_padded_voxels({size_.x, plan.row_count, plan.slice_count});
    const double device_bytes =
        source * (costs_.result + costs_.extras) + count_padded_voxels(get_tile_size(plan)) * costs_.scratch;
    return plan.worker_count * (source * costs_.source + size_.x * plan.row_count * plan.slice_count * costs_.result) +
           std::min(lane_count_, plan.worker_count) * device_bytes + size_.x * plan.row_count * costs_.writer +
           costs_.held_bytes + costs_.reserved_bytes;
  }

  // The fastest plan that is `max_plan` with `side` reduced. It uses overhead_bytes only to avoid a slow plan.
  std::optional<SlabPlan> find_fastest(SlabPlan max_plan, int SlabPlan::* side, double limit) const {
    const std::optional<SlabPlan> strict = find_fastest_within(max_plan, side, limit);
    return strict && estimate_time(*strict) < 1.4 ? strict
                                                  : find_fastest_within(max_plan, side, limit + overhead_bytes);
  }

  static constexpr int min_tile_size = 32;

 private:
  std::optional<SlabPlan> find_fastest_within(SlabPlan max_plan, int SlabPlan::* side, double budget) const {
    std::optional<SlabPlan> fastest;
    for (SlabPlan plan = max_plan; plan.*side > 0; plan.*side -= 1 + plan.*side / 8) {
      for (plan.worker_count = costs_.scattered ? 1 : lane_count_ + 2; plan.worker_count > 0; --plan.worker_count) {
        plan.tile_size = static_cast<int>(std::max(size_.x, size_.y));
        while (estimate_bytes(plan) > budget && plan.tile_size > min_tile_size) plan.tile_size -= plan.tile_size / 4;
        if (estimate_bytes(plan) <= budget && (!fastest || estimate_time(plan) < estimate_time(*fastest)))
          fastest = plan;
      }
    }
    return fastest;
  }

  glm::dvec3 get_tile_size(const SlabPlan& plan) const {
    return {std::min(1.0 * plan.tile_size, size_.x), std::min(plan.tile_size, plan.row_count), plan.slice_count};
  }

  // Relative to an unsplit frame. Each split repeats the work in about half the halo on both sides, or half as much
  // if no intermediate results are computed there.
  double estimate_time(const SlabPlan& plan) const {
    const glm::dvec3 repeated = glm::dvec3(costs_.halo) * (costs_.recomputes_halo ? 1.0 : 0.5);
    const glm::dvec3 growth = 1.0 + repeated * (1.0 / get_tile_size(plan) - 1.0 / size_);
    constexpr double io_fraction = 0.3;  // of the time; two more workers than lanes overlap it
    return growth.x * growth.y * growth.z * lane_count_ / std::min(lane_count_, plan.worker_count) +
           io_fraction * std::min(2, lane_count_ + 2 - plan.worker_count) / 2;
  }

  glm::dvec3 size_;
  SlabCosts costs_;
  int lane_count_;
};

}  // namespace

SlabPlan plan_slabs(glm::ivec3 size, const SlabCosts& costs, int lane_count, std::size_t memory_limit) {
  // Slabs above a few megabytes are no faster, and lengthen the pipeline's fill and drain. They need only be thick
  // relative to the halo.
  const double row_bytes = 1.0 * size.x * costs.source;
  const double slice_bytes = row_bytes * size.y;
  const double target_bytes =
      costs.scattered ? INFINITY : std::clamp(slice_bytes * size.z / 12, 4.0 * mebibyte, 32.0 * mebibyte);
  const auto choose_extent = [&](int axis, double unit_bytes) {
    const double min_thickness = costs.halo[axis] * (costs.recomputes_halo ? 16.0 : 8.0);
    return static_cast<int>(std::clamp(std::max(target_bytes / unit_bytes, min_thickness), 1.0, 1.0 * size[axis]));
  };
  const bool can_read_rows = costs.held_bytes < target_bytes;
  const SlabPlanner planner(size, costs, lane_count);
  // Bands of rows let the stages overlap within one large 2D image, but in a volume they read each slice repeatedly.
  if (size.z > 1 || slice_bytes <= 2 * target_bytes || !can_read_rows) {
    const int slice_count = std::min(round_up(choose_extent(2, slice_bytes), std::max(1, costs.chunk_depth)), size.z);
    if (const auto plan = planner.find_fastest({slice_count, size.y}, &SlabPlan::slice_count, memory_limit))
      return *plan;
  }
  if (const auto plan = planner.find_fastest({1, can_read_rows ? choose_extent(1, row_bytes) : size.y},
                                             &SlabPlan::row_count, memory_limit))
    return *plan;
  throw MemoryLimitError("filtering with this radius and iteration count",
                         static_cast<std::size_t>(planner.estimate_bytes({.tile_size = SlabPlanner::min_tile_size})));
}

std::optional<Slab> SlabSequence::take_next() {
  if (slice_ >= end_slice_) return {};
  const glm::ivec3 size = region_.size();
  const auto z = static_cast<int>(slice_ % size.z);
  const auto slice_count =
      static_cast<int>(std::min<std::int64_t>({plan_.slice_count, size.z - z, end_slice_ - slice_}));
  const int end_row = std::min(row_ + plan_.row_count, size.y);
  const Box core{region_.begin + glm::ivec3(0, row_, z), region_.begin + glm::ivec3(size.x, end_row, z + slice_count)};
  const Slab slab{static_cast<int>(slice_ / size.z), core, core.expand_by(halo_).clip_to(bounds_)};
  row_ = end_row % size.y;
  if (row_ == 0) slice_ += slice_count;
  return slab;
}

}  // namespace clearslice
