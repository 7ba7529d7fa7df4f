#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/io/base/codecs.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/tiff/handle.hpp"

namespace clearslice::io {
namespace {

// Converts a page's stored rows, which must be in host byte order, to voxels.
class RowUnpacker {
 public:
  RowUnpacker(const TiffPage& page, const std::vector<std::uint8_t>& palette, const VolumeView& target)
      : page_(page),
        palette_(palette),
        sample_count_(page.is_planar ? 1 : page.shape.sample_count),
        sample_bytes_(palette.empty() ? get_type_size(target.encoding.type) : 2),
        needs_widening_(page.shape.bit_depth != 8 * sample_bytes_) {}

  bool is_plain_copy() const { return !needs_widening_ && !page_.is_planar && palette_.empty(); }
  std::size_t get_row_bytes(std::uint64_t width) const {
    return (width * sample_count_ * page_.shape.bit_depth + 7) / 8;
  }

  // `destination` is the pixels that `row` covers. `plane` is the channel index of a planar page.
  void unpack(const std::byte* row, int plane, const MutableVolumeView& destination) {
    if (needs_widening_) row = widen_samples(row, std::int64_t{destination.size.x} * sample_count_);
    if (page_.is_planar) return scatter_channel(row, destination, plane);
    if (palette_.empty()) {
      std::memcpy(destination.data, row, destination.get_byte_size());
      return;
    }
    for (std::int64_t x = 0; x < destination.size.x; ++x)
      std::memcpy(destination.data + 3 * x, &palette_[3 * std::size_t{reinterpret_cast<const std::uint16_t*>(row)[x]}],
                  3);
  }

 private:
  const std::byte* widen_samples(const std::byte* row, std::int64_t count) {
    widened_row_.resize(count * sample_bytes_);
    const int bits = page_.shape.bit_depth;
    if (page_.shape.sample_format == SAMPLEFORMAT_IEEEFP) {
      convert_half_to_float(row, widened_row_.data(), count);
      return widened_row_.data();
    }
    const std::uint32_t sign = page_.shape.sample_format == SAMPLEFORMAT_INT ? 1U << (bits - 1) : 0;
    const std::uint32_t scale = bits == 1 && palette_.empty() ? 255 : 1;
    for (std::int64_t i = 0; i < count; ++i) {
      std::uint32_t value = 0;
      if (bits == 24) {
        std::memcpy(&value, row + 3 * i, 3);
      } else {
        value = unpack_sample(reinterpret_cast<const std::uint8_t*>(row), i, bits);
      }
      value = ((value ^ sign) - sign) * scale;
      std::memcpy(&widened_row_[i * sample_bytes_], &value, sample_bytes_);
    }
    return widened_row_.data();
  }

  const TiffPage& page_;
  const std::vector<std::uint8_t>& palette_;
  int sample_count_;
  std::size_t sample_bytes_;
  bool needs_widening_;
  std::vector<std::byte> widened_row_;
};

std::vector<std::uint8_t> read_palette(TiffFile::Handle& handle, int bits) {
  std::array<const std::uint16_t*, 3> maps{};
  handle.throw_if_failed(TIFFGetField(handle.tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]));
  const std::size_t count = std::size_t{1} << bits;
  // Some writers store 8-bit colours in the low byte of the 16-bit entries.
  const bool uses_low_byte =
      std::ranges::all_of(maps, [&](const std::uint16_t* map) { return *std::max_element(map, map + count) < 256; });
  std::vector<std::uint8_t> palette(3 * count);
  for (std::size_t i = 0; i < palette.size(); ++i) palette[i] = maps[i % 3][i / 3] >> (uses_low_byte ? 0 : 8);
  return palette;
}

}  // namespace

void TiffFile::read(const TiffPage& page, glm::ivec2 begin, const MutableVolumeView& destination) {
  check_unchanged(source);
  const auto palette = should_expand_palette(page) ? read_palette(*acquire_handle(page), page.shape.bit_depth)
                                                   : std::vector<std::uint8_t>();
  if (page.needs_rgba_conversion) return read_as_rgba(page, begin.y, destination);
  page.contiguous_offset ? read_contiguous(page, begin.y, destination, palette)
                         : read_blocks(page, begin, destination, palette);
}

void TiffFile::read_contiguous(const TiffPage& page, int y_begin, const MutableVolumeView& destination,
                               const std::vector<std::uint8_t>& palette) const {
  const File file = File::open(source.path);
  const std::size_t row_bytes = RowUnpacker(page, palette, destination).get_row_bytes(page.shape.width);
  parallel_for_ranges(destination.size.y, 1 + (2 << 20) / row_bytes, [&](std::int64_t begin, std::int64_t end) {
    RowUnpacker unpacker(page, palette, destination);
    const MutableVolumeView rows = get_rows(destination, static_cast<int>(begin), static_cast<int>(end - begin));
    std::vector<std::byte> scratch(unpacker.is_plain_copy() ? 0 : row_bytes * rows.size.y);
    const std::span<std::byte> stored = scratch.empty() ? to_byte_span(rows) : scratch;
    for (int plane = 0; plane < (page.is_planar ? page.shape.sample_count : 1); ++plane) {
      file.read(page.contiguous_offset + (std::uint64_t{page.shape.height} * plane + y_begin + begin) * row_bytes,
                stored);
      if (is_byte_swapped_ && page.shape.bit_depth % 8 == 0) swap_bytes(stored, page.shape.bit_depth / 8);
      for (int y = 0; y < rows.size.y && !scratch.empty(); ++y)
        unpacker.unpack(&scratch[y * row_bytes], plane, get_rows(rows, y, 1));
    }
  });
}

void TiffFile::read_blocks(const TiffPage& page, glm::ivec2 first_pixel, const MutableVolumeView& destination,
                           const std::vector<std::uint8_t>& palette) {
  const int y_begin = first_pixel.y;
  const bool is_tiled = page.tile_size != glm::ivec2(0);
  const std::int64_t width = is_tiled ? page.tile_size.x : page.shape.width;
  const std::int64_t height =
      is_tiled ? page.tile_size.y : acquire_handle(page)->get_field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
  if (width == 0 || height == 0) throw Error("invalid TIFF tile or strip size {} x {}", width, height);
  const std::int64_t y_end = y_begin + destination.size.y;
  const std::int64_t column_count = (destination.size.x + width - 1) / width;
  const std::int64_t first_block_row = y_begin / height;
  const std::int64_t block_count = ((y_end - 1) / height - first_block_row + 1) * column_count;
  parallel_for_ranges(block_count, 1 + (1 << 18) / width / height, [&](std::int64_t begin, std::int64_t end) {
    const auto handle = acquire_handle(page);
    RowUnpacker unpacker(page, palette, destination);
    const std::size_t row_bytes = unpacker.get_row_bytes(width);
    Buffer scratch;
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t left = block % column_count * width;
      const std::int64_t top = (first_block_row + block / column_count) * height;
      const std::int64_t bottom = std::min(top + height, y_end);
      // Decode complete blocks, because some codecs cannot decode part of one.
      const std::int64_t rows = is_tiled ? height : std::min<std::int64_t>(height, page.shape.height - top);
      const bool is_direct =
          width == destination.size.x && unpacker.is_plain_copy() && top >= y_begin && top + rows <= y_end;
      if (!is_direct && !scratch.data())
        scratch = Buffer(row_bytes * (is_tiled ? height : std::min<std::int64_t>(height, page.shape.height)));
      std::byte* stored = is_direct ? get_rows(destination, static_cast<int>(top - y_begin), 1).data : scratch.data();
      const auto bytes = static_cast<tmsize_t>(row_bytes * rows);
      for (int plane = 0; plane < (page.is_planar ? page.shape.sample_count : 1); ++plane) {
        TIFF* tiff = handle->tiff;
        const std::uint32_t block_index =
            is_tiled ? TIFFComputeTile(tiff, first_pixel.x + left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
        if (page.is_jpeg_2000) {
          decode_jpeg_2000_frame(
              File::open(source.path)
                  .read_string(TIFFGetStrileOffset(tiff, block_index), TIFFGetStrileByteCount(tiff, block_index)),
              false, {stored, {width, rows, 1}, page.is_planar ? 1 : destination.channel_count, destination.encoding});
        } else {
          handle->throw_if_failed(
              bytes == (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, block_index, stored, bytes));
        }
        for (std::int64_t y = std::max<std::int64_t>(top, y_begin); y < bottom && !is_direct; ++y) {
          MutableVolumeView pixels = get_rows(destination, static_cast<int>(y - y_begin), 1);
          pixels.data += left * destination.channel_count * get_type_size(destination.encoding.type);
          pixels.size.x = static_cast<int>(std::min(width, destination.size.x - left));
          unpacker.unpack(stored + (y - top) * row_bytes, plane, pixels);
        }
      }
    }
  });
}

void TiffFile::read_as_rgba(const TiffPage& page, int y_begin, const MutableVolumeView& destination) {
  const auto handle = acquire_handle(page);
  std::array<char, 1024> message{};
  TIFFRGBAImage image{};
  if (!TIFFRGBAImageBegin(&image, handle->tiff, 1, message.data())) throw Error("{}", message.data());
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> owner(&image, TIFFRGBAImageEnd);
  image.req_orientation = image.orientation;
  const int skipped_row_count = y_begin % 4;  // subsampled chroma is stored in groups of up to 4 rows
  image.row_offset = y_begin - skipped_row_count;
  Buffer pixels(std::size_t{4} * destination.size.x * (skipped_row_count + destination.size.y));
  handle->throw_if_failed(TIFFRGBAImageGet(&image, reinterpret_cast<std::uint32_t*>(pixels.data()), destination.size.x,
                                           skipped_row_count + destination.size.y));
  copy_strided(pixels.data() + std::size_t{4} * destination.size.x * skipped_row_count, 4, destination.data, 3,
               count_voxels(destination.size), 3);
}

}  // namespace clearslice::io
