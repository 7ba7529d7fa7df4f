#pragma once

#include <cstddef>

// Files embedded by the build. Each array ends with a null byte, which its size excludes.
namespace clearslice {

extern const unsigned char canvas_vert[];
extern const unsigned char canvas_frag[];
extern const unsigned char roboto_medium[];
extern const std::size_t roboto_medium_size;

}  // namespace clearslice
