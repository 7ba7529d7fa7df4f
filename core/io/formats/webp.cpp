#include <webp/decode.h>
#include <webp/demux.h>

#include "core/io/base/exif.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

class WebpDecoder : public PlaneDecoder {
 public:
  WebpDecoder(const fs::path& path, const ReadOptions& options) {
    const File file = File::open(path);
    const std::string preamble = file.read_string(0, 12);
    if (preamble.size() < 12 || preamble.substr(8) != "WEBP")
      throw Error("invalid WebP file: expected the signature 'WEBP'");
    const std::uint64_t size = load_scalar<std::uint32_t>(preamble, 4) + std::uint64_t{8};
    if (file.size() < size) throw make_truncation_error(file.size(), size);
    bytes_.resize(size);
    file.read(0, to_writable_bytes(bytes_));
    WebPBitstreamFeatures features{};
    if (WebPGetFeatures(bytes_.data(), bytes_.size(), &features) != VP8_STATUS_OK)
      throw Error("the WebP header is corrupt");
    if (features.has_animation)
      throw Error("animated WebP is not supported; 'ffmpeg' or 'anim_dump' extracts its frames");
    Header& header = dataset_info.header;
    header.size = {features.width, features.height, 1};
    header.encoding = {VoxelType::uint8};
    set_grey_or_colour_channels(header, features.has_alpha ? 4 : 3);
    stack_planes({}, options.axes);
    dataset_info.format = "WebP";
    dataset_info.buffer_bytes = size + header.get_frame_bytes();
  }

  // Returns an empty string if the file has no chunk of this `type`.
  std::string read_riff_chunk(const char* type) const {
    const WebPData data{bytes_.data(), bytes_.size()};
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data), WebPDemuxDelete);
    WebPChunkIterator iterator{};
    if (!demuxer || !WebPDemuxGetChunk(demuxer.get(), type, 1, &iterator)) return "";
    return {reinterpret_cast<const char*>(iterator.chunk.bytes), iterator.chunk.size};
  }

 private:
  void read_plane(std::int64_t, int y_begin, const MutableVolumeView& destination) override {
    cache_.read(dataset_info.header.size.y, y_begin, destination, [&](const MutableVolumeView& image) {
      const auto decode = image.channel_count == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
      if (!decode(bytes_.data(), bytes_.size(), image.get_data<std::uint8_t>(), image.get_byte_size(),
                  image.size.x * image.channel_count))
        throw Error("the WebP pixel data is corrupt");
    });
  }

  std::vector<std::uint8_t> bytes_;
  WholeImageCache cache_;
};

}  // namespace

std::unique_ptr<Decoder> open_webp(const fs::path& path, const ReadOptions& options) {
  auto decoder = std::make_unique<WebpDecoder>(path, options);
  Header& header = decoder->dataset_info.header;
  header.colour_profile.assign_range(to_byte_span(decoder->read_riff_chunk("ICCP")));
  const std::string exif = decoder->read_riff_chunk("EXIF");
  const auto details = std::make_shared<SourceDetails>();
  const int orientation = import_exif(
      parse_exif(std::string_view(exif).substr(exif.starts_with(std::string_view("Exif\0\0", 6)) ? 6 : 0)), *details);
  header.source_details = details;
  return apply_exif_orientation(std::move(decoder), orientation);
}

}  // namespace clearslice::io
