#include "cuda/runtime/report.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include "cuda/runtime/device.hpp"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

GpuReport describe_device(int device) {
  constexpr const char* operation = "querying its properties";
  cudaDeviceProp properties{};
  check_status(cudaGetDeviceProperties(&properties, device), operation);
  const auto get_attribute = [device](cudaDeviceAttr name) {
    int value = 0;
    check_status(cudaDeviceGetAttribute(&value, name, device), operation);
    return value;
  };
  return {.name = properties.name,
          .compute_capability = {properties.major, properties.minor},
          .memory_bytes = properties.totalGlobalMem,
          .multiprocessor_count = properties.multiProcessorCount,
          .core_hertz = 1e3 * get_attribute(cudaDevAttrClockRate),
          .memory_hertz = 1e3 * get_attribute(cudaDevAttrMemoryClockRate),
          .memory_bus_bits = properties.memoryBusWidth,
          .max_texture_size_2d = {properties.maxTexture2D[0], properties.maxTexture2D[1]},
          .max_texture_size_3d = {properties.maxTexture3D[0], properties.maxTexture3D[1], properties.maxTexture3D[2]},
          .has_watchdog = get_attribute(cudaDevAttrKernelExecTimeout) != 0};
}

Bandwidth measure_bandwidth(int device) {
  constexpr const char* operation = "measuring its bandwidth";
  constexpr std::size_t bytes = 256 << 20;  // several times the size of any GPU's cache
  initialise_device(device);
  const DeviceBuffer first(bytes);
  const DeviceBuffer second(bytes);
  std::vector<std::byte> pageable(bytes);
  void* memory = nullptr;
  check_status(cudaMallocHost(&memory, bytes), operation);
  const UniqueHandle<void*, cudaFreeHost> pinned(memory);

  const auto measure_copy_rate = [&](void* destination, const void* source, int copy_count) {
    double best = 0;
    for (int trial = 0; trial < 3; ++trial) {
      const auto start = std::chrono::steady_clock::now();
      for (int copy = 0; copy < copy_count; ++copy)
        check_status(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault), operation);
      check_status(cudaDeviceSynchronize(), operation);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      best = std::max(best, 1.0 * bytes * copy_count / elapsed.count());
    }
    return best;
  };
  return {.pageable_to_device = measure_copy_rate(first.data(), pageable.data(), 1),
          .pinned_to_device = measure_copy_rate(first.data(), pinned.get(), 2),
          .pageable_to_host = measure_copy_rate(pageable.data(), first.data(), 1),
          .pinned_to_host = measure_copy_rate(pinned.get(), first.data(), 2),
          .on_device = 2 * measure_copy_rate(second.data(), first.data(), 16)};
}

}  // namespace clearslice::cuda
