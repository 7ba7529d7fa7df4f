#pragma once

#include <optional>

#include "core/base/error.hpp"
#include "core/image/header.hpp"

namespace clearslice {

struct SlabCosts {
  glm::ivec3 halo{0};
  glm::ivec3 margin{0};          // by which the frame is larger than the region that is processed
  bool recomputes_halo = false;  // intermediate results are computed in the halo
  // Bytes for each voxel.
  std::size_t source = 0;
  std::size_t result = 0;
  std::size_t scratch = 0;         // the method's scratch memory
  std::size_t extras = 0;          // the extra inputs, on the host and on the device
  std::size_t writer = 0;          // the writer's conversion buffer, which holds one slice
  std::size_t reserved_bytes = 0;  // in total, for the reader's chunk cache and the writer's buffer
  // See DatasetInfo.
  int chunk_depth = 0;
  std::size_t held_bytes = 0;
  bool scattered = false;
};

// The size of a slab: whole slices or, if those do not fit the memory limit, rows of one slice.
struct SlabPlan {
  int slice_count = 1;
  int row_count = 1;
  int tile_size = 1;     // the width and height that are filtered at once, which bounds the scratch memory
  int worker_count = 1;  // slabs that are being read, filtered or written at once
};

// `lane_count` slabs can be denoised concurrently. Throws MemoryLimitError.
SlabPlan plan_slabs(glm::ivec3 size, const SlabCosts& costs, int lane_count, std::size_t memory_limit);

struct Slab {
  int frame = 0;
  Box core;    // the voxels that are denoised and written
  Box source;  // the voxels that are read: `core` and its halo
};

// Yields the slabs of `region` from `first_slice` to `end_slice`, which number its slices through all frames.
class SlabSequence {
 public:
  SlabSequence(glm::ivec3 frame_size, const Box& region, glm::ivec3 halo, const SlabPlan& plan,
               std::int64_t first_slice, std::int64_t end_slice)
      : region_(region),
        bounds_(region.expand_by(halo).clip_to(make_box(frame_size))),
        halo_(halo),
        plan_(plan),
        slice_(first_slice),
        end_slice_(end_slice) {}

  std::optional<Slab> take_next();
  const SlabPlan& get_plan() const { return plan_; }
  glm::ivec3 get_max_core_size() const { return {region_.size().x, plan_.row_count, plan_.slice_count}; }
  glm::ivec3 get_max_source_size() const { return glm::min(get_max_core_size() + 2 * halo_, bounds_.size()); }

 private:
  Box region_;
  Box bounds_;  // of all voxels that are read
  glm::ivec3 halo_;
  SlabPlan plan_;
  std::int64_t slice_;
  std::int64_t end_slice_;
  int row_ = 0;
};

}  // namespace clearslice
