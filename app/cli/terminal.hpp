#pragma once

#include <memory>

#include "core/base/progress.hpp"

namespace clearslice::cli {

// Writes a job's notices to standard error, and a progress bar if that is a terminal. SIGINT, SIGTERM and SIGHUP cancel
// the job, so that it can remove its partial files; a second signal terminates the process.
class Terminal {
 public:
  explicit Terminal(bool is_quiet);
  ~Terminal();

  ProgressCallbacks make_callbacks();

 private:
  class ProgressBar;
  bool is_quiet_;
  std::unique_ptr<ProgressBar> bar_;
};

// Installs `handler` for SIGINT, SIGTERM and SIGHUP. An ignored signal, as under nohup, stays ignored.
void install_interrupt_handler(void (*handler)(int));

// Writes `message` and the advice for `remedy` to standard error as one line: control characters become spaces.
void print_error(const std::string& message, const Remedy& remedy);

}  // namespace clearslice::cli
