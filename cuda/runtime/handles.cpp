#include "cuda/runtime/handles.cuh"

#include "core/base/error.hpp"

namespace clearslice::cuda {

void check_status(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, which the next launch would otherwise report again
  throw DeviceError("the GPU failed while {}: {} (CUDA error {})", operation, cudaGetErrorString(status),
                    static_cast<int>(status));
}

Stream make_stream(bool is_high_priority) {
  int lowest = 0;
  int highest = 0;
  check_status(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "querying stream priorities");
  cudaStream_t stream = nullptr;
  check_status(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_high_priority ? highest : lowest),
               "creating a stream");
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check_status(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

std::byte* DeviceBuffer::reserve(std::size_t bytes) {
  if (memory_ && bytes <= bytes_) return data();
  memory_.reset();
  void* memory = nullptr;
  check_status(cudaMalloc(&memory, bytes), "allocating memory");
  memory_.reset(memory);
  bytes_ = bytes;
  return data();
}

int get_device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check_status(cudaGetDevice(&device), "querying the current device");
  check_status(cudaDeviceGetAttribute(&value, attribute, device), "querying an attribute");
  return value;
}

}  // namespace clearslice::cuda
