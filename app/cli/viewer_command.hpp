#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "app/cli/command.hpp"
#include "app/session/document_loader.hpp"

namespace clearslice::cli {

struct ViewerRequest {
  std::vector<OpenRequest> open_requests;  // holds the default sample if no path is given
  bool uses_default_sample = false;
  DeviceChoice device;
  std::size_t memory_bytes = 0;
  std::optional<glm::ivec2> window_size;
  std::optional<float> ui_scale;
  bool prints_settings = false;
};

// The default command. `clearslice` uses it to validate the arguments, and `clearslice-view` to open the window.
Command make_viewer_command(std::function<void(const ViewerRequest&, const ProgressCallbacks&)> run);

// The default command of `clearslice`, which does not link OpenGL. If there is a display, it replaces the process with
// `clearslice-view`, passing `argv`.
Command make_launcher_command(char** argv);

// If `request.uses_default_sample`, writes a comparison of the original and the filtered sample to a new PNG. Otherwise
// throws an Error with `cause`, the reason why no window can open.
void run_headless_fallback(const ViewerRequest& request, const std::string& cause, const ProgressCallbacks& progress);

}  // namespace clearslice::cli
