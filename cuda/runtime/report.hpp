#pragma once

#include <cstddef>
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <string>

namespace clearslice::cuda {

struct GpuReport {
  std::string name;
  glm::ivec2 compute_capability{0};
  std::size_t memory_bytes = 0;
  int multiprocessor_count = 0;
  double core_hertz = 0;
  double memory_hertz = 0;
  int memory_bus_bits = 0;
  glm::ivec2 max_texture_size_2d{0};
  glm::ivec3 max_texture_size_3d{0};
  bool has_watchdog = false;  // the driver terminates kernels that run longer than a few seconds

  // A fused multiply-add is two operations. Turing and the A100 have 64 float32 lanes per multiprocessor, others 128.
  double get_peak_flops() const {
    const bool has_64_lanes = compute_capability.x < 8 || compute_capability == glm::ivec2(8, 0);
    return 2.0 * (has_64_lanes ? 64 : 128) * multiprocessor_count * core_hertz;
  }
  // The memory has a double data rate: two transfers per clock cycle.
  double get_peak_bytes_per_second() const { return 2 * memory_hertz * memory_bus_bits / 8; }
};

// Transfer rates in bytes per second. `on_device` counts each byte twice, as one read and one write.
struct Bandwidth {
  double pageable_to_device = 0;
  double pinned_to_device = 0;
  double pageable_to_host = 0;
  double pinned_to_host = 0;
  double on_device = 0;
};

// Both throw DeviceError. describe_device creates no CUDA context, so it also works on an unsupported GPU.
GpuReport describe_device(int device);
Bandwidth measure_bandwidth(int device);

}  // namespace clearslice::cuda
