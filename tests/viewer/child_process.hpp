#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <reproc++/reproc.hpp>
#include <string>
#include <vector>

namespace clearslice::test {

// A child process that the destructor terminates. Its stdout and stderr are redirected to `log_path`.
class ChildProcess {
 public:
  ChildProcess(const std::vector<std::string>& command, const std::filesystem::path& log_path);

  int get_pid() { return process_.pid().first; }
  std::optional<int> poll_exit_code();     // empty while the process is running
  void stop_process(reproc::stop method);  // blocks until the process exits

 private:
  reproc::process process_;
};

// Polls `condition` until it is true. Throws an Error that names `description` after a timeout of 90 seconds.
void wait_until(const std::string& description, const std::function<bool()>& condition);

}  // namespace clearslice::test
