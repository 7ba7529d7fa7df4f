#pragma once

#include <atomic>
#include <future>

#include "app/preview/frame_renderer.hpp"
#include "app/tasks/notices.hpp"
#include "app/tasks/ui_task_queue.hpp"
#include "app/tasks/worker_thread.hpp"
#include "pipeline/device_pool.hpp"

namespace clearslice {

struct PreviewDevice {
  std::string name;
  std::optional<int> cuda_index;
  std::string cpu_reason;
};

// The durations in the last preview frames that denoised or drew anything.
struct PreviewTimes {
  std::optional<Clock::duration> denoise_time;  // covers only the visible voxels
  std::optional<Clock::duration> draw_time;
};

// The UI thread's interface to the render thread. One request is in flight at a time, so the next one to start is
// always the newest. If the GPU fails, the preview continues on the CPU.
class Preview {
 public:
  using OpenBackend = std::function<OpenedBackend(const DeviceChoice&)>;

  Preview(UiTaskQueue& ui_tasks, Notices& notices, OpenBackend open_function);
  ~Preview();

  void set_device(const DeviceChoice& choice);
  // Like set_device, but an automatic choice renders on the CPU while the GPU starts, which can take a second.
  void start_device(const DeviceChoice& choice);
  bool is_starting() const { return starting_choice_.has_value(); }
  // Unset while a device is being opened.
  const std::optional<PreviewDevice>& get_device() const { return device_; }
  // Returns the DeviceChoice with which another job opens the same device as the preview.
  DeviceChoice get_device_choice() const;

  // Whether rendering `request` can start now, and would change the image.
  bool needs_render(const PreviewRequest& request) const;
  // The render thread owns `target` until wait_for_frame returns true.
  void start_render(const PreviewRequest& request, const RenderTarget& target);
  // Cancels the in-flight render if `request` differs from its request in more than the cursor.
  void cancel_stale_render(PreviewRequest request);
  // Returns whether the in-flight render ended within `timeout`. Unless it failed, get_frame then returns its result.
  bool wait_for_frame(Clock::duration timeout);
  const PreviewFrame& get_frame() const { return frame_; }
  // Whether no rendering, denoising or inspection remains for `request`.
  bool is_idle(const PreviewRequest& request) const;

  // Calls `read` on the render thread with the last request's scene, then the returned function on the UI thread.
  void inspect_scene(std::function<std::function<void()>(const Scene&, bool is_filtered)> read);

  const FilterCounters& get_counters() const { return counters_; }
  const PreviewTimes& get_times() const { return times_; }

 private:
  void accept_frame(PreviewFrame frame);
  void switch_device(const DeviceChoice& choice, const std::string& cpu_reason);

  // The next four functions run on the render thread.
  void open_device(const DeviceChoice& choice, const std::string& cpu_reason);
  void publish_device(const OpenedBackend& device);
  PreviewFrame render_frame(const PreviewRequest& request, const RenderTarget& target);
  PreviewFrame render_on_device(const OpenedBackend& device, const PreviewRequest& request, const RenderTarget& target);

  UiTaskQueue& ui_tasks_;
  Notices& notices_;
  std::optional<PreviewDevice> device_;
  std::optional<DeviceChoice> starting_choice_;
  int opening_count_ = 0;
  int pending_inspection_count_ = 0;
  std::optional<PreviewRequest> last_request_;
  std::future<PreviewFrame> pending_frame_;
  PreviewFrame frame_;
  PreviewTimes times_;
  std::string last_error_;

  std::atomic<bool> is_stale_ = false;
  std::atomic<bool> is_cancelled_ = false;
  FilterCounters counters_;

  const OpenBackend open_function_;
  std::optional<DevicePool> pool_;
  std::weak_ptr<Backend> published_backend_;
  std::optional<FrameRenderer> renderer_;
  const VolumeSource* last_source_ = nullptr;  // compared, never dereferenced
  WorkerThread worker_;
  std::future<void> gpu_start_;  // its destructor waits for the thread
};

}  // namespace clearslice
