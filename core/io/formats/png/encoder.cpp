// libpng is not used, because it compresses on a single thread and the remaining chunks are simple to write.

#include <isa-l/crc.h>

#include "core/base/parallel.hpp"
#include "core/io/base/exif.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/png/encoder.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_literals;

constexpr std::size_t batch_bytes = 4 << 20;

class PngEncoder : public Encoder {
 public:
  // Writes to `destination` if it is not null, and otherwise to target.path.
  PngEncoder(const Target& target, std::string* destination) : bytes_(destination) {
    if (!destination) file_.emplace(File::create(target.path));
    const Header& header = target.header;
    const WriteOptions& options = target.options;
    append_bytes("\x89PNG\r\n\x1a\n");
    std::string ihdr;
    append_scalar(ihdr, header.size.x, true);
    append_scalar(ihdr, header.size.y, true);
    ihdr += {static_cast<char>(8 * get_type_size(header.encoding.type)), "\0\4\2\6"[header.channel_count - 1], 0, 0, 0};
    write_chunk("IHDR", to_byte_span(ihdr));
    if (!header.colour_profile.empty()) {
      std::string profile = "ICC profile\0\0"s;
      Deflater deflater(Deflater::Wrapper::zlib,
                        [&](auto bytes) { profile.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()); });
      deflater.write(header.colour_profile);
      deflater.finish();
      write_chunk("iCCP", to_byte_span(profile));
    }
    const SourceDetails& details = get_details(header);
    const glm::dvec2 dpi = get_dots_per_inch(target);
    if (dpi.x > 0) {
      std::string pixels_per_metre;
      for (int axis = 0; axis < 2; ++axis)
        append_scalar(pixels_per_metre, to_stored<std::int32_t>(dpi[axis] / 0.0254), true);
      write_chunk("pHYs", to_byte_span(pixels_per_metre + '\1'));
    }
    for (const auto& [type, data] : details.png_chunks) {
      if (type != "pHYs" || dpi.x == 0) write_chunk(type, to_byte_span(data));
    }
    if (!details.exif.empty()) write_chunk("eXIf", to_byte_span(pack_exif(details.exif)));
    write_text_chunk("Description", options.description);
    write_text_chunk(png_attachment_key, options.attachment);
    deflater_.emplace(Deflater::Wrapper::zlib, [this](auto bytes) { write_chunk("IDAT", bytes); });
  }

  void write(int, glm::ivec3, const VolumeView& slab) override {
    const std::size_t row_bytes = get_rows(slab, 0, 1).get_byte_size();
    const int batch_rows = static_cast<int>(1 + batch_bytes / row_bytes);
    previous_row_.resize(row_bytes);
    for (int first_row = 0; first_row < slab.size.y; first_row += batch_rows) {
      const VolumeView rows = get_rows(slab, first_row, std::min(batch_rows, slab.size.y - first_row));
      filtered_.resize((row_bytes + 1) * rows.size.y);
      parallel_for_ranges(rows.size.y, 16, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t y = begin; y < end; ++y) {
          const std::uint8_t* row = rows.get_data<std::uint8_t>() + y * row_bytes;
          filter_row(row, y == 0 ? previous_row_.data() : row - row_bytes, rows, &filtered_[y * (row_bytes + 1)]);
        }
      });
      std::memcpy(previous_row_.data(), rows.data + rows.get_byte_size() - row_bytes, row_bytes);
      deflater_->write(std::as_bytes(std::span(filtered_)));
    }
  }

  void finish() override {
    deflater_->finish();
    write_chunk("IEND", {});
    if (file_) file_->close();
  }

 private:
  // Writes the filter type byte and the Paeth-filtered `row`. This filter suits both photographs and line art.
  static void filter_row(const std::uint8_t* row, const std::uint8_t* previous_row, const VolumeView& rows,
                         std::uint8_t* destination) {
    const std::size_t sample_bytes = get_type_size(rows.encoding.type);
    const std::size_t pixel_bytes = sample_bytes * rows.channel_count;
    const std::size_t row_bytes = pixel_bytes * rows.size.x;
    *destination++ = 4;
    for (std::size_t i = 0; i < pixel_bytes; ++i) destination[i] = row[i] - previous_row[i];
    for (std::size_t i = pixel_bytes; i < row_bytes; ++i) {
      const std::int16_t left = row[i - pixel_bytes], up = previous_row[i], corner = previous_row[i - pixel_bytes];
      const auto abs = [](int difference) { return std::max<std::int16_t>(difference, -difference); };
      const std::int16_t left_distance = abs(up - corner), up_distance = abs(left - corner),
                         corner_distance = abs(up + left - 2 * corner);
      const std::int16_t nearest = up_distance <= corner_distance ? up : corner;
      destination[i] = row[i] - (left_distance <= std::min(up_distance, corner_distance) ? left : nearest);
    }
    swap_bytes(std::as_writable_bytes(std::span(destination, row_bytes)), sample_bytes);
  }

  void append_bytes(std::string_view bytes) {
    file_ ? file_->append(to_byte_span(bytes)) : void(bytes_->append(bytes));
  }

  void write_chunk(std::string_view type, std::span<const std::byte> data) {
    append_bytes(format_png_chunk(type, {reinterpret_cast<const char*>(data.data()), data.size()}));
  }

  void write_text_chunk(std::string_view key, const std::string& text) {
    if (!text.empty()) write_chunk("iTXt", to_byte_span(std::string(key) + "\0\0\0\0\0"s + text));
  }

  std::string* bytes_;
  std::optional<File> file_;
  std::optional<Deflater> deflater_;
  std::vector<std::uint8_t> previous_row_;
  std::vector<std::uint8_t> filtered_;
};

}  // namespace

std::unique_ptr<Encoder> make_png_encoder(const Target& target) {
  check_grey_or_colour_channels(target, "PNG", true);
  return std::make_unique<PngEncoder>(target, nullptr);
}

std::string format_png_chunk(std::string_view type, std::string_view data) {
  std::string chunk;
  chunk.reserve(data.size() + 12);
  append_scalar<std::uint32_t>(chunk, data.size(), true);
  chunk.append(type).append(data);
  append_scalar(chunk, crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(&chunk[4]), chunk.size() - 4), true);
  return chunk;
}

std::string encode_png(const Image& image) {
  std::string bytes;
  const WriteOptions options;
  const ProgressCallbacks progress;
  PngEncoder encoder({.header = image.get_header(), .options = options, .progress = progress}, &bytes);
  encoder.write(0, {}, image.get_frame());
  encoder.finish();
  return bytes;
}

}  // namespace clearslice::io
