#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/image/volume_view.hpp"

// Each function decodes one compressed DICOM frame or TIFF tile. The frame must have the size and channel count of
// `destination`, and its samples must be no wider than those of `destination`.
namespace clearslice::io {

// Supports all precisions and lossless JPEG, and does no colour conversion. Returns true for RGB and false for YCbCr,
// as the stream declares, or `stored_as_rgb` if it declares neither.
bool decode_jpeg_frame(std::string_view stream, bool stored_as_rgb, const MutableVolumeView& destination);
void decode_jpeg_ls_frame(std::string_view stream, const MutableVolumeView& destination);
// If `use_all_threads` is set, the frame is decoded in parallel.
void decode_jpeg_2000_frame(std::string_view bytes, bool use_all_threads, const MutableVolumeView& destination);
void decode_rle_frame(std::string_view stream, const MutableVolumeView& destination);

inline Error make_frame_mismatch_error() {
  return Error("the size or bit depth of a compressed frame differs from the header's");
}

}  // namespace clearslice::io
