#pragma once

#include "core/io/base/encoder.hpp"
#include "core/io/formats/dicom/series.hpp"

namespace clearslice::io {

// The parameters of one file of an output series.
struct DicomOutput {
  const Target& target;
  std::string uid_root;
  const DicomFile* source = nullptr;  // supplies the attributes; if null, they are generated from the header
  std::int64_t plane = 0;             // the index of its first slice, across all frames
  std::vector<Encoding> encodings;    // one per frame
};

// Serializes the file up to the value of Pixel Data, which is uncompressed. `pixel_bytes` must be even.
std::string serialize_dicom_header(const DicomOutput& output, std::uint32_t pixel_bytes);

}  // namespace clearslice::io
