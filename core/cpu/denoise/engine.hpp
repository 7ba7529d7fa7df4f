#pragma once

#include <array>

#include "core/base/buffer.hpp"
#include "core/denoise/engine.hpp"

namespace clearslice::cpu {

// Runs each step synchronously on all cores.
class Engine : public FilterEngine {
 public:
  std::byte* reserve_scratch(int slot, std::size_t byte_count) override;
  Statistics measure_statistics(const VolumeView& voxels, const std::function<void()>& enqueue_steps) override {
    enqueue_steps();
    return compute_statistics(voxels);
  }
  void transfer_bytes(const std::byte* source, std::byte* destination, std::size_t byte_count) override;
  void run(const CopyStep& step) override;
  void run(const ConvertStep& step, std::span<const Box> boxes) override;
  void run(const PointStep& step, std::span<const Box> boxes) override;
  void run(const BlurStep& step, std::span<const Box> boxes) override;
  void run(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
           const ProgressCallbacks& progress) override;
  void run(const bm4d::GroupStep& step, std::span<const Box> references, const ProgressCallbacks& progress) override;

 private:
  std::array<Buffer, scratch_slot_count> scratch_;
  std::array<std::size_t, scratch_slot_count> scratch_bytes_{};
};

}  // namespace clearslice::cpu
