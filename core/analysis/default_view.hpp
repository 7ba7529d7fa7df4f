#pragma once

#include "core/image/volume_view.hpp"
#include "core/render/view.hpp"

namespace clearslice {

// The initial view of an image. It samples a bounded number of voxels of `frame`, so it takes milliseconds.
View make_default_view(const Header& header, const VolumeView& frame);

// A display range from the percentiles of `channel`, or if that is unset, of all colours or a vector's magnitude.
ValueRange compute_automatic_range(const Header& header, const VolumeView& frame, std::optional<int> channel);

}  // namespace clearslice
