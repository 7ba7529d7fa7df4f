#include "core/io/base/encoder.hpp"

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"

namespace clearslice::io {
namespace {

constexpr std::size_t max_chunk_bytes = 8 << 20;

}  // namespace

void for_each_voxel_chunk(const VolumeView& slab, const std::function<void(const VolumeView&)>& process) {
  const std::size_t voxel_bytes = slab.channel_count * get_type_size(slab.encoding.type);
  const std::int64_t max_voxel_count = max_chunk_bytes / voxel_bytes;
  for (std::int64_t begin = 0; begin < count_voxels(slab.size); begin += max_voxel_count) {
    const auto count = static_cast<int>(std::min(max_voxel_count, count_voxels(slab.size) - begin));
    process({slab.data + begin * voxel_bytes, {count, 1, 1}, slab.channel_count, slab.encoding});
  }
}

std::string make_slice_name(const Header& header, int frame, int z, std::string_view extension) {
  const auto count_digits = [](int count) { return std::max<std::size_t>(4, std::to_string(count - 1).size()); };
  const std::string time =
      header.frame_count > 1 ? std::format("t{:0{}}_z", frame, count_digits(header.frame_count)) : "";
  return std::format("filtered_{}{:0{}}.{}", time, z, count_digits(header.size.z), extension);
}

void check_grey_or_colour_channels(const Target& target, std::string_view format, bool supports_alpha) {
  const Header& header = target.header;
  if (header.has_alpha() && !supports_alpha) throw Error("{} cannot hold an alpha channel; write .png or .tif", format);
  if (supports_alpha && header.kind == ChannelKind::colour && header.count_signal_channels() == 4) {
    return target.progress.report_notice("the fourth channel will be alpha");
  }
  if (header.count_signal_channels() != 1 && header.count_signal_channels() != 3) {
    throw Error("{} holds grey or colour, not {} channels; write .tif or .nrrd", format, header.channel_count);
  }
  if (header.count_signal_channels() == 3 && header.kind != ChannelKind::colour) {
    target.progress.report_notice("the three channels will be red, green and blue");
  }
}

glm::dvec2 get_dots_per_inch(const Target& target) {
  const glm::dvec2 resolution =
      target.options.dpi > 0 ? glm::dvec2(target.options.dpi) : get_details(target.header).dots_per_inch;
  return std::min(resolution.x, resolution.y) > 1e-6 && std::max(resolution.x, resolution.y) < 1e7 ? resolution
                                                                                                   : glm::dvec2(0);
}

Geometry to_file_unit(const Header& header, LengthUnit source_unit) {
  const Geometry& geometry = header.geometry;
  if (geometry.unit == LengthUnit::none) return geometry;
  return convert_to_unit(geometry, source_unit == LengthUnit::none ? LengthUnit::mm : source_unit);
}

std::unique_ptr<Encoder> make_detached_encoder(const Target& target, const std::string& text) {
  const std::string name = target.path.stem().string() + ".raw";
  if (name != trim(to_single_line(name)) || name.contains('%') || name.starts_with("LIST")) {
    throw Error("data file name '{}' must not contain '%' or control characters, or start with a space or 'LIST'",
                to_single_line(name));
  }
  File header = File::create(target.path);
  header.append(to_byte_span(text + name + "\n"));
  header.close();
  return std::make_unique<ArrayEncoder>(target.output->add_side_file(name), target.header, ArrayEncoder::Layout{});
}

ArrayEncoder::ArrayEncoder(const fs::path& path, const Header& header, const Layout& layout)
    : file_(File::create(path)) {
  const std::uint64_t array_bytes = header.get_frame_bytes() * header.frame_count;
  if (!layout.compression)
    file_.reserve(layout.uncompressed_header.size() + layout.compressed_header.size() + array_bytes);
  file_.append(to_byte_span(layout.uncompressed_header));
  if (layout.compression) deflater_.emplace(*layout.compression, [this](auto bytes) { file_.append(bytes); });
  append_bytes(to_byte_span(layout.compressed_header));
  if (layout.channels_last && header.channel_count > 1) {
    spool_.emplace(File::create_temporary(path.parent_path()));
    channel_bytes_ = array_bytes / header.channel_count;
  }
}

void ArrayEncoder::append_bytes(std::span<const std::byte> bytes) {
  deflater_ ? deflater_->write(bytes) : file_.append(bytes);
}

void ArrayEncoder::write(int, glm::ivec3, const VolumeView& slab) {
  if (!spool_) return append_bytes(to_byte_span(slab));
  std::vector<std::byte> plane;
  for_each_voxel_chunk(slab, [&](const VolumeView& chunk) {
    plane.resize(chunk.get_byte_size() / chunk.channel_count);
    for (int channel = 0; channel < chunk.channel_count; ++channel) {
      gather_channel(chunk, channel, plane.data());
      channel == 0 ? append_bytes(plane) : spool_->write((channel - 1) * channel_bytes_ + channel_offset_, plane);
    }
    channel_offset_ += plane.size();
  });
}

void ArrayEncoder::finish() {
  if (spool_) spool_->read_all([this](auto bytes) { append_bytes(bytes); });
  if (deflater_) deflater_->finish();
  patch_header(file_);
  file_.close();
}

}  // namespace clearslice::io
