#include "app/session/process.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <reproc++/reproc.hpp>

#ifdef _WIN32
#include <process.h>
// Declared here because the macros of <windows.h> would leak into the other files of the unity build.
extern "C" __declspec(dllimport) unsigned long __stdcall GetProcessVersion(unsigned long process_id);
#else
#include <unistd.h>

#include <csignal>
#endif

namespace clearslice {

#ifdef _WIN32
bool has_display() { return true; }
int get_process_id() { return _getpid(); }
bool is_process_running(int process_id) { return GetProcessVersion(process_id) != 0; }
std::filesystem::path get_viewer_path() {
  return std::filesystem::path(_pgmptr).replace_filename("clearslice-view.exe");
}
#else
bool has_display() {
  const auto is_set = [](const char* value) { return value && *value; };
  return is_set(std::getenv("DISPLAY")) || is_set(std::getenv("WAYLAND_DISPLAY"));
}
int get_process_id() { return getpid(); }
bool is_process_running(int process_id) { return kill(process_id, 0) == 0; }
std::filesystem::path get_viewer_path() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("clearslice-view");
}
#endif

void exec_viewer(char** argv) {
  std::string viewer = get_viewer_path().string();
#ifdef _WIN32
  argv[0] = viewer.data();
  reproc::options options;
  options.redirect.parent = true;
  if (reproc::process child; !child.start(argv, options)) std::exit(child.wait(reproc::infinite).first);
#else
  execv(viewer.data(), argv);
#endif
  throw Error("cannot execute {}: {}", viewer, std::strerror(errno));
}

std::optional<ProcessResult> run_process(const std::vector<std::string>& arguments, const ProgressCallbacks& progress) {
  reproc::options options;
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  options.redirect.err.type = reproc::redirect::discard;
  reproc::process child;
  if (child.start(arguments, options)) return std::nullopt;

  std::string output;
  for (std::error_code closed; !closed;) {
    progress.throw_if_cancelled();
    const auto [events, poll_error] = child.poll(reproc::event::out, reproc::milliseconds(100));
    closed = poll_error;
    if (closed || events == 0) continue;
    std::array<std::uint8_t, 1024> buffer{};
    const auto [count, read_error] = child.read(reproc::stream::out, buffer.data(), buffer.size());
    closed = read_error;
    if (!closed) output.append(buffer.begin(), buffer.begin() + count);
  }
  return ProcessResult{child.wait(reproc::infinite).first, output};
}

}  // namespace clearslice
