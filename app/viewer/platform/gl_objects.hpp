#pragma once

#include <glm/vec2.hpp>
#include <memory>
#include <string_view>

#include "core/image/image.hpp"

// RAII wrappers for OpenGL objects. They require the window's context and must not outlive it.
namespace clearslice::viewer {

class GlObject {
 public:
  using Deleter = void (*)(int count, const unsigned* ids);

  GlObject(void (*generate)(int count, unsigned* ids), Deleter deleter) : deleter_(deleter) { generate(1, &id_); }
  GlObject(const GlObject&) = delete;
  GlObject& operator=(const GlObject&) = delete;
  ~GlObject() { deleter_(1, &id_); }

  unsigned get_id() const { return id_; }

 private:
  unsigned id_ = 0;
  Deleter deleter_;
};

// A 2D texture in 8-bit RGBA format.
class Texture {
 public:
  Texture();
  explicit Texture(const VolumeView& image);

  void allocate(glm::ivec2 size);  // leaves the texture bound, as the constructors do
  unsigned get_id() const { return texture_.get_id(); }
  glm::ivec2 size() const { return size_; }

 private:
  GlObject texture_;
  glm::ivec2 size_{0};
};

class ShaderProgram {
 public:
  ShaderProgram(std::string_view vertex_source, std::string_view fragment_source);  // throws Error
  ShaderProgram(const ShaderProgram&) = delete;
  ShaderProgram& operator=(const ShaderProgram&) = delete;
  ~ShaderProgram();

  unsigned get_id() const { return id_; }

 private:
  unsigned id_;
};

// Replaces the window as the render target for the lifetime of this object.
class OffscreenFramebuffer {
 public:
  explicit OffscreenFramebuffer(glm::ivec2 size);  // throws Error if `size` exceeds the driver's limit
  Image read() const;                              // returns 8-bit RGBA

 private:
  Texture colour_;
  GlObject framebuffer_;
};

}  // namespace clearslice::viewer
