#include <algorithm>
#include <map>

#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/hdf5/dataset.hpp"

namespace clearslice::io {
namespace {

std::string get_channel_path(int level, std::int64_t frame, std::int64_t channel) {
  return std::format("/DataSet/ResolutionLevel {}/TimePoint {}/Channel {}", level, frame, channel);
}

int count_objects(Hdf5File& file, const std::function<std::string(int)>& get_path) {
  int count = 0;
  while (file.find_object(get_path(count)).is_open()) ++count;
  return count;
}

// The datasets of one level, with the axes tczyx. Each is padded beyond the image's size.
class ImarisLevel : public ChunkedArray {
 public:
  ImarisLevel(std::shared_ptr<Hdf5File> file, int level, int frame_count, int channel_count)
      : file_(std::move(file)), level_(level) {
    const Hdf5Id group = file_->open_object(get_channel_path(level, 0, 0));
    const std::shared_ptr<ChunkedArray> first =
        open_hdf5_array(file_->open_object(get_channel_path(level, 0, 0) + "/Data"));
    if (first->shape.size() != 3) throw Error("the Imaris data has {} axes: expected 3", first->shape.size());
    shape = {frame_count, channel_count};
    for (const char* name : {"ImageSizeZ", "ImageSizeY", "ImageSizeX"}) {
      const auto stored_size = static_cast<double>(first->shape[shape.size() - 2]);
      shape.push_back(to_count(to_number(read_string_attribute(group, name)).value_or(stored_size), name));
    }
    chunk_shape = {1, 1};
    chunk_shape.append_range(first->chunk_shape);
    type = first->type;
    get_dataset(0, 0);
  }

  void read_chunk(const Shape& index, std::span<std::byte> destination) override {
    get_dataset(index[0], index[1])->read_chunk({index.begin() + 2, index.end()}, destination);
  }

 private:
  std::shared_ptr<ChunkedArray> get_dataset(std::int64_t frame, std::int64_t channel) {
    const auto lock = lock_hdf5();
    if (std::exchange(frame_, frame) != frame) datasets_.clear();
    if (const auto found = datasets_.find(channel); found != datasets_.end()) return found->second;
    const std::string name = get_channel_path(level_, frame, channel) + "/Data";
    return run_with_path_context(name, [&] {
      const std::shared_ptr<ChunkedArray> array = open_hdf5_array(file_->open_object(name));
      if (array->type != type || !std::ranges::equal(array->chunk_shape, std::span(chunk_shape).subspan(2)))
        throw Error("the type or the chunk shape differs from that of the first channel");
      if (!std::ranges::equal(array->shape, std::span(shape).subspan(2), std::greater_equal())) {
        throw Error("the shape {} is smaller than the declared {}", join(array->shape, " x "),
                    join(std::span(shape).subspan(2), " x "));
      }
      return datasets_[channel] = array;
    });
  }

  std::shared_ptr<Hdf5File> file_;
  int level_;
  std::int64_t frame_ = 0;
  std::map<std::int64_t, std::shared_ptr<ChunkedArray>> datasets_;  // of `frame_`, by channel
};

// The extents are those of the voxels' outer faces.
void read_imaris_geometry(Hdf5File& file, Header& header) {
  const Hdf5Id image = file.find_object("/DataSetInfo/Image");
  const std::string unit_name = read_string_attribute(image, "Unit");
  const ScaledUnit unit = parse_length_unit(unit_name.empty() ? "um" : unit_name);
  for (int axis = 0; axis < 3; ++axis) {
    const auto low = to_number(read_string_attribute(image, std::format("ExtMin{}", axis)));
    const auto high = to_number(read_string_attribute(image, std::format("ExtMax{}", axis)));
    if (!low || !high || *high <= *low) continue;
    header.geometry.unit = unit.unit;
    header.geometry.spacing[axis] = (*high - *low) * unit.factor / header.size[axis];
    header.geometry.origin[axis] = *low * unit.factor + header.geometry.spacing[axis] / 2;
  }
}

void read_imaris_channels(Hdf5File& file, Header& header) {
  header.kind = ChannelKind::separate;
  for (int c = 0; c < header.channel_count; ++c) {
    const Hdf5Id channel = file.find_object(std::format("/DataSetInfo/Channel {}", c));
    if (!channel.is_open()) return;
    const auto read_numbers = [&](const char* name) {
      return parse_number_list(read_string_attribute(channel, name), name);
    };
    header.channel_names.push_back(to_single_line(read_string_attribute(channel, "Name")));
    ChannelStyle& style = header.channel_styles.emplace_back();
    const auto to_byte = [](double value) {
      return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0, 1.0)));
    };
    if (const auto rgb = read_numbers("Color"); rgb.size() == 3)
      style.colour = {to_byte(rgb[0]), to_byte(rgb[1]), to_byte(rgb[2])};
    if (const auto range = read_numbers("ColorRange"); range.size() == 2) style.range = {range[0], range[1]};
  }
}

}  // namespace

std::unique_ptr<Decoder> open_imaris(const std::shared_ptr<Hdf5File>& file, const ReadOptions& options) {
  const int frame_count = count_objects(*file, [](int frame) { return get_channel_path(0, frame, 0); });
  const int channel_count = count_objects(*file, [](int channel) { return get_channel_path(0, 0, channel); });
  std::vector<ChunkedLevel> levels(count_objects(*file, [](int level) { return get_channel_path(level, 0, 0); }));
  if (levels.empty()) throw Error("the Imaris file has no group {}", get_channel_path(0, 0, 0));
  for (int index = 0; ChunkedLevel& level : levels)
    level.array = std::make_shared<ImarisLevel>(file, index++, frame_count, channel_count);
  auto decoder =
      make_chunked_decoder({.format = "Imaris", .sources = file->take_linked_files()}, "tczyx", options.axes, levels);
  read_imaris_geometry(*file, decoder->dataset_info.header);
  read_imaris_channels(*file, decoder->dataset_info.header);
  return decoder;
}

}  // namespace clearslice::io
