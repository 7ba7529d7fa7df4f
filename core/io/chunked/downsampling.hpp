#pragma once

#include "core/image/volume_view.hpp"

namespace clearslice::io {

// Reduces `source` by `factors` of 1 or 2, into the rows from `y_begin` on of each slice of `destination`. A voxel gets
// the mean of its block or, if `is_averaged` is false, the first voxel of that block.
void downsample_rows(const VolumeView& source, glm::ivec3 factors, bool is_averaged,
                     const MutableVolumeView& destination, int y_begin);

}  // namespace clearslice::io
