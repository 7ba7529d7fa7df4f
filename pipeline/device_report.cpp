#include "pipeline/device_report.hpp"

#include <format>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/cpu/denoise/simd.hpp"
#include "cuda/runtime/device.hpp"
#include "cuda/runtime/report.hpp"

namespace clearslice {
namespace {

DeviceProperty make_count_property(const char* key, const char* label, int count) {
  return {key, label, to_text(count), std::int64_t{count}};
}

DeviceProperty make_boolean_property(const char* key, const char* label, bool value) {
  return {key, label, value ? "yes" : "no", value};
}

DeviceProperty make_clock_property(const char* key, const char* label, double hertz) {
  return {key, label, std::format("{:.0f} MHz", hertz / 1e6), hertz};
}

DeviceProperty make_bandwidth_property(const char* key, const char* label, double bytes_per_second) {
  return {key, label, std::format("{:.1f} GB/s", bytes_per_second / 1e9), bytes_per_second};
}

std::vector<DeviceProperty> list_properties(const cuda::GpuReport& gpu) {
  const glm::ivec2 max_2d = gpu.max_texture_size_2d;
  const glm::ivec3 max_3d = gpu.max_texture_size_3d;
  return {
      {"compute_capability", "Compute capability",
       std::format("{}.{}", gpu.compute_capability.x, gpu.compute_capability.y)},
      {"memory_bytes", "Memory", std::format("{:.1f} GiB", gpu.memory_bytes / 0x1p30),
       static_cast<std::int64_t>(gpu.memory_bytes)},
      make_count_property("multiprocessors", "Multiprocessors", gpu.multiprocessor_count),
      make_clock_property("core_hertz", "Core clock", gpu.core_hertz),
      make_clock_property("memory_hertz", "Memory clock", gpu.memory_hertz),
      make_count_property("memory_bus_bits", "Memory bus, bits", gpu.memory_bus_bits),
      {"largest_texture_2d", "Largest 2D texture", std::format("{} x {}", max_2d.x, max_2d.y),
       std::vector{max_2d.x, max_2d.y}},
      {"largest_texture_3d", "Largest 3D texture", std::format("{} x {} x {}", max_3d.x, max_3d.y, max_3d.z),
       std::vector{max_3d.x, max_3d.y, max_3d.z}},
      make_boolean_property("watchdog", "Watchdog", gpu.has_watchdog),
      {"peak_flops", "Peak float32", std::format("{:.1f} TFLOP/s", gpu.get_peak_flops() / 1e12), gpu.get_peak_flops()},
      make_bandwidth_property("peak_bytes_per_second", "Peak bandwidth", gpu.get_peak_bytes_per_second())};
}

std::vector<DeviceProperty> list_properties(const cuda::Bandwidth& rates) {
  return {make_bandwidth_property("pageable_to_device", "Host to device, pageable", rates.pageable_to_device),
          make_bandwidth_property("pinned_to_device", "Host to device, pinned", rates.pinned_to_device),
          make_bandwidth_property("pageable_to_host", "Device to host, pageable", rates.pageable_to_host),
          make_bandwidth_property("pinned_to_host", "Device to host, pinned", rates.pinned_to_host),
          make_bandwidth_property("on_device", "Device to device", rates.on_device)};
}

void mark_unusable(DeviceSection& section, const DeviceError& error) {
  section.properties.push_back(make_boolean_property("usable", "Usable", false));
  section.properties.push_back({"reason", "Because", error.what()});
}

DeviceSection describe_gpu(int index, bool with_bandwidth) {
  DeviceSection section{std::format("cuda:{}", index), "GPU"};
  try {
    const cuda::GpuReport gpu = cuda::describe_device(index);
    section.title = gpu.name;
    section.properties = list_properties(gpu);
    cuda::initialise_device(index);
    if (with_bandwidth) section.properties.append_range(list_properties(cuda::measure_bandwidth(index)));
    section.properties.push_back(make_boolean_property("usable", "Usable", true));
  } catch (const DeviceError& error) {
    mark_unusable(section, error);
  }
  return section;
}

}  // namespace

std::vector<DeviceSection> describe_devices(bool with_bandwidth) {
  std::vector<DeviceSection> sections{
      {"cpu",
       "Processor",
       {make_count_property("threads", "Threads", get_thread_count()), {"simd", "SIMD", cpu::get_instruction_set()}}}};
  try {
    for (int index = 0; index < cuda::get_device_count(); ++index)
      sections.push_back(describe_gpu(index, with_bandwidth));
  } catch (const DeviceError& error) {
    mark_unusable(sections.emplace_back("cuda", "No GPU"), error);
  }
  return sections;
}

}  // namespace clearslice
