#include "pipeline/volume_source.hpp"

#include <cmath>

#include "core/image/boxes.hpp"
#include "core/noise/estimation.hpp"
#include "core/render/view.hpp"
#include "pipeline/memory.hpp"

namespace clearslice {
namespace {

// Without a memory limit, a larger dataset stays in its file because reading it would delay the first image.
constexpr std::size_t max_preloaded_bytes = 4096 * mebibyte;
constexpr std::size_t max_chunk_cache_bytes = 1024 * mebibyte;

bool can_preload(const DatasetInfo& info, std::size_t memory_limit) {
  const std::size_t frame_bytes = info.header.get_frame_bytes();
  const std::size_t total_bytes = frame_bytes * info.header.frame_count;
  if (memory_limit == 0 && !info.is_sequential && total_bytes > max_preloaded_bytes) return false;
  return total_bytes + frame_bytes <= (memory_limit > 0 ? memory_limit : get_default_memory_limit());
}

}  // namespace

SourceBlock read_block(Reader& reader, int frame, const Box& box, const ProgressCallbacks& progress) {
  const Header& header = reader.get_header();
  const auto image = std::make_shared<Image>(
      Header{.size = box.size(), .channel_count = header.channel_count, .encoding = header.encoding});
  // Most readers decode whole rows, whatever the width of `box`.
  const std::size_t slice_bytes = header.get_frame_bytes() / header.size.z / header.size.y * box.size().y;
  const int slice_count =
      reader.round_up_to_chunks(static_cast<int>(std::max<std::size_t>(16, 64 * mebibyte / slice_bytes)));
  for (const Box& slab : split_into_tiles(std::array{box}, {header.size.x, header.size.y, slice_count})) {
    progress.throw_if_cancelled();
    reader.read(frame, slab, image->get_frame().get_slab(slab.begin.z - box.begin.z, slab.size().z));
  }
  return {box, image->get_frame(), image, {}, frame};
}

VolumeSource::VolumeSource(std::shared_ptr<const Image> image, std::vector<SourceFile> files)
    : VolumeSource(open_reader(image, std::move(files)), std::numeric_limits<std::size_t>::max()) {
  image_ = std::move(image);
}

VolumeSource::VolumeSource(std::shared_ptr<Reader> reader, std::size_t memory_limit)
    : reader_(std::move(reader)),
      path_(reader_->get_path()),
      info_(reader_->get_dataset_info()),
      layers_(info_.header, memory_limit == std::numeric_limits<std::size_t>::max() ? 0 : memory_limit),
      cache_bytes_(memory_limit > 0 ? memory_limit : std::min(get_default_memory_limit(), max_preloaded_bytes)),
      fits_memory_(can_preload(info_, memory_limit)),
      is_paged_(!fits_memory_ && !can_hold(make_box(info_.header.size), info_.header.encoding)) {
  if (!is_paged_ || !info_.is_chunked()) return;
  const std::size_t chunk_cache_bytes = std::min(cache_bytes_ / 4, max_chunk_cache_bytes);
  const std::size_t level_bytes = info_.levels.empty() ? 0 : cache_bytes_ / 4;
  cache_bytes_ -= chunk_cache_bytes + level_bytes;
  reader_->set_cache_limit(chunk_cache_bytes);
  for (std::size_t index = 0; index < info_.levels.size(); ++index)
    levels_.emplace_back(new VolumeSource(reader_->open_level(index), level_bytes / info_.levels.size(), LevelTag{}));
}

VolumeSource::VolumeSource(std::shared_ptr<Reader> reader, std::size_t memory_limit, LevelTag)
    : reader_(std::move(reader)),
      path_(reader_->get_path()),
      info_(reader_->get_dataset_info()),
      layers_(info_.header, memory_limit),
      cache_bytes_(memory_limit),
      fits_memory_(false),
      is_paged_(true) {}

std::size_t VolumeSource::count_bytes(const Box& box, const Encoding& result_encoding) const {
  return box.get_voxel_count() * get_header().channel_count *
         (get_type_size(get_header().encoding.type) + get_type_size(result_encoding.type));
}

bool VolumeSource::can_hold(const Box& box, const Encoding& result_encoding) const {
  return count_bytes(box, result_encoding) <= cache_bytes_ / 2;
}

bool VolumeSource::is_cached(int frame) const {
  const std::scoped_lock lock(mutex_);
  return image_ || frame_cache_.frame == frame;
}

std::shared_ptr<const Image> VolumeSource::load(const ProgressCallbacks& progress) {
  if (fits_memory_ && !image_) {
    image_ = std::make_shared<Image>(read_image(*reader_, progress));
    reader_ = reopen();  // releases the file and the decoder's buffers
    context_.emplace(*reader_);
  }
  return read_sample(false, progress);
}

std::shared_ptr<const Image> VolumeSource::read_sample(bool allows_overview, const ProgressCallbacks& progress) {
  const bool is_slow_to_read = !image_ && !info_.is_sequential && get_header().get_frame_bytes() > 256 * mebibyte;
  if (is_paged_ || (allows_overview && is_slow_to_read)) return read_overview(0, OverviewDetail::coarse, progress);
  return read_frame(0, progress).owner;
}

SourceBlock VolumeSource::read_block(int frame, const Box& box, const ProgressCallbacks& progress) {
  return is_cached(frame) ? read_frame(frame, progress) : clearslice::read_block(*reader_, frame, box, progress);
}

SourceBlock VolumeSource::read_frame(int frame, const ProgressCallbacks& progress) {
  check_frame(frame, get_header());
  const Box bounds = make_box(get_header().size);
  if (image_) return {bounds, image_->get_frame(frame), image_, {}, frame};
  if (is_paged_) {
    throw MemoryLimitError(path_.string() + ": a whole frame with its result", 3 * get_header().get_frame_bytes());
  }
  const std::shared_ptr<const Image> image =
      read_cached(frame_cache_, frame, [&] { return clearslice::read_block(*reader_, frame, bounds, progress).owner; });
  return {bounds, image->get_frame(), image, {}, frame};
}

std::shared_ptr<const Image> VolumeSource::read_overview(int frame, OverviewDetail detail,
                                                         const ProgressCallbacks& progress) {
  const auto read_from = [&](Reader& reader) {
    return std::make_shared<const Image>(clearslice::read_overview(reader, frame, detail, cache_bytes_ / 8, progress));
  };
  if (detail == OverviewDetail::full) return read_from(path_.empty() ? *reader_ : *reopen());
  return read_cached(overview_cache_, frame, [&] { return read_from(*reader_); });
}

double VolumeSource::estimate_display_noise(int frame, const ProgressCallbacks& progress) {
  const Header& header = get_header();
  if (!is_paged_ && header.frame_count == 1)
    return context_->get_noise_model({}, {progress.is_cancelled})->compute_rms_sigma();
  const glm::ivec3 size = glm::min(header.size, header.is_volume() ? glm::ivec3(256, 256, 8) : glm::ivec3(1024));
  const glm::ivec3 begin = (header.size - size) / 2;
  const SourceBlock block = clearslice::read_block(*reader_, frame, {begin, begin + size}, progress);
  return estimate_noise(header, std::array{DataSample{frame, block.box, block.voxels}}).compute_rms_sigma();
}

std::unique_ptr<Reader> VolumeSource::reopen() const {
  if (image_) return open_reader(image_, info_.sources);
  std::unique_ptr<Reader> reader = open_reader(path_, info_.options);
  if (reader->get_dataset_info().sources != info_.sources) {
    throw Error("{}: the file has changed since it was opened; open it again", path_.string());
  }
  return reader;
}

// The previous entry is released before `read` runs, which happens without the lock.
std::shared_ptr<const Image> VolumeSource::read_cached(CachedImage& cache, int frame,
                                                       const std::function<std::shared_ptr<const Image>()>& read) {
  std::unique_lock lock(mutex_);
  if (cache.frame == frame) return cache.image;
  cache = {};
  lock.unlock();
  std::shared_ptr<const Image> image = read();
  lock.lock();
  cache = {frame, image};
  return image;
}

}  // namespace clearslice
