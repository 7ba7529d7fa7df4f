#pragma once

#include <filesystem>
#include <optional>

#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/panes/pane_input.hpp"
#include "app/viewer/platform/frame_target.hpp"
#include "app/viewer/platform/gui.hpp"
#include "app/viewer/platform/image_clipboard.hpp"
#include "app/viewer/state_report.hpp"

namespace clearslice::viewer {

struct WindowOptions {
  std::optional<glm::ivec2> size;
  std::optional<float> scale;        // overrides the display's scale factor
  bool follows_gl_device = true;     // switches the preview to the GPU that owns the OpenGL context
  int injected_sharing_error = 0;    // for tests; see FrameTarget
  std::filesystem::path state_file;  // for tests; see StateReport
};

// The window of a session, and its frame loop.
class Application {
 public:
  Application(Session& session, WindowOptions options);
  ~Application();

  // Runs the frame loop until the session quits. It blocks on events while nothing changes.
  void run();

  // Runs one iteration of the frame loop, without the event wait and the buffer swap. Returns whether it drew.
  bool run_frame();
  Window& get_window() { return window_; }

 private:
  void process_events();
  Area lay_out_panels();
  void draw_canvas(const Area& area);
  void update_preview();
  void receive_preview_frame(Clock::duration timeout);
  void draw_window(glm::ivec2 size);
  void finish_capture(bool is_changing);
  WindowInfo get_window_info() const;

  Session& session_;
  Preview& preview_;
  WindowOptions options_;
  Window window_;
  std::optional<StateReport> report_;
  Gui gui_;
  FrameTarget target_;
  PaneInput pane_input_;
  Dialogs dialogs_;
  ImageClipboard image_clipboard_;

  glm::ivec2 canvas_origin_{0};
  Area layer_drop_area_;
  bool needs_redraw_ = true;  // forces a redraw even if the widgets are unchanged
  bool is_capturing_ = false;
  int stable_frame_count_ = 0;
  std::optional<Clock::time_point> session_deadline_;
  std::optional<Clock::time_point> tooltip_deadline_;
  Clock::time_point preview_request_time_;
  std::optional<Clock::time_point> undrawn_request_time_;  // set from the arrival of a preview frame until it is drawn
  std::optional<Clock::duration> frame_time_;
};

}  // namespace clearslice::viewer
