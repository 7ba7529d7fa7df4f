#include "cuda/denoise/engine.cuh"

#include <algorithm>
#include <numeric>

#include "core/image/boxes.hpp"
#include "cuda/denoise/arrays.cuh"
#include "cuda/denoise/group_layout.cuh"
#include "cuda/denoise/pair_layout.cuh"

namespace clearslice::cuda {
namespace {

constexpr double launch_seconds = 0.01;
constexpr double taps_per_multiprocessor_second = 16 * 2e9;
constexpr std::size_t max_separate_box_count = 16;  // more boxes are launched together, from a tile list

// The largest part of `size` that one grid of at most `tile_count` tiles covers.
glm::ivec3 compute_launch_size(glm::ivec3 size, glm::ivec3 tile, std::int64_t tile_count) {
  constexpr std::int64_t grid_limit = 65535;
  const glm::ivec3 grid_size = divide_up(size, tile);
  glm::ivec3 tiles(1);
  for (int axis = 0; axis < 3; ++axis) {
    tiles[axis] =
        static_cast<int>(std::min<std::int64_t>({tile_count / count_voxels(tiles), grid_size[axis], grid_limit}));
  }
  return balance_tile_size(grid_size, tiles) * tile;
}

// The packed 8-bit kernel sums values instead of differences, so its rounding error grows with the square root of the
// tap count. It is used only where that error is within the tolerance.
bool can_pack(const BilateralStep& step, const Window& window) {
  const bool is_uint8 = step.in.get_type() == VoxelType::uint8 && step.out.voxels.encoding == step.in.voxels.encoding;
  return is_uint8 && step.channel_count == 3 &&
         std::abs(step.make_scaling<double>().get_scale()) * std::sqrt(count_voxels(2 * window.get_radius() + 1)) < 2;
}

glm::ivec3 compute_mean_size(std::span<const Box> boxes) {
  glm::dvec3 total(0);
  for (const Box& box : boxes) total += box.size();
  return glm::round(total / static_cast<double>(boxes.size()));
}

DeviceLimits clamp_to_device(DeviceLimits limits) {
  const auto clamp_limit = [](int& limit, cudaDeviceAttr attribute) {
    limit = std::min(limit, get_device_attribute(attribute));
  };
  clamp_limit(limits.multiprocessor_count, cudaDevAttrMultiProcessorCount);
  clamp_limit(limits.shared_bytes_per_multiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  clamp_limit(limits.shared_bytes_per_block, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  return limits;
}

}  // namespace

Engine::Engine(cudaStream_t stream, const DeviceLimits& limits)
    : owned_stream_(stream ? nullptr : make_stream()),
      stream_(stream ? stream : owned_stream_.get()),
      limits_(clamp_to_device(limits)),
      launch_budget_(limits_.multiprocessor_count * taps_per_multiprocessor_second * launch_seconds),
      double_slowdown_(8 + 3 * get_device_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio)) {
  check_status(cudaGetDevice(&device_), "starting");
}

void Engine::denoise(const Method& method, const DenoiseJob& job, const ProgressCallbacks& progress) {
  const auto wait_for_stream = [this] {
    if (owned_stream_) wait_for_steps();
  };
  check_status(cudaSetDevice(device_), "filtering");
  try {
    method.run(*this, job, progress);
  } catch (const Cancelled&) {
    wait_for_stream();
    throw;
  }
  wait_for_stream();
}

// A batch must occupy every multiprocessor, and the paired kernel's halo overhead falls as its batches grow.
std::int64_t Engine::get_batch_voxel_count() const {
  return std::max(FilterEngine::get_batch_voxel_count(), std::int64_t{limits_.multiprocessor_count} << 20);
}

void Engine::throttle_launches(double cost) {
  check_status(cudaGetLastError(), "starting a kernel");
  queued_cost_ += cost;
  if (queued_cost_ < launch_budget_ / 2) return;
  queued_cost_ = 0;
  check_status(cudaEventSynchronize(previous_launch_.get()), "filtering");
  check_status(cudaEventRecord(previous_launch_.get(), stream_), "filtering");
}

void Engine::launch_tiles(std::span<const Box> boxes, glm::ivec3 tile, double cost, const ProgressCallbacks& progress,
                          const std::function<void(const Tiles&)>& launch) {
  const double tile_cost = cost * count_voxels(tile);
  // With the largest windows, filling the multiprocessors takes longer than launch_seconds, but well under a second.
  const auto tiles_per_launch = std::max<std::int64_t>(static_cast<std::int64_t>(launch_budget_ / tile_cost),
                                                       4 * std::int64_t{limits_.multiprocessor_count});
  std::vector<Tiles> launches;
  if (boxes.size() > max_separate_box_count) {
    const std::vector<Box> tiles = split_into_tiles(boxes, tile);
    const Box* const list = tile_list_.upload<Box>(tiles, stream_);
    for (std::int64_t first = 0; first < std::ssize(tiles); first += tiles_per_launch) {
      launches.push_back(
          {{}, tile, list + first, dim3(std::min(tiles_per_launch, std::ssize(tiles) - first)), stream_});
    }
  } else {
    for (const Box& box : boxes) {
      for (const Box& launch_box :
           split_into_tiles({&box, 1}, compute_launch_size(box.size(), tile, tiles_per_launch))) {
        const glm::ivec3 grid = divide_up(launch_box.size(), tile);
        launches.push_back({launch_box, tile, nullptr, dim3(grid.x, grid.y, grid.z), stream_});
      }
    }
  }
  for (std::size_t i = 0; i < launches.size(); ++i) {
    progress.report_progress(1.0 * i / launches.size());
    launch(launches[i]);
    throttle_launches(tile_cost * launches[i].grid.x * launches[i].grid.y * launches[i].grid.z);
  }
}

const std::optional<TileLayout>& Engine::get_layout(const LayoutKey& key) {
  if (key == layout_key_) return layout_;
  layout_key_.reset();
  layout_.reset();
  if (const auto plan = plan_tiles(key.window, key.planes, key.packed, key.box_size, limits_)) {
    layout_ = plan->layout;
    layout_->stages = stages_.upload<Stage>(plan->stages, stream_);
    layout_->tap_runs = tap_runs_.upload<TapRun>(plan->tap_runs, stream_);
  }
  layout_key_ = key;
  return layout_;
}

Statistics Engine::measure_statistics(const VolumeView& voxels, const std::function<void()>& enqueue_steps) {
  check_status(cudaSetDevice(device_), "measuring");
  const int max_part_count = 8 * limits_.multiprocessor_count;
  if (!statistics_) {
    void* memory = nullptr;
    check_status(cudaMallocHost(&memory, max_part_count * sizeof(Statistics)), "allocating memory");
    statistics_.reset(memory);
  }
  const std::span parts(static_cast<Statistics*>(statistics_.get()),
                        std::min<std::int64_t>(max_part_count, 1 + voxels.get_sample_count() / 8192));
  launch_statistics(voxels, parts.data(), static_cast<int>(parts.size()), stream_);
  check_status(cudaGetLastError(), "starting a kernel");
  check_status(cudaEventRecord(statistics_ready_.get(), stream_), "measuring");
  enqueue_steps();
  check_status(cudaEventSynchronize(statistics_ready_.get()), "measuring");
  Statistics total = merge_stored_statistics(parts, voxels.encoding);
  total.has_transparency = voxels.encoding.has_alpha();
  return total;
}

void Engine::transfer_bytes(const std::byte* source, std::byte* destination, std::size_t byte_count) {
  check_status(cudaSetDevice(device_), "copying");
  check_status(cudaMemcpyAsync(destination, source, byte_count, cudaMemcpyDefault, stream_), "copying");
  wait_for_steps();
}

void Engine::wait_for_steps() { check_status(cudaStreamSynchronize(stream_), "filtering"); }

void Engine::run(const CopyStep& step) {
  check_status(cudaSetDevice(device_), "copying");
  launch_copy(step, stream_);
  check_status(cudaGetLastError(), "starting a kernel");
}

void Engine::run(const ConvertStep& step, std::span<const Box> boxes) {
  launch_tiles(boxes, voxel_tile, 30.0 * step.channel_count, {},
               [&](const Tiles& tiles) { launch_conversion(step, tiles); });
}

void Engine::run(const PointStep& step, std::span<const Box> boxes) {
  launch_tiles(boxes, point_tile, 30, {}, [&](const Tiles& tiles) { launch_point_step(step, tiles); });
}

void Engine::run(const BlurStep& step, std::span<const Box> boxes) {
  const double slowdown = step.out.get_type() == VoxelType::float64 ? double_slowdown_ / 8 : 1;
  const glm::ivec3 taps = 2 * step.get_radius() + 1;
  launch_tiles(boxes, compute_blur_tile_size(step, boxes, limits_.multiprocessor_count),
               slowdown * step.channels * (taps.x + taps.y + taps.z), {},
               [&](const Tiles& tiles) { launch_blur(step, tiles); });
}

bool Engine::try_run_paired(const BilateralStep& step, const Window& window, const Box& box, double cost,
                            const ProgressCallbacks& progress) {
  const std::optional<PairPlan> plan = plan_pairs(step, window, box, limits_, 1.3 * launch_budget_ / cost);
  if (!plan) return false;
  for (std::size_t i = 0; i < plan->launches.size(); ++i) {
    progress.report_progress(1.0 * i / plan->launches.size());
    launch_paired_kernel(step, plan->layout, plan->launches[i], stream_);
    throttle_launches(cost * box.get_voxel_count() / plan->launches.size());
  }
  return true;
}

void Engine::run_without_shared_memory(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
                                       double cost, const ProgressCallbacks& progress) {
  // A block runs on one multiprocessor, so it sets the minimum duration of a launch.
  const auto fits_launch = [&](glm::ivec3 tile) {
    return cost * count_voxels(tile) <= launch_budget_ / limits_.multiprocessor_count;
  };
  std::optional<glm::ivec3> tile = compute_column_tile_size(step, compute_mean_size(boxes));
  const bool uses_columns = tile && fits_launch(*tile);
  if (!uses_columns) {
    cost *= step.uses_double ? 1 : 5;
    tile = fits_launch(voxel_tile) ? voxel_tile : glm::ivec3(1);
  }
  const std::vector<WindowRow> rows = (uses_columns ? window.make_transposed() : window).compute_rows();
  const WindowRow* const device_rows = rows_.upload<WindowRow>(rows, stream_);
  launch_tiles(boxes, *tile, cost, progress, [&](const Tiles& tiles) {
    (uses_columns ? launch_column_kernel : launch_untiled_kernel)(step, device_rows, static_cast<int>(rows.size()),
                                                                  tiles);
  });
}

void Engine::run(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
                 const ProgressCallbacks& progress) {
  const int planes = step.get_plane_count();
  const double cost = static_cast<double>(count_voxels(2 * window.get_radius() + 1)) * std::max(1.0, 0.5 * planes);
  if (step.uses_double || planes > max_tile_planes)
    return run_without_shared_memory(step, window, boxes, cost * (step.uses_double ? double_slowdown_ : 2), progress);

  const bool packed = can_pack(step, window);
  // Up to max_separate_box_count boxes each get their own tile shape; more share the shape for their mean size.
  const std::size_t group_size = boxes.size() > max_separate_box_count ? boxes.size() : 1;
  for (std::size_t first = 0; first < boxes.size(); first += group_size) {
    const auto group = boxes.subspan(first, group_size);
    const ProgressCallbacks group_progress =
        progress.make_subrange(1.0 * first / boxes.size(), 1.0 * (first + group_size) / boxes.size());
    if (group_size == 1 && try_run_paired(step, window, group.front(), cost, group_progress)) continue;
    const auto& layout = get_layout({window, count_tile_planes(step, packed), packed, compute_mean_size(group)});
    if (!layout) {
      throw DeviceError("a window with an x radius of {} exceeds the GPU's {} bytes of shared memory per block",
                        window.get_radius().x, limits_.shared_bytes_per_block);
    }
    launch_tiles(group, layout->tile_size, cost, group_progress,
                 [&](const Tiles& tiles) { launch_tiled_kernel(step, *layout, tiles); });
  }
}

void Engine::run(const bm4d::GroupStep& step, std::span<const Box> references, const ProgressCallbacks& progress) {
  const glm::ivec3 box_size = compute_mean_size(references);
  const std::optional<GroupLayout> layout = plan_group_layout(step, box_size, std::ssize(references), limits_);
  if (!layout) {
    throw DeviceError("BM4D's search window exceeds the GPU's {} bytes of shared memory per block",
                      limits_.shared_bytes_per_block);
  }
  const double cost = 20'000.0 * (1 + step.channel_count);
  launch_tiles(references, layout->tile_size, cost, progress, [&](const Tiles& tiles) {
    const std::size_t match_count =
        count_voxels(tiles.size) * tiles.grid.x * tiles.grid.y * tiles.grid.z * bm4d::max_group_size;
    auto* const matches = reinterpret_cast<std::uint16_t*>(matches_.reserve(match_count * sizeof(std::uint16_t)));
    launch_matching(step, *layout, tiles, matches);
    launch_filtering(step, *layout, tiles, matches);
  });
}

}  // namespace clearslice::cuda
