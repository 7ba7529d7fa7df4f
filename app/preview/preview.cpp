#include "app/preview/preview.hpp"

#include <algorithm>

#include "pipeline/memory.hpp"

namespace clearslice {

Preview::Preview(UiTaskQueue& ui_tasks, Notices& notices, OpenBackend open_function)
    : ui_tasks_(ui_tasks), notices_(notices), open_function_(std::move(open_function)) {}

Preview::~Preview() = default;

void Preview::set_device(const DeviceChoice& choice) {
  starting_choice_.reset();
  switch_device(choice, "");
}

void Preview::start_device(const DeviceChoice& choice) {
  if (choice.kind != DeviceChoice::Kind::automatic) return set_device(choice);
  starting_choice_ = choice;
  switch_device({DeviceChoice::Kind::cpu}, "the GPU is starting");
  gpu_start_ = std::async(std::launch::async, [this, choice] {
    // The driver's state outlives the back end, so the next opening is fast. An automatic choice does not throw.
    open_function_(choice);
    ui_tasks_.post([this] {
      if (starting_choice_) set_device(DeviceChoice(*starting_choice_));
    });
  });
}

void Preview::switch_device(const DeviceChoice& choice, const std::string& cpu_reason) {
  device_.reset();
  ++opening_count_;
  worker_.post([=, this] { open_device(choice, cpu_reason); });
}

DeviceChoice Preview::get_device_choice() const {
  if (starting_choice_) return *starting_choice_;
  if (!device_ || !device_->cuda_index) return {DeviceChoice::Kind::cpu};
  return {DeviceChoice::Kind::automatic, device_->cuda_index};  // `automatic` allows a fallback to the CPU
}

bool Preview::needs_render(const PreviewRequest& request) const {
  return device_ && !pending_frame_.valid() && (is_stale_ || frame_.is_draft || request != last_request_);
}

bool Preview::is_idle(const PreviewRequest& request) const {
  const bool has_result = !frame_.request.filter || frame_.is_filtered;
  return device_ && !starting_choice_ && !pending_frame_.valid() && pending_inspection_count_ == 0 && has_result &&
         !needs_render(request);
}

void Preview::start_render(const PreviewRequest& request, const RenderTarget& target) {
  is_cancelled_ = false;
  last_request_ = request;
  is_stale_ = false;
  const auto task =
      std::make_shared<std::packaged_task<PreviewFrame()>>([=, this] { return render_frame(request, target); });
  pending_frame_ = task->get_future();
  worker_.post([this, task] {
    (*task)();
    ui_tasks_.wake();
  });
}

void Preview::cancel_stale_render(PreviewRequest request) {
  if (!pending_frame_.valid() || !last_request_) return;
  request.measurements.cursor = last_request_->measurements.cursor;
  if (request != last_request_) is_cancelled_ = true;
}

void Preview::accept_frame(PreviewFrame frame) {
  const bool has_new_filter = frame.request.filter && frame.request.filter != frame_.request.filter;
  if (has_new_filter)
    times_.denoise_time = frame.has_current_planes() && !frame.request.source->is_paged()
                              ? std::optional(frame.denoise_time)
                              : std::nullopt;
  if (!frame.dirty_rects.empty()) times_.draw_time = frame.draw_time;
  if (frame.read_error && get_error_message(frame.read_error) != last_error_) {
    last_error_ = get_error_message(frame.read_error);
    notices_.add_error(frame.read_error);
  }
  frame_ = std::move(frame);
}

bool Preview::wait_for_frame(Clock::duration timeout) {
  if (!pending_frame_.valid() || pending_frame_.wait_for(timeout) != std::future_status::ready) return false;
  try {
    accept_frame(pending_frame_.get());
  } catch (const std::exception&) {
    frame_ = {};
    notices_.add_error(std::current_exception());
  }
  return true;
}

void Preview::inspect_scene(std::function<std::function<void()>(const Scene&, bool)> read) {
  ++pending_inspection_count_;
  worker_.post([this, read = std::move(read)] {
    try {
      if (renderer_) {
        const Scene scene = renderer_->make_scene();
        ui_tasks_.post(read(scene, renderer_->has_result(make_box(scene.header.size))));
      }
    } catch (const std::exception&) {
      ui_tasks_.post([this, exception = std::current_exception()] { notices_.add_error(exception); });
    }
    ui_tasks_.post([this] { --pending_inspection_count_; });
  });
}

void Preview::open_device(const DeviceChoice& choice, const std::string& cpu_reason) {
  renderer_.reset();
  pool_.emplace(std::vector{choice}, 1,
                [this](const DeviceChoice& selected, double) { return open_function_(selected); });
  try {
    pool_->open(0, {});
  } catch (const DeviceError& error) {
    ui_tasks_.post([this, exception = std::current_exception()] { notices_.add_error(exception); });
    return open_device({DeviceChoice::Kind::cpu}, error.what());
  }
  ui_tasks_.post([this] { --opening_count_; });
  const auto publish_with_reason = [&](OpenedBackend device) {
    if (!cpu_reason.empty()) device.cpu_reason = cpu_reason;
    publish_device(device);
  };
  pool_->run(publish_with_reason, {});
}

void Preview::publish_device(const OpenedBackend& device) {
  published_backend_ = device.backend;
  ui_tasks_.post([this, description = PreviewDevice{device.backend->get_name(), device.cuda_index, device.cpu_reason}] {
    if (opening_count_ == 0) device_ = description;
    last_request_.reset();
  });
}

PreviewFrame Preview::render_frame(const PreviewRequest& request, const RenderTarget& target) {
  if (std::exchange(last_source_, request.source.get()) != request.source.get()) {
    renderer_.reset();
    release_freed_memory();
  }
  if (!request.source) return {};
  PreviewFrame frame;
  const auto post_notice = [this](const Diagnostic& notice) {
    ui_tasks_.post([this, notice] { notices_.add_info(notice.text); });
  };
  pool_->run([&](const OpenedBackend& device) { frame = render_on_device(device, request, target); },
             {.on_notice = post_notice});
  return frame;
}

PreviewFrame Preview::render_on_device(const OpenedBackend& device, const PreviewRequest& request,
                                       const RenderTarget& target) {
  // After a fallback, `target` may be in the failed GPU's memory, so the UI thread has to repeat the request.
  if (device.backend != published_backend_.lock()) {
    publish_device(device);
    is_stale_ = true;
    return {};
  }
  if (target.is_on_device && !device.cuda_index) return {};
  try {
    if (!renderer_ || !renderer_->can_render(request)) {
      renderer_.emplace(device, request, counters_, [this] {
        is_stale_ = true;
        ui_tasks_.wake();
      });
    }
    // Cancellation takes effect only after `delay`, so that file reads can finish during a slider drag.
    const auto delay = std::chrono::milliseconds(request.source->is_paged() ? 100 : 0);
    const auto is_cancelled = [this, deadline = Clock::now() + delay] {
      return is_cancelled_ && Clock::now() > deadline;
    };
    return renderer_->render(request, target, {is_cancelled});
  } catch (const std::exception&) {
    renderer_.reset();
    is_stale_ = false;  // repeating the request would fail again
    throw;
  }
}

}  // namespace clearslice
