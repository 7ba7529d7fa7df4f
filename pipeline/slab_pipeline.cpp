#include "pipeline/slab_pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"
#include "pipeline/filtered_block.hpp"
#include "pipeline/memory.hpp"

namespace clearslice {
namespace {

// Like convert_voxels, for `box` of `source`, in runs of contiguous voxels.
void convert_box(const VolumeView& source, const Box& box, const MutableVolumeView& destination) {
  glm::ivec3 run_size = box.size();
  if (run_size.x < source.size.x) run_size.y = 1;
  if (run_size.y < source.size.y || run_size.x < source.size.x) run_size.z = 1;
  const auto get_run = [&]<class Byte>(const BasicVolumeView<Byte>& voxels, glm::ivec3 first) {
    return BasicVolumeView<Byte>{voxels.data + voxels.get_offset(first) * get_type_size(voxels.encoding.type), run_size,
                                 voxels.channel_count, voxels.encoding};
  };
  for_each_voxel(make_box(box.size() / run_size), [&](glm::ivec3 first) {
    convert_voxels(get_run(source, box.begin + first), get_run(destination, first));
  });
}

class SlabPipeline {
 public:
  SlabPipeline(const SlabWork& work, const ProgressCallbacks& progress) : work_(work), progress_(progress) {}

  void run() {
    // The buffers outlive the threads, since a worker copies the overlap from another worker's buffer.
    std::vector<WorkerBuffers> buffers(work_.slabs.get_plan().worker_count);
    std::vector<std::jthread> threads;
    for (std::size_t worker = 1; worker < buffers.size(); ++worker)
      threads.emplace_back([&, worker] { run_worker(buffers[worker]); });
    run_worker(buffers[0]);
    threads.clear();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // Host memory that a worker reuses for successive slabs.
  class SlabBuffer {
   public:
    MutableVolumeView get_view(const Box& box, glm::ivec3 max_size, int channels, const Encoding& encoding) {
      if (use_count_++ == 0) {
        bytes_ = VolumeView{nullptr, max_size, channels, encoding}.get_byte_size();
        memory_ = Buffer(bytes_);
      }
      return {memory_.data(), box.size(), channels, encoding};
    }
    // Pinning costs about as much as one transfer, so it is deferred to the buffer's second use.
    void pin_if_reused(Backend& backend) {
      if (use_count_ == 2 && !pin_token_) pin_token_ = backend.pin_memory({memory_.data(), bytes_});
    }

   private:
    Buffer memory_;
    std::size_t bytes_ = 0;
    std::int64_t use_count_ = 0;
    std::shared_ptr<void> pin_token_;
  };
  struct WorkerBuffers {
    SlabBuffer source;
    SlabBuffer result;
  };

  void run_worker(WorkerBuffers& buffers) {
    const Header& header = work_.reader.get_header();
    try {
      while (true) {
        std::unique_lock read_lock(read_mutex_);
        const std::optional<Slab> slab = is_stopped_ ? std::nullopt : work_.slabs.take_next();
        if (!slab) return;
        const std::int64_t slab_index = read_count_++;
        const MutableVolumeView source = buffers.source.get_view(slab->source, work_.slabs.get_max_source_size(),
                                                                 header.channel_count, header.encoding);
        read_slab(*slab, source);
        read_lock.unlock();

        const MutableVolumeView result = buffers.result.get_view(slab->core, work_.slabs.get_max_core_size(),
                                                                 header.channel_count, work_.result_encoding);
        denoise_slab(*slab, source, result, buffers);
        write_slab(slab_index, *slab, result);
      }
    } catch (...) {
      const std::scoped_lock lock(write_mutex_);
      if (!error_) error_ = std::current_exception();
      is_stopped_ = true;
      slab_written_.notify_all();
    }
  }

  // The overlap with the previous slab is copied from its buffer, since seeking back in a compressed stream is slow.
  void read_slab(const Slab& slab, MutableVolumeView destination) {
    progress_.throw_if_cancelled();
    const VolumeView slab_voxels = destination;
    Box unread = slab.source;
    const Box overlap = unread.clip_to(previous_.source);
    const int axis = unread.size().z > 1 ? 2 : 1;
    Box head = unread;
    head.end[axis] = overlap.end[axis];
    const bool is_contiguous =
        axis == 2 ? previous_.source.size().y == unread.size().y : previous_.source.size().z == 1;
    if (slab.frame == previous_.frame && !overlap.empty() && overlap == head && is_contiguous) {
      const std::size_t sample_bytes = get_type_size(destination.encoding.type);
      const std::size_t bytes = overlap.get_voxel_count() * destination.channel_count * sample_bytes;
      std::memmove(
          destination.data,
          previous_voxels_.data + previous_voxels_.get_offset(overlap.begin - previous_.source.begin) * sample_bytes,
          bytes);
      unread.begin[axis] = overlap.end[axis];
      destination.data += bytes;
      destination.size = unread.size();
    }
    previous_ = {};
    if (!unread.empty()) work_.reader.read(slab.frame, unread, destination);
    previous_ = slab;
    previous_voxels_ = slab_voxels;
  }

  void denoise_slab(const Slab& slab, const VolumeView& source, const MutableVolumeView& result,
                    WorkerBuffers& buffers) {
    const SourceBlock block{slab.source, source, nullptr, compute_statistics(source), slab.frame};
    const Box& box = slab.core;
    double reported_fraction = 0;
    const ProgressCallbacks slab_progress{
        .is_cancelled = [&] { return is_stopped_ || (progress_.is_cancelled && progress_.is_cancelled()); },
        .on_progress =
            [&](double fraction) {
              const double increment =
                  (fraction - std::exchange(reported_fraction, fraction)) * box.get_voxel_count() / work_.voxel_count;
              progress_.report_progress(std::min(done_fraction_ += increment, 0.999));
            }};
    if (work_.method.is_identity(*block.statistics)) {
      convert_box(source, {box.begin - slab.source.begin, box.end - slab.source.begin}, result);
      return slab_progress.report_progress(1);
    }
    work_.pool.run(
        [&](const OpenedBackend& device) {
          buffers.source.pin_if_reused(*device.backend);
          buffers.result.pin_if_reused(*device.backend);
          std::optional<FilteredBlock> filtered(std::in_place, block, device.backend, result.encoding);
          const int tile_size = work_.slabs.get_plan().tile_size;
          const std::vector<Box> tiles =
              split_into_tiles({&box, 1}, balance_tile_size(box.size(), {tile_size, tile_size, box.size().z}));
          for (std::size_t i = 0; i < tiles.size(); ++i) {
            filtered->denoise(work_.method, {&tiles[i], 1},
                              slab_progress.make_subrange(1.0 * i / tiles.size(), (i + 1.0) / tiles.size()));
          }
          filtered->download(box, result);
          filtered.reset();
          release_freed_memory();
        },
        progress_);
    slab_progress.report_progress(1);
  }

  void write_slab(std::int64_t slab_index, const Slab& slab, const VolumeView& result) {
    std::unique_lock lock(write_mutex_);
    slab_written_.wait(lock, [&] { return is_stopped_ || written_count_ == slab_index; });
    if (is_stopped_) return;
    work_.consume(slab, result);
    ++written_count_;
    slab_written_.notify_all();
  }

  SlabWork work_;
  const ProgressCallbacks& progress_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<double> done_fraction_ = 0;

  std::mutex read_mutex_;  // guards work_.slabs and the next three members
  std::int64_t read_count_ = 0;
  Slab previous_;
  VolumeView previous_voxels_;

  std::mutex write_mutex_;  // guards work_.consume and the next three members
  std::condition_variable slab_written_;
  std::int64_t written_count_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void run_slabs(const SlabWork& work, const ProgressCallbacks& progress) { SlabPipeline(work, progress).run(); }

ProgressCallbacks make_thread_safe(const ProgressCallbacks& progress) {
  const auto mutex = std::make_shared<std::mutex>();
  return {progress.is_cancelled,
          [&progress, mutex](double fraction) {
            const std::scoped_lock lock(*mutex);
            progress.report_progress(fraction);
          },
          [&progress, mutex](const Diagnostic& notice) {
            const std::scoped_lock lock(*mutex);
            progress.report_notice(notice.text, notice.remedy);
          }};
}

}  // namespace clearslice
