#include "app/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <span>
#include <utility>

#include "app/cli/terminal.hpp"

namespace clearslice::cli {
namespace {

void add_option(CLI::App& app, const std::string& group, const Option& option) {
  const auto set_value = [&option](const std::string& text) {
    try {
      if (text.empty()) throw UsageError("the value is empty");
      option.set_value(text);
    } catch (UsageError& error) {
      error.add_context(option.name);
      throw;
    }
  };
  const bool is_flag = option.name.starts_with('-');
  CLI::Option* cli_option = nullptr;
  if (is_flag && option.syntax.empty()) {
    cli_option = app.add_flag_callback(option.name, [set_value] { set_value("true"); }, option.help);
  } else {
    const auto set_values = [set_value](const CLI::results_t& texts) {
      for (const std::string& text : texts) set_value(text);
      return true;
    };
    cli_option = app.add_option(option.name, set_values, option.help)->type_name(option.syntax);
    if (option.is_repeatable) cli_option->take_all();
    if (option.is_repeatable && !is_flag) cli_option->expected(0, -1)->allow_extra_args();
  }
  cli_option->trigger_on_parse(option.is_ordered);
  cli_option->required(option.is_required);
  if (is_flag) cli_option->group(group);
}

// The arguments after "--" are paths. CLI11 would pass them from a subcommand to its parent, so the separator is
// removed, and a path that would parse as an option or a command gets the prefix "./". CLI11 expects reverse order.
std::vector<std::string> collect_arguments(const std::vector<Command>& commands, std::span<const char* const> argv) {
  std::vector<std::string> arguments;
  bool has_separator = false;
  for (const std::string_view argument : argv.subspan(1)) {
    if (argument == "--" && !std::exchange(has_separator, true)) continue;
    const bool is_ambiguous =
        argument.starts_with('-') || (!argument.empty() && std::ranges::contains(commands, argument, &Command::name));
    arguments.emplace_back(has_separator && is_ambiguous ? "./" : "").append(argument);
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// Must be called from an exception handler. Returns `exit_code`.
int report_current_exception(int exit_code) {
  print_error(get_error_message(std::current_exception()), get_remedy(std::current_exception()));
  return exit_code;
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Clearslice: denoises and shows images and volumes", "clearslice");
  app.set_version_flag("--version", "clearslice " CLEARSLICE_VERSION);
  app.require_subcommand(0, 1);
  bool is_quiet = false;
  const Command* selected = nullptr;
  for (const Command& command : commands) {
    CLI::App& parser = command.name.empty() ? app : *app.add_subcommand(command.name, command.help);
    for (const OptionGroup& group : command.groups) {
      for (const Option& option : group.options) add_option(parser, group.title, option);
    }
    parser.add_flag("--quiet", is_quiet, "Prints no progress and no notices")->group("Run");
    parser.final_callback([&selected, &command] { selected = selected ? selected : &command; });
  }

  try {
    app.parse(collect_arguments(commands, std::span(argv, argc)));
    if (!selected) throw UsageError("no command was given; see clearslice --help");
    Terminal terminal(is_quiet);
    selected->run(terminal.make_callbacks());
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError&) {
    return report_current_exception(2);
  } catch (const UsageError&) {
    return report_current_exception(2);
  } catch (const std::exception&) {
    return report_current_exception(1);
  }
}

}  // namespace clearslice::cli
