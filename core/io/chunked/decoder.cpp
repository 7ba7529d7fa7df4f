#include "core/io/chunked/decoder.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

constexpr double max_chunk_bytes = 2e9;  // the codecs count bytes in 31 bits
constexpr std::size_t default_cache_bytes = 32 << 20;

using ChunkData = std::shared_ptr<std::byte[]>;

// The decoded chunks of all levels of a dataset. It evicts the least recently used, but never the last one.
class ChunkCache {
 public:
  using Key = std::pair<const ChunkedArray*, Shape>;

  ChunkData find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = positions_.find(key);
    if (found == positions_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front().data;
  }

  // Returns memory for a chunk that will be inserted. It reuses that of the chunk that the insertion would evict,
  // because memory that one thread frees and another allocates accumulates in the allocator's arenas.
  ChunkData allocate_chunk(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (entries_.empty() || total_bytes_ + bytes <= limit_ || entries_.back().bytes != bytes + overhead_bytes ||
        entries_.back().data.use_count() > 1)
      return std::make_shared_for_overwrite<std::byte[]>(bytes);
    return remove_last_entry();
  }

  void insert(const Key& key, ChunkData data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (positions_.contains(key)) return;
    entries_.emplace_front(key, std::move(data), bytes + overhead_bytes);
    positions_.emplace(key, entries_.begin());
    total_bytes_ += entries_.front().bytes;
    evict_entries();
  }

  void set_limit(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    limit_ = bytes;
    evict_entries();
  }

 private:
  struct Entry {
    Key key;
    ChunkData data;
    std::size_t bytes;
  };

  static constexpr std::size_t overhead_bytes = 256;

  ChunkData remove_last_entry() {
    const Entry entry = std::move(entries_.back());
    entries_.pop_back();
    positions_.erase(entry.key);
    total_bytes_ -= entry.bytes;
    return entry.data;
  }

  void evict_entries() {
    while (total_bytes_ > limit_ && entries_.size() > 1) remove_last_entry();
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  // the most recently used first
  std::map<Key, std::list<Entry>::iterator> positions_;
  std::size_t total_bytes_ = 0;
  std::size_t limit_ = default_cache_bytes;
};

// The size of `shape` along x, y and z.
glm::dvec3 get_spatial_size(std::string_view roles, const Shape& shape) {
  glm::dvec3 size(1);
  for (const auto [role, extent] : std::views::zip(roles, shape)) {
    if (role >= 'x') size[role - 'x'] = static_cast<double>(extent);
  }
  return size;
}

class ChunkedDecoder : public Decoder {
 public:
  // `roles` has '-' for an axis of size 1. `arrays` has the full resolution, and then one for each of `info.levels`.
  ChunkedDecoder(DatasetInfo info, std::string roles, std::vector<std::shared_ptr<ChunkedArray>> arrays,
                 std::shared_ptr<ChunkCache> cache)
      : roles_(std::move(roles)),
        arrays_(std::move(arrays)),
        cache_(std::move(cache)),
        chunk_bytes_(get_array().count_chunk_bytes()),
        sample_bytes_(get_type_size(get_array().type)) {
    dataset_info = std::move(info);
    dataset_info.chunk_size =
        glm::min(get_spatial_size(roles_, get_array().chunk_shape), glm::dvec3(dataset_info.header.size));
    dataset_info.chunk_bytes = chunk_bytes_;
    chunk_strides_.resize(roles_.size());
    std::int64_t stride = sample_bytes_;
    for (std::size_t position = roles_.size(); position-- > 0;) {
      const std::size_t axis = get_array().storage_order.empty() ? position : get_array().storage_order[position];
      chunk_strides_[axis] = std::exchange(stride, stride * get_array().chunk_shape[axis]);
    }
  }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    const std::vector<AxisRange> ranges = compute_ranges(frame, box, destination);
    std::int64_t chunk_count = 1;
    for (const AxisRange& range : ranges) chunk_count *= range.chunk_count;
    // Large chunks are decoded a few at a time, to bound the memory.
    const std::int64_t max_concurrency = std::max<std::size_t>(1, concurrent_bytes_ / chunk_bytes_);
    const std::int64_t batch_size = max_concurrency < get_thread_count() ? max_concurrency : chunk_count;
    for (std::int64_t first = 0; first < chunk_count; first += batch_size) {
      parallel_for_ranges(std::min(batch_size, chunk_count - first), 1 + (64 << 10) / chunk_bytes_,
                          [&](std::int64_t begin, std::int64_t end) {
                            for (std::int64_t i = begin; i < end; ++i) copy_chunk(ranges, first + i, destination.data);
                          });
    }
  }

  void set_cache_limit(std::size_t bytes) override {
    concurrent_bytes_ = std::max(bytes / 4, default_cache_bytes);
    cache_->set_limit(bytes - std::min(bytes / 4, get_thread_count() * chunk_bytes_));
  }

  std::unique_ptr<Decoder> open_level(std::size_t index, const DatasetInfo& info) const override {
    return std::make_unique<ChunkedDecoder>(info, roles_, std::vector{arrays_.at(index + 1)}, cache_);
  }

 private:
  // The part of one axis that a read covers.
  struct AxisRange {
    std::int64_t begin = 0;
    std::int64_t end = 1;
    std::int64_t destination_stride = 0;  // in bytes
    std::int64_t chunk_count = 1;
  };

  ChunkedArray& get_array() const { return *arrays_.front(); }

  std::vector<AxisRange> compute_ranges(int frame, const Box& box, const MutableVolumeView& destination) const {
    std::vector<AxisRange> ranges(roles_.size());
    std::int64_t channel_stride = sample_bytes_;
    for (std::size_t axis = roles_.size(); axis-- > 0;) {
      AxisRange& range = ranges[axis];
      const char role = roles_[axis];
      const std::int64_t size = get_array().shape[axis];
      if (role == 't') range = {frame, frame + 1};
      if (role == 'c') range = {0, size, std::exchange(channel_stride, channel_stride * size)};
      if (role >= 'x') {
        glm::ivec3 unit(0);
        unit[role - 'x'] = 1;
        range = {box.begin[role - 'x'], box.end[role - 'x'], destination.get_offset(unit) * sample_bytes_};
      }
      const std::int64_t chunk_size = get_array().chunk_shape[axis];
      range.chunk_count = (range.end - 1) / chunk_size - range.begin / chunk_size + 1;
    }
    return ranges;
  }

  // `number` counts the chunks that `ranges` cross.
  void copy_chunk(std::span<const AxisRange> ranges, std::int64_t number, std::byte* destination) {
    ChunkCache::Key key(&get_array(), Shape(ranges.size()));
    std::vector<CopyAxis> axes;
    std::int64_t chunk_offset = 0;
    bool is_whole = true;
    for (std::size_t axis = ranges.size(); axis-- > 0;) {
      const AxisRange& range = ranges[axis];
      const std::int64_t chunk_size = get_array().chunk_shape[axis];
      key.second[axis] = range.begin / chunk_size + number % range.chunk_count;
      number /= range.chunk_count;
      const std::int64_t chunk_begin = key.second[axis] * chunk_size;
      const std::int64_t chunk_end = std::min(chunk_begin + chunk_size, get_array().shape[axis]);
      const std::int64_t begin = std::max(range.begin, chunk_begin);
      const std::int64_t end = std::min(range.end, chunk_end);
      is_whole &= end - begin == chunk_end - chunk_begin;
      chunk_offset += (begin - chunk_begin) * chunk_strides_[axis];
      destination += (begin - range.begin) * range.destination_stride;
      axes.push_back({end - begin, chunk_strides_[axis], range.destination_stride});
    }
    ChunkData data = cache_->find(key);
    if (!data) {
      // The caller gets all of a chunk that lies within the box, so only the others are kept.
      data =
          is_whole ? std::make_shared_for_overwrite<std::byte[]>(chunk_bytes_) : cache_->allocate_chunk(chunk_bytes_);
      get_array().read_chunk(key.second, {data.get(), chunk_bytes_});
      if (!is_whole) cache_->insert(key, data, chunk_bytes_);
    }
    copy_strided_block(std::move(axes), data.get() + chunk_offset, destination, sample_bytes_);
  }

  std::string roles_;
  std::vector<std::shared_ptr<ChunkedArray>> arrays_;
  std::shared_ptr<ChunkCache> cache_;
  std::size_t chunk_bytes_;
  std::int64_t sample_bytes_;
  Shape chunk_strides_;  // in bytes
  std::size_t concurrent_bytes_ = 8 * default_cache_bytes;
};

// Whether `reduced` differs from `full` only by being smaller in space.
bool is_reduction(std::string_view roles, const ChunkedArray& full, const ChunkedArray& reduced) {
  const auto is_axis_valid = [](char role, std::int64_t full_size, std::int64_t size) {
    return role >= 'x' ? size >= 1 && size <= full_size : size == full_size;
  };
  return reduced.type == full.type && reduced.shape.size() == full.shape.size() && reduced.shape != full.shape &&
         std::ranges::all_of(std::views::zip_transform(is_axis_valid, roles, full.shape, reduced.shape),
                             std::identity());
}

}  // namespace

std::size_t ChunkedArray::count_chunk_bytes() const {
  const double bytes = std::ranges::fold_left(chunk_shape, 1.0 * get_type_size(type), std::multiplies());
  if (chunk_shape.size() != shape.size() || std::ranges::any_of(chunk_shape, [](auto size) { return size < 1; }))
    throw Error("chunk shape {} is invalid for array shape {}", join(chunk_shape, " x "), join(shape, " x "));
  if (bytes > max_chunk_bytes)
    throw Error("a chunk of {} samples exceeds the limit of {:g} bytes", join(chunk_shape, " x "), max_chunk_bytes);
  return static_cast<std::size_t>(bytes);
}

std::unique_ptr<Decoder> make_chunked_decoder(DatasetInfo info, std::string_view roles, std::string_view letters,
                                              std::span<const ChunkedLevel> levels) {
  const ChunkedArray& full = *levels.front().array;
  Axes axes;
  for (std::size_t axis = roles.size(); axis-- > 0;) axes.push_back({roles[axis], full.shape[axis]});
  apply_axes(info.header, axes, letters, true);
  info.header.encoding.type = full.type;
  std::string used_roles;
  for (const auto [role, size] : std::views::reverse(axes)) {
    if (size > 1 && role != 'c' && used_roles.contains(role))
      throw Error({Remedy::Kind::set_axes}, "two axes of shape {} have the role {}", join(full.shape, " x "), role);
    used_roles += size > 1 ? role : '-';
  }

  std::vector arrays{levels.front().array};
  for (const auto& [array, scale, offset] : levels.subspan(1)) {
    if (!is_reduction(used_roles, *arrays.back(), *array)) continue;
    const glm::dvec3 size = get_spatial_size(used_roles, array->shape);
    const glm::dvec3 ratio = glm::dvec3(info.header.size) / size;
    const bool has_transform = letters.empty() && std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
                                 return scale[axis] >= 0.5 && scale[axis] < 1e9 && std::abs(offset[axis]) < 1e9;
                               });
    info.levels.push_back({size, has_transform ? scale : ratio, has_transform ? offset : (ratio - 1.0) / 2.0});
    arrays.push_back(array);
  }
  return std::make_unique<ChunkedDecoder>(std::move(info), used_roles, std::move(arrays),
                                          std::make_shared<ChunkCache>());
}

}  // namespace clearslice::io
