#include "app/viewer/platform/frame_target.hpp"

#include <glad/glad.h>

#include "app/viewer/widgets/embedded_files.hpp"

namespace clearslice::viewer {
namespace {

std::size_t get_byte_offset(glm::ivec2 pixel, int width) {
  return (std::size_t{1} * pixel.y * width + pixel.x) * sizeof(Rgba);
}

std::size_t get_byte_size(glm::ivec2 size) { return get_byte_offset({0, size.y}, size.x); }

}  // namespace

FrameTarget::FrameTarget(Notices& notices, int injected_error)
    : notices_(notices),
      injected_error_(injected_error),
      program_(reinterpret_cast<const char*>(canvas_vert), reinterpret_cast<const char*>(canvas_frag)),
      vertex_array_(glGenVertexArrays, glDeleteVertexArrays),
      pixel_buffer_(glGenBuffers, glDeleteBuffers) {}

RenderTarget FrameTarget::acquire(glm::ivec2 size, std::optional<int> cuda_index) {
  size = glm::max(size, 1);
  if (cuda_index != cuda_index_ && !injected_error_) sharing_error_.clear();
  if (size != size_ || cuda_index != cuda_index_) {
    shared_buffer_.reset();
    host_buffer_ = {};
  }
  size_ = size;
  cuda_index_ = cuda_index;

  if ((cuda_index || injected_error_) && sharing_error_.empty()) {
    try {
      std::byte* const pixels = map_shared_buffer(size, cuda_index.value_or(0));
      return {pixels, size, PixelFormat::rgba8, true, shared_buffer_->get_stream()};
    } catch (const DeviceError& error) {
      stop_sharing(error);
    }
  }
  if (!host_buffer_.data()) host_buffer_ = Buffer(get_byte_size(size));
  return {host_buffer_.data(), size};
}

std::byte* FrameTarget::map_shared_buffer(glm::ivec2 size, int cuda_index) {
  if (!shared_buffer_) {
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, pixel_buffer_.get_id());
    glBufferData(GL_PIXEL_UNPACK_BUFFER, static_cast<GLsizeiptr>(get_byte_size(size)), nullptr, GL_DYNAMIC_COPY);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    shared_buffer_ = std::make_unique<cuda::SharedPixelBuffer>(pixel_buffer_.get_id(), cuda_index, injected_error_);
  }
  return shared_buffer_->map();
}

void FrameTarget::stop_sharing(const DeviceError& error) {
  shared_buffer_.reset();
  sharing_error_ = error.what();
  notices_.add_info("Frames are copied through the host, which is slower: " + sharing_error_);
}

bool FrameTarget::release(const PreviewFrame& frame) {
  try {
    if (shared_buffer_) shared_buffer_->unmap();
  } catch (const DeviceError& error) {
    stop_sharing(error);
    return false;
  }
  if (frame.dirty_rects.empty()) return true;

  texture_.allocate(size_);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, shared_buffer_ ? pixel_buffer_.get_id() : 0);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, size_.x);
  for (const Rect& rect : frame.dirty_rects) {
    // While a pixel buffer is bound, OpenGL interprets the pointer as a byte offset into that buffer.
    const std::uintptr_t address =
        reinterpret_cast<std::uintptr_t>(host_buffer_.data()) + get_byte_offset(rect.begin, size_.x);
    glTexSubImage2D(GL_TEXTURE_2D, 0, rect.begin.x, rect.begin.y, rect.size().x, rect.size().y, GL_RGBA,
                    GL_UNSIGNED_BYTE,
                    reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
  }
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  return true;
}

void FrameTarget::draw(const PreviewFrame& frame, glm::ivec2 origin, glm::ivec2 framebuffer_size,
                       Rgba background) const {
  glViewport(0, 0, framebuffer_size.x, framebuffer_size.y);
  glClearColor(background.r / 255.0F, background.g / 255.0F, background.b / 255.0F, 1);
  glClear(GL_COLOR_BUFFER_BIT);

  const int top = framebuffer_size.y - origin.y;
  glUseProgram(program_.get_id());
  glUniform2i(glGetUniformLocation(program_.get_id(), "top_left"), origin.x, top - 1);
  glBindTexture(GL_TEXTURE_2D, texture_.get_id());
  glBindVertexArray(vertex_array_.get_id());
  for (const RenderedPane& frame_pane : frame.panes) {
    const Rect& rect = frame_pane.pane.rect;
    if (rect.empty()) continue;
    glViewport(origin.x + rect.begin.x, top - rect.end.y, rect.size().x, rect.size().y);
    glDrawArrays(GL_TRIANGLES, 0, 3);
  }
}

}  // namespace clearslice::viewer
