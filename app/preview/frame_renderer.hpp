#pragma once

#include "app/preview/measurement_cache.hpp"
#include "app/preview/pane_cache.hpp"
#include "pipeline/devices.hpp"
#include "pipeline/filtered_volume.hpp"

namespace clearslice {

// Renders the preview and computes the measurements for one frame of one source, on one back end. It reads only voxels
// whose result is finished. One thread at a time may use it.
class FrameRenderer {
 public:
  // `on_stale` is called from another thread when rendering the last request again would show more of the result.
  FrameRenderer(const OpenedBackend& device, const PreviewRequest& first_request, FilterCounters& counters,
                std::function<void()> on_stale);

  bool can_render(const PreviewRequest& request) const;

  // After `progress` is cancelled, the remaining refinement and reads are deferred to the next call.
  PreviewFrame render(const PreviewRequest& request, const RenderTarget& target, const ProgressCallbacks& progress);

  // These two functions refer to the last request passed to `render`.
  Scene make_scene() { return volume_.make_scene(request_.view, request_.noise); }

  bool has_result(const Box& box) const { return volume_.has_result({&box, 1}); }

 private:
  void set_request(const PreviewRequest& request);
  void render_panes(const RenderTarget& target, const ProgressCallbacks& progress, PreviewFrame& frame);
  void add_measurements(PreviewFrame& frame);
  void add_overlays(PreviewFrame& frame);

  PreviewRequest request_;
  CoverGranularity granularity_;
  std::shared_ptr<const Method> method_;
  Encoding result_encoding_;
  FilteredVolume volume_;
  PaneCache panes_;
  MeasurementCache measurements_;
  std::shared_ptr<const Image> result_;
};

}  // namespace clearslice
