#pragma once

#include <string>
#include <string_view>

#include "core/image/image.hpp"

namespace clearslice::io {

// The bytes of a PNG file. `image` is 2D, with up to 4 channels of 8 or 16 bits.
std::string encode_png(const Image& image);

std::string format_png_chunk(std::string_view type, std::string_view data);

}  // namespace clearslice::io
