#pragma once

#include "core/backend.hpp"
#include "core/denoise/engine.hpp"

namespace clearslice::api {

// Exclusive use of an engine. GPU engines return to a cache, so that a call allocates and initialises nothing, and the
// thread's current device is restored.
class EngineLease {
 public:
  // Without `cuda_device`, the engine is the CPU's. See Backend::make_engine for `stream`.
  EngineLease(std::optional<int> cuda_device, void* stream);
  EngineLease(const EngineLease&) = delete;
  EngineLease& operator=(const EngineLease&) = delete;
  ~EngineLease();

  Backend& get_backend() const { return *entry_.backend; }
  FilterEngine& get_engine() const { return *entry_.engine; }
  // Those of the engine's previous frame, if it was on a GPU.
  std::optional<Statistics>& get_previous_statistics() { return entry_.previous_statistics; }

  struct Entry {
    std::optional<int> cuda_device;
    void* stream;
    std::shared_ptr<Backend> backend;
    std::unique_ptr<FilterEngine> engine;
    std::optional<Statistics> previous_statistics;
  };

 private:
  Entry entry_;
  int previous_device_ = 0;
};

}  // namespace clearslice::api
