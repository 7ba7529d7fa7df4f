#include "core/io/chunked/encoder.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/image/boxes.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

constexpr std::int64_t max_band_samples = 8 << 20;

std::size_t count_row_bytes(const Header& header) { return header.get_frame_bytes() / header.size.z / header.size.y; }

int choose_band_row_count(const Header& header, glm::ivec3 chunk_size) {
  const std::int64_t samples = std::int64_t{header.size.x} * header.channel_count * chunk_size.y * chunk_size.z;
  return chunk_size.y * static_cast<int>(std::clamp<std::int64_t>(max_band_samples / samples, 1,
                                                                  divide_up(header.size.y, chunk_size.y)));
}

}  // namespace

glm::ivec3 choose_chunk_size(const Header& header) {
  glm::ivec3 size = header.is_volume() ? glm::ivec3(64) : glm::ivec3(512, 512, 1);
  // Wide rows get thinner and wider chunks, so that a band stays small.
  const std::int64_t row_samples = std::int64_t{header.size.x} * header.channel_count;
  const auto get_extent = [&](int axis) { return std::min(size[axis], header.size[axis]); };
  while (row_samples * get_extent(1) * get_extent(2) > max_band_samples && size.y * size.z > 2) {
    size[size.z > 1 ? 2 : 1] /= 2;
    size.x = std::min(2 * size.x, 1024);
  }
  return glm::min(size, header.size);
}

std::vector<EncodedChunk> encode_band(const Band& band, glm::ivec3 chunk_size, std::span<const ChunkCodec> codecs) {
  const VolumeView& voxels = band.voxels;
  const glm::ivec3 counts = divide_up(voxels.size, chunk_size);
  const std::int64_t sample_bytes = get_type_size(voxels.encoding.type);
  const VolumeView layout{nullptr, chunk_size, 1, voxels.encoding};
  std::vector<EncodedChunk> chunks(count_voxels(counts) * voxels.channel_count);
  parallel_for_ranges(std::ssize(chunks), 4, [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::byte> samples(layout.get_byte_size());
    for (std::int64_t number = begin; number < end; ++number) {
      const std::int64_t position = number / voxels.channel_count;
      const glm::ivec3 first = glm::ivec3(position % counts.x, position / counts.x, 0) * chunk_size;
      const glm::ivec3 size = glm::min(chunk_size, voxels.size - first);
      EncodedChunk& chunk = chunks[number];
      chunk = {(band.begin + first) / chunk_size, static_cast<int>(number % voxels.channel_count)};
      if (size != chunk_size) std::ranges::fill(samples, std::byte{});
      std::vector<CopyAxis> axes;
      for (const glm::ivec3 unit : {glm::ivec3(1, 0, 0), {0, 1, 0}, {0, 0, 1}}) {
        axes.push_back({size[static_cast<int>(axes.size())], voxels.get_offset(unit) * sample_bytes,
                        layout.get_offset(unit) * sample_bytes});
      }
      copy_strided_block(std::move(axes), voxels.data + (voxels.get_offset(first) + chunk.channel) * sample_bytes,
                         samples.data(), sample_bytes);
      const bool is_zero =
          samples[0] == std::byte{} && std::memcmp(&samples[0], &samples[0] + 1, samples.size() - 1) == 0;
      if (!is_zero) chunk.bytes = encode_chunk(codecs, sample_bytes, samples);
    }
  });
  return chunks;
}

ChunkedEncoder::ChunkedEncoder(const Target& target, const fs::path& temporary_directory)
    : header(target.header),
      chunk_size(choose_chunk_size(header)),
      band_row_count(choose_band_row_count(header, chunk_size)),
      band_bytes_(count_row_bytes(header) * std::min(band_row_count, header.size.y) * chunk_size.z),
      buffer_bytes_(chunk_size.z == 1 ? band_bytes_ : count_row_bytes(header) * header.size.y * chunk_size.z) {
  if (buffer_bytes_ > std::max(band_bytes_, target.options.max_buffer_bytes)) {
    spool_.emplace(File::create_temporary(temporary_directory));
    buffer_bytes_ = band_bytes_;
  }
  buffer_ = Buffer(buffer_bytes_);
}

// Besides the buffer, there are the encoded chunks of one band, and the bands of a pyramid.
std::size_t ChunkedEncoder::get_buffer_bytes() const { return buffer_bytes_ + 3 * band_bytes_ / 2; }

// The buffer or the spool holds a layer band by band, so that each band is contiguous.
void ChunkedEncoder::write(int frame, glm::ivec3 begin, const VolumeView& slab) {
  const std::size_t row_bytes = count_row_bytes(header);
  for (int z = begin.z; z < begin.z + slab.size.z; ++z) {
    for (int y = begin.y; y < begin.y + slab.size.y;) {
      const glm::ivec3 first(0, y - y % band_row_count, z - z % chunk_size.z);
      const glm::ivec3 size = glm::min(header.size - first, {header.size.x, band_row_count, chunk_size.z});
      const std::size_t band_offset = chunk_size.z == 1 ? 0 : band_bytes_ * (y / band_row_count);
      const std::size_t offset = band_offset + (std::size_t{1} * (z - first.z) * size.y + y - first.y) * row_bytes;
      const int end_row = std::min(first.y + size.y, begin.y + slab.size.y);
      const auto rows = to_byte_span(get_rows(slab.get_slab(z - begin.z, 1), y - begin.y, end_row - y));
      spool_ ? spool_->write(offset, rows) : void(std::ranges::copy(rows, buffer_.data() + offset));
      y = end_row;
      if (y < first.y + size.y || z + 1 < first.z + size.z) continue;
      const MutableVolumeView band{buffer_.data() + (spool_ ? 0 : band_offset), size, slab.channel_count,
                                   slab.encoding};
      if (spool_) spool_->read(band_offset, to_byte_span(band));
      write_band({frame, first, band});
    }
  }
}

}  // namespace clearslice::io
