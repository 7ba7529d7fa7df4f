#pragma once

#include <filesystem>
#include <string>

#include "app/session/session.hpp"
#include "app/viewer/platform/window_info.hpp"
#include "app/viewer/widgets/widget_rects.hpp"

namespace clearslice::viewer {

// Writes the window's state to a file of "key=value" lines, for tests that control the viewer from another process.
class StateReport {
 public:
  explicit StateReport(std::filesystem::path path) : path_(std::move(path)) {}

  WidgetRects& get_widget_rects() { return widget_rects_; }
  // `is_stable`: the last frames changed nothing. `is_sleeping`: only an event will start another frame.
  void write(const Session& session, const WindowInfo& window_info, glm::ivec2 canvas_origin, bool is_stable,
             bool is_sleeping);

 private:
  std::filesystem::path path_;
  WidgetRects widget_rects_;
  int iteration_count_ = 0;
  int pause_count_ = 0;
  int last_frame_ = 0;
};

}  // namespace clearslice::viewer
