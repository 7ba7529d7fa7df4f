#include "app/preview/frame_renderer.hpp"
#include "core/render/insets.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace clearslice {
namespace {

// The time that a render waits for the visible voxels. A pass that ends within it is never cancelled, so the image
// keeps updating during a slider drag.
constexpr auto visible_region_timeout = std::chrono::milliseconds(300);

// A slower update is shown in parts that grow from the centre of each pane. The parts cost about a third more in all.
constexpr double max_whole_update_seconds = 0.6;
constexpr std::array part_fractions{0.2, 0.45, 0.72, 1.0};  // of a pane's width and height

Pane shrink_pane(Pane pane, double fraction) {
  const glm::ivec2 margin = glm::dvec2(pane.rect.size()) * (1 - fraction) / 2.0;
  pane.rect = {pane.rect.begin + margin, pane.rect.end - margin};
  return pane;
}

bool is_on_finished_pane(const PreviewFrame& frame, glm::dvec3 point) {
  return std::ranges::any_of(frame.panes, [&](const RenderedPane& rendered) {
    const Plane& plane = rendered.pane.plane;
    return rendered.status == PaneStatus::current && !rendered.pane.uses_overview && !rendered.pane.rows &&
           std::abs(plane.get_signed_distance(point)) < 1e-3 * plane.pixel_size;
  });
}

}  // namespace

std::vector<Pane> lay_out_request(const PreviewRequest& request) {
  if (!request.source) return {};
  const int gap = static_cast<int>(std::lround(2 * request.scale));
  const Header& header = request.source->get_header();
  std::vector<Pane> panes = lay_out_panes(request.view, header, request.filter.has_value(), request.size, gap);
  if (request.pinned && !request.shows_original) use_pinned_result(panes);
  for (std::size_t i = 0; i < panes.size() && request.view.show_labels; ++i) {
    if (i == 0 || panes[i - 1].id != panes[i].id) add_navigator(panes[i], header, request.scale);
  }
  return panes;
}

FrameRenderer::FrameRenderer(const OpenedBackend& device, const PreviewRequest& first_request, FilterCounters& counters,
                             std::function<void()> on_stale)
    : request_{.source = first_request.source, .view = first_request.view},
      granularity_(device.cuda_index ? CoverGranularity::coarse : CoverGranularity::fine),
      result_encoding_(first_request.filter
                           ? request_.source->get_context().choose_result_encoding(*first_request.filter)
                           : request_.source->get_header().encoding),
      volume_(request_.source, request_.view.frame, device.backend, result_encoding_),
      panes_(!device.cuda_index) {
  // `granularity_` is fine on the CPU, where that halves the time to denoise a plane. On a GPU, computing the fine
  // boxes takes longer than the denoising that it saves.
  volume_.start_background_thread({device.cuda_index ? 4U : 2U, counters, std::move(on_stale)});
}

bool FrameRenderer::can_render(const PreviewRequest& request) const {
  return request.source == request_.source && request.view.frame == request_.view.frame &&
         (!request.filter || request.filter == request_.filter ||
          request.source->get_context().choose_result_encoding(*request.filter) == result_encoding_);
}

PreviewFrame FrameRenderer::render(const PreviewRequest& request, const RenderTarget& target,
                                   const ProgressCallbacks& progress) {
  set_request(request);
  PreviewFrame frame{.request = request};
  render_panes(target, progress, frame);
  add_measurements(frame);
  volume_.set_cancellation({});
  add_overlays(frame);
  frame.finish_time = Clock::now();
  return frame;
}

void FrameRenderer::set_request(const PreviewRequest& request) {
  volume_.set_crop(request.view.crop);
  if (request.view.crop != request_.view.crop) {
    measurements_ = {};
    result_.reset();
  }
  if (request.filter != request_.filter) {
    // It is not cancellable, because every later request needs the same noise model.
    method_ = request.filter ? request.source->get_context().make_method(*request.filter, {}) : nullptr;
    volume_.set_method(method_);
    measurements_.invalidate_result();
    result_.reset();
  }
  if (request.pinned != request_.pinned) {
    volume_.set_pinned_method(request.pinned ? request.source->get_context().make_method(*request.pinned, {})
                                             : nullptr);
    panes_.invalidate_pinned();
  }
  if (request.overview && request.overview != request_.overview) {
    volume_.set_overview(request.overview);
    panes_.invalidate_overview();
    measurements_.invalidate_histograms();
  }
  request_ = request;
}

void FrameRenderer::render_panes(const RenderTarget& target, const ProgressCallbacks& progress, PreviewFrame& frame) {
  const Scene scene = make_scene();
  const Box bounds = make_box(scene.header.size);
  std::vector<Pane> planes = lay_out_request(request_);
  std::erase_if(planes, [](const Pane& pane) { return pane.casts_rays() || pane.is_original(); });
  const auto find_boxes = [&](std::vector<Pane> panes, double fraction) {
    for (Pane& pane : panes) pane = shrink_pane(pane, fraction);
    return compute_sampled_boxes(scene.view, scene.header, panes, granularity_);
  };
  const auto plan_regions = [&] {
    std::vector<std::vector<Box>> regions{find_boxes(planes, 1)};
    if (volume_.estimate_seconds(regions.back()) <= max_whole_update_seconds) return regions;
    for (const double fraction : std::span(part_fractions).first(part_fractions.size() - 1))
      regions.insert(regions.end() - 1, find_boxes(planes, fraction));
    return regions;
  };

  const Clock::time_point start_time = Clock::now();
  // Finding the boxes of oblique planes takes as long as a GPU needs to draw them, so it is skipped where possible.
  const bool is_complete = !method_ || has_result(bounds);
  const bool has_planes = is_complete || volume_.wait_for_regions(plan_regions(), visible_region_timeout);
  // This thread denoises the pinned result, which changes only with the planes.
  const auto prepare_pinned = [&] {
    const auto is_cancelled = [&] {
      return Clock::now() > start_time + visible_region_timeout && progress.is_cancelled && progress.is_cancelled();
    };
    const std::vector pinned_panes(std::from_range, planes | std::views::filter(&Pane::uses_pinned));
    volume_.prepare_pinned(find_boxes(pinned_panes, 1), {.is_cancelled = is_cancelled});
  };
  const bool has_pinned = !request_.pinned || try_read(frame, prepare_pinned);
  frame.denoise_time = Clock::now() - start_time;
  frame.is_filtered = has_result(bounds);

  const auto find_finished_rect = [&](const Pane& pane) {
    if (pane.uses_pinned && !has_pinned) return Rect{};
    if (pane.casts_rays()) return frame.is_filtered ? pane.rect : Rect{};
    for (const double fraction : part_fractions | std::views::reverse) {
      if (has_planes || volume_.has_result(find_boxes({pane}, fraction))) return shrink_pane(pane, fraction).rect;
    }
    return Rect{};
  };
  volume_.set_cancellation(progress);
  panes_.draw(scene, method_, find_finished_rect, target, progress, frame);
}

void FrameRenderer::add_measurements(PreviewFrame& frame) {
  const Scene scene = make_scene();
  MeasurementRequest request = request_.measurements;
  // With an overview, probing outside the finished panes would read the file at each mouse move.
  if (scene.overview && request.cursor && !is_on_finished_pane(frame, *request.cursor)) request.cursor.reset();
  const auto measure_all = [&] {
    frame.measurements = measurements_.update(scene, request, std::bind_front(&FrameRenderer::has_result, this));
  };
  if (!try_read(frame, measure_all)) {
    volume_.set_cancellation({});
    frame.measurements =
        measurements_.update(scene, {.histogram_channel = request.histogram_channel}, [](const Box&) { return false; });
  }
  if (request.result && frame.is_filtered && !result_) result_ = std::make_shared<Image>(volume_.download_result());
  frame.measurements.result = result_;
}

void FrameRenderer::add_overlays(PreviewFrame& frame) {
  // Voxel values and arrows would read an outdated pane's voxels while they are being written.
  std::vector<Pane> panes;
  View view = request_.view;
  for (const RenderedPane& rendered : frame.panes) {
    panes.push_back(rendered.pane);
    if (rendered.status == PaneStatus::outdated && rendered.pane.id != PaneId::volume) {
      view.show_values = view.show_arrows = false;
    }
  }
  const auto get_summaries = [&](std::size_t index, Stage stage) {
    if (index >= frame.measurements.summaries.size()) return std::vector<Summary>{};
    const auto& [before, after] = frame.measurements.summaries[index];
    return stage == Stage::before ? before : after.value_or({});
  };
  std::vector<Overlay> overlays =
      build_overlays(volume_.make_scene(view, request_.noise), panes, request_.scale, get_summaries);
  for (std::size_t i = 0; i < overlays.size(); ++i) frame.panes[i].overlay = std::move(overlays[i]);
}

}  // namespace clearslice
