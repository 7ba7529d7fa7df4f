#include "pipeline/overview.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/image/boxes.hpp"
#include "core/io/base/samples.hpp"
#include "pipeline/memory.hpp"

namespace clearslice {
namespace {

std::size_t count_bytes(const Header& header, glm::ivec3 size) {
  return VolumeView{nullptr, size, header.channel_count, header.encoding}.get_byte_size();
}

// Keeps the subsampled voxels as nearly isotropic as possible. A volume keeps at least two slices.
glm::ivec3 choose_strides(const Header& header, std::size_t max_bytes, std::int64_t max_slice_count) {
  const glm::ivec3 max_strides = glm::max(header.size - 1, 1);
  glm::ivec3 strides(1, 1,
                     std::min<std::int64_t>(max_strides.z, divide_up<std::int64_t>(header.size.z, max_slice_count)));
  while (count_bytes(header, divide_up(header.size, strides)) > max_bytes && strides != max_strides) {
    const auto get_voxel_length = [&](int axis) {
      return strides[axis] < max_strides[axis] ? strides[axis] * header.geometry.spacing[axis] : HUGE_VAL;
    };
    ++strides[std::ranges::min({2, 1, 0}, {}, get_voxel_length)];
  }
  return strides;
}

Header make_overview_header(Header header, glm::ivec3 first, glm::ivec3 strides) {
  const Geometry fine = header.geometry;
  Geometry& coarse = header.geometry;
  header.size = divide_up(header.size, strides);
  header.frame_count = 1;
  coarse.origin = fine.to_world(first) / fine.get_world_scale();
  coarse.spacing *= strides;
  coarse.slice_positions.resize(fine.slice_positions.empty() ? 0 : header.size.z);
  for (std::size_t z = 0; z < coarse.slice_positions.size(); ++z) {
    coarse.slice_positions[z] = fine.slice_positions[first.z + z * strides.z] - fine.slice_positions[first.z];
  }
  return header;
}

}  // namespace

Image read_overview(Reader& reader, int frame, OverviewDetail detail, std::size_t max_bytes,
                    const ProgressCallbacks& progress) {
  const Header& header = reader.get_header();
  const DatasetInfo& info = reader.get_dataset_info();
  const bool is_coarse = detail == OverviewDetail::coarse;
  const std::size_t overview_bytes = std::min(max_bytes, (is_coarse ? 8 : 256) * mebibyte);
  if (!info.levels.empty() && header.get_frame_bytes() > overview_bytes) {
    // The largest level that fits, or else the smallest.
    std::size_t index = 0;
    while (index + 1 < info.levels.size() && count_bytes(header, info.levels[index].size) > overview_bytes) ++index;
    return read_overview(*reader.open_level(index), frame, detail, max_bytes, progress);
  }
  const std::size_t slice_bytes = header.get_frame_bytes() / header.size.z;
  // Reading a slice decodes a whole layer of chunks.
  const glm::ivec3 chunk_size = glm::max(info.chunk_size, 1);
  const std::int64_t coarse_slice_count =
      header.get_frame_bytes() <= 128 * mebibyte
          ? header.size.z
          : std::max<std::int64_t>(chunk_size.z > 4 ? 2 : 8, 128 * mebibyte / slice_bytes / chunk_size.z);
  const glm::ivec3 strides = choose_strides(header, overview_bytes, is_coarse ? coarse_slice_count : header.size.z);
  const glm::ivec3 first = (header.size - 1) % strides / 2;
  Image overview(make_overview_header(header, first, strides));
  const MutableVolumeView destination = overview.get_frame();

  // A slice may be one compressed block, so it is read in one call unless it exceeds the buffer limit. Chunked data is
  // read by rows of chunks, which stay in the reader's cache.
  const bool is_slice_small = slice_bytes * chunk_size.z <= std::min(max_bytes, 32 * mebibyte);
  const glm::ivec3 tile_size = glm::max(chunk_size / strides, 1);
  const int row_count = is_slice_small ? destination.size.y : std::min(tile_size.y, destination.size.y);
  Image buffer({.size = {header.size.x, (row_count - 1) * strides.y + 1, 1},
                .channel_count = destination.channel_count,
                .encoding = destination.encoding});
  const auto voxel_bytes = static_cast<std::int64_t>(count_bytes(header, glm::ivec3(1)));
  const std::int64_t sample_bytes = get_type_size(header.encoding.type);
  const std::vector<Box> tiles =
      split_into_tiles(std::array{make_box(destination.size)}, {destination.size.x, row_count, tile_size.z});
  for (const auto& [number, tile] : std::views::enumerate(tiles)) {
    progress.report_progress(1.0 * number / tiles.size());
    MutableVolumeView rows = buffer.get_frame();
    rows.size.y = (tile.size().y - 1) * strides.y + 1;
    for (glm::ivec3 index = tile.begin; index.z < tile.end.z; ++index.z) {
      const glm::ivec3 begin(0, first.y + index.y * strides.y, first.z + index.z * strides.z);
      reader.read(frame, {begin, begin + rows.size}, rows);
      io::copy_strided_block({{destination.size.x, strides.x * voxel_bytes, voxel_bytes},
                              {tile.size().y, voxel_bytes * strides.y * rows.size.x, destination.size.x * voxel_bytes}},
                             rows.data + first.x * voxel_bytes,
                             destination.data + destination.get_offset(index) * sample_bytes, voxel_bytes);
    }
  }
  return overview;
}

}  // namespace clearslice
