#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/preview/preview_frame.hpp"
#include "app/tasks/notices.hpp"
#include "app/viewer/platform/gl_objects.hpp"
#include "core/base/error.hpp"
#include "cuda/interop/pixel_buffer.hpp"

namespace clearslice::viewer {

// Transfers rendered frames to the window. CUDA kernels write into a pixel buffer object that is shared with OpenGL.
// The CPU back end uses host memory, which is also the fallback when sharing fails.
class FrameTarget {
 public:
  // A non-zero `injected_error` is a CUDA error code for SharedPixelBuffer to simulate in tests. Sharing is then
  // attempted for the CPU back end too.
  FrameTarget(Notices& notices, int injected_error);

  // Each acquire() must be followed by release() after rendering ends. release() returns false if the pixels were lost.
  RenderTarget acquire(glm::ivec2 size, std::optional<int> cuda_index);
  bool release(const PreviewFrame& frame);

  // Clears the framebuffer to `background`, and draws the panes with the canvas's top-left pixel at `origin`.
  void draw(const PreviewFrame& frame, glm::ivec2 origin, glm::ivec2 framebuffer_size, Rgba background) const;

  bool is_shared() const { return shared_buffer_ != nullptr; }
  const std::string& get_sharing_error() const { return sharing_error_; }  // empty unless sharing failed

 private:
  std::byte* map_shared_buffer(glm::ivec2 size, int cuda_index);
  void stop_sharing(const DeviceError& error);

  Notices& notices_;
  const int injected_error_;
  ShaderProgram program_;
  GlObject vertex_array_;
  GlObject pixel_buffer_;
  Texture texture_;
  std::unique_ptr<cuda::SharedPixelBuffer> shared_buffer_;
  Buffer host_buffer_;
  glm::ivec2 size_{0};
  std::optional<int> cuda_index_;
  std::string sharing_error_;
};

}  // namespace clearslice::viewer
