#pragma once

#include "core/io/formats/dicom/attributes.hpp"
#include "core/io/formats/dicom/file.hpp"

// The steps of scan_dicom that interpret attributes.
namespace clearslice::io {

// Sets `file.frames`, except for their fragments, and the properties that all frames share.
void read_frames(const Attributes& top, VoxelType type, DicomFile& file);

// Parses Image Orientation (Patient). Returns nullopt if the two directions are missing or nearly parallel.
std::optional<glm::dmat2x3> parse_orientation(const std::vector<double>& cosines);

FrameKeys read_frame_keys(const FrameAttributes& attributes, std::size_t frame);

// Reads the slope, intercept and padding. The pixel format of `file` must already be set.
Encoding read_frame_encoding(const FrameAttributes& attributes, VoxelType type, DicomFile& file);
// Sets the lookup tables and window of `file`. `attributes` belong to `file.frames[0]`, which must already be set.
void read_tables_and_window(const FrameAttributes& attributes, DicomFile& file);

// If the file is a Siemens or UIH mosaic, replaces its one frame with a frame for each slice.
void unpack_mosaic(const Attributes& top, DicomFile& file);

}  // namespace clearslice::io
