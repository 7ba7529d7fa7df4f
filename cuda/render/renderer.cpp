#include "cuda/render/renderer.cuh"

#include <algorithm>
#include <glm/geometric.hpp>
#include <utility>

#include "core/image/boxes.hpp"
#include "core/render/render_job.hpp"

namespace clearslice::cuda {
namespace {

// Limits a launch to milliseconds, because the display watchdog terminates kernels that run for seconds.
constexpr double reads_per_launch = 2e9;
constexpr std::size_t max_stale_boxes = 16;  // above this count, copying the bounding box is faster

// A pane blends by alpha, so it reads alpha as an ordinary channel and does not mask transparent voxels.
VolumeView ignore_alpha(VolumeView voxels) {
  voxels.encoding.alpha = Alpha::none;
  return voxels;
}

bool can_use_textures(const PaneJob& job) {
  // Texture interpolation weights have 8 bits, which causes visible banding at high magnification.
  const float voxels_per_cell = std::min(glm::length(job.right), glm::length(job.down));
  return !job.is_exact && job.interpolation != Interpolation::cubic && voxels_per_cell > 1.0f / 128;
}

int get_rows_per_launch(const PaneJob& job, bool uses_textures) {
  const double taps = uses_textures ? 1 : job.interpolation == Interpolation::cubic ? 256 : 32;
  const double samples =
      1.0 * job.get_cells().size().x * job.depth_count * job.footprint * job.footprint * job.level_count;
  return static_cast<int>(std::clamp(reads_per_launch / (taps * samples), 16.0, 65536.0));
}

}  // namespace

DeviceRenderer::DeviceRenderer(int device, const VolumeView& source, const VolumeView& result)
    : device_(device), voxels_{source, result} {}

void DeviceRenderer::render(const RenderJob& job, const RenderTarget& target) {
  check_status(cudaSetDevice(device_), "drawing");
  cudaStream_t stream = target.stream ? static_cast<cudaStream_t>(target.stream) : stream_.get();
  const Rect& rect = job.pane.rect;
  const std::size_t pixel_bytes = target.format == PixelFormat::rgba8 ? 4 : 8;
  const std::size_t row_bytes = pixel_bytes * rect.size().x;
  const RenderTarget device_target =
      target.is_on_device
          ? target
          : RenderTarget{readback_buffer_.reserve(row_bytes * rect.size().y), rect.size(), target.format};

  const std::size_t pitch = pixel_bytes * target.size.x;
  std::byte* const first_pixel = target.pixels + rect.begin.y * pitch + rect.begin.x * pixel_bytes;
  if (!target.is_on_device && job.pane.blend != Blend::replace) {
    check_status(cudaMemcpy2DAsync(device_target.pixels, row_bytes, first_pixel, pitch, row_bytes, rect.size().y,
                                   cudaMemcpyHostToDevice, stream),
                 "drawing");
  }

  const DrawInputs inputs = upload_inputs(job, stream);
  const Rect cells = job.pane.get_cells();
  const int rows = get_rows_per_launch(job.pane, inputs.textures[0] || inputs.textures[1]);
  for (int y = cells.begin.y; y < cells.end.y; y += rows) {
    launch_draw(job.pane, Rect{{cells.begin.x, y}, {cells.end.x, y + rows}}.clip_to(cells), inputs, device_target,
                target.is_on_device ? glm::ivec2(0) : rect.begin, stream);
  }
  if (!target.is_on_device) {
    check_status(cudaMemcpy2DAsync(first_pixel, pitch, device_target.pixels, row_bytes, row_bytes, rect.size().y,
                                   cudaMemcpyDeviceToHost, stream),
                 "drawing");
  }
  check_status(cudaStreamSynchronize(stream), "drawing");
}

void DeviceRenderer::read(clearslice::Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
                          std::span<double> values) {
  if (indices.empty()) return;
  check_status(cudaSetDevice(device_), "reading values");
  auto* const results = reinterpret_cast<double*>(readback_buffer_.reserve(values.size_bytes()));
  launch_read(voxels_[0], voxels_[1], stage, interpolation, indices_.upload(indices, stream_.get()),
              std::ssize(indices), results, stream_.get());
  check_status(cudaMemcpyAsync(values.data(), results, values.size_bytes(), cudaMemcpyDeviceToHost, stream_.get()),
               "reading values");
  check_status(cudaStreamSynchronize(stream_.get()), "reading values");
}

void DeviceRenderer::mark_result_changed(std::span<const Box> boxes) {
  const std::lock_guard lock(mutex_);
  stale_boxes_.insert(stale_boxes_.end(), boxes.begin(), boxes.end());
  if (stale_boxes_.size() > max_stale_boxes) stale_boxes_ = {compute_bounding_box(stale_boxes_)};
}

DrawInputs DeviceRenderer::upload_inputs(const RenderJob& job, cudaStream_t stream) {
  table_memory_.upload<glm::vec4>(job.table, stream);
  if (!table_) {
    cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
    resource.res.linear = {table_memory_.data(), {32, 32, 32, 32, cudaChannelFormatKindFloat}, sizeof job.table};
    table_.emplace(resource, cudaTextureDesc{});
  }
  DrawInputs inputs{.voxels = {ignore_alpha(voxels_[0]), ignore_alpha(voxels_[1])}, .table = table_->get()};
  inputs.levels =
      levels_.upload<LevelMapping>(job.make_level_mappings(voxels_[0].encoding, voxels_[1].encoding), stream);
  if (!job.slice_positions.empty())
    inputs.slice_positions = slice_positions_.upload<float>(job.slice_positions, stream);
  if (!job.rows.empty()) inputs.rows = rows_.upload<RowPlacement>(job.rows, stream);
  for (int volume_index = 0; volume_index < 2 && can_use_textures(job.pane); ++volume_index) {
    if (job.pane.stage == (volume_index == 0 ? clearslice::Stage::after : clearslice::Stage::before)) continue;
    if (const VolumeTexture* const volume = update_texture(volume_index, stream)) {
      inputs.textures[volume_index] = volume->get_handle(job.pane.interpolation);
      inputs.full_scales[volume_index] = volume->get_full_scale();
    }
  }
  return inputs;
}

VolumeTexture* DeviceRenderer::update_texture(int volume_index, cudaStream_t stream) {
  std::vector<Box> stale_boxes;
  if (volume_index == 1) {
    const std::lock_guard lock(mutex_);
    stale_boxes = std::exchange(stale_boxes_, {});
  }
  if (!textures_[volume_index]) {
    textures_[volume_index] = VolumeTexture::try_create(ignore_alpha(voxels_[volume_index]));
    stale_boxes = {make_box(voxels_[volume_index].size)};
  }
  VolumeTexture* const volume = textures_[volume_index]->get();
  if (volume) volume->update(stale_boxes, stream);
  return volume;
}

}  // namespace clearslice::cuda
