#include "cuda/denoise/pair_layout.cuh"

#include <algorithm>

#include "core/image/boxes.hpp"

namespace clearslice::cuda {
namespace {

// Fills `layout.pairs` from the forward half of `window`. Returns false if there are more than max_pair_count pairs.
bool list_column_pairs(const Window& window, PairLayout& layout) {
  int count = 0;
  for (const WindowRow& row : window.make_transposed().compute_rows()) {
    if (row.dz < 0 || (row.dz == 0 && row.dy < 0)) continue;
    if (count == max_pair_count) return false;
    ColumnPair& pair = layout.pairs[count++] = {row.dy, row.half_width};
    for (int dy = 0; dy <= max_pair_radius; ++dy) pair.log_weight[dy] = static_cast<float>(row.get_log_weight(dy));
    if (count == 1) {
      std::ranges::generate(layout.row_log_weights, [&, dy = -column_length]() mutable {
        return static_cast<float>(row.get_log_weight(dy++));
      });
    }
    std::fill(layout.first_pair + row.dz + 1, std::end(layout.first_pair), count);
  }
  layout.first_pair[0] = 1;
  return true;
}

// Each scan first processes a halo, so scans should be long. But blocks of equal length finish at very different times,
// and the last ones cannot keep a multiprocessor busy, so the steps are divided into waves of ever shorter blocks.
PairLaunch plan_launch(int first_step, int end_step, int resident_count, double halo_steps) {
  if (halo_steps == 0) return {{{0, first_step, 1}}, end_step - first_step, end_step};
  constexpr double wave_fraction = 0.85;  // of the remaining steps
  PairLaunch launch{.end_step = end_step};
  for (PairWave& wave : launch.waves) {
    int steps = divide_up(end_step - first_step, resident_count);
    if (&wave != std::end(launch.waves) - 1 && steps * (1 - wave_fraction) >= 2 * halo_steps)
      steps = static_cast<int>(std::ceil(steps * wave_fraction));
    wave = {launch.block_count, first_step, steps};
    launch.block_count += std::min(resident_count, divide_up(end_step - first_step, steps));
    first_step += steps * resident_count;
    if (first_step >= end_step) break;
  }
  return launch;
}

}  // namespace

std::optional<PairPlan> plan_pairs(const BilateralStep& step, const Window& window, const Box& box,
                                   const DeviceLimits& limits, double launch_voxels) {
  constexpr int min_resident_threads = 256;
  constexpr int min_taps_per_slice = 16;  // below this and without a guide, the tiled kernel is faster
  constexpr int multiprocessor_registers = 64 << 10;
  const glm::ivec3 radius = window.get_radius();
  const glm::ivec3 size = box.size();
  const bool scans_bands = radius.z == 0 && radius.y > max_pair_radius;
  const int band_count = divide_up(size.y, column_length);
  PairPlan plan{{box, radius, scans_bands, size.x + 2 * radius.x, scans_bands ? band_count : size.z}};
  const bool fits_radius =
      scans_bands ? std::max(radius.x, radius.y) <= max_band_radius : std::max(radius.y, radius.z) <= max_pair_radius;
  // A window on unevenly spaced slices is asymmetric, but its boxes are one slice deep and so are rejected here.
  if (step.channel_count > 1 || !fits_radius || size.z <= radius.z) return {};
  const bool has_few_taps = window.count_taps() < min_taps_per_slice * (2 * radius.z + 1);
  if (limits.min_useful_fraction > 0 && has_few_taps && !step.is_guided()) return {};
  if (!list_column_pairs(window, plan.layout)) return {};

  const PairBlock block = get_paired_block(step, plan.layout);
  const int segment_length = block.thread_count - 2 * radius.x;
  const int block_count = std::min(multiprocessor_registers / block.register_count / block.thread_count,
                                   limits.shared_bytes_per_multiprocessor / (block.shared_bytes + driver_shared_bytes));
  if (block.shared_bytes > limits.shared_bytes_per_block || block_count * block.thread_count < min_resident_threads ||
      segment_length <= 0)
    return {};

  const std::int64_t column_count = std::int64_t{plan.layout.line_length} * (scans_bands ? size.z : band_count);
  const std::int64_t step_count =
      divide_up<std::int64_t>(column_count - 2 * radius.x, segment_length) * plan.layout.step_count;
  if (std::max(column_count, step_count) > 1 << 30) return {};
  const auto launch_count = static_cast<int>(std::ceil(static_cast<double>(box.get_voxel_count()) / launch_voxels));
  const auto launch_steps = static_cast<int>(divide_up<std::int64_t>(step_count, launch_count));
  // The work before a scan's first output, in steps.
  const double halo_steps = scans_bands ? 0.5 * radius.y / column_length : 0.5 * radius.z;
  const int resident_count = block_count * limits.multiprocessor_count;
  const double scan_count =
      1.0 * step_count / divide_up(launch_steps, resident_count) + 1.0 * step_count / plan.layout.step_count;
  const double processed_voxels = (step_count + scan_count * halo_steps) * block.thread_count * column_length;
  if (box.get_voxel_count() < limits.min_useful_fraction * processed_voxels) return {};

  for (int first = 0; first < step_count; first += launch_steps) {
    plan.launches.push_back(plan_launch(
        first, static_cast<int>(std::min<std::int64_t>(first + launch_steps, step_count)), resident_count, halo_steps));
  }
  return plan;
}

}  // namespace clearslice::cuda
