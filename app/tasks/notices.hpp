#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.hpp"
#include "core/base/error.hpp"

namespace clearslice {

// Appends advice to `text` that expresses `remedy` in terms of the viewer's controls.
std::string append_viewer_advice(const std::string& text, const Remedy& remedy);
// Returns the message of `error`, followed by the advice for its remedy.
std::string describe_error(const std::exception_ptr& error);

struct Notice {
  std::string text;
  bool is_error = false;
  std::string button_label;  // the label of the button that calls `accept`
  std::function<void()> accept;
  std::optional<Clock::time_point> expires;  // empty for errors and offers, which stay until dismissed
};

// The notifications shown in the window. Used only on the UI thread.
class Notices {
 public:
  void add_info(std::string text);
  void add_error(const std::exception_ptr& error);
  void add_offer(std::string text, std::string button_label, std::function<void()> accept);
  // Runs `task`, and adds an error notice if it throws. Returns whether it succeeded.
  bool try_run(const std::function<void()>& task);

  void dismiss(std::size_t index);
  void dismiss_all();  // keeps offers, because they cannot be shown again
  // Removes the notices that have expired at `now`, and returns the earliest remaining expiry time.
  std::optional<Clock::time_point> remove_expired(Clock::time_point now);
  const std::vector<Notice>& get_visible() const { return visible_; }
  int get_total_count() const { return total_count_; }  // includes removed notices

  std::function<void(const std::string& message)> on_error;  // if set, called with the text of each error notice

 private:
  void add(Notice notice);

  std::vector<Notice> visible_;
  int total_count_ = 0;
};

}  // namespace clearslice
