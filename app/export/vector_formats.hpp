#pragma once

#include "core/annotation/scene_image.hpp"

// Files that embed an 8-bit RGB or RGBA `image` losslessly, and have `overlays` as vectors and text.
// The page has the image's size at `dpi`.
namespace clearslice {

std::string encode_svg(const Image& image, std::span<const Overlay> overlays, double dpi);
std::string encode_pdf(const Image& image, std::span<const Overlay> overlays, double dpi);

}  // namespace clearslice
