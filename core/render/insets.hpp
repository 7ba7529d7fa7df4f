#pragma once

#include "core/render/panes.hpp"

namespace clearslice {

// Adds an inset for each of the first four inset annotations whose rectangle is parallel to `pane` and inside it. They
// sample only voxels that `pane` samples.
void add_insets(Pane& pane, const View& view);

// Adds a navigator if much of the data lies outside `pane`. `scale` is that of the overlays.
void add_navigator(Pane& pane, const Header& header, float scale);

// The inset of a split pane is split in its middle.
Pane make_inset_pane(const Pane& pane, const Inset& inset);

}  // namespace clearslice
