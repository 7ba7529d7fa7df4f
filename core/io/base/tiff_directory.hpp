#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// Image file directories (IFDs), which TIFF and EXIF share. Entries are kept as raw bytes, so that tags unknown to
// libtiff are also copied exactly.
namespace clearslice::io {

struct TiffEntry;
using TiffDirectory = std::map<std::uint16_t, TiffEntry>;

struct TiffEntry {
  std::uint16_t type = 0;  // TIFFDataType
  std::uint64_t count = 0;
  std::string value;                                  // little-endian
  std::shared_ptr<const TiffDirectory> subdirectory;  // replaces `value` for a pointer such as ExifIFD

  std::optional<double> get_number(std::size_t index = 0) const;  // for unsigned and rational types
};

// Returns an entry of `count` copies of `value`, as SHORT, LONG or LONG8.
TiffEntry make_integer_entry(std::uint16_t type, std::uint64_t value, int count = 1);
TiffEntry make_text_entry(const std::string& text);
TiffEntry make_rational_entry(double value);  // throws Error if `value` is outside 1e-9 to 1e9

std::optional<double> find_number(const TiffDirectory& directory, std::uint16_t tag);

// Returns fewer than `length` bytes only at the end of the data.
using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t length)>;

// Reads the first directory of TIFF-structured data and its EXIF subdirectories. Omits strip and tile tables, and
// corrupt entries.
TiffDirectory read_first_directory(const ReadBytes& read);

// Serializes the header of little-endian TIFF-structured data.
std::string pack_tiff_header(std::uint64_t directory_offset, bool is_big_tiff);
// Serializes `directory` for storage at `offset`, followed by its out-of-line values. If `has_next` is set, it links to
// a next directory directly after those values.
std::string pack_directory(const TiffDirectory& directory, std::uint64_t offset, bool is_big_tiff, bool has_next);

}  // namespace clearslice::io
