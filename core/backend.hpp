#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/denoise/engine.hpp"
#include "core/render/renderer.hpp"

namespace clearslice {

// Voxels in a back end's memory, with storage for their denoised result. A GPU failure throws DeviceError.
class DeviceVolume {
 public:
  virtual ~DeviceVolume() = default;

  virtual VolumeView get_source() const = 0;
  virtual MutableVolumeView get_result() const = 0;

  // Copies `box` of the result to `destination`, which is host memory with the box's size and the result's encoding.
  virtual void download(const Box& box, const MutableVolumeView& destination) = 0;

  // It has the volume's lifetime, and allocates its textures on first use.
  virtual Renderer& get_renderer() = 0;

  // A renderer for exact jobs, whose source is the result of `other`, a volume of the same back end and shape.
  virtual std::unique_ptr<Renderer> make_comparing_renderer(const DeviceVolume& other) const = 0;
  // Makes the renderer refresh what it derived from `boxes` of the result. Any thread may call it.
  virtual void invalidate_result(std::span<const Box> boxes) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string get_name() const = 0;

  // `stream` is a cudaStream_t of the caller, on which FilterEngine::denoise only enqueues its work. Without one, and
  // on the CPU, that call returns when the result is complete.
  virtual std::unique_ptr<FilterEngine> make_engine(void* stream = nullptr) = 0;

  // `source` is in host memory, and must outlive the volume. Results are rounded to `result_encoding`.
  virtual std::unique_ptr<DeviceVolume> load(const VolumeView& source, const Encoding& result_encoding) = 0;

  // A copy of `voxels` that engines can read. On the CPU it refers to the same memory, which must then outlive it.
  virtual std::shared_ptr<const VolumeView> upload(const VolumeView& voxels) {
    return std::make_shared<VolumeView>(voxels);
  }

  // Page-locks host memory until the returned token is destroyed, which speeds up repeated transfers.
  virtual std::shared_ptr<void> pin_memory(std::span<std::byte>) { return {}; }
};

}  // namespace clearslice
