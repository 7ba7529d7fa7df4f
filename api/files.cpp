#include <ranges>

#include "api/call.hpp"
#include "api/strided_image.hpp"
#include "core/base/text.hpp"
#include "core/image/convert.hpp"
#include "core/io/metadata.hpp"
#include "core/io/read_options.hpp"
#include "core/io/writer.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice::api {
namespace {

std::shared_ptr<clearslice::Image> read_physical_values(Reader& reader, const ProgressCallbacks& progress) {
  auto stored = std::make_shared<clearslice::Image>(clearslice::read_image(reader, progress));
  Header header = reader.get_header();
  if (header.encoding.is_unscaled()) return stored;
  header.encoding = get_physical_encoding(header.encoding);
  auto physical = std::make_shared<clearslice::Image>(header);
  for (int frame = 0; frame < header.frame_count; ++frame)
    convert_voxels(stored->get_frame(frame), physical->get_frame(frame));
  return physical;
}

Image describe_image(const std::shared_ptr<clearslice::Image>& voxels, const DatasetInfo& info) {
  const Header& header = voxels->get_header();
  const Geometry& geometry = header.geometry;
  Image image{{voxels->get_frame().data, static_cast<ScalarType>(header.encoding.type)},
              {.unit = std::string(to_name(geometry.unit)), .source = std::make_shared<Source>(info)},
              voxels};
  for (const auto& [letter, size] : {std::pair{'t', header.frame_count},
                                     {'z', header.size.z},
                                     {'y', header.size.y},
                                     {'x', header.size.x},
                                     {'c', header.channel_count}}) {
    if (size == 1 && letter != 'x' && letter != 'y') continue;
    image.layout.axes += letter;
    image.array.shape.push_back(size);
    if (letter >= 'x') image.layout.spacing.push_back(geometry.spacing[letter - 'x']);
  }
  for (int i = 0; i < 3; ++i) {
    image.layout.origin[i] = geometry.origin[i];
    for (int j = 0; j < 3; ++j) image.layout.direction[3 * i + j] = geometry.direction[i][j];
  }
  return image;
}

}  // namespace

Image read_image(const std::filesystem::path& path, const Settings& settings, const Callbacks& callbacks) {
  Image image;
  run_call(callbacks, [&](const ProgressCallbacks& progress) {
    const std::unique_ptr<Reader> reader = open_reader(path, parse_settings(settings, get_read_fields()), progress);
    if (!settings.contains("series")) report_series(*reader, progress);
    image = describe_image(read_physical_values(*reader, progress), reader->get_dataset_info());
  });
  return image;
}

void write_image(const std::filesystem::path& path, const Array& array, const Layout& layout, bool overwrite,
                 const Callbacks& callbacks) {
  run_call(callbacks, [&](const ProgressCallbacks& progress) {
    const StridedImage image(array, layout, "array");
    image.check_single_item();
    Header header = image.header;
    WriteOptions options{.rules = {.overwrite = overwrite}};
    if (layout.source)
      options.rules.inputs.append_range(layout.source->info.sources | std::views::transform(&SourceFile::path));
    if (image.has_source_shape) {
      header.encoding = layout.source->info.header.encoding;
      if (get_physical_encoding(header.encoding).type != image.header.encoding.type)
        options.type = image.header.encoding.type;
    }
    Writer writer(path, header, options, progress);
    const std::unique_ptr<Reader> reader = image.open_reader();
    const int slab_depth =
        static_cast<int>(std::max<std::size_t>(1, (32 << 20) / (image.header.get_frame_bytes() / header.size.z)));
    for (int frame = 0; frame < header.frame_count; ++frame) {
      const auto contiguous = image.cuda_device ? std::nullopt : image.find_contiguous_frame(frame);
      for (int z = 0; z < header.size.z; z += slab_depth) {
        progress.report_progress((frame + 1.0 * z / header.size.z) / header.frame_count);
        const Box slab{{0, 0, z}, {header.size.x, header.size.y, std::min(z + slab_depth, header.size.z)}};
        writer.append(contiguous ? contiguous->get_slab(z, slab.size().z)
                                 : read_block(*reader, frame, slab, {}).voxels);
      }
    }
    writer.finish();
  });
}

std::vector<std::pair<std::string, std::string>> list_metadata(const Source& source) {
  std::vector<std::pair<std::string, std::string>> pairs;
  run_call({}, [&](const ProgressCallbacks&) {
    for (const auto& [group, name, value] : clearslice::list_metadata(source.info))
      pairs.emplace_back(trim(std::format("{} {}", group, trim(name))), value);
  });
  return pairs;
}

}  // namespace clearslice::api
