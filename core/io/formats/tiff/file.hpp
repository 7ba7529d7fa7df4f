#pragma once

#include <glm/vec2.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/io/base/file.hpp"
#include "core/io/base/tiff_directory.hpp"

namespace clearslice::io {

// The pixel layout of a page. Pages with equal shapes can form a stack.
struct TiffShape {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t sample_count = 1;
  std::uint16_t bit_depth = 1;
  std::uint16_t sample_format = 1;
  std::uint16_t photometric = 1;

  bool operator==(const TiffShape&) const = default;
};

struct TiffPage {
  TiffShape shape;
  std::uint64_t directory_offset = 0;
  std::uint64_t contiguous_offset = 0;       // file offset of uncompressed, contiguous pixels; otherwise 0
  std::size_t block_bytes = 0;               // memory needed to decode one strip or tile, if `contiguous_offset` is 0
  glm::ivec2 tile_size{0};                   // 0 for strips
  std::vector<std::uint64_t> child_offsets;  // the SubIFDs, which hold the levels of a pyramid
  bool is_planar = false;
  bool is_jpeg_2000 = false;  // decoded with OpenJPEG, because libtiff has no such codec
  bool is_auxiliary = false;  // a thumbnail or a mask
  Alpha alpha = Alpha::none;
  bool needs_rgba_conversion = false;  // the colour space requires libtiff's 8-bit RGBA interface
};

// Reads the pages of one TIFF file with libtiff.
class TiffFile {
 public:
  class Handle;

  // With `keep_open` false, no file descriptor stays open between reads, as large multi-file datasets require.
  explicit TiffFile(const fs::path& path, bool keep_open = true);
  ~TiffFile();

  // Returns the size, channels and encoding of `page`. Throws Error for an unsupported sample format.
  Header make_header(const TiffPage& page) const;
  // Fills `destination` with the complete rows or the one tile at `begin`. Thread-safe.
  void read(const TiffPage& page, glm::ivec2 begin, const MutableVolumeView& destination);
  // Returns the page whose directory is at `offset`. Thread-safe.
  TiffPage read_page(std::uint64_t offset);

  TiffDirectory read_first_page_tags() const;

  SourceFile source;
  std::vector<TiffPage> pages;
  // Tags of the first page.
  std::string description;
  glm::dvec2 resolution{0};  // pixels per unit
  int resolution_unit = 1;
  std::vector<std::byte> colour_profile;

 private:
  std::shared_ptr<Handle> acquire_handle(const TiffPage& page);
  bool should_expand_palette(const TiffPage& page) const;
  void read_contiguous(const TiffPage& page, int y_begin, const MutableVolumeView& destination,
                       const std::vector<std::uint8_t>& palette) const;
  void read_blocks(const TiffPage& page, glm::ivec2 first_pixel, const MutableVolumeView& destination,
                   const std::vector<std::uint8_t>& palette);
  void read_as_rgba(const TiffPage& page, int y_begin, const MutableVolumeView& destination);

  bool keep_open_;
  bool is_byte_swapped_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Handle>> idle_handles_;
  std::map<std::uint64_t, TiffPage> child_pages_;  // by offset
};

}  // namespace clearslice::io
