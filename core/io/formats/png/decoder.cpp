#include <png.h>
#include <algorithm>

#include "core/io/base/exif.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// A libpng read context that has parsed the header, and is configured to output 8- or 16-bit samples.
class PngStream {
 public:
  explicit PngStream(const File& file) : file_(file) {
    if (file.read_string(0, 4) != "\x89PNG") throw Error("invalid PNG file: the PNG signature is missing");
    png = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, const char* text) { throw Error("the PNG is damaged: {}", text); },
        [](png_structp, const char*) {});
    owner_.reset(this);
    png_info = png_create_info_struct(png);
    if (!png_info) throw std::bad_alloc();
    png_set_read_fn(png, this, [](png_structp self, png_bytep destination, std::size_t count) {
      auto& stream = *static_cast<PngStream*>(png_get_io_ptr(self));
      stream.file_.read(stream.offset_, std::as_writable_bytes(std::span(destination, count)));
      stream.offset_ += count;
    });
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_buffer_size(png, 1 << 17);
    png_read_info(png, png_info);
    check_deflate_capacity(file.size(),
                           std::uint64_t{png_get_rowbytes(png, png_info)} * png_get_image_height(png, png_info));
    png_set_expand(png);
    png_set_swap(png);
    pass_count = png_set_interlace_handling(png);
    png_read_update_info(png, png_info);
  }

  png_structp png = nullptr;
  png_infop png_info = nullptr;
  int pass_count = 1;
  int next_row = 0;

 private:
  struct Deleter {
    void operator()(PngStream* stream) const { png_destroy_read_struct(&stream->png, &stream->png_info, nullptr); }
  };
  const File& file_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<PngStream, Deleter> owner_;  // frees the libpng state even if the constructor throws
};

// Stores the ancillary chunks in `details`, and returns the EXIF orientation. The chunks are parsed here because libpng
// normalises them, and reports those after the pixel data only once it is decoded.
int read_metadata(const File& file, SourceDetails& details) {
  constexpr std::string_view copied_types = "gAMA cHRM sRGB cICP mDCV cLLI pHYs sCAL oFFs pCAL";
  constexpr std::size_t max_chunk_bytes = 1 << 20;
  TiffDirectory exif;
  bool has_text = false;
  for (std::uint64_t offset = 8;;) {
    const std::string chunk_header = file.read_string(offset, 24);
    if (chunk_header.size() < 12 || chunk_header.substr(4, 4) == "IEND") break;
    const auto length = load_scalar<std::uint32_t>(chunk_header, 0, true);
    const std::string type = chunk_header.substr(4, 4);
    const auto read_data = [&] { return file.read_string(offset + 8, std::min<std::size_t>(length, max_chunk_bytes)); };
    if (type == "eXIf") exif = parse_exif(read_data());
    if (std::ranges::contains(split_words(copied_types), type) &&
        !std::ranges::contains(details.png_chunks, type, &KeyValuePairs::value_type::first))
      details.png_chunks.emplace_back(type, read_data());
    const std::string_view keyword = chunk_header.c_str() + 8;
    has_text |=
        type.ends_with("Xt") && keyword != "Description" && keyword != "Software" && keyword != png_attachment_key;
    offset += std::uint64_t{length} + 12;
  }
  for (const auto& [type, data] : details.png_chunks) {
    if (type != "pHYs" || data.size() != 9 || data[8] != 1) continue;
    details.dots_per_inch =
        glm::dvec2(load_scalar<std::uint32_t>(data, 0, true), load_scalar<std::uint32_t>(data, 4, true)) * 0.0254;
  }
  const int orientation = import_exif(exif, details);
  for (auto& [type, data] : details.png_chunks) {
    if (type == "pHYs" && data.size() == 9 && orientation >= 5)
      std::rotate(data.begin(), data.begin() + 4, data.begin() + 8);
    if (type != "pHYs" && type != "sRGB") details.items.push_back({"the " + type + " chunk", "png"});
  }
  if (has_text) details.items.push_back({"the text chunks"});
  return orientation;
}

class PngDecoder : public PlaneDecoder {
 public:
  PngDecoder(const fs::path& path, const ReadOptions& options)
      : file_(File::open(path)), stream_(std::make_unique<PngStream>(file_)), is_interlaced_(stream_->pass_count > 1) {
    Header& header = dataset_info.header;
    dataset_info.format = "PNG";
    const auto [png, png_info] = std::pair(stream_->png, stream_->png_info);
    header.size = {png_get_image_width(png, png_info), png_get_image_height(png, png_info), 1};
    header.encoding = {png_get_bit_depth(png, png_info) == 16 ? VoxelType::uint16 : VoxelType::uint8};
    set_grey_or_colour_channels(header, png_get_channels(png, png_info));
    stack_planes({}, options.axes);
    if (is_interlaced_) dataset_info.buffer_bytes = header.get_frame_bytes();
    char* name = nullptr;
    png_bytep profile = nullptr;
    png_uint_32 length = 0;
    if (png_get_iCCP(png, png_info, &name, nullptr, &profile, &length)) {
      header.colour_profile.assign_range(std::as_bytes(std::span(profile, length)));
    }
  }

 private:
  void read_plane(std::int64_t, int y_begin, const MutableVolumeView& destination) override {
    if (!is_interlaced_) return read_rows(y_begin, destination);
    cache_.read(dataset_info.header.size.y, y_begin, destination,
                [&](const MutableVolumeView& image) { read_rows(0, image); });
  }

  void read_rows(int y_begin, const MutableVolumeView& destination) {
    // The stream is discarded if decoding throws.
    std::unique_ptr<PngStream> stream = std::move(stream_);
    if (!stream || stream->next_row > y_begin) stream = std::make_unique<PngStream>(file_);
    const std::size_t row_bytes = png_get_rowbytes(stream->png, stream->png_info);
    if (row_bytes != get_rows(destination, 0, 1).get_byte_size())
      throw Error("the PNG row size changed to {} bytes while the file was open", row_bytes);
    for (; stream->next_row < y_begin; ++stream->next_row) png_read_row(stream->png, nullptr, nullptr);
    for (int pass = 0; pass < stream->pass_count; ++pass) {
      for (int y = 0; y < destination.size.y; ++y)
        png_read_row(stream->png, get_rows(destination, y, 1).get_data<png_byte>(), nullptr);
    }
    stream->next_row += destination.size.y;
    if (stream->next_row == dataset_info.header.size.y) return png_read_end(stream->png, nullptr);
    stream_ = std::move(stream);
  }

  File file_;
  std::unique_ptr<PngStream> stream_;
  bool is_interlaced_;
  WholeImageCache cache_;
};

}  // namespace

std::unique_ptr<Decoder> open_png(const fs::path& path, const ReadOptions& options) {
  auto decoder = std::make_unique<PngDecoder>(path, options);
  const auto details = std::make_shared<SourceDetails>();
  const int orientation = read_metadata(File::open(path), *details);
  decoder->dataset_info.header.source_details = details;
  return apply_exif_orientation(std::move(decoder), orientation);
}

std::string read_png_attachment(const fs::path& path) {
  const File file = File::open(path);
  const PngStream stream(file);
  png_textp texts = nullptr;
  const int count = png_get_text(stream.png, stream.png_info, &texts, nullptr);
  for (const png_text& text : std::span(texts, count)) {
    if (text.key == png_attachment_key) return text.text;
  }
  return {};
}

}  // namespace clearslice::io
