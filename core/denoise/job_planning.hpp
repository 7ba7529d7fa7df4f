#pragma once

#include <optional>
#include <vector>

#include "core/denoise/engine.hpp"

namespace clearslice {

// How the kernels must treat the invalid samples of a source.
struct Validity {
  bool has_invalid = false;
  bool uses_masking = false;         // see ConvertStep::Mode
  std::optional<double> mask_value;  // stored

  bool operator==(const Validity&) const = default;
};

// `statistics` describe `sample_count` samples. If their finite_count is 0, any value is assumed to occur.
Validity plan_validity(const Encoding& encoding, std::optional<double> mask_value, const Statistics& statistics,
                       std::int64_t sample_count);

// The lowest and the highest physical value that `encoding` can hold.
std::pair<double, double> get_physical_range(const Encoding& encoding);

// The box that `region` holds.
inline Box get_bounds(const Region& region) { return {region.origin, region.origin + region.voxels.size}; }

// The non-empty intersections of `boxes` with `bounds`.
std::vector<Box> clip_boxes(std::span<const Box> boxes, const Box& bounds);

// Scratch memory spans a batch's bounding box. A large box is split into batches of about `batch_voxel_count` voxels
// that are thick relative to `halo`. Many small boxes form one batch, so that their common halo is computed once.
std::vector<std::vector<Box>> make_batches(std::span<const Box> boxes, glm::ivec3 halo, std::int64_t batch_voxel_count);

// Scratch memory in `slot` that spans `boxes`.
MutableRegion reserve_region(FilterEngine& engine, ScratchSlot slot, std::span<const Box> boxes, int channel_count,
                             const Encoding& encoding);

}  // namespace clearslice
