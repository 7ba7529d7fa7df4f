#include <atomic>
#include <csignal>
#include <cstdlib>
#include <print>
#include <thread>

#include "app/cli/terminal.hpp"
#include "app/cli/viewer_command.hpp"
#include "app/viewer/application.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

std::atomic_flag signalled;  // global, because a signal handler takes no context argument

void handle_signal(int signal_number) {
  std::signal(signal_number, SIG_DFL);
  signalled.test_and_set();
  signalled.notify_all();
}

// A termination signal quits without a prompt: unfinished saves remove their files, and the recovery files are kept.
class QuitOnSignal {
 public:
  explicit QuitOnSignal(Session& session)
      : watcher_([&session] {
          signalled.wait(false);
          session.services.task_queue.post([&session] {
            session.recovery.keep_files_on_exit(session.documents);
            session.interaction.should_quit = true;
          });
        }) {
    cli::install_interrupt_handler(handle_signal);
  }
  ~QuitOnSignal() { handle_signal(SIGINT); }

 private:
  std::jthread watcher_;
};

WindowOptions make_window_options(const cli::ViewerRequest& request) {
  WindowOptions options{request.window_size, request.ui_scale, request.device.kind == DeviceChoice::Kind::automatic};
  if (const char* error = std::getenv("CLEARSLICE_TEST_PBO_ERROR"))
    options.injected_sharing_error = parse_integer(error);
  if (const char* path = std::getenv("CLEARSLICE_TEST_STATE")) options.state_file = path;
  return options;
}

// The device is opened and the files are loaded concurrently with the creation of the window.
void run_viewer(const cli::ViewerRequest& request) {
  const DisplayConnection desktop;
  Session session(DisplayConnection::wake, get_config_directory());
  session.services.notices.on_error = [](const std::string& message) {
    std::println(stderr, "clearslice: {}", message);
  };
  session.services.memory_bytes = request.memory_bytes;
  session.services.preview.start_device(request.device);
  open_documents(session, request.open_requests);
  const QuitOnSignal watcher(session);
  Application(session, make_window_options(request)).run();
  if (const auto& document = session.documents.get_active();
      request.prints_settings && document && document->settings.filter)
    std::println("{}", to_flags(*document->settings.filter));
}

// Prints the two lines that describe_display parses.
void print_display(const ProgressCallbacks&) {
  const DisplayConnection desktop;
  const Window window(glm::ivec2(1), false);
  Notices ignored_notices;
  FrameTarget target(ignored_notices, 0);
  target.acquire({1, 1}, cuda::get_gl_context_device().value_or(0));
  target.release({});
  std::println("{}\n{}", window.get_renderer_name(), target.get_sharing_error());
}

}  // namespace
}  // namespace clearslice::viewer

int main(int argc, char** argv) {
  using namespace clearslice;
  const auto start_viewer = [](const cli::ViewerRequest& request, const ProgressCallbacks& progress) {
    try {
      viewer::run_viewer(request);
    } catch (const viewer::NoDisplayError& error) {
      cli::run_headless_fallback(request, error.what(), progress);
    }
  };
  return cli::run_command_line(
      {cli::make_viewer_command(start_viewer),
       {"display", "Prints what `clearslice devices` says of the display", {}, viewer::print_display}},
      argc, argv);
}
