#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace clearslice::cuda {

// Throws a DeviceError unless `status` is cudaSuccess. `operation` is a phrase such as "allocating memory".
void check_status(cudaError_t status, const char* operation);

// Ignores errors from `release`, because they only repeat an error that has already been thrown.
template <auto release>
struct Release {
  void operator()(auto* handle) const { release(handle); }
};
template <class Pointer, auto release>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Pointer>, Release<release>>;

using Stream = UniqueHandle<cudaStream_t, cudaStreamDestroy>;
using Event = UniqueHandle<cudaEvent_t, cudaEventDestroy>;

// The stream does not synchronise with the default stream. A high-priority stream's blocks are scheduled first.
Stream make_stream(bool is_high_priority = false);
Event make_event(unsigned flags = cudaEventDisableTiming);

// Linear memory on the device that was current when it was allocated.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  explicit DeviceBuffer(std::size_t bytes) { reserve(bytes); }

  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }

  // Reallocates if `bytes` exceeds the capacity, which synchronises the device and discards the contents.
  std::byte* reserve(std::size_t bytes);

  // Copies `values` to the device in stream order. The host memory may be freed as soon as this returns.
  template <class T>
  const T* upload(std::span<const T> values, cudaStream_t stream) {
    check_status(cudaMemcpyAsync(reserve(values.size_bytes()), values.data(), values.size_bytes(),
                                 cudaMemcpyHostToDevice, stream),
                 "uploading");
    return reinterpret_cast<const T*>(data());
  }

 private:
  UniqueHandle<void*, cudaFree> memory_;
  std::size_t bytes_ = 0;
};

int get_device_attribute(cudaDeviceAttr attribute);  // queries the current device

}  // namespace clearslice::cuda
