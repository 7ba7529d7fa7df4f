#pragma once

#include <functional>

#include "app/preview/preview_frame.hpp"

namespace clearslice {

// Computes the measurements of one frame, and caches the summaries and histograms until their inputs change.
class MeasurementCache {
 public:
  // `has_result` returns whether a box is denoised. Sets every member but MeasurementResults::result.
  const MeasurementResults& update(const Scene& scene, const MeasurementRequest& request,
                                   const std::function<bool(const Box&)>& has_result);

  void invalidate_result();
  void invalidate_histograms() { results_.histograms.reset(); }

 private:
  void update_histograms(const Scene& scene, std::optional<int> channel, bool with_result);
  void update_region_histograms(const Scene& scene, const MeasurementRequest& request, bool with_result);

  MeasurementResults results_;
  std::optional<std::pair<Measurement, int>> histogram_region_;  // and its channel
  std::optional<int> histogram_channel_;
  std::vector<Measurement> regions_;
  Interpolation interpolation_ = Interpolation::linear;
};

}  // namespace clearslice
