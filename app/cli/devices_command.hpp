#pragma once

#include "app/cli/command.hpp"

namespace clearslice::cli {

Command make_devices_command();

}  // namespace clearslice::cli
