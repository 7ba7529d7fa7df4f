#include "core/base/text.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {

std::unique_ptr<Decoder> open_raw(const fs::path& path, const ReadOptions& options) {
  const RawLayout& raw = options.raw;
  if (raw.size.empty() || !raw.type) {
    for (const char* extension : {".mhd", ".nhdr"}) {
      const fs::path header_path = path.parent_path() / (get_image_stem(path) + extension);
      if (fs::exists(header_path))
        throw RawLayoutRequiredError({Remedy::Kind::describe_raw_layout},
                                     "the file has no header, but the header file {} can be opened instead",
                                     header_path.string());
    }
    throw RawLayoutRequiredError({Remedy::Kind::describe_raw_layout},
                                 "raw data requires an image size and a voxel type");
  }
  DatasetInfo info{.header = {.encoding = {*raw.type}}, .format = "raw"};
  ArrayLayout layout{.is_big_endian = raw.byte_order == ByteOrder::big};
  for (std::size_t axis = 0; axis < raw.size.size(); ++axis) layout.axes.push_back({"xyztc"[axis], raw.size[axis]});
  apply_axes(info.header, layout.axes, options.axes, true);
  guess_channel_kind(info.header, layout.axes[0].role == 'c' ? ChannelKind::vector : ChannelKind::separate);

  Storage storage = get_lower_case_extension(path) == ".gz" ? detect_storage(path) : Storage{path};
  storage.skip_bytes = static_cast<std::int64_t>(raw.offset);
  const std::uint64_t expected_bytes = raw.offset + info.header.get_frame_bytes() * info.header.frame_count;
  // Excess bytes usually indicate an incorrect raw.size or raw.type, which would give a plausible but incorrect image.
  if (const std::uint64_t size = fs::file_size(path);
      storage.encoding == StorageEncoding::plain && size != expected_bytes)
    throw Error("{} voxels of {} at offset {} require {} bytes, but the file has {}", join(raw.size, " x "),
                to_name(*raw.type), raw.offset, expected_bytes, size);
  return make_array_decoder(std::move(info), layout, open_source(storage));
}

}  // namespace clearslice::io
