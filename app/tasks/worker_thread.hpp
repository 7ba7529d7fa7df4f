#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace clearslice {

// A thread that runs tasks in FIFO order. Tasks must not throw. The destructor discards tasks that have not started.
class WorkerThread {
 public:
  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    task_posted_.notify_one();
  }

 private:
  void run_tasks(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (task_posted_.wait(lock, stop, [this] { return !tasks_.empty(); }) && !stop.stop_requested()) {
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any task_posted_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { run_tasks(stop); }};
};

}  // namespace clearslice
