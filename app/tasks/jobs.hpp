#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "app/tasks/notices.hpp"
#include "app/tasks/ui_task_queue.hpp"
#include "core/base/progress.hpp"

namespace clearslice {

struct Job {
  using Completion = std::function<void()>;

  std::string title;  // shown with the progress bar; a job with an empty title is hidden
  // A new job cancels the other jobs with the same slot, and starts when they have stopped. A job with an empty slot is
  // never superseded.
  std::string slot;
  bool is_save = false;  // quitting waits for this job, or asks for confirmation
  // Runs on a dedicated thread. The returned callback, if any, runs on the UI thread unless the job was cancelled.
  std::function<Completion(const ProgressCallbacks&)> work;
};

// Runs background jobs. Used only on the UI thread. Their exceptions and diagnostics are added to `notices`.
class Jobs {
 public:
  struct Status {
    int id = 0;
    std::string title;
    double progress = 0;
  };

  Jobs(UiTaskQueue& task_queue, Notices& notices);
  ~Jobs();  // cancels all jobs and joins their threads

  void start(Job job);
  void cancel(int id);
  void cancel_slot(const std::string& slot);

  std::vector<Status> list_visible() const;
  bool is_idle() const;
  bool is_saving() const;
  bool has_slot(const std::string& slot) const;

 private:
  struct Entry;
  void launch_job(Entry& entry);
  void finish_job(int id, const Job::Completion& completion);

  UiTaskQueue& task_queue_;
  Notices& notices_;
  std::list<Entry> entries_;
  int last_id_ = 0;
};

}  // namespace clearslice
