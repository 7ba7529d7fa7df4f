#pragma once

#include "app/preview/preview.hpp"
#include "app/session/preferences.hpp"
#include "app/tasks/jobs.hpp"
#include "pipeline/device_report.hpp"

namespace clearslice {

// The facilities that all documents share. `preview` and `jobs` are declared last, so that their threads stop before
// the other members are destroyed.
struct Services {
  Services(std::function<void()> wake, Preview::OpenBackend open)
      : task_queue(std::move(wake)), preview(task_queue, notices, std::move(open)), jobs(task_queue, notices) {}

  // The limit for each document's voxels; 0 derives it from the free memory. Jobs read it, so set it before any starts.
  std::size_t memory_bytes = 0;
  Preferences preferences;
  std::optional<std::vector<DeviceSection>> devices;  // the cache of get_devices
  UiTaskQueue task_queue;
  Notices notices;
  Preview preview;
  Jobs jobs;
};

}  // namespace clearslice
