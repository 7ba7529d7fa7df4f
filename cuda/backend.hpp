#pragma once

#include "core/backend.hpp"
#include "cuda/runtime/limits.hpp"

namespace clearslice::cuda {

// Throws a DeviceError with the cause if GPU number `device` is unusable.
std::unique_ptr<Backend> make_backend(int device, const DeviceLimits& limits = {});

}  // namespace clearslice::cuda
