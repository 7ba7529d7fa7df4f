#include "tests/support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {

std::filesystem::path get_program_path(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

ProcessResult run_program(const std::vector<std::string>& command) {
  const TemporaryDirectory output_directory;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (output_directory / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (output_directory / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = const_cast<char*>(command[i].c_str());

  pid_t pid = 0;
  const int error_code = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error_code) throw Error("cannot start {}: {}", command[0], std::generic_category().message(error_code));
  int status = 0;
  waitpid(pid, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(output_directory / "out"),
          read_file(output_directory / "err")};
}

ProcessResult run_clearslice(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), get_program_path("clearslice"));
  return run_program(arguments);
}

}  // namespace clearslice::test
