#include "app/workspace/command_text.hpp"

#include "core/base/text.hpp"
#include "pipeline/filter_job.hpp"

namespace clearslice {

std::string format_filter_command(const Workspace& workspace, const std::optional<Box>& crop,
                                  const std::filesystem::path& output) {
  std::string line = "clearslice filter " + quote_path(workspace.data) + ' ' + quote_path(output);
  for (const std::string& argument : to_arguments(workspace.read)) line += ' ' + quote_argument(argument);
  if (const std::string flags = to_flags(workspace.filter.value()); !flags.empty()) line += ' ' + flags;
  return line + format_crop_option(crop);
}

}  // namespace clearslice
