#include "app/cli/terminal.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "app/cli/remedies.hpp"
#include "core/base/text.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace clearslice::cli {
namespace {

std::atomic<bool> is_interrupted;  // global, because a signal handler receives no context

void handle_signal(int signal_number) {
  is_interrupted = true;
  std::signal(signal_number, SIG_DFL);
}

}  // namespace

// Stays hidden for the first 300 ms, so that short jobs show no progress bar.
class Terminal::ProgressBar {
 public:
  ~ProgressBar() { erase(); }

  void show_progress(double fraction) {
    if (fraction >= 1) return erase();
    const auto now = std::chrono::steady_clock::now();
    if (now < next_update_) return;
    next_update_ = now + std::chrono::milliseconds(100);
    bar_.set_progress(static_cast<std::size_t>(100 * fraction));
    is_visible_ = true;
  }

  void erase() {
    if (std::exchange(is_visible_, false)) std::cerr << "\r\033[K" << std::flush;
  }

 private:
  indicators::ProgressBar bar_{indicators::option::BarWidth{30}, indicators::option::ShowPercentage{true},
                               indicators::option::ShowRemainingTime{true}, indicators::option::Stream{std::cerr}};
  std::chrono::steady_clock::time_point next_update_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  bool is_visible_ = false;
};

Terminal::Terminal(bool is_quiet) : is_quiet_(is_quiet) {
  if (!is_quiet && isatty(fileno(stderr))) bar_ = std::make_unique<ProgressBar>();
  install_interrupt_handler(handle_signal);
#ifndef _WIN32
  std::signal(SIGXFSZ, SIG_IGN);  // exceeding the file size limit then fails the write instead of the process
#endif
}

Terminal::~Terminal() = default;

ProgressCallbacks Terminal::make_callbacks() {
  return {.is_cancelled = [] { return is_interrupted.load(); },
          .on_progress =
              [this](double fraction) {
                if (bar_) bar_->show_progress(fraction);
              },
          .on_notice =
              [this](const Diagnostic& notice) {
                if (bar_) bar_->erase();
                if (!is_quiet_) std::cerr << to_single_line(append_advice(notice.text, notice.remedy)) + "\n";
              }};
}

void install_interrupt_handler(void (*handler)(int)) {
  const auto install_handler = [handler](int signal_number) {
    if (std::signal(signal_number, handler) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  };
  install_handler(SIGINT);
  install_handler(SIGTERM);
#ifdef SIGHUP
  install_handler(SIGHUP);
#endif
}

void print_error(const std::string& message, const Remedy& remedy) {
  std::cerr << "clearslice: " + to_single_line(append_advice(message, remedy)) + "\n";
}

}  // namespace clearslice::cli
