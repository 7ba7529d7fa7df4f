#include "core/base/parallel.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

enum Compression : std::uint32_t { none = 0, rle8 = 1, rle4 = 2, bitfields = 3, alpha_bitfields = 6 };

class BmpDecoder : public PlaneDecoder {
 public:
  BmpDecoder(const fs::path& path, const ReadOptions& options) : file_(File::open(path)) {
    std::string bytes = file_.read_string(0, 2048);
    if (!bytes.starts_with("BM") || bytes.size() < 26)
      throw Error("invalid BMP file: expected a header of at least 26 bytes that starts with 'BM'");
    bytes.resize(2048);
    data_offset_ = load_scalar<std::uint32_t>(bytes, 10);
    const auto info_bytes = load_scalar<std::uint32_t>(bytes, 14);
    const bool is_os2 = info_bytes == 12;  // the OS/2 BITMAPCOREHEADER
    if (!is_os2 && (info_bytes < 16 || info_bytes > 124))
      throw Error("invalid BMP header size {}: expected 12, or 16 to 124", info_bytes);
    const std::int64_t width = is_os2 ? load_scalar<std::uint16_t>(bytes, 18) : load_scalar<std::int32_t>(bytes, 18);
    const std::int64_t height = is_os2 ? load_scalar<std::uint16_t>(bytes, 20) : load_scalar<std::int32_t>(bytes, 22);
    bit_depth_ = load_scalar<std::uint16_t>(bytes, is_os2 ? 24 : 28);
    compression_ = info_bytes >= 20 ? load_scalar<std::uint32_t>(bytes, 30) : none;
    is_top_down_ = height < 0;
    const bool has_masks =
        (compression_ == bitfields || compression_ == alpha_bitfields) && (bit_depth_ == 16 || bit_depth_ == 32);
    const bool is_rle = (compression_ == rle8 && bit_depth_ == 8) || (compression_ == rle4 && bit_depth_ == 4);
    if ((compression_ != none && !has_masks && !is_rle) || bit_depth_ > 32 ||
        (!std::has_single_bit(bit_depth_) && bit_depth_ != 24)) {
      throw Error("BMP bit depth {} with compression {} is not supported", bit_depth_, compression_);
    }
    if (bit_depth_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f, 0};
    for (int i = 0; has_masks && i < (info_bytes >= 56 || compression_ == alpha_bitfields ? 4 : 3); ++i)
      masks_[i] = load_scalar<std::uint32_t>(bytes, 54 + 4 * i);
    const bool is_grey = bit_depth_ <= 8 && read_palette(bytes, 14 + info_bytes, is_os2 ? 3 : 4);

    Header& header = dataset_info.header;
    dataset_info.format = "BMP";
    header.encoding = {VoxelType::uint8};
    Axes axes{{'x', width}, {'y', std::abs(height)}};
    apply_axes(header, axes, "");
    set_grey_or_colour_channels(header, is_grey ? 1 : (masks_[3] ? 4 : 3));
    stack_planes({}, options.axes);
    if (is_rle) dataset_info.buffer_bytes = header.get_frame_bytes() + file_.size();
    row_bytes_ = (width * bit_depth_ + 31) / 32 * 4;
    const std::uint64_t pixel_count = count_voxels(header.size);
    // A two-byte run encodes at most 255 pixels. Early end-of-line codes can exceed that, but not in real files.
    const std::uint64_t required_bytes =
        data_offset_ + (is_rle ? pixel_count / 1024 : row_bytes_ * (header.size.y - 1) + (width * bit_depth_ + 7) / 8);
    if (file_.size() < required_bytes) throw make_truncation_error(file_.size(), required_bytes);
  }

 private:
  // Returns true if all entries are grey, which is how BMP stores a greyscale image.
  bool read_palette(const std::string& bytes, std::size_t offset, std::size_t entry_bytes) {
    bool is_grey = true;
    for (std::size_t i = 0; i < (1U << bit_depth_) && offset + (i + 1) * entry_bytes <= data_offset_; ++i) {
      for (int channel = 0; channel < 3; ++channel)
        palette_[i][channel] = bytes[offset + i * entry_bytes + 2 - channel];
      is_grey = is_grey && palette_[i][0] == palette_[i][1] && palette_[i][1] == palette_[i][2];
    }
    return is_grey;
  }

  void read_plane(std::int64_t, int y_begin, const MutableVolumeView& destination) override {
    const int height = dataset_info.header.size.y;
    if (compression_ == rle8 || compression_ == rle4)
      return cache_.read(height, y_begin, destination, [&](const MutableVolumeView& image) { decode_rle(image); });
    parallel_for_ranges(destination.size.y, 1 + (1 << 20) / row_bytes_, [&](std::int64_t begin, std::int64_t end) {
      std::vector<std::uint8_t> rows(row_bytes_ * (end - begin));
      const std::uint64_t first_row = is_top_down_ ? y_begin + begin : height - y_begin - end;
      const std::uint64_t offset = data_offset_ + first_row * row_bytes_;
      if (file_.read_some(offset, to_writable_bytes(rows)) + 3 < rows.size())
        throw make_truncation_error(file_.size(), offset + rows.size());
      for (std::int64_t y = begin; y < end; ++y)
        unpack_row(&rows[(is_top_down_ ? y - begin : end - 1 - y) * row_bytes_],
                   get_rows(destination, static_cast<int>(y), 1));
    });
  }

  void write_colour(unsigned index, std::uint8_t* pixel, int channels) const {
    pixel[0] = palette_[index][0];
    if (channels == 3) std::memcpy(pixel, palette_[index].data(), 3);
  }

  void unpack_row(const std::uint8_t* row, const MutableVolumeView& destination) const {
    const int channels = destination.channel_count;
    const std::int64_t width = destination.size.x;
    std::uint8_t* pixel = destination.get_data<std::uint8_t>();
    if (bit_depth_ <= 8) {
      for (std::int64_t x = 0; x < width; ++x)
        write_colour(bit_depth_ == 8 ? row[x] : unpack_sample(row, x, bit_depth_), pixel + x * channels, channels);
    } else if (bit_depth_ >= 24 && compression_ == none) {
      for (const std::uint8_t* end = pixel + 3 * width; pixel < end; pixel += 3, row += bit_depth_ / 8)
        std::tie(pixel[0], pixel[1], pixel[2]) = std::tuple(row[2], row[1], row[0]);
    } else {
      for (std::int64_t x = 0; x < width; ++x, row += bit_depth_ / 8) {
        std::uint32_t value = 0;
        std::memcpy(&value, row, bit_depth_ / 8);
        for (int c = 0; c < channels; ++c)
          *pixel++ = masks_[c] ? ((value & masks_[c]) * 255ULL + masks_[c] / 2) / masks_[c] : 0;
      }
    }
  }

  void decode_rle(const MutableVolumeView& destination) const {
    const std::string data = file_.read_string(data_offset_, file_.size());
    std::size_t position = 0;
    const auto consume_bytes = [&](std::size_t count) {
      if (data.size() - position < count) throw make_truncation_error(file_.size(), data_offset_ + position + count);
      return reinterpret_cast<const std::uint8_t*>(&data[std::exchange(position, position + count)]);
    };
    std::uint8_t* const pixels = destination.get_data<std::uint8_t>();
    std::int64_t x = 0, row = 0;
    const auto write_pixel = [&](unsigned index) {
      if (x++ >= destination.size.x) return;
      const std::int64_t y = is_top_down_ ? row : destination.size.y - 1 - row;
      write_colour(index, pixels + destination.get_offset({x - 1, y, 0}), destination.channel_count);
    };
    for (std::int64_t i = 0; i < destination.get_sample_count(); i += destination.channel_count)
      write_colour(0, pixels + i, destination.channel_count);
    while (row < destination.size.y && (row + 1 < destination.size.y || x < destination.size.x)) {
      const std::uint8_t* code = consume_bytes(2);
      for (int i = 0; i < code[0]; ++i) write_pixel(unpack_sample(code + 1, i % (8 / bit_depth_), bit_depth_));
      if (code[0] > 0) continue;
      if (code[1] == 1) return;
      if (code[1] == 0) {
        x = 0;
        ++row;
      } else if (code[1] == 2) {
        x += *consume_bytes(1);
        row += *consume_bytes(1);
      } else {
        const std::uint8_t* literal = consume_bytes((code[1] * bit_depth_ + 15) / 16 * 2);
        for (int i = 0; i < code[1]; ++i) write_pixel(unpack_sample(literal, i, bit_depth_));
      }
    }
  }

  File file_;
  std::uint64_t data_offset_ = 0;
  std::uint64_t row_bytes_ = 0;
  unsigned bit_depth_ = 0;
  std::uint32_t compression_ = none;
  bool is_top_down_ = false;
  std::array<std::uint32_t, 4> masks_{};
  std::array<std::array<std::uint8_t, 3>, 256> palette_{};
  WholeImageCache cache_;
};

}  // namespace

std::unique_ptr<Decoder> open_bmp(const fs::path& path, const ReadOptions& options) {
  return std::make_unique<BmpDecoder>(path, options);
}

}  // namespace clearslice::io
