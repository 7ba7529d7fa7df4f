#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/denoise/method.hpp"
#include "core/denoise/steps/convert_step.hpp"

namespace clearslice {

struct BilateralStep;
struct BlurStep;
struct CopyStep;
struct PointStep;
class Window;
namespace bm4d {
struct GroupStep;
}

enum ScratchSlot : int {
  // Of the methods.
  ping_slot,
  pong_slot,
  guide_slot,
  guide_input_slot,
  z_blurred_slot,
  mask_weight_slot,
  stacked_input_slot,
  stacked_guide_slot,
  stacked_output_slot,
  noisy_slot,
  pilot_slot,
  sum_slot,
  weight_slot,
  // Of the steps around a method.
  converted_slot,
  cleaned_slot,
  stabilised_slot,
  whitened_slot,
  denoised_slot,
  level_slot,
  array_input_slot,  // of the public API
  array_output_slot,
  adjacent_slot,
  scratch_slot_count = adjacent_slot + 2 * max_temporal_radius
};

// The denoising kernels of a back end. It owns only scratch memory, and one thread at a time may use it.
class FilterEngine {
 public:
  virtual ~FilterEngine() = default;

  // Runs `method`. After Cancelled, the result inside job.boxes is undefined. A GPU failure throws DeviceError.
  virtual void denoise(const Method& method, const DenoiseJob& job, const ProgressCallbacks& progress) {
    method.run(*this, job, progress);
  }

  // Memory that the steps can access. Its contents are valid until the next call with the same `slot`.
  virtual std::byte* reserve_scratch(int slot, std::size_t byte_count) = 0;

  // The preferred number of voxels for which scratch memory is reserved at a time.
  virtual std::int64_t get_batch_voxel_count() const { return 1 << 25; }

  // These two functions wait for earlier steps. `voxels` and one side of a transfer are in the engine's memory.
  // `enqueue_steps` is called before that wait, which does not include its steps.
  virtual Statistics measure_statistics(const VolumeView& voxels, const std::function<void()>& enqueue_steps) = 0;
  virtual void transfer_bytes(const std::byte* source, std::byte* destination, std::size_t byte_count) = 0;
  virtual void wait_for_steps() {}

  virtual void run(const CopyStep& step) = 0;
  // Steps take effect in call order. Each writes its output inside `boxes`, which are disjoint.
  virtual void run(const ConvertStep& step, std::span<const Box> boxes) = 0;
  virtual void run(const PointStep& step, std::span<const Box> boxes) = 0;
  virtual void run(const BlurStep& step, std::span<const Box> boxes) = 0;
  virtual void run(const BilateralStep& step, const Window& window, std::span<const Box> boxes,
                   const ProgressCallbacks& progress) = 0;
  virtual void run(const bm4d::GroupStep& step, std::span<const Box> references, const ProgressCallbacks& progress) = 0;
};

}  // namespace clearslice
