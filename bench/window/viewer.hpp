#pragma once

#include <functional>
#include <optional>

#include "app/session/document_loader.hpp"
#include "app/viewer/application.hpp"

namespace clearslice::bench {

// A viewer with one open file, initialised like clearslice-view. Its frames end at glFinish, without a buffer swap.
class Viewer {
 public:
  explicit Viewer(OpenRequest request);

  Session& get_session() { return session_; }
  Document& get_document() { return session_.get_document(); }
  viewer::Window& get_window() { return application_->get_window(); }
  bool is_on_gpu() const { return session_.services.preview.get_device()->cuda_index.has_value(); }

  void run_until(const std::function<bool()>& is_done);
  // Runs frames until the slice panes are up to date. With `include_3d`, also waits for the final 3D pane.
  void wait_for_frame(bool include_3d = false);
  // Runs frames until no job or preview work remains.
  void wait_until_idle();
  void resize_canvas(glm::ivec2 size);

  struct Latencies {
    double buffer_ms;  // until the render thread has filled the pixel buffer
    double screen_ms;
  };
  // Returns the median latencies from calling `change` until its result is displayed.
  Latencies measure_latency(int run_count, const std::function<void()>& change, bool include_3d = false);

 private:
  viewer::DisplayConnection desktop_;
  Session session_{viewer::DisplayConnection::wake, {}};
  std::optional<viewer::Application> application_;
};

}  // namespace clearslice::bench
