#include "core/cpu/denoise/engine.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/base/parallel.hpp"
#include "core/cpu/denoise/bm4d.hpp"
#include "core/cpu/denoise/point_steps.hpp"
#include "core/cpu/denoise/simd.hpp"
#include "core/denoise/steps/copy_step.hpp"
#include "core/image/boxes.hpp"

namespace clearslice::cpu {
namespace {

bool is_vectorized_along_y(const Box& box) { return box.size().x < 24 && box.size().y > 2 * box.size().x; }

// Large tiles have the least halo overhead, so tiles shrink from `max_size` only until each thread has several.
std::vector<Box> partition_tiles(std::span<const Box> boxes, glm::ivec3 max_size, std::int64_t min_voxel_count = 4096) {
  const std::int64_t max_voxel_count =
      std::max<std::int64_t>(count_total_voxels(boxes) / (4 * get_thread_count()), min_voxel_count);
  std::vector<Box> tiles;
  for (const Box& box : boxes) {
    glm::ivec3 size = is_vectorized_along_y(box) ? glm::ivec3(max_size.y, max_size.x, max_size.z) : max_size;
    size = balance_tile_size(box.size(), size);
    const int row_axis = is_vectorized_along_y(box) ? 0 : 1;
    while (count_voxels(size) > max_voxel_count) {
      int& longer_side = size.z >= size[row_axis] ? size.z : size[row_axis];
      longer_side = divide_up(longer_side, 2);
    }
    std::ranges::copy(split_into_tiles({&box, 1}, size), std::back_inserter(tiles));
  }
  return tiles;
}

// Calls `process` for each of `tiles` in parallel, and reports the finished fraction of their voxels.
void process_tiles(std::span<const Box> tiles, const ProgressCallbacks& progress,
                   const std::function<void(const Box&)>& process) {
  const auto total_count = static_cast<double>(count_total_voxels(tiles));
  std::int64_t done_count = 0;
  std::mutex progress_mutex;
  parallel_for(std::ssize(tiles), [&](std::int64_t i) {
    process(tiles[i]);
    const std::scoped_lock lock(progress_mutex);
    progress.report_progress((done_count += tiles[i].get_voxel_count()) / total_count);
  });
}

// The values and sums of one row and of one batch of window rows fit the L1 cache, unless there are many channels.
int compute_tile_width(const BilateralStep& step) {
  constexpr int cache_bytes = 42 << 10;
  const int voxel_bytes = (step.get_plane_count() + step.channel_count + 1) * (step.uses_double ? 8 : 4);
  return std::max(cache_bytes / (batch_row_count + 1) / voxel_bytes / 16 * 16,
                  step.channel_count > max_tiled_channels ? 64 : 0);
}

// Whether the rows that filter_tile keeps for a tile of `size` take a moderate amount of memory.
bool can_buffer_rows(const BilateralStep& step, glm::ivec3 radius, glm::ivec3 size) {
  constexpr double max_bytes = 32 << 20;
  const double row_count = 2.0 * (radius.z * (size.y + 2.0 * radius.y) + radius.y) + 4;
  const double plane_count = step.get_plane_count() + 2 * step.channel_count;
  return row_count * plane_count * (size.x + 2.0 * radius.x + 64) * (step.uses_double ? 8 : 4) <= max_bytes;
}

template <class Real>
void filter_many_channels(const TileJob& job) {
  constexpr int channel_batch_size = 16;
  const Scaling<Real> scaling = job.step.make_scaling<Real>();
  for_each_voxel(job.tile, [&](glm::ivec3 index) {
    job.progress.throw_if_cancelled();
    for (int first_channel = 0; first_channel < job.step.channel_count; first_channel += channel_batch_size) {
      filter_voxel<channel_batch_size>(job.step, scaling, job.rows.data(), static_cast<int>(job.rows.size()), index,
                                       first_channel);
    }
  });
}

std::vector<WindowRow> sort_rows_by_width(const Window& window) {
  std::vector<WindowRow> rows = window.compute_rows();
  std::ranges::stable_sort(rows, std::greater(), &WindowRow::half_width);
  return rows;
}

}  // namespace

std::byte* Engine::reserve_scratch(int slot, std::size_t byte_count) {
  if (byte_count > scratch_bytes_[slot]) {
    scratch_bytes_[slot] = 0;
    scratch_[slot] = {};
    scratch_[slot] = Buffer(byte_count);
    scratch_bytes_[slot] = byte_count;
  }
  return scratch_[slot].data();
}

void Engine::transfer_bytes(const std::byte* source, std::byte* destination, std::size_t byte_count) {
  std::memcpy(destination, source, byte_count);
}

// Tiles keep both arrays in the cache when one is transposed.
void Engine::run(const CopyStep& step) {
  const std::vector<Box> tiles = split_into_tiles(std::array{make_box(step.size)},
                                                  step.size.z > 1 ? glm::ivec3(128, 16, 16) : glm::ivec3(512, 64, 1));
  parallel_for(std::ssize(tiles), [&](std::int64_t i) {
    visit_type(step.type, [&]<class T>(T) {
      for_each_voxel(tiles[i], [local = step](glm::ivec3 index) { local.copy_voxel<T>(index); });
    });
  });
}

void Engine::run(const ConvertStep& step, std::span<const Box> boxes) {
  constexpr int run_length = 256;
  const std::vector<Box> tiles = partition_tiles(boxes, {4096, 64, 4});
  parallel_for(std::ssize(tiles), [&](std::int64_t i) {
    for (const Box& row : split_into_tiles({&tiles[i], 1}, {run_length, 1, 1}))
      step.apply<run_length>(row.begin, row.size().x);
  });
}

void Engine::run(const PointStep& step, std::span<const Box> boxes) {
  const std::vector<Box> tiles = partition_tiles(boxes, {4096, 64, 4});
  parallel_for(std::ssize(tiles), [&](std::int64_t i) { apply_point_step(step, tiles[i]); });
}

void Engine::run(const BlurStep& step, std::span<const Box> boxes) {
  const std::vector<Box> tiles =
      partition_tiles(boxes, {1024 / step.channels, step.get_radius().z > 0 ? 32 : 256, 128});
  parallel_for(std::ssize(tiles),
               [&](std::int64_t i) { blur_tile(step, tiles[i], is_vectorized_along_y(tiles[i]) ? 1 : 0); });
}

void Engine::run(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
                 const ProgressCallbacks& progress) {
  const std::array windows{window, window.make_transposed()};
  const std::array rows{sort_rows_by_width(windows[0]), sort_rows_by_width(windows[1])};
  const glm::ivec3 radius = window.get_radius();
  glm::ivec3 max_size(compute_tile_width(step), radius.z > 0 ? 32 : 512, 128);
  const auto can_tile = [&] {
    return step.channel_count <= max_tiled_channels || can_buffer_rows(step, radius, max_size);
  };
  while (!can_tile() && max_size.y > 1) max_size.y /= 2;
  const bool is_tiled = can_tile();
  const bool is_staged = !step.uses_double && count_voxels(2 * radius + 1) > max_unstaged_taps;
  const std::vector<Box> tiles = partition_tiles(boxes, max_size);

  process_tiles(tiles, progress, [&](const Box& tile) {
    const int axis = is_tiled && is_vectorized_along_y(tile) ? 1 : 0;
    const TileJob job{step, tile, axis, windows[axis].get_radius(), rows[axis], is_staged, progress};
    if (is_tiled) {
      filter_tile(job);
    } else {
      step.uses_double ? filter_many_channels<double>(job) : filter_many_channels<float>(job);
    }
  });
}

void Engine::run(const bm4d::GroupStep& step, std::span<const Box> references, const ProgressCallbacks& progress) {
  // A tile's arrays fit the L2 cache.
  const glm::ivec3 max_size = step.shape == bm4d::BlockShape::cube ? glm::ivec3(12, 6, 6) : glm::ivec3(32, 16, 4);
  std::mutex sum_mutex;
  process_tiles(partition_tiles(references, max_size, 32), progress,
                [&](const Box& tile) { filter_groups(step, tile, sum_mutex, progress); });
}

}  // namespace clearslice::cpu
