#include "pipeline/device_pool.hpp"

#include <algorithm>
#include <format>

namespace clearslice {

DevicePool::DevicePool(std::vector<DeviceChoice> choices, std::size_t job_count, OpenFunction open_function)
    : choices_(std::move(choices)), job_count_(job_count), open_function_(std::move(open_function)) {}

void DevicePool::open(double cost, const ProgressCallbacks& progress) {
  const std::scoped_lock lock(mutex_);
  if (!devices_.empty()) return;
  std::vector<Device> devices;
  for (const DeviceChoice& choice : choices_) {
    const OpenedBackend opened = open_function_(choice, cost * static_cast<double>(job_count_));
    if (opened.is_gpu_unusable) progress.report_notice("using the CPU, as " + opened.cpu_reason);
    devices.push_back({opened});
  }
  devices_ = std::move(devices);
}

int DevicePool::get_lane_count() const {
  const std::scoped_lock lock(mutex_);
  auto lane_count = static_cast<int>(choices_.size());
  for (const Device& device : devices_) lane_count += device.get_lane_count() - 1;
  return lane_count;
}

void DevicePool::run(const std::function<void(const OpenedBackend&)>& work, const ProgressCallbacks& progress) {
  const auto release_lane = [this](Device* device) {
    const std::scoped_lock lock(mutex_);
    --device->active_count;
    lane_released_.notify_all();
  };
  const auto find_least_loaded = [this] { return &*std::ranges::min_element(devices_, {}, &Device::get_load); };
  while (true) {
    std::unique_lock lock(mutex_);
    lane_released_.wait(lock, [&] { return find_least_loaded()->get_load() < 1; });
    const std::unique_ptr<Device, decltype(release_lane)> device(find_least_loaded(), release_lane);
    ++device->active_count;
    const OpenedBackend opened = device->opened;
    lock.unlock();
    try {
      return work(opened);
    } catch (const DeviceError& error) {
      if (!opened.cuda_index) throw;
      const std::scoped_lock replacement_lock(mutex_);
      if (device->opened.backend != opened.backend) continue;  // the other lane has already replaced it
      device->opened = open_function_({DeviceChoice::Kind::cpu}, 0);
      device->opened.cpu_reason = error.what();
      progress.report_notice(
          std::format("{} failed; continuing on the CPU: {}", opened.backend->get_name(), error.what()));
    }
  }
}

}  // namespace clearslice
