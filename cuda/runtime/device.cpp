#include "cuda/runtime/device.hpp"

#include "core/base/error.hpp"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

namespace {

int get_driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

}  // namespace

bool has_driver() { return get_driver_version() != 0; }

int get_device_count() {
  const int driver = get_driver_version();
  if (!has_driver()) throw DeviceError("no NVIDIA driver is installed");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw DeviceError("the NVIDIA driver is too old: it supports CUDA {}.{}, but CUDA 13 requires driver 580",
                      driver / 1000, driver % 1000 / 10);
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) throw DeviceError("no CUDA GPU was found");
  check_status(status, "initialising");
  return count;
}

std::string initialise_device(int device) {
  const int count = get_device_count();
  if (device >= count) throw DeviceError("device cuda:{} does not exist; the highest index is {}", device, count - 1);

  cudaDeviceProp properties{};
  check_status(cudaGetDeviceProperties(&properties, device), "initialising");
  if (10 * properties.major + properties.minor < 75) {
    throw DeviceError("the {} has compute capability {}.{}, but at least 7.5 is needed", +properties.name,
                      properties.major, properties.minor);
  }
  check_status(cudaSetDevice(device), "initialising");
  return properties.name;
}

int exchange_current_device(int device) {
  int previous = device;
  // A device that cannot be set fails at its next use.
  if (cudaGetDevice(&previous) != cudaSuccess || (previous != device && cudaSetDevice(device) != cudaSuccess))
    cudaGetLastError();
  return previous;
}

}  // namespace clearslice::cuda
