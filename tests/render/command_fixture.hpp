#pragma once

#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/render/render_fixture.hpp"
#include "tests/support/program.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {

// Provides a temporary directory with scan.nrrd: 20 x 16 x 12 voxels of 2 mm and three frames. The value at world
// position (x, y, z) is x + 2y + 3z + 50 * frame.
class CommandTest : public testing::Test {
 protected:
  CommandTest();

  // Splits `command_line` at spaces. The two arguments after the command are file names in `directory`.
  ProcessResult run_command(const std::string& command_line,
                            const std::vector<std::string>& extra_arguments = {}) const;
  // Runs the command with --force, expects success, and reads its output file.
  Image run_and_read_output(const std::string& command_line,
                            const std::vector<std::string>& extra_arguments = {}) const;
  // Expects `exit_code`, a one-line error that contains `cause`, and no change to the directory listing.
  void expect_failure(const std::string& command_line, int exit_code, const std::string& cause) const;

  TemporaryDirectory directory;
};

}  // namespace clearslice::test
