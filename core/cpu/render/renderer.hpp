#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "core/image/image.hpp"
#include "core/render/renderer.hpp"

namespace clearslice::cpu {

// Renders from `source` and `result` in host memory, which must outlive it.
class HostRenderer : public Renderer {
 public:
  HostRenderer(const VolumeView& source, const VolumeView& result) : source_(source), result_(result) {}

  void render(const RenderJob& job, const RenderTarget& target) override;
  void read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
            std::span<double> values) override;

  // Call after result voxels have been written. Thread-safe.
  void mark_result_changed() { result_changed_ = true; }

 private:
  VolumeView source_;
  VolumeView result_;
  std::array<std::optional<Image>, 2> brick_maxima_;  // of the source and the result; computed on first use
  std::atomic<bool> result_changed_ = false;
};

}  // namespace clearslice::cpu
