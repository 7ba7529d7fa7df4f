#pragma once

#include <vector>

#include "core/image/header.hpp"
#include "core/io/base/tiff_directory.hpp"

// ImageJ's binary metadata: lookup tables, display ranges, labels and overlays.
namespace clearslice::io {

constexpr std::uint16_t imagej_byte_counts_tag = 50838;
constexpr std::uint16_t imagej_data_tag = 50839;

struct ImagejRecord {
  std::string type;  // four letters, such as "luts"
  std::string data;  // little-endian
};

// Omits the "info" and "prop" records, which hold the original file's whole header, and labels with a local path.
std::vector<ImagejRecord> read_imagej_records(const TiffDirectory& tags);
void write_imagej_records(const std::vector<ImagejRecord>& records, TiffDirectory& tags);

// Sets the header's channel styles, and its channel names if the labels name channels.
void apply_imagej_records(const std::vector<ImagejRecord>& records, Header& header);
// Creates the lookup table and display range records from the header's channel styles.
std::vector<ImagejRecord> make_imagej_records(const Header& header);

}  // namespace clearslice::io
