#pragma once

#include <functional>
#include <string>

#include "core/base/error.hpp"

namespace clearslice {

// A non-fatal message for the user.
struct Diagnostic {
  std::string text;
  Remedy remedy;
};

// Cancellation, progress and notice callbacks of a long job. Each may be empty. `is_cancelled` may be called
// concurrently; the other two may be called from any thread, but not concurrently.
struct ProgressCallbacks {
  std::function<bool()> is_cancelled;
  std::function<void(double fraction)> on_progress;
  std::function<void(const Diagnostic&)> on_notice;

  void throw_if_cancelled() const {
    if (is_cancelled && is_cancelled()) throw Cancelled();
  }
  void report_progress(double fraction) const {
    throw_if_cancelled();
    if (on_progress) on_progress(fraction);
  }
  void report_notice(const std::string& text, const Remedy& remedy = {}) const {
    if (on_notice) on_notice({text, remedy});
  }

  // Callbacks that map a subtask's progress from [0, 1] to [begin, end]. They must not outlive this object.
  ProgressCallbacks make_subrange(double begin, double end) const {
    return {is_cancelled, [this, begin, end](double fraction) { report_progress(begin + (end - begin) * fraction); },
            on_notice};
  }
};

}  // namespace clearslice
