#pragma once

#include <string>

namespace clearslice::cuda {

bool has_driver();

// Returns at least 1. Throws a DeviceError with the cause if no GPU is available.
int get_device_count();

// Initialises CUDA on `device`, makes it current on this thread and returns its name. Throws DeviceError if unusable.
std::string initialise_device(int device);

// Makes `device` current on this thread, and returns the one that was.
int exchange_current_device(int device);

}  // namespace clearslice::cuda
