#pragma once

#include "core/io/base/source_details.hpp"

namespace clearslice::io {

// `bytes` must start with a TIFF header. Returns an empty directory for corrupt data.
TiffDirectory parse_exif(std::string_view bytes);
std::string pack_exif(const TiffDirectory& directory);

// Stores the camera, exposure, date and colour tags of `directory` in `details`, and the print resolution unless it is
// set. Returns the orientation, from 1 to 8.
int import_exif(const TiffDirectory& directory, SourceDetails& details);

// Whether the EXIF tags in `details` include an f-number.
bool is_photograph(const SourceDetails& details);

}  // namespace clearslice::io
