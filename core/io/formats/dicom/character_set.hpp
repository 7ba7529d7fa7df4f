#pragma once

#include <string>
#include <string_view>

namespace clearslice::io {

// Converts a text value to UTF-8. `character_set` is the value of Specific Character Set (0008,0005). Bytes that are
// invalid in that set are copied unchanged.
std::string decode_dicom_text(std::string_view bytes, std::string_view character_set);

}  // namespace clearslice::io
