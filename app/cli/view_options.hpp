#pragma once

#include "app/cli/command.hpp"
#include "app/workspace/view_request.hpp"

namespace clearslice::cli {

// The options write to `request`, which must outlive them. apply_view_request interprets it.
OptionGroup make_plane_options(ViewRequest& request);    // select the values to sample
OptionGroup make_display_options(ViewRequest& request);  // select how the values are displayed
OptionGroup make_layer_options(ViewRequest& request);

}  // namespace clearslice::cli
