#pragma once

#include <functional>
#include <vector>

#include "core/image/image.hpp"

namespace clearslice::test {

Header make_image_header(glm::ivec3 size, VoxelType type = VoxelType::float32, int channel_count = 1);

// Calls `get_value` for each physical value, in storage order. Its `channel` argument is
// frame * header.channel_count + channel index.
Image make_image(const Header& header, const std::function<double(glm::ivec3 index, int channel)>& get_value);

// Returns the physical values of `voxels` in storage order.
std::vector<double> get_physical_values(const VolumeView& voxels);

}  // namespace clearslice::test
