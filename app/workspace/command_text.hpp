#pragma once

#include "app/workspace/workspace.hpp"

namespace clearslice {

// Returns the `clearslice filter` command line that reproduces the result, quoted for a POSIX shell. `workspace.filter`
// must be set.
std::string format_filter_command(const Workspace& workspace, const std::optional<Box>& crop,
                                  const std::filesystem::path& output);

}  // namespace clearslice
