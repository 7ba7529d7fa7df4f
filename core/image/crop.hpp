#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/image/image.hpp"

namespace clearslice {

// Parses half-open index ranges, "X0:X1,Y0:Y1,Z0:Z1". An omitted begin is 0, and an omitted end or z range extends to
// the end of the data; see resolve_box. Throws UsageError.
Box parse_box(std::string_view text);
std::string format_box(const Box& box);

// Returns `box` with its omitted ends replaced by `size`. Throws UsageError if it exceeds `size`. `subject` names it.
Box resolve_box(Box box, glm::ivec3 size, std::string_view subject);

// Like resolve_box. Without a `crop`, it is the whole frame.
Box resolve_crop(const std::optional<Box>& crop, glm::ivec3 size);

Image crop_voxels(const VolumeView& voxels, const Box& box);

// The size and geometry of the part `box` of the data, at the same world position. Other members are copied.
Header crop_header(Header header, const Box& box);

}  // namespace clearslice
