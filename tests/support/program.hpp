#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace clearslice::test {

struct ProcessResult {
  int exit_code = 0;  // 128 + the signal number if a signal terminated the process
  std::string out;
  std::string err;
};

// Returns the path of the executable `name` in the test executable's directory.
std::filesystem::path get_program_path(const std::string& name);

// Runs `command` without a shell, searching PATH for the executable, and waits for it to exit.
ProcessResult run_program(const std::vector<std::string>& command);
ProcessResult run_clearslice(std::vector<std::string> arguments);

}  // namespace clearslice::test
