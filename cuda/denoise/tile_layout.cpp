#include "cuda/denoise/tile_layout.cuh"

#include <algorithm>
#include <bit>

#include "core/image/boxes.hpp"

namespace clearslice::cuda {
namespace {

constexpr int float_bytes = sizeof(float);

// The number of window offsets along y and z that one stage covers.
glm::ivec3 get_stage_span(const TileLayout& layout) { return layout.shared_size - layout.tile_size + 1; }

unsigned compute_reciprocal(int divisor) {
  return static_cast<unsigned>(divide_up<std::uint64_t>(1ULL << 32, divisor));
}

std::optional<TileLayout> fit_layout(glm::ivec3 thread_bits, glm::ivec3 radius, int plane_count, int run_length,
                                     int shared_bytes) {
  TileLayout layout{.thread_bits = thread_bits,
                    .tile_size = (glm::ivec3(1) << thread_bits) * glm::ivec3(run_length, 1, 1),
                    .halo = round_up(radius.x, tap_run_radius)};
  layout.shared_size.x = layout.tile_size.x + 2 * layout.halo;
  if (layout.shared_size.x < 8) return {};  // inverse_quad_count would overflow for a single quad
  // A quarter warp loads 16 bytes from each of four runs in two rows. This pitch maps them all to different banks.
  layout.pitch = run_length == 8 ? layout.shared_size.x | 4 : round_up(layout.shared_size.x + 16, 32) - 16;

  const int rows = shared_bytes / (float_bytes * plane_count * layout.pitch);
  const glm::ivec3 window = 2 * radius + 1;
  glm::ivec3 span(1, rows / layout.tile_size.z - layout.tile_size.y + 1, 1);
  if (span.y < 1) return {};
  if (span.y >= window.y) span.z = rows / (layout.tile_size.y + window.y - 1) - layout.tile_size.z + 1;
  span = balance_tile_size(window, span);

  layout.shared_size.y = layout.tile_size.y + span.y - 1;
  layout.shared_size.z = layout.tile_size.z + span.z - 1;
  layout.plane_pitch = layout.pitch * layout.shared_size.y * layout.shared_size.z;
  layout.inverse_quad_count = compute_reciprocal(layout.shared_size.x / 4);
  layout.inverse_row_count = compute_reciprocal(layout.shared_size.y);
  layout.stage_count = divide_up(window.y, span.y) * divide_up(window.z, span.z);
  return layout;
}

// The cost in taps. Loading a voxel costs about two taps, and each row has an overhead of 8 voxels.
double estimate_cost(const TileLayout& layout, glm::ivec3 box_size, double tap_count) {
  const double load_count =
      (layout.shared_size.x + 8.0) * layout.shared_size.y * layout.shared_size.z * layout.stage_count;
  const double conflict_factor = layout.thread_bits.x < 2 ? 1.1 : 1;
  return count_voxels(divide_up(box_size, layout.tile_size)) *
         (count_voxels(layout.tile_size) * tap_count * conflict_factor + 2 * load_count);
}

// Appends each tap run of `row` to the element of `kinds` for its kind. The centre voxel's own tap is excluded.
void add_tap_runs(const WindowRow& row, int offset, std::array<std::vector<TapRun>, tap_run_kind_count>& kinds) {
  const auto add_tap_run = [&](int kind, int base) {
    TapRun& tap_run =
        kinds[kind].emplace_back(TapRun{.right = offset + float_bytes * base, .left = offset - float_bytes * base});
    tap_run.centre_log_weight = static_cast<float>(row.log_weight);
    for (int i = 0; i < tap_run_radius; ++i)
      tap_run.outer_log_weight[i] = static_cast<float>(row.get_log_weight(base + i + 1));
  };
  int covered = 0;
  if (row.dy != 0 || row.dz != 0) {
    add_tap_run(std::min(row.half_width, tap_run_radius), 0);
    covered = tap_run_radius;
  }
  for (; covered < row.half_width; covered += tap_run_radius) {
    add_tap_run(tap_run_radius + std::min(row.half_width - covered, tap_run_radius), covered);
  }
}

TilePlan make_tile_plan(const TileLayout& layout, glm::ivec3 radius, std::span<const WindowRow> rows) {
  TilePlan plan{layout};
  const Box offsets{{0, -radius.y, -radius.z}, {1, radius.y + 1, radius.z + 1}};
  const auto contains_row = [](const Box& part, int dy, int dz) {
    return part.contains({{0, dy, dz}, {1, dy + 1, dz + 1}});
  };
  const auto get_row_offset = [&](const Box& part, int dy, int dz) {
    return ((dz - part.begin.z) * layout.shared_size.y + dy - part.begin.y) * layout.pitch * float_bytes;
  };
  std::vector<Box> parts = split_into_tiles({&offsets, 1}, get_stage_span(layout));
  std::iter_swap(parts.begin(), std::ranges::find_if(parts, [&](const Box& part) { return contains_row(part, 0, 0); }));
  plan.layout.centre_offset = get_row_offset(parts.front(), 0, 0);

  for (const Box& part : parts) {
    std::array<std::vector<TapRun>, tap_run_kind_count> kinds;
    for (const WindowRow& row : rows) {
      if (contains_row(part, row.dy, row.dz)) add_tap_runs(row, get_row_offset(part, row.dy, row.dz), kinds);
    }
    Stage& stage = plan.stages.emplace_back(
        Stage{part.begin.y, part.begin.z, static_cast<int>(plan.tap_runs.size()), tap_run_kind_count});
    for (int kind = 0; kind < tap_run_kind_count; ++kind) {
      for (TapRun tap_run : kinds[kind]) {
        (stage.first_kind == tap_run_kind_count ? stage.first_kind : plan.tap_runs.back().next_kind) = kind;
        tap_run.next_kind = tap_run_kind_count;
        plan.tap_runs.push_back(tap_run);
      }
    }
  }
  plan.layout.first_stage = plan.stages.front();
  return plan;
}

}  // namespace

std::optional<TilePlan> plan_tiles(const Window& window, int plane_count, bool is_packed, glm::ivec3 box_size,
                                   const DeviceLimits& limits) {
  const auto tap_count = static_cast<double>(window.count_taps());

  constexpr int bits = std::countr_zero<unsigned>(tile_thread_count);
  std::optional<TileLayout> best;
  for (int block_count = get_resident_block_count(plane_count); block_count > 0 && !best; block_count /= 2) {
    const int shared_bytes = std::min(limits.shared_bytes_per_multiprocessor / block_count - driver_shared_bytes,
                                      limits.shared_bytes_per_block);
    for (int y = 1; y <= bits; ++y) {
      for (int z = 0; y + z <= bits; ++z) {
        const auto layout = fit_layout({bits - y - z, y, z}, window.get_radius(), plane_count,
                                       get_run_length(plane_count, is_packed), shared_bytes);
        if (layout &&
            (!best || estimate_cost(*layout, box_size, tap_count) < estimate_cost(*best, box_size, tap_count)))
          best = layout;
      }
    }
  }
  if (!best) return {};
  best->is_packed = is_packed;
  return make_tile_plan(*best, window.get_radius(), window.compute_rows());
}

}  // namespace clearslice::cuda
