#pragma once

#include "app/cli/command.hpp"

namespace clearslice::cli {

Command make_slice_command();
Command make_render_command();

}  // namespace clearslice::cli
