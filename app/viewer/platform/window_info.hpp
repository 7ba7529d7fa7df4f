#pragma once

#include <optional>
#include <string>

#include "core/base/clock.hpp"

namespace clearslice::viewer {

// Window state that is not part of the session, for the panels that display it.
struct WindowInfo {
  std::string renderer;
  std::string transport;  // how frames reach OpenGL: "shared PBO" or "host copy"
  std::string sharing_error;
  std::optional<Clock::duration> frame_time;  // from the last preview request until its frame was drawn
  bool hides_names = false;                   // set during a window capture that omits file names
};

}  // namespace clearslice::viewer
