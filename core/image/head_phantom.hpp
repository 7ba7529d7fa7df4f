#pragma once

#include "core/image/image.hpp"

namespace clearslice {

// A noise-free head phantom that simulates a contrast-enhanced T1 MRI: int16, 1 mm voxels, LPS.
Image make_head_phantom();

}  // namespace clearslice
