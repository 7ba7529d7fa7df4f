#include "app/viewer/platform/gl_objects.hpp"

#include <glad/glad.h>

#include <algorithm>
#include <array>

#include "core/annotation/scene_image.hpp"

namespace clearslice::viewer {

Texture::Texture() : texture_(glGenTextures, glDeleteTextures) {
  glBindTexture(GL_TEXTURE_2D, get_id());
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

Texture::Texture(const VolumeView& image) : Texture() {
  allocate(image.size);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, size_.x, size_.y, GL_RGBA, GL_UNSIGNED_BYTE, image.data);
}

void Texture::allocate(glm::ivec2 size) {
  glBindTexture(GL_TEXTURE_2D, get_id());
  if (std::exchange(size_, size) == size) return;
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, size.x, size.y, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
}

ShaderProgram::ShaderProgram(std::string_view vertex_source, std::string_view fragment_source)
    : id_(glCreateProgram()) {
  for (const auto& [shader_type, source] :
       {std::pair{GL_VERTEX_SHADER, vertex_source}, {GL_FRAGMENT_SHADER, fragment_source}}) {
    const GLuint shader = glCreateShader(shader_type);
    const char* const text = source.data();
    const auto length = static_cast<GLint>(source.size());
    glShaderSource(shader, 1, &text, &length);
    glCompileShader(shader);
    glAttachShader(id_, shader);
    glDeleteShader(shader);
  }
  glLinkProgram(id_);
  GLint is_linked = GL_FALSE;
  glGetProgramiv(id_, GL_LINK_STATUS, &is_linked);
  if (is_linked) return;
  std::array<char, 512> log{};
  glGetProgramInfoLog(id_, log.size(), nullptr, log.data());
  glDeleteProgram(id_);
  throw Error("cannot link the OpenGL shader program: {}", log.data());
}

ShaderProgram::~ShaderProgram() { glDeleteProgram(id_); }

// No explicit unbind is needed: deleting a bound framebuffer restores the default framebuffer.
OffscreenFramebuffer::OffscreenFramebuffer(glm::ivec2 size) : framebuffer_(glGenFramebuffers, glDeleteFramebuffers) {
  colour_.allocate(size);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_.get_id());
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, colour_.get_id(), 0);
  if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    throw Error("the graphics driver cannot create a framebuffer of {} x {} pixels", size.x, size.y);
  }
}

Image OffscreenFramebuffer::read() const {
  const glm::ivec2 size = colour_.size();
  Image image = make_blank_image(size, PixelFormat::rgba8, {});
  std::byte* const data = image.get_frame().data;
  glReadPixels(0, 0, size.x, size.y, GL_RGBA, GL_UNSIGNED_BYTE, data);
  const auto get_row = [&](int y) { return data + std::ptrdiff_t{4} * size.x * y; };
  for (int y = 0; y < size.y / 2; ++y) std::swap_ranges(get_row(y), get_row(y + 1), get_row(size.y - 1 - y));
  return image;
}

}  // namespace clearslice::viewer
