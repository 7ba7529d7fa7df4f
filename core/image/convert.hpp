#pragma once

#include "core/image/volume_view.hpp"

namespace clearslice {

// Writes the physical values of `source` in the encoding of `destination`, which has the same sample count, rounded to
// nearest. A value outside the range of the type throws an Error instead of being clipped. Padding becomes NaN in a
// floating-point `destination` without padding, and NaN becomes padding in an integer `destination` with padding.
void convert_voxels(const VolumeView& source, const MutableVolumeView& destination);

// Converts between straight and premultiplied alpha. `opaque_alpha` is the opaque value in `source`, which may have
// been converted from another type. Premultiplied floating-point output has an opaque alpha of 1.
void convert_alpha(const VolumeView& source, double opaque_alpha, const MutableVolumeView& destination);

// Copies `box` of `source` to `destination`, which has the size of `box` and the same encoding.
void copy_box(const VolumeView& source, const Box& box, const MutableVolumeView& destination);

}  // namespace clearslice
