#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "core/backend.hpp"

namespace clearslice {

struct DeviceChoice {
  enum class Kind { automatic, cpu, cuda };
  Kind kind = Kind::automatic;
  std::optional<int> cuda_index;
};

// Parses "auto", "cpu", "cuda" or "cuda:N". Throws UsageError.
DeviceChoice parse_device(std::string_view text);

struct OpenedBackend {
  std::shared_ptr<Backend> backend;
  std::optional<int> cuda_index;
  std::string cpu_reason;        // empty on a GPU
  bool is_gpu_unusable = false;  // an NVIDIA driver is installed, but its GPU could not be initialised
};

// `cost` is the job's time on one CPU core, in seconds: Kind::automatic selects the CPU if that finishes before CUDA
// has initialised. Throws DeviceError only for Kind::cuda.
OpenedBackend open_backend(const DeviceChoice& choice, double cost = std::numeric_limits<double>::infinity());

}  // namespace clearslice
