#pragma once

#include <functional>

#include "pipeline/device_pool.hpp"
#include "pipeline/filtered_volume.hpp"

namespace clearslice {

// The data and the back end for exports. It reads and denoises only the requested regions. One thread at a time may
// use it.
class FigureSource {
 public:
  explicit FigureSource(std::shared_ptr<VolumeSource> source, DeviceChoice device = {});

  VolumeSource& get_source() const { return *source_; }
  const DeviceChoice& get_device() const { return device_; }
  const Header& get_header() const { return source_->get_header(); }

  struct SceneRequest {
    const View& view;
    std::optional<FilterSettings> filter;  // with both sigmas; if unset, only the original is available
    std::vector<Box> boxes;                // the disjoint regions that will be read
    bool is_unrounded = false;             // if false, the result is rounded as in a saved file
    double ray_count = 0;                  // the 3D pane's pixel count; for a paged source, `boxes` excludes that pane
    std::optional<FilterSettings> pinned;  // for Pane::uses_pinned
  };

  // Call it before the first of `count` requests, so that an automatic device is chosen for their total cost.
  void set_request_count(int count) { request_count_ = count; }

  // Denoises the requested regions and calls `visit`. If the GPU fails, both are repeated on the CPU, with a notice.
  void visit_scene(const SceneRequest& request, const ProgressCallbacks& progress,
                   const std::function<void(const Scene&)>& visit);

  // The result for view.crop of view.frame, as it would be saved. Throws MemoryLimitError for a paged source.
  Image compute_result(const View& view, const FilterSettings& filter, const ProgressCallbacks& progress);

 private:
  struct FrameCache {
    int frame = -1;
    std::optional<double> noise;
    std::shared_ptr<const Image> overview;
  };

  std::shared_ptr<VolumeSource> source_;
  DeviceChoice device_;
  DevicePool pool_;
  int request_count_ = 1;
  FrameCache cache_;
  std::optional<FilterSettings> filter_;
  std::shared_ptr<const Method> method_;  // for filter_
  std::optional<FilterSettings> pinned_;
  std::shared_ptr<const Method> pinned_method_;
  std::optional<FilteredVolume> volume_;
};

}  // namespace clearslice
