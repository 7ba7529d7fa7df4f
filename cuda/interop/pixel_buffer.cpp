#include "cuda/interop/pixel_buffer.hpp"

#include <cuda_gl_interop.h>

#include "cuda/runtime/device.hpp"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

struct SharedPixelBuffer::State {
  int device = 0;
  Stream stream;
  UniqueHandle<cudaGraphicsResource_t, cudaGraphicsUnregisterResource> resource;
};

SharedPixelBuffer::SharedPixelBuffer(unsigned gl_buffer, int device, int injected_error)
    : state_(std::make_unique<State>(device)) {
  constexpr const char* operation = "sharing a buffer with OpenGL";
  check_status(static_cast<cudaError_t>(injected_error), operation);
  get_device_count();  // throws a more specific error than CUDA's if there is no GPU
  check_status(cudaSetDevice(device), operation);
  cudaGraphicsResource_t resource = nullptr;
  check_status(cudaGraphicsGLRegisterBuffer(&resource, gl_buffer, cudaGraphicsRegisterFlagsWriteDiscard), operation);
  state_->resource.reset(resource);
  state_->stream = make_stream(true);
}

SharedPixelBuffer::~SharedPixelBuffer() = default;

std::byte* SharedPixelBuffer::map() {
  constexpr const char* operation = "mapping the pixel buffer";
  cudaGraphicsResource_t resource = state_->resource.get();
  check_status(cudaSetDevice(state_->device), operation);
  check_status(cudaGraphicsMapResources(1, &resource, state_->stream.get()), operation);
  void* pixels = nullptr;
  std::size_t bytes = 0;
  check_status(cudaGraphicsResourceGetMappedPointer(&pixels, &bytes, resource), operation);
  return static_cast<std::byte*>(pixels);
}

void SharedPixelBuffer::unmap() {
  cudaGraphicsResource_t resource = state_->resource.get();
  check_status(cudaGraphicsUnmapResources(1, &resource, state_->stream.get()), "unmapping the pixel buffer");
}

void* SharedPixelBuffer::get_stream() const { return state_->stream.get(); }

std::optional<int> get_gl_context_device() {
  unsigned count = 0;
  int device = 0;
  if (cudaGLGetDevices(&count, &device, 1, cudaGLDeviceListAll) == cudaSuccess && count > 0) return device;
  cudaGetLastError();
  return std::nullopt;
}

}  // namespace clearslice::cuda
