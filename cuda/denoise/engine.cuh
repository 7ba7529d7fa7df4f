#pragma once

#include <array>
#include <functional>
#include <optional>

#include "core/denoise/engine.hpp"
#include "cuda/denoise/tile_layout.cuh"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

// Enqueues each step on a stream of the device that was current at construction. At most two launches of about 10 ms
// are pending, so that a job can be cancelled and the display watchdog never fires.
class Engine final : public FilterEngine {
 public:
  // See Backend::make_engine for `stream`.
  explicit Engine(cudaStream_t stream, const DeviceLimits& limits = {});

  void denoise(const Method& method, const DenoiseJob& job, const ProgressCallbacks& progress) override;
  std::byte* reserve_scratch(int slot, std::size_t bytes) override { return scratch_[slot].reserve(bytes); }
  std::int64_t get_batch_voxel_count() const override;
  Statistics measure_statistics(const VolumeView& voxels, const std::function<void()>& enqueue_steps) override;
  void transfer_bytes(const std::byte* source, std::byte* destination, std::size_t byte_count) override;
  void wait_for_steps() override;
  void run(const CopyStep& step) override;
  void run(const ConvertStep& step, std::span<const Box> boxes) override;
  void run(const PointStep& step, std::span<const Box> boxes) override;
  void run(const BlurStep& step, std::span<const Box> boxes) override;
  void run(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
           const ProgressCallbacks& progress) override;
  void run(const bm4d::GroupStep& step, std::span<const Box> references, const ProgressCallbacks& progress) override;

 private:
  struct LayoutKey {
    Window window;
    int planes;
    bool packed;
    glm::ivec3 box_size;

    bool operator==(const LayoutKey&) const = default;
  };

  const std::optional<TileLayout>& get_layout(const LayoutKey& key);
  // `cost` is the work for one voxel, in single-channel taps of the tiled kernel.
  void launch_tiles(std::span<const Box> boxes, glm::ivec3 tile, double cost, const ProgressCallbacks& progress,
                    const std::function<void(const Tiles&)>& launch);
  // Returns false, and launches nothing, if the tiled kernel is faster for `box`.
  bool try_run_paired(const BilateralStep& step, const Window& window, const Box& box, double cost,
                      const ProgressCallbacks& progress);
  void run_without_shared_memory(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
                                 double cost, const ProgressCallbacks& progress);
  void throttle_launches(double cost);

  int device_ = 0;
  Stream owned_stream_;
  cudaStream_t stream_;
  DeviceLimits limits_;
  double launch_budget_;  // in taps
  double double_slowdown_;
  double queued_cost_ = 0;
  Event previous_launch_ = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
  Event statistics_ready_ = make_event();

  std::array<DeviceBuffer, scratch_slot_count> scratch_;
  DeviceBuffer tile_list_;
  DeviceBuffer rows_;
  DeviceBuffer stages_;
  DeviceBuffer tap_runs_;
  DeviceBuffer matches_;
  UniqueHandle<void*, cudaFreeHost> statistics_;  // page-locked, so that the kernel writes it directly
  std::optional<LayoutKey> layout_key_;
  std::optional<TileLayout> layout_;
};

}  // namespace clearslice::cuda
