#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/io/base/decoder.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

constexpr std::int64_t chunk_bytes = 4 << 20;

// The range of one stored axis that a read covers. Strides are in samples.
struct Extent {
  std::int64_t size;
  std::int64_t begin;
  std::int64_t count;
  std::int64_t stored_stride;
  std::int64_t destination_stride;
};

class ArrayDecoder : public Decoder {
 public:
  ArrayDecoder(DatasetInfo info, ArrayLayout layout, std::unique_ptr<ByteSource> source)
      : layout_(std::move(layout)),
        source_(std::move(source)),
        sample_bytes_(get_type_size(info.header.encoding.type)),
        stored_bytes_(layout_.is_float16 ? 2 : sample_bytes_) {
    dataset_info = std::move(info);
    dataset_info.is_sequential = !source_->has_random_access();
    source_->set_required_size(dataset_info.header.get_frame_bytes() / sample_bytes_ * dataset_info.header.frame_count *
                               stored_bytes_);
    dataset_info.buffer_bytes = source_->get_buffer_bytes();
    const auto find_axis = [&](char role) { return std::ranges::find(layout_.axes, role, &Axis::role); };
    const char slowest = dataset_info.header.is_volume() ? 'z' : 'y';
    dataset_info.has_interleaved_slices = find_axis(slowest) < find_axis('x') || find_axis(slowest) < find_axis('y');
  }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    const std::vector<Extent> extents = compute_extents(frame, box, destination);
    const bool is_contiguous = std::ranges::all_of(extents, [](const Extent& extent) {
      return extent.count == 1 || extent.stored_stride == extent.destination_stride;
    });
    if (!is_contiguous) return read_permuted(extents, destination);

    std::int64_t first = 0;
    for (const Extent& extent : extents) first += extent.begin * extent.stored_stride;
    const std::int64_t chunk = chunk_bytes / sample_bytes_;
    for_each_chunk((destination.get_sample_count() + chunk - 1) / chunk, [&](std::int64_t index) {
      const std::int64_t begin = index * chunk;
      read_samples(first + begin, std::min(chunk, destination.get_sample_count() - begin),
                   destination.data + begin * sample_bytes_);
    });
  }

 private:
  std::vector<Extent> compute_extents(int frame, const Box& box, const MutableVolumeView& destination) const {
    std::vector<Extent> extents;
    std::int64_t stored_stride = 1;
    std::int64_t channel_stride = 1;  // only the channel role can span multiple axes
    for (const auto& [role, size] : layout_.axes) {
      if (size == 1) continue;
      if (role == 't') {
        extents.push_back({size, frame, 1, stored_stride, 0});
      } else if (role == 'c') {
        extents.push_back({size, 0, size, stored_stride, std::exchange(channel_stride, channel_stride * size)});
      } else {
        glm::ivec3 unit(0);
        const int axis = role - 'x';
        unit[axis] = 1;
        extents.push_back({size, box.begin[axis], box.size()[axis], stored_stride, destination.get_offset(unit)});
      }
      stored_stride *= size;
    }
    return extents;
  }

  // Reads contiguous chunks that hold whole blocks of the fastest axes, and permutes their samples into `destination`.
  void read_permuted(const std::vector<Extent>& extents, const MutableVolumeView& destination) {
    const std::int64_t max_chunk_samples = chunk_bytes / sample_bytes_;
    std::size_t split_axis = 0;  // the index of the axis that is divided into chunks
    while (split_axis + 1 < extents.size() && extents[split_axis + 1].stored_stride <= max_chunk_samples) ++split_axis;
    const std::int64_t indices_per_chunk = max_chunk_samples / extents[split_axis].stored_stride;
    const std::int64_t split_count = (extents[split_axis].count + indices_per_chunk - 1) / indices_per_chunk;
    std::int64_t chunk_count = split_count;
    for (std::size_t axis = split_axis + 1; axis < extents.size(); ++axis) chunk_count *= extents[axis].count;

    for_each_chunk(chunk_count, [&](std::int64_t chunk) {
      std::vector<Extent> inner(extents.begin(), extents.begin() + split_axis + 1);
      const std::int64_t split_offset = chunk % split_count * indices_per_chunk;
      inner.back().begin += split_offset;
      inner.back().count = std::min(indices_per_chunk, inner.back().count - split_offset);
      std::int64_t first = 0;
      std::int64_t length = 1;
      std::int64_t destination_offset = split_offset * inner.back().destination_stride;
      for (const Extent& extent : inner) {
        first += extent.begin * extent.stored_stride;
        length += (extent.count - 1) * extent.stored_stride;
      }
      chunk /= split_count;
      for (const Extent& extent : std::span(extents).subspan(split_axis + 1)) {
        first += (extent.begin + chunk % extent.count) * extent.stored_stride;
        destination_offset += chunk % extent.count * extent.destination_stride;
        chunk /= extent.count;
      }
      const auto buffer = std::make_unique_for_overwrite<std::byte[]>(length * sample_bytes_);
      read_samples(first, length, buffer.get());
      std::vector<CopyAxis> axes;
      axes.reserve(inner.size());
      for (const Extent& extent : inner)
        axes.push_back({extent.count, extent.stored_stride * sample_bytes_, extent.destination_stride * sample_bytes_});
      copy_strided_block(std::move(axes), buffer.get(), destination.data + destination_offset * sample_bytes_,
                         sample_bytes_);
    });
  }

  void for_each_chunk(std::int64_t count, const std::function<void(std::int64_t)>& process) const {
    if (source_->has_random_access()) return parallel_for(count, process);
    for (std::int64_t chunk = 0; chunk < count; ++chunk) process(chunk);
  }

  void read_samples(std::int64_t first, std::int64_t count, std::byte* destination) {
    const std::span stored(destination, count * stored_bytes_);
    source_->read(first * stored_bytes_, stored);
    if (layout_.is_big_endian) swap_bytes(stored, stored_bytes_);
    if (layout_.is_float16) convert_half_to_float(destination, destination, count);
  }

  ArrayLayout layout_;
  std::unique_ptr<ByteSource> source_;
  std::int64_t sample_bytes_;
  std::int64_t stored_bytes_;
};

}  // namespace

std::unique_ptr<Decoder> make_array_decoder(DatasetInfo info, ArrayLayout layout, std::unique_ptr<ByteSource> source) {
  return std::make_unique<ArrayDecoder>(std::move(info), std::move(layout), std::move(source));
}

}  // namespace clearslice::io
