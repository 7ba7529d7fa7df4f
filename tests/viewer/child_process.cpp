#include "tests/viewer/child_process.hpp"

#include <chrono>
#include <thread>

#include "core/base/error.hpp"

namespace clearslice::test {

ChildProcess::ChildProcess(const std::vector<std::string>& command, const std::filesystem::path& log_path) {
  std::filesystem::remove(log_path);
  reproc::options options;
  options.redirect.out = {.type = reproc::redirect::path_, .path = log_path.c_str()};
  options.redirect.err.type = reproc::redirect::stdout_;
  options.stop = {{reproc::stop::terminate, std::chrono::seconds(10)}, {reproc::stop::kill, reproc::infinite}};
  if (const auto error = process_.start(command, options))
    throw Error("cannot start {}: {}", command[0], error.message());
}

std::optional<int> ChildProcess::poll_exit_code() {
  const auto [code, error] = process_.wait({});
  return error ? std::nullopt : std::optional(code);
}

void ChildProcess::stop_process(reproc::stop method) { process_.stop({{method, std::chrono::seconds(90)}}); }

void wait_until(const std::string& description, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(90);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw Error("timed out after 90 s waiting for {}", description);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace clearslice::test
