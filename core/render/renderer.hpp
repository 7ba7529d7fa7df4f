#pragma once

#include <cstddef>
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <span>

#include "core/render/sampling_modes.hpp"

namespace clearslice {

struct RenderJob;

enum class PixelFormat { rgba8, rgba16 };

// A pixel buffer with rows from top to bottom and no padding. Alpha is not premultiplied.
struct RenderTarget {
  std::byte* pixels = nullptr;
  glm::ivec2 size{0};
  PixelFormat format = PixelFormat::rgba8;
  // Whether `pixels` is device memory, such as a mapped PBO. Work is enqueued on `stream`, a cudaStream_t, or on the
  // renderer's own stream if that is null. Renderer::render blocks until the pixels are written.
  bool is_on_device = false;
  void* stream = nullptr;
};

// Samples the source and the result of a DeviceVolume. One thread at a time may call it, concurrently with a thread
// that filters the volume: neither blocks the other, and only voxels in the boxes being filtered are undefined.
class Renderer {
 public:
  virtual ~Renderer() = default;

  // Writes job.pane.rect and does not modify other pixels of `target`. See core/render/draw.hpp.
  virtual void render(const RenderJob& job, const RenderTarget& target) = 0;

  // Writes the physical values of all channels at each of the fractional `indices`, interpolated in double precision.
  // Values outside the volume are NaN.
  virtual void read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
                    std::span<double> values) = 0;
};

}  // namespace clearslice
