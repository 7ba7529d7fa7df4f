#include "tests/support/images.hpp"

#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"

namespace clearslice::test {
namespace {

MutableVolumeView make_float64_view(std::vector<double>& values, glm::ivec3 size, int channel_count) {
  return {reinterpret_cast<std::byte*>(values.data()), size, channel_count, {VoxelType::float64}};
}

}  // namespace

Header make_image_header(glm::ivec3 size, VoxelType type, int channel_count) {
  return {.size = size,
          .channel_count = channel_count,
          .encoding = {type},
          .kind = channel_count == 1 ? ChannelKind::grey
                                     : (channel_count == 3 ? ChannelKind::colour : ChannelKind::separate)};
}

Image make_image(const Header& header, const std::function<double(glm::ivec3, int)>& get_value) {
  Image image(header);
  for (int frame = 0; frame < header.frame_count; ++frame) {
    std::vector<double> values;
    for_each_voxel(make_box(header.size), [&](glm::ivec3 index) {
      for (int c = 0; c < header.channel_count; ++c)
        values.push_back(get_value(index, frame * header.channel_count + c));
    });
    convert_voxels(make_float64_view(values, header.size, header.channel_count), image.get_frame(frame));
  }
  return image;
}

std::vector<double> get_physical_values(const VolumeView& voxels) {
  std::vector<double> values(voxels.get_sample_count());
  MutableVolumeView destination = make_float64_view(values, voxels.size, voxels.channel_count);
  destination.encoding = voxels.encoding.recode(VoxelType::float64);
  convert_voxels(voxels, destination);
  return values;
}

}  // namespace clearslice::test
