#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace clearslice {

// A queue of tasks that any thread can post and the UI thread runs.
class UiTaskQueue {
 public:
  // `wake` interrupts the UI thread's wait for events. It must be callable from any thread.
  explicit UiTaskQueue(std::function<void()> wake) : wake_(std::move(wake)) {}

  void wake() const { wake_(); }

  void post(std::function<void()> task) {
    {
      const std::scoped_lock lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    wake_();
  }

  std::size_t get_completed_count() const { return completed_count_; }

  // Runs the queued tasks. Must be called on the UI thread.
  void run_pending_tasks() {
    std::unique_lock lock(mutex_);
    const auto tasks = std::exchange(tasks_, {});
    lock.unlock();
    completed_count_ += tasks.size();
    for (const auto& task : tasks) task();
  }

 private:
  std::function<void()> wake_;
  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
  std::size_t completed_count_ = 0;
};

}  // namespace clearslice
