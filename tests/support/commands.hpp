#pragma once

#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace clearslice::test {

inline Image make_noisy_stripes(const Header& header, unsigned seed = 1) {
  std::mt19937 random(seed);
  return make_image(header, [&](glm::ivec3 index, int) { return 50.0 + 100 * (index.x / 8 % 2) + random() % 40; });
}

class CommandFixture : public FileFixture {
 protected:
  // Runs `command` with bash in the temporary directory. "$0" expands to the clearslice executable.
  ProcessResult run_shell(const std::string& command) const {
    return run_program(
        {"bash", "-c", "cd \"$1\" && " + command, get_program_path("clearslice"), temporary_directory.get_path()});
  }
  ProcessResult run_arguments(const std::string& arguments) const { return run_shell("exec \"$0\" " + arguments); }
  ProcessResult run_filter_command(const std::string& arguments) const {
    return run_arguments("filter --sigma-space 1 --sigma-range 30 " + arguments);
  }
};

MATCHER(succeeds, "") {
  *result_listener << "exit " << arg.exit_code << ": " << arg.err;
  return arg.exit_code == 0;
}

MATCHER_P2(fails_in_one_line, exit_code, substring, "") {
  *result_listener << "exit " << arg.exit_code << ": " << arg.err;
  return arg.exit_code == exit_code && std::ranges::count(arg.err, '\n') == 1 && arg.err.contains(substring);
}

}  // namespace clearslice::test
