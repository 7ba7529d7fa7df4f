#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "pipeline/devices.hpp"

namespace clearslice {

// Assigns back ends to threads, and replaces a GPU that fails with the CPU. The CPU has one lane, so it serves one
// thread at a time. A GPU has two, so that one thread's transfers overlap the other's kernels.
class DevicePool {
 public:
  using OpenFunction = std::function<OpenedBackend(const DeviceChoice&, double cost)>;

  // `job_count` jobs of about equal cost will share the pool.
  explicit DevicePool(std::vector<DeviceChoice> choices, std::size_t job_count = 1,
                      OpenFunction open_function = open_backend);

  // Opens the devices on the first call; see open_backend for `cost` and for the errors.
  void open(double cost, const ProgressCallbacks& progress);

  // The number of threads that it serves at once. Before `open`, it counts one for each device.
  int get_lane_count() const;

  // Calls `work` when a lane is free. If that throws DeviceError on a GPU, the CPU replaces the GPU, `progress` gets a
  // notice, and `work` is called again.
  void run(const std::function<void(const OpenedBackend&)>& work, const ProgressCallbacks& progress);

 private:
  struct Device {
    OpenedBackend opened;
    int active_count = 0;

    int get_lane_count() const { return opened.cuda_index ? 2 : 1; }
    double get_load() const { return 1.0 * active_count / get_lane_count(); }
  };

  std::vector<DeviceChoice> choices_;
  std::size_t job_count_;
  OpenFunction open_function_;
  mutable std::mutex mutex_;
  std::vector<Device> devices_;
  std::condition_variable lane_released_;
};

}  // namespace clearslice
