#pragma once

#include <cstdint>
#include <vector>

namespace clearslice::viewer {

// Renders the application icon as `size` x `size` RGBA pixels: a disc with one noisy half and one smooth half.
std::vector<std::uint8_t> render_icon(int size);

}  // namespace clearslice::viewer
