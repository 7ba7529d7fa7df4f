#pragma once

#include "app/cli/command.hpp"

namespace clearslice::cli {

Command make_info_command();
Command make_filter_command();
Command make_convert_command();
Command make_threshold_command();
Command make_noise_command();

}  // namespace clearslice::cli
