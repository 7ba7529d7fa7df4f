#include "tests/render/command_fixture.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace clearslice::test {

CommandTest::CommandTest() {
  Header header = make_image_header({20, 16, 12});
  header.frame_count = 3;
  header.geometry = {.spacing = glm::dvec3(2), .unit = LengthUnit::mm, .is_patient_space = true};
  write_image(directory / "scan.nrrd",
              make_image(header, [](glm::ivec3 i, int frame) { return 2 * (i.x + 2 * i.y + 3 * i.z) + 50 * frame; }));
}

ProcessResult CommandTest::run_command(const std::string& command_line,
                                       const std::vector<std::string>& extra_arguments) const {
  std::vector<std::string> arguments;
  for (const std::string_view word : split(command_line, ' ')) arguments.emplace_back(word);
  for (const int i : {1, 2}) arguments[i] = directory / arguments[i];
  arguments.append_range(extra_arguments);
  return run_clearslice(arguments);
}

Image CommandTest::run_and_read_output(const std::string& command_line,
                                       const std::vector<std::string>& extra_arguments) const {
  const ProcessResult outcome = run_command(command_line + " --force", extra_arguments);
  EXPECT_EQ(outcome.exit_code, 0) << command_line << ": " << outcome.err;
  return read_image(directory / std::string(split(command_line, ' ')[2]));
}

void CommandTest::expect_failure(const std::string& command_line, int exit_code, const std::string& cause) const {
  const std::vector<std::string> initial_listing = directory.list_paths();
  const ProcessResult outcome = run_command(command_line);
  EXPECT_EQ(outcome.exit_code, exit_code) << command_line;
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause)) << command_line;
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  EXPECT_EQ(directory.list_paths(), initial_listing) << command_line;
}

}  // namespace clearslice::test
