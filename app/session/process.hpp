#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/progress.hpp"

// Operating system queries and process control.
namespace clearslice {

bool has_display();
int get_process_id();
bool is_process_running(int process_id);

// Returns the path of clearslice-view, which is installed in the directory of the running executable.
std::filesystem::path get_viewer_path();
// Replaces this process with clearslice-view. Throws Error on failure.
[[noreturn]] void exec_viewer(char** argv);

struct ProcessResult {
  int exit_code = 0;
  std::string output;
};
// Runs `arguments` without a shell and captures the standard output. Kills the process if `progress` is cancelled.
// Returns nullopt if the process cannot be started.
std::optional<ProcessResult> run_process(const std::vector<std::string>& arguments, const ProgressCallbacks& progress);

}  // namespace clearslice
