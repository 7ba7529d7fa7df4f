#pragma once

#include "app/cli/command.hpp"
#include "core/io/read_options.hpp"
#include "core/io/writer.hpp"

namespace clearslice::cli {

// Each option writes to the object passed by reference, which must outlive it.
OptionGroup make_read_options(ReadOptions& options);
Option make_force_option(OutputRules& rules);
Option make_type_option(WriteOptions& options);
Option make_format_option(WriteOptions& options);
Option make_crop_option(std::optional<Box>& crop);
Option make_path_argument(std::string name, std::string help,
                          std::filesystem::path& path);  // a required positional argument

}  // namespace clearslice::cli
