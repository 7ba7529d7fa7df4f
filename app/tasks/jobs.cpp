#include "app/tasks/jobs.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace clearslice {

struct Jobs::Entry {
  int id;
  Job job;
  std::atomic<bool> cancelled = false;
  std::atomic<double> progress = 0;
  std::jthread thread;  // not joinable while the job is queued for its slot
};

Jobs::Jobs(UiTaskQueue& task_queue, Notices& notices) : task_queue_(task_queue), notices_(notices) {}

Jobs::~Jobs() {
  for (Entry& entry : entries_) entry.cancelled = true;
}

void Jobs::start(Job job) {
  cancel_slot(job.slot);
  const bool is_queued = has_slot(job.slot);
  Entry& entry = entries_.emplace_back(++last_id_, std::move(job));
  if (!is_queued) launch_job(entry);
}

void Jobs::cancel(int id) {
  const auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry == entries_.end()) return;
  entry->cancelled = true;
  if (!entry->thread.joinable()) entries_.erase(entry);
}

void Jobs::cancel_slot(const std::string& slot) {
  if (slot.empty()) return;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const Entry& entry = *next++;
    if (entry.job.slot == slot) cancel(entry.id);
  }
}

std::vector<Jobs::Status> Jobs::list_visible() const {
  std::vector<Status> statuses;
  for (const Entry& entry : entries_) {
    if (!entry.job.title.empty() && !entry.cancelled) statuses.push_back({entry.id, entry.job.title, entry.progress});
  }
  return statuses;
}

bool Jobs::is_idle() const { return entries_.empty(); }

bool Jobs::is_saving() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.job.is_save; });
}

bool Jobs::has_slot(const std::string& slot) const {
  return !slot.empty() && std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.job.slot == slot; });
}

void Jobs::launch_job(Entry& entry) {
  entry.thread = std::jthread([this, &entry] {
    const ProgressCallbacks progress{
        .is_cancelled = [&entry] { return entry.cancelled.load(); },
        .on_progress = [&entry](double fraction) { entry.progress = fraction; },
        .on_notice =
            [this](const Diagnostic& notice) {
              task_queue_.post([this, notice] { notices_.add_info(append_viewer_advice(notice.text, notice.remedy)); });
            }};
    Job::Completion completion;
    try {
      completion = entry.job.work(progress);
    } catch (const std::exception&) {
      completion = [error = std::current_exception()] { std::rethrow_exception(error); };
    }
    task_queue_.post([this, id = entry.id, completion = std::move(completion)] { finish_job(id, completion); });
  });
}

void Jobs::finish_job(int id, const Job::Completion& completion) {
  const auto entry = std::ranges::find(entries_, id, &Entry::id);
  const bool cancelled = entry->cancelled;
  const std::string slot = entry->job.slot;
  entries_.erase(entry);
  for (Entry& queued : entries_) {
    if (queued.job.slot == slot && !queued.thread.joinable()) launch_job(queued);
  }
  if (completion && !cancelled) notices_.try_run(completion);
}

}  // namespace clearslice
