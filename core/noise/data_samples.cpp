#include "core/noise/data_samples.hpp"

#include <algorithm>
#include <numbers>
#include <ranges>

#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"

namespace clearslice {
namespace {

constexpr int max_frame_count = 16;
constexpr double max_sample_bytes = 24 << 20;
constexpr double max_value_count = 6 << 20;
constexpr std::size_t max_read_bytes = 16 << 20;

// The start of each of `count` intervals of `length`, centred in equal parts of [0, `size`).
std::vector<int> spread_intervals(int count, int length, int size) {
  return std::views::iota(0, count) |
         std::views::transform([=](int i) { return static_cast<int>((i + 0.5) * size / count - length / 2.0); }) |
         std::ranges::to<std::vector>();
}

struct SampleGrid {
  glm::ivec3 box_size;
  glm::ivec3 counts;
};

// One box for a small frame. Otherwise the most boxes, up to 8 or 16 along an axis, that `voxel_budget` allows.
SampleGrid plan_sample_grid(glm::ivec3 size, double voxel_budget) {
  if (count_voxels(size) <= voxel_budget) return {size, glm::ivec3(1)};
  const bool is_thick = size.z >= 8;
  const glm::ivec3 box_size = glm::min(is_thick ? glm::ivec3(48, 16, 16) : glm::ivec3(80, 48, 8), size);
  glm::ivec3 counts = glm::min(size / box_size, is_thick ? 8 : 16);
  while (count_voxels(counts) > 1 && count_voxels(counts * box_size) > voxel_budget)
    --counts[std::ranges::max({0, 1, 2}, {}, [&](int axis) { return counts[axis]; })];
  return {box_size, counts};
}

// Copies the part of `source`, which holds `source_box`, that lies in `box`, to `destination`, which holds `box`.
void copy_overlap(const VolumeView& source, const Box& source_box, const Box& box,
                  const MutableVolumeView& destination) {
  const Box overlap = box.clip_to(source_box);
  if (overlap.empty()) return;
  copy_box(source, {overlap.begin - source_box.begin, overlap.end - source_box.begin},
           destination.get_slab(overlap.begin.z - box.begin.z, overlap.size().z));
}

}  // namespace

std::vector<DataSample> read_samples(const Header& header, const BoxReader& read, bool prefers_large_reads,
                                     const ProgressCallbacks& progress) {
  const glm::ivec3 size = header.size;
  const std::size_t voxel_bytes = header.channel_count * get_type_size(header.encoding.type);
  const int frame_count = std::min(header.frame_count, max_frame_count);
  const auto [box_size, counts] = plan_sample_grid(
      size, std::min(max_value_count / header.channel_count, max_sample_bytes / voxel_bytes) / frame_count);
  const auto make_image = [&](glm::ivec3 image_size) {
    return std::make_shared<Image>(
        Header{.size = image_size, .channel_count = header.channel_count, .encoding = header.encoding});
  };

  // Readers decode whole rows, and often whole slices. Small slices are read together, and large ones band by band.
  const std::size_t slice_bytes = header.get_frame_bytes() / size.z;
  const bool reads_slices = slice_bytes <= (prefers_large_reads ? 4 * max_read_bytes : max_read_bytes / 16);
  const std::vector<int> rows = spread_intervals(counts.y, box_size.y, size.y);
  const int depth = reads_slices ? std::clamp<int>(max_read_bytes / slice_bytes, 1, box_size.z) : 1;
  const glm::ivec3 read_size(size.x, reads_slices ? size.y : box_size.y, depth);
  const std::shared_ptr<Image> buffer = make_image(read_size);

  std::vector<DataSample> samples;
  for (int i = 0; i < frame_count; ++i) {
    const auto frame = static_cast<int>(i * (header.frame_count - 1LL) / std::max(frame_count - 1, 1));
    for (const int z : spread_intervals(counts.z, box_size.z, size.z)) {
      std::vector<std::pair<Box, MutableVolumeView>> slab_samples;
      for (const auto [y, x] : std::views::cartesian_product(rows, spread_intervals(counts.x, box_size.x, size.x))) {
        const std::shared_ptr<Image> image = make_image(box_size);
        const Box box{{x, y, z}, glm::ivec3(x, y, z) + box_size};
        slab_samples.emplace_back(box, image->get_frame());
        samples.push_back({frame, box, image->get_frame(), image});
      }
      for (int first_z = z; first_z < z + box_size.z; first_z += depth) {
        progress.report_progress((i + 1.0 * first_z / size.z) / frame_count);
        for (const int y : reads_slices ? std::vector{0} : rows) {
          const Box box{{0, y, first_z}, {size.x, y + read_size.y, std::min(first_z + depth, z + box_size.z)}};
          const MutableVolumeView voxels = buffer->get_frame().get_slab(0, box.size().z);
          read(frame, box, voxels);
          for (const auto& [sample_box, destination] : slab_samples) copy_overlap(voxels, box, sample_box, destination);
        }
      }
    }
  }
  return samples;
}

std::vector<DataSample> read_samples(const Image& image) {
  const auto read = [&](int frame, const Box& box, const MutableVolumeView& destination) {
    copy_box(image.get_frame(frame), box, destination);
  };
  return read_samples(image.get_header(), read, false, {});
}

Box make_quasirandom_box(int index, glm::ivec3 size, const Box& bounds) {
  // The R3 sequence: the strides are 1/g, 1/g^2 and 1/g^3, where g is the positive root of g^4 = g + 1.
  constexpr glm::dvec3 strides(0.8191725133961645, 0.6710436067037893, 0.5497004779019703);
  size = glm::min(size, bounds.size());
  const glm::dvec3 fraction = glm::fract(0.5 + strides * static_cast<double>(index));
  const glm::ivec3 begin = bounds.begin + glm::ivec3(fraction * glm::dvec3(bounds.size() - size + 1));
  return {begin, begin + size};
}

std::pair<const DataSample&, Box> pick_sample_box(std::span<const DataSample> samples, int index, glm::ivec3 size) {
  const DataSample& sample =
      samples[static_cast<std::size_t>(glm::fract(index * std::numbers::sqrt2) * samples.size())];
  return {sample, make_quasirandom_box(index, size, sample.box)};
}

}  // namespace clearslice
