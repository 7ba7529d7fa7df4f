#include "core/base/parallel.hpp"
#include "core/io/base/decoder.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {

void PlaneDecoder::stack_planes(const Axes& stack, std::string_view letters) {
  Header& header = dataset_info.header;
  plane_channels_ = header.channel_count;
  Axes axes{{'c', plane_channels_}, {'x', header.size.x}, {'y', header.size.y}};
  axes.insert(axes.end(), stack.begin(), stack.end());
  apply_axes(header, axes, letters);
  if (plane_channels_ > 1 && axes[0].role != 'c') {
    throw UsageError("axes '{}' must end in c, because each pixel has {} channels", letters, plane_channels_);
  }
  stack_.assign(axes.begin() + 3, axes.end());
  if (header.channel_count != plane_channels_) {
    header.kind = ChannelKind::separate;
    header.encoding.alpha = Alpha::none;
  }
}

std::int64_t PlaneDecoder::get_plane_index(int frame, int z, int group) const {
  std::int64_t plane = 0;
  std::int64_t stride = 1;
  for (const auto& [role, size] : stack_) {
    if (size > 1) plane += stride * (role == 'z' ? z : (role == 't' ? frame : group));
    stride *= size;
  }
  return plane;
}

void PlaneDecoder::read(int frame, const Box& box, const MutableVolumeView& destination) {
  const int group_count = destination.channel_count / plane_channels_;
  parallel_for(destination.size.z, [&](std::int64_t slice) {
    const int z = box.begin.z + static_cast<int>(slice);
    const MutableVolumeView rows = destination.get_slab(static_cast<int>(slice), 1);
    if (group_count == 1) return read_plane(get_plane_index(frame, z, 0), box.begin.y, rows);
    Image plane({.size = rows.size, .channel_count = plane_channels_, .encoding = destination.encoding});
    const std::size_t pixel_bytes = plane_channels_ * get_type_size(destination.encoding.type);
    for (int group = 0; group < group_count; ++group) {
      read_plane(get_plane_index(frame, z, group), box.begin.y, plane.get_frame());
      copy_strided(plane.get_frame().data, pixel_bytes, rows.data + group * pixel_bytes, group_count * pixel_bytes,
                   count_voxels(rows.size), pixel_bytes);
    }
  });
}

void WholeImageCache::read(int height, int y_begin, const MutableVolumeView& destination,
                           const std::function<void(const MutableVolumeView&)>& decode) {
  if (destination.size.y == height) return decode(destination);
  MutableVolumeView image{
      cache_.data(), {destination.size.x, height, 1}, destination.channel_count, destination.encoding};
  if (!image.data) {
    Buffer buffer(image.get_byte_size());
    image.data = buffer.data();
    decode(image);
    cache_ = std::move(buffer);
  }
  std::memcpy(destination.data, get_rows(image, y_begin, destination.size.y).data, destination.get_byte_size());
}

}  // namespace clearslice::io
