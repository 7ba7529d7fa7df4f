// Stubs of the public functions of cuda/ for a build without CUDA. They behave as on a machine without a GPU.

#include "cuda/backend.hpp"
#include "cuda/interop/pixel_buffer.hpp"
#include "cuda/runtime/device.hpp"
#include "cuda/runtime/report.hpp"

namespace clearslice::cuda {
namespace {

[[noreturn]] void throw_unavailable() { throw DeviceError("this build has no CUDA support"); }

}  // namespace

bool has_driver() { return false; }
int get_device_count() { throw_unavailable(); }
int exchange_current_device(int device) { return device; }
std::string initialise_device(int) { throw_unavailable(); }
std::unique_ptr<Backend> make_backend(int, const DeviceLimits&) { throw_unavailable(); }
GpuReport describe_device(int) { throw_unavailable(); }
Bandwidth measure_bandwidth(int) { throw_unavailable(); }

struct SharedPixelBuffer::State {};
SharedPixelBuffer::SharedPixelBuffer(unsigned, int, int) { throw_unavailable(); }
SharedPixelBuffer::~SharedPixelBuffer() = default;
std::byte* SharedPixelBuffer::map() { throw_unavailable(); }
void SharedPixelBuffer::unmap() { throw_unavailable(); }
void* SharedPixelBuffer::get_stream() const { throw_unavailable(); }
std::optional<int> get_gl_context_device() { return std::nullopt; }

}  // namespace clearslice::cuda
