#include "bench/window/viewer.hpp"

#include <algorithm>
#include <print>

#include "bench/support/bench.hpp"

namespace clearslice::bench {

Viewer::Viewer(OpenRequest request) {
  session_.services.notices.on_error = [](const std::string& message) {
    std::println(stderr, "{}", message);
    std::_Exit(1);
  };
  session_.services.preview.start_device({});
  open_documents(session_, {std::move(request)});
  application_.emplace(session_, viewer::WindowOptions{.size = glm::ivec2(1600, 1000), .scale = 1});
}

void Viewer::run_until(const std::function<bool()>& is_done) {
  for (double timeout_seconds = 0; !is_done(); timeout_seconds = 0.02) {
    viewer::DisplayConnection::wait_for_events(timeout_seconds);
    if (application_->run_frame()) viewer::Window::finish_drawing();
  }
}

void Viewer::wait_for_frame(bool include_3d) {
  run_until([&] {
    const PreviewFrame& shown = session_.services.preview.get_frame();
    return !shown.panes.empty() && shown.request == session_.make_render_request() && !(include_3d && shown.is_draft) &&
           std::ranges::all_of(shown.panes, [&](const RenderedPane& painted) {
             return painted.status == PaneStatus::current || (painted.pane.id == PaneId::volume && !include_3d);
           });
  });
}

void Viewer::wait_until_idle() {
  run_until([this] {
    return session_.documents.get_active() && session_.services.jobs.is_idle() &&
           session_.services.preview.is_idle(session_.make_render_request());
  });
}

void Viewer::resize_canvas(glm::ivec2 size) {
  wait_until_idle();
  get_window().resize(get_window().size() + size - session_.interaction.canvas_size);
  run_until([&] { return session_.interaction.canvas_size == size; });
  wait_until_idle();
}

Viewer::Latencies Viewer::measure_latency(int run_count, const std::function<void()>& change, bool include_3d) {
  std::vector<double> buffer;
  const double screen = measure_median(run_count, [&] {
    const Clock::time_point start = Clock::now();
    change();
    wait_for_frame(include_3d);
    buffer.push_back(get_elapsed_ms(start, session_.services.preview.get_frame().finish_time));
    return get_elapsed_ms(start);
  });
  std::ranges::sort(buffer);
  return {buffer[buffer.size() / 2], screen};
}

}  // namespace clearslice::bench
