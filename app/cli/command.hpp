#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/progress.hpp"

namespace clearslice::cli {

// A flag ("--size") or a positional argument ("IN"). Commands declare their options with this type, so that only
// command.cpp compiles CLI11.
struct Option {
  std::string name;
  std::string syntax;  // the value format; empty for a boolean flag, whose `set_value` receives "true"
  std::string help;
  std::function<void(const std::string& text)> set_value;  // may throw UsageError
  bool is_repeatable = false;
  bool is_required = false;
  bool is_ordered = false;  // `set_value` is called in command-line order, before that of the other options
};

// Returns an Option::set_value callback that assigns parse(text) to `target`, which must outlive the callback.
template <class Value, class Parser = std::identity>
auto make_setter(Value& target, Parser parse = {}) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}

// Like make_setter, for a boolean flag.
inline auto make_flag_setter(bool& flag) {
  return [&flag](const std::string&) { flag = true; };
}

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

// Every command also accepts --quiet. The callbacks passed to `run` write progress and notices to standard error, and
// report cancellation after Ctrl+C.
struct Command {
  std::string name;  // empty for the default command
  std::string help;
  std::vector<OptionGroup> groups;
  std::function<void(const ProgressCallbacks&)> run;
};

// Parses `argv`, runs the selected command and prints any error as one line. Returns the exit code.
int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace clearslice::cli
