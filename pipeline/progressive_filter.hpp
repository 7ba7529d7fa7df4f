#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/base/clock.hpp"
#include "core/denoise/method.hpp"
#include "pipeline/coverage.hpp"

namespace clearslice {

// Any thread may read these.
struct FilterCounters {
  std::atomic<double> progress = 1;  // the denoised fraction of the frame; 1 when idle
  std::atomic<std::int64_t> voxel_count = 0;
  std::atomic<double> seconds = 0;  // spent denoising with the current method
};

// Denoises one frame on its own thread: first the requested regions, then the rest. Each voxel is written once for a
// method, so the thread that sets the method may read any covered voxel while the work continues.
class ProgressiveFilter {
 public:
  using DenoiseFunction = std::function<void(const Method&, std::span<const Box>, const ProgressCallbacks&)>;

  struct Options {
    unsigned min_cell_size = 2;  // the granularity of a volume's regions, in voxels
    FilterCounters& counters;
    // Called on the filter's thread when a region that timed out is covered, when the bounds are, and after an error.
    std::function<void()> on_ready;
  };

  ProgressiveFilter(DenoiseFunction denoise, glm::ivec3 size, Options options);
  ~ProgressiveFilter();

  // A different `method`, by address, cancels the work in progress and clears the coverage. Null stops the work.
  // `regions` are denoised in order, each as a whole.
  void request_regions(std::shared_ptr<const Method> method, std::vector<std::vector<Box>> regions);

  // Limits the background work to `bounds`.
  void set_bounds(const Box& bounds);

  // The time that denoising all of `boxes` with `method` would take, at the measured throughput.
  double estimate_seconds(const Method& method, std::span<const Box> boxes) const;

  // Returns whether the requested regions were covered within `timeout`. Rethrows an error of the back end.
  bool wait_for_regions(Clock::duration timeout);

  bool has_result(std::span<const Box> boxes) const;

 private:
  void run_loop();
  std::vector<Box> find_requested_boxes();
  void denoise_boxes(std::unique_lock<std::mutex>& lock, const std::vector<Box>& boxes);
  bool has_requested_regions() const;
  bool is_complete() const;
  double get_fraction(std::int64_t added_count = 0) const;
  Box select_background_box() const;

  const DenoiseFunction denoise_;
  const glm::ivec3 size_;
  const Options options_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const Method> method_;
  std::vector<std::vector<Box>> requested_;
  Box bounds_ = make_box(size_);
  Coverage coverage_;
  Clock::time_point background_start_;
  std::exception_ptr error_;
  bool has_timed_out_ = false;
  bool is_stopping_ = false;
  double cost_per_second_ = 0.5;  // the measured throughput, in units of Method::estimate_cost
  std::atomic<int> generation_ = 0;
  std::jthread thread_;
};

}  // namespace clearslice
