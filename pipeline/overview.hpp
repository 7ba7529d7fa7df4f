#pragma once

#include "core/io/reader.hpp"

namespace clearslice {

// `coarse` reads a few slices, which suffices for a default view and a histogram. `full` suits the 3D pane.
enum class OverviewDetail { coarse, full };

// A subsampled copy of one frame, at the same world position, in at most `max_bytes` if its shape allows. It
// comes from a reduced level if the file has one.
Image read_overview(Reader& reader, int frame, OverviewDetail detail, std::size_t max_bytes,
                    const ProgressCallbacks& progress);

}  // namespace clearslice
