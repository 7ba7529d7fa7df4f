#include <ImfChannelList.h>
#include <ImfIO.h>
#include <ImfOutputFile.h>
#include <ImfStringAttribute.h>
#include <format>
#include "core/base/parallel.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/exr/frame_buffer.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// Replaces OpenEXR's file stream, which ignores errors when it flushes its last buffer.
class UnbufferedStream : public Imf::OStream {
 public:
  explicit UnbufferedStream(const fs::path& path)
      : Imf::OStream(path.filename().string().c_str()), file(File::create(path)) {}
  void write(const char bytes[], int count) override {
    file.write(position_, std::as_bytes(std::span(bytes, count)));
    position_ += count;
  }
  std::uint64_t tellp() override { return position_; }
  void seekp(std::uint64_t position) override { position_ = position; }

  File file;

 private:
  std::uint64_t position_ = 0;
};

std::vector<std::string> make_channel_names(const Header& header) {
  std::vector<std::string> names;
  if (header.kind == ChannelKind::colour && header.count_signal_channels() == 3) names = {"R", "G", "B"};
  if (header.count_signal_channels() == 1) names = {"Y"};
  if (!names.empty() && header.has_alpha()) names.emplace_back("A");
  // OpenEXR sorts channels by name, so zero-padded indices preserve the channel order.
  while (std::ssize(names) < header.channel_count) names.push_back(std::format("c{:04}", names.size()));
  return names;
}

// Converts the source's `header` to scan lines with lossless compression, and removes its channels.
Imf::Header adapt_source_header(Imf::Header header) {
  for (const char* name : {"tiles", "type", "chunkCount", "version", "dwaCompressionLevel"}) header.erase(name);
  header.lineOrder() = Imf::INCREASING_Y;
  if (Imf::isLossyCompression(header.compression())) header.compression() = Imf::ZIP_COMPRESSION;
  header.channels() = {};
  return header;
}

class ExrEncoder : public Encoder {
 public:
  explicit ExrEncoder(const Target& target) : stream_(target.path), source_(get_details(target.header).exr) {
    const Header& header = target.header;
    if (source_ && std::ssize(source_->channel_names) != header.channel_count) source_.reset();
    names_ = source_ ? source_->channel_names : make_channel_names(header);
    Imf::Header attributes = source_ ? adapt_source_header(source_->header) : Imf::Header(header.size.x, header.size.y);
    for (const std::string& name : names_) {
      const Imf::Channel* const original =
          source_ && !target.options.type ? source_->header.channels().findChannel(name) : nullptr;
      attributes.channels().insert(name, original ? *original : Imf::Channel(get_exr_pixel_type(header.encoding)));
    }
    if (source_ && !source_->copied_channels.empty()) {
      for (const std::string& name : source_->copied_channels)
        attributes.channels().insert(name, source_->header.channels()[name]);
      run_with_path_context(source_->file.path, [&] {
        check_unchanged(source_->file);
        input_.emplace(open_exr_file(source_->file.path));
      });
    }
    if (!target.options.description.empty())
      attributes.insert("comments", Imf::StringAttribute(target.options.description));
    if (const std::string labels = format_custom_fields(header, "="); !labels.empty())
      attributes.insert(exr_labels_attribute, Imf::StringAttribute(labels));
    file_.emplace(stream_, attributes);
  }

  void write(int, glm::ivec3 begin, const VolumeView& slab) override {
    constexpr int band_height = 256;  // bounds the memory for converted and copied channels
    for (int y = 0; y < slab.size.y; y += band_height)
      write_band(get_rows(slab, y, std::min(band_height, slab.size.y - y)),
                 file_->header().dataWindow().min + Imath::V2i(0, begin.y + y));
  }

  void finish() override {
    file_.reset();
    stream_.file.close();
  }

 private:
  void write_band(const VolumeView& rows, const Imath::V2i& origin) {
    const std::int64_t pixel_count = count_voxels(rows.size);
    std::vector<std::vector<std::uint32_t>> planes;
    Imf::FrameBuffer buffer;
    const auto add_plane = [&](const std::string& name) {
      std::uint32_t* const plane = planes.emplace_back(pixel_count).data();
      buffer.insert(name,
                    Imf::Slice::Make(file_->header().channels()[name].type, plane, origin, rows.size.x, rows.size.y));
      return plane;
    };
    if (input_) {
      for (const std::string& name : source_->copied_channels) add_plane(name);
      run_with_path_context(source_->file.path, [&] {
        input_->setFrameBuffer(buffer);
        input_->readPixels(origin.y, origin.y + rows.size.y - 1);
      });
    }
    for (int channel = 0; channel < rows.channel_count; ++channel) {
      const Imf::PixelType type = file_->header().channels()[names_[channel]].type;
      if (type == get_exr_pixel_type(rows.encoding)) {
        buffer.insert(names_[channel], make_exr_slice(rows, channel, origin));
        continue;
      }
      std::uint32_t* const plane = add_plane(names_[channel]);
      parallel_for_ranges(pixel_count, 1 << 16, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t i = first; i < last; ++i) {
          const float value = rows.get_data<float>()[i * rows.channel_count + channel];
          if (type == Imf::UINT) plane[i] = to_stored<std::uint32_t>(value);
          if (type == Imf::HALF) reinterpret_cast<Imath::half*>(plane)[i] = value;
        }
      });
    }
    file_->setFrameBuffer(buffer);
    file_->writePixels(rows.size.y);
  }

  UnbufferedStream stream_;
  std::shared_ptr<const ExrSource> source_;
  std::vector<std::string> names_;
  std::optional<Imf::InputFile> input_;  // the source of the copied channels
  std::optional<Imf::OutputFile> file_;
};

}  // namespace

std::unique_ptr<Encoder> make_exr_encoder(const Target& target) {
  start_exr_threads();
  return std::make_unique<ExrEncoder>(target);
}

}  // namespace clearslice::io
