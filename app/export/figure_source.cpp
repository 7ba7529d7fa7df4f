#include "app/export/figure_source.hpp"

#include "core/image/boxes.hpp"

namespace clearslice {

FigureSource::FigureSource(std::shared_ptr<VolumeSource> source, DeviceChoice device)
    : source_(std::move(source)), device_(device), pool_({device}) {}

void FigureSource::visit_scene(const SceneRequest& request, const ProgressCallbacks& progress,
                               const std::function<void(const Scene&)>& visit) {
  const View& view = request.view;
  check_view(view, get_header());
  const auto update_method = [&](const auto& requested, auto& current, std::shared_ptr<const Method>& method) {
    if (requested == current) return;
    method = requested ? source_->get_context().make_method(*requested, progress.make_subrange(0, 0)) : nullptr;
    current = requested;
  };
  update_method(request.filter, filter_, method_);
  update_method(request.pinned, pinned_, pinned_method_);
  if (view.frame != cache_.frame) {
    volume_.reset();
    cache_ = {view.frame};
  }

  const bool shows_removed = view.compare == CompareMode::removed || view.compare == CompareMode::all;
  if (method_ && shows_removed && !request.is_unrounded && !cache_.noise) {
    cache_.noise = source_->estimate_display_noise(view.frame, progress);
  }
  const bool needs_overview = source_->is_paged() && request.ray_count > 0;
  if (needs_overview && !cache_.overview) {
    progress.report_notice("the data is too large to hold, so the 3D pane shows a reduced copy of the original");
    cache_.overview = source_->read_overview(view.frame, OverviewDetail::full, progress);
  }

  constexpr double ray_cost = 2.5e-6;  // in seconds on one CPU core
  const double denoise_cost =
      method_ ? static_cast<double>(count_total_voxels(request.boxes)) * method_->estimate_cost() : 0;
  pool_.open((denoise_cost + request.ray_count * ray_cost) * request_count_, {});
  const Encoding encoding = !method_               ? get_header().encoding
                            : request.is_unrounded ? get_unrounded_encoding(get_header().encoding, filter_->precision)
                                                   : source_->get_context().choose_result_encoding(*filter_);
  const auto visit_on_device = [&](const OpenedBackend& device) {
    if (!volume_ || !volume_->matches(device.backend, encoding)) {
      volume_.emplace(source_, view.frame, device.backend, encoding);
    }
    volume_->set_method(method_);
    volume_->set_pinned_method(pinned_method_);
    volume_->set_crop(view.crop);
    volume_->set_cancellation(progress);
    volume_->prepare_regions(request.boxes, request.ray_count > 0, progress);
    volume_->prepare_pinned(request.boxes, {progress.is_cancelled});
    if (needs_overview) volume_->set_overview(cache_.overview);
    visit(volume_->make_scene(view, cache_.noise.value_or(0), needs_overview));
  };
  pool_.run(visit_on_device, progress);
}

Image FigureSource::compute_result(const View& view, const FilterSettings& filter, const ProgressCallbacks& progress) {
  const SourceBlock frame = source_->read_frame(view.frame, progress);
  std::optional<Image> image;
  visit_scene({view, filter, {frame.box}}, progress, [&](const Scene&) { image = volume_->download_result(); });
  return std::move(*image);
}

}  // namespace clearslice
