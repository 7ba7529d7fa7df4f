#pragma once

#include "core/annotation/overlay.hpp"

namespace clearslice {

// Draws antialiased overlays onto a target in host memory.
void rasterise_overlays(std::span<const Overlay> overlays, const RenderTarget& target);

}  // namespace clearslice
