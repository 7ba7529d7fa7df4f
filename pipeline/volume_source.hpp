#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/image/statistics.hpp"
#include "pipeline/filter_context.hpp"
#include "pipeline/layer_sources.hpp"
#include "pipeline/overview.hpp"

namespace clearslice {

// The voxels of `box` of one frame, in host memory.
struct SourceBlock {
  Box box;
  VolumeView voxels;
  std::shared_ptr<const Image> owner;    // null if the caller keeps the memory alive
  std::optional<Statistics> statistics;  // if already computed
  int frame = 0;
};

// Reads `box` in several steps, so that it can be cancelled.
SourceBlock read_block(Reader& reader, int frame, const Box& box, const ProgressCallbacks& progress);

// A dataset, whether it is in memory or in its file. It alone decides what the memory limit allows to be held. Any
// thread may use it, once `load` (if it is called) has returned.
class VolumeSource {
 public:
  // `files` are those that the image was read from.
  explicit VolumeSource(std::shared_ptr<const Image> image, std::vector<SourceFile> files = {});
  // A `memory_limit` of 0 derives the limit from the available memory.
  explicit VolumeSource(std::shared_ptr<Reader> reader, std::size_t memory_limit = 0);

  const DatasetInfo& get_info() const { return info_; }
  const Header& get_header() const { return info_.header; }
  const std::filesystem::path& get_path() const { return path_; }

  FilterContext& get_context() { return *context_; }
  LayerSources& get_layers() { return layers_; }

  // The memory for blocks of a frame and their results.
  std::size_t get_cache_bytes() const { return cache_bytes_; }
  std::size_t count_bytes(const Box& box, const Encoding& result_encoding) const;
  bool can_hold(const Box& box, const Encoding& result_encoding) const;

  // Whether one frame is too large to hold, so that it is processed in blocks and has an overview.
  bool is_paged() const { return is_paged_; }
  // The reduced levels of a paged source, in descending order of size. They are paged too, and share its memory limit.
  std::span<const std::shared_ptr<VolumeSource>> get_levels() const { return levels_; }
  bool is_in_memory() const { return image_ != nullptr; }
  std::shared_ptr<const Image> get_image() const { return image_; }  // null unless is_in_memory
  bool is_cached(int frame) const;

  // Reads all frames into memory if they fit, and returns them. Otherwise it returns read_sample's result.
  std::shared_ptr<const Image> load(const ProgressCallbacks& progress);

  // An image whose frame 0 represents the dataset's values: the first frame, or its coarse overview if the source is
  // paged, or if that is allowed and saves time.
  std::shared_ptr<const Image> read_sample(bool allows_overview, const ProgressCallbacks& progress);

  // A block that contains `box`. It is the whole frame, without a copy, if that is in memory.
  SourceBlock read_block(int frame, const Box& box, const ProgressCallbacks& progress);

  // The last frame that was read stays in memory. Throws MemoryLimitError if the source is paged.
  SourceBlock read_frame(int frame, const ProgressCallbacks& progress);

  // The last coarse overview stays in memory. A full one reads the whole frame, through a reader of its own.
  std::shared_ptr<const Image> read_overview(int frame, OverviewDetail detail, const ProgressCallbacks& progress);

  // The value for Scene::noise. For a series or a paged source, it is estimated from the middle of the frame.
  double estimate_display_noise(int frame, const ProgressCallbacks& progress);

  // An independent reader, for a job on another thread. Throws Error if a file has changed since it was opened.
  std::unique_ptr<Reader> reopen() const;

 private:
  struct LevelTag {};
  VolumeSource(std::shared_ptr<Reader> reader, std::size_t memory_limit, LevelTag);

  struct CachedImage {
    int frame = -1;
    std::shared_ptr<const Image> image;
  };

  std::shared_ptr<const Image> read_cached(CachedImage& cache, int frame,
                                           const std::function<std::shared_ptr<const Image>()>& read);

  std::shared_ptr<Reader> reader_;
  std::optional<FilterContext> context_{std::in_place, *reader_};
  std::shared_ptr<const Image> image_;
  std::filesystem::path path_;
  DatasetInfo info_;
  LayerSources layers_;
  std::vector<std::shared_ptr<VolumeSource>> levels_;
  std::size_t cache_bytes_;
  bool fits_memory_ = true;
  bool is_paged_ = false;
  mutable std::mutex mutex_;  // guards the two caches
  CachedImage frame_cache_;
  CachedImage overview_cache_;
};

}  // namespace clearslice
