#include "app/export/animated_png.hpp"

#include <cmath>

#include "core/io/base/samples.hpp"
#include "core/io/formats/png/encoder.hpp"

namespace clearslice {

AnimatedPngWriter::AnimatedPngWriter(const std::filesystem::path& path, int frame_count, double frames_per_second,
                                     OutputRules rules)
    : output_(path, std::move(rules)),
      file_(io::File::create(output_.get_staged_path())),
      frame_count_(frame_count),
      frames_per_second_(frames_per_second) {}

void AnimatedPngWriter::add_frame(const Image& image) {
  constexpr std::size_t header_size = 33;  // the signature and the IHDR chunk
  const auto pack_integers = [](std::initializer_list<std::uint32_t> values) {
    std::string bytes;
    for (const std::uint32_t value : values) io::append_scalar(bytes, value, true);
    return bytes;
  };
  const std::string png = io::encode_png(image);
  const bool is_first = sequence_number_ == 0;
  if (is_first) {
    file_.append(io::to_byte_span(std::string_view(png).substr(0, header_size)));
    write_chunk("acTL", pack_integers({frame_count_, 0}));
  }
  const glm::uvec3 size = image.get_header().size;
  // The delay is a fraction of two 16-bit integers. The last two bytes make the frame replace the previous one.
  const std::uint32_t delay = 100 << 16 | static_cast<std::uint32_t>(std::lround(100 * frames_per_second_));
  write_chunk("fcTL", pack_integers({sequence_number_++, size.x, size.y, 0, 0, delay}) + std::string(2, '\0'));
  for (std::string_view chunk = std::string_view(png).substr(header_size); !chunk.empty();) {
    const std::string_view data = chunk.substr(8, io::load_scalar<std::uint32_t>(chunk, 0, true));
    if (chunk.substr(4, 4) == "IDAT")
      is_first ? write_chunk("IDAT", data) : write_chunk("fdAT", pack_integers({sequence_number_++}).append(data));
    chunk.remove_prefix(data.size() + 12);
  }
}

void AnimatedPngWriter::finish() {
  write_chunk("IEND", {});
  file_.close();
  output_.commit();
}

void AnimatedPngWriter::write_chunk(std::string_view type, std::string_view data) {
  file_.append(io::to_byte_span(io::format_png_chunk(type, data)));
}

}  // namespace clearslice
