#include "pipeline/filtered_block.hpp"

#include <algorithm>
#include <ranges>

#include "core/render/render_job.hpp"

namespace clearslice {

FilteredBlock::FilteredBlock(SourceBlock source, std::shared_ptr<Backend> backend, const Encoding& result_encoding,
                             std::shared_ptr<FilterEngine> shared_engine)
    : source_(std::move(source)),
      backend_(std::move(backend)),
      volume_(backend_->load(source_.voxels, result_encoding)),
      shared_engine_(std::move(shared_engine)),
      engine_(shared_engine_ ? shared_engine_ : backend_->make_engine()) {}

void FilteredBlock::denoise(const Method& method, std::span<const Box> boxes, const ProgressCallbacks& progress) {
  if (!statistics_ || method.get_extra_source() != extra_source_) load_extras(method.get_extra_source());
  const glm::ivec3 origin = get_box().begin;
  const auto to_region = [&](const auto& view) { return view ? Region{*view, origin} : Region{}; };
  engine_->denoise(method,
                   {{volume_->get_source(), origin},
                    *statistics_,
                    {volume_->get_result(), origin},
                    boxes,
                    source_.frame,
                    device_extras_.transform(to_region)},
                   progress);
  volume_->invalidate_result(boxes | std::views::transform([this](const Box& box) { return to_local(box); }) |
                             std::ranges::to<std::vector>());
}

void FilteredBlock::denoise_pinned(const Method& method, std::span<const Box> boxes,
                                   const ProgressCallbacks& progress) {
  if (!pinned_renderer_) {
    pinned_ = std::make_unique<FilteredBlock>(source_, backend_, volume_->get_result().encoding, shared_engine_);
    pinned_renderer_ = volume_->make_comparing_renderer(*pinned_->volume_);
  }
  pinned_->denoise(method, boxes, progress);
}

void FilteredBlock::release_pinned() {
  pinned_renderer_.reset();
  pinned_.reset();
}

void FilteredBlock::load_extras(std::shared_ptr<const ExtraInputSource> extra_source) {
  statistics_.reset();
  device_extras_ = {};
  extra_images_ = {};
  extra_source_ = std::move(extra_source);
  if (extra_source_) extra_images_ = extra_source_->read(source_.frame, source_.box, source_.voxels);
  device_extras_ = extra_images_.transform(
      [&](const auto& image) { return image ? backend_->upload(image->get_frame()) : nullptr; });
  if (!source_statistics_) source_statistics_ = compute_statistics(source_.voxels);
  statistics_ = add_statistics(*source_statistics_, extra_images_);
}

void FilteredBlock::render(const RenderJob& job, const RenderTarget& target) {
  RenderJob local_job = job;
  glm::vec3 shift = get_box().begin;
  if (std::vector<float>& positions = local_job.slice_positions; !positions.empty()) {
    shift.z = 0;
    positions = {job.slice_positions.begin() + get_box().begin.z, job.slice_positions.begin() + get_box().end.z};
    if (positions.size() == 1) positions.push_back(positions[0] + 1);
  }
  PaneJob& pane = local_job.pane;
  pane.origin -= shift;
  for (RowPlacement& row : local_job.rows) row.origin -= shift;
  pane.low -= shift;
  pane.high -= shift;
  pane.clip.w += glm::dot(glm::vec3(pane.clip), shift);
  const bool uses_pinned = job.uses_pinned && pinned_renderer_;
  pane.is_exact |= uses_pinned;
  (uses_pinned ? *pinned_renderer_ : volume_->get_renderer()).render(local_job, target);
}

void FilteredBlock::read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
                         std::span<double> values) {
  if (get_box().begin == glm::ivec3(0)) return volume_->get_renderer().read(stage, interpolation, indices, values);
  local_indices_.resize(indices.size());
  std::ranges::transform(indices, local_indices_.begin(),
                         [begin = glm::dvec3(get_box().begin)](glm::dvec3 index) { return index - begin; });
  volume_->get_renderer().read(stage, interpolation, local_indices_, values);
}

}  // namespace clearslice
