#include "api/engine_lease.hpp"

#include <clearslice/clearslice.hpp>
#include <list>
#include <mutex>

#include "cuda/runtime/device.hpp"
#include "pipeline/devices.hpp"

namespace clearslice::api {
namespace {

constexpr std::size_t max_cached_engine_count = 4;

struct EngineCache {
  std::mutex mutex;
  std::list<EngineLease::Entry> entries;  // the most recently used first
};

// It is never destroyed, because the CUDA runtime may be unloaded first.
EngineCache& get_engine_cache() {
  static auto* const cache = new EngineCache;
  return *cache;
}

}  // namespace

EngineLease::EngineLease(std::optional<int> cuda_device, void* stream) : entry_{cuda_device, stream} {
  if (cuda_device) {
    previous_device_ = cuda::exchange_current_device(*cuda_device);
    auto& [mutex, entries] = get_engine_cache();
    const std::scoped_lock lock(mutex);
    const auto match = std::ranges::find_if(
        entries, [&](const Entry& entry) { return entry.cuda_device == cuda_device && entry.stream == stream; });
    if (match != entries.end()) {
      entry_ = std::move(*match);
      entries.erase(match);
      return;
    }
  }
  entry_.backend =
      open_backend({cuda_device ? DeviceChoice::Kind::cuda : DeviceChoice::Kind::cpu, cuda_device}).backend;
  entry_.engine = entry_.backend->make_engine(stream);
}

EngineLease::~EngineLease() {
  if (!entry_.cuda_device) return;
  auto& [mutex, entries] = get_engine_cache();
  const std::scoped_lock lock(mutex);
  // After a failure, such as exhausted memory, the scratch memory is freed.
  if (std::uncaught_exceptions() == 0) entries.push_front(std::move(entry_));
  if (entries.size() > max_cached_engine_count) entries.pop_back();
  cuda::exchange_current_device(previous_device_);
}

void release_memory() {
  auto& [mutex, entries] = get_engine_cache();
  const std::scoped_lock lock(mutex);
  entries.clear();
}

}  // namespace clearslice::api
