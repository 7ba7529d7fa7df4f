#pragma once

#include <cstddef>
#include <memory>
#include <optional>

namespace clearslice::cuda {

// An OpenGL buffer that CUDA kernels can write to. Its OpenGL context must be current, and the buffer must not be
// reallocated during the lifetime of this object. Failures throw DeviceError.
class SharedPixelBuffer {
 public:
  // A non-zero `injected_error` is a cudaError_t that simulates a failed registration, for tests.
  SharedPixelBuffer(unsigned gl_buffer, int device, int injected_error = 0);
  ~SharedPixelBuffer();

  // Between map and unmap, OpenGL must not access the buffer, and CUDA work on it must use get_stream().
  std::byte* map();
  void unmap();

  void* get_stream() const;  // a cudaStream_t with a higher priority than the filter's stream

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The CUDA device of the current OpenGL context, if there is one.
std::optional<int> get_gl_context_device();

}  // namespace clearslice::cuda
