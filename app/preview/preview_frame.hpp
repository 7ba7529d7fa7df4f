#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "core/analysis/measure.hpp"
#include "core/annotation/overlay.hpp"
#include "core/base/clock.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/image/image.hpp"
#include "pipeline/volume_source.hpp"

// The messages between the UI thread and the render thread.
namespace clearslice {

// The measurements that the window shows beside the image.
struct MeasurementRequest {
  std::optional<glm::dvec3> cursor;  // in world coordinates
  std::optional<int> histogram_channel;
  bool summaries = false;
  std::optional<Measurement> profile;
  std::optional<Measurement> region;  // for a histogram of `region_channel`
  int region_channel = 0;
  bool is_dragging = false;  // large regions are measured only afterwards
  bool result = false;       // requests a copy of the whole result

  bool operator==(const MeasurementRequest&) const = default;
};

struct PreviewRequest {
  std::shared_ptr<VolumeSource> source;  // null releases the previous request's memory
  View view;
  std::optional<FilterSettings> filter;
  double noise = 0;
  glm::ivec2 size{0};  // in pixels
  float scale = 1;     // scales the overlays and the gaps between panes
  MeasurementRequest measurements;
  std::shared_ptr<const Image> overview;  // the full overview of a paged source's view.frame, once it has been read
  bool is_tuning = false;                 // tuning is in progress, so the 3D pane stays a draft
  std::optional<FilterSettings> pinned;   // replaces the original in comparisons
  bool shows_original = false;            // suspends `pinned`, but keeps its result

  bool operator==(const PreviewRequest&) const = default;
};

std::vector<Pane> lay_out_request(const PreviewRequest& request);

template <class Value>
struct BeforeAfter {
  Value before;
  std::optional<Value> after;  // unset until the voxels are denoised
};

struct Histograms {
  ValueRange range;
  BeforeAfter<std::vector<double>> counts;
};

struct MeasurementResults {
  std::optional<BeforeAfter<std::vector<double>>> probe;
  std::vector<std::vector<double>> layer_probes;  // one for each layer
  std::optional<Histograms> histograms;
  std::optional<Histograms> log_histograms;  // of the base-2 logarithms of an HDR image's positive values
  std::optional<Histograms> region_histograms;
  std::vector<BeforeAfter<std::vector<Summary>>> summaries;  // one for each measurement; empty lists if deferred
  std::optional<BeforeAfter<Profile>> profile;
  std::shared_ptr<const Image> result;
};

enum class PaneStatus {
  current,
  outdated,  // shows the result of earlier settings
  original,  // shows the original until the result is ready
  reduced,   // shows the overview until the file has been read
};

struct RenderedPane {
  Pane pane;
  PaneStatus status = PaneStatus::current;
  Overlay overlay;
};

struct PreviewFrame {
  PreviewRequest request;
  std::vector<RenderedPane> panes;
  std::vector<Rect> dirty_rects;  // the canvas's other pixels keep their values from earlier frames
  bool is_draft = false;          // rendering the same request again refines it
  bool is_filtered = false;       // the result is available for the whole frame
  MeasurementResults measurements;
  std::exception_ptr read_error;   // a read error, after which a pane still shows the overview
  Clock::duration denoise_time{};  // the time spent waiting for the visible voxels
  Clock::duration draw_time{};
  Clock::time_point finish_time;

  // Whether every pane except the 3D pane has PaneStatus::current.
  bool has_current_planes() const {
    return std::ranges::all_of(panes, [](const RenderedPane& rendered) {
      return rendered.status == PaneStatus::current || rendered.pane.casts_rays();
    });
  }
};

}  // namespace clearslice
