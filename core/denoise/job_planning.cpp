#include "core/denoise/job_planning.hpp"

#include <algorithm>
#include <cmath>

#include "core/image/boxes.hpp"

namespace clearslice {

Validity plan_validity(const Encoding& encoding, std::optional<double> mask_value, const Statistics& statistics,
                       std::int64_t sample_count) {
  Validity validity;
  const double first = encoding.to_nearest_stored(statistics.min);
  const double last = encoding.to_nearest_stored(statistics.max);
  const auto is_in_range = [&](const Padding& values) {
    return statistics.finite_count == 0 || values.overlaps(std::min(first, last), std::max(first, last));
  };
  if (mask_value) {
    const double stored = encoding.to_nearest_stored(*mask_value);
    const bool is_storable = !is_integer(encoding.type) ||
                             std::abs(encoding.to_physical(stored) - *mask_value) < 0.01 * std::abs(encoding.slope);
    if (is_storable && is_in_range({stored, stored})) validity.mask_value = stored;
  }
  const bool has_invalid = statistics.finite_count != sample_count;
  validity.uses_masking = validity.mask_value || (has_invalid && encoding.has_validity_rules()) ||
                          (encoding.padding.is_set() && is_in_range(encoding.padding)) ||
                          (encoding.alpha == Alpha::premultiplied && statistics.has_transparency);
  validity.has_invalid = validity.uses_masking || (has_invalid && !is_integer(encoding.type));
  return validity;
}

std::pair<double, double> get_physical_range(const Encoding& encoding) {
  return visit_type(encoding.type, [&]<class T>(T) {
    return std::minmax({encoding.to_physical(static_cast<double>(std::numeric_limits<T>::lowest())),
                        encoding.to_physical(static_cast<double>(std::numeric_limits<T>::max()))});
  });
}

std::vector<Box> clip_boxes(std::span<const Box> boxes, const Box& bounds) {
  std::vector<Box> clipped;
  for (const Box& box : boxes) {
    if (!box.clip_to(bounds).empty()) clipped.push_back(box.clip_to(bounds));
  }
  return clipped;
}

std::vector<std::vector<Box>> make_batches(std::span<const Box> boxes, glm::ivec3 halo,
                                           std::int64_t batch_voxel_count) {
  constexpr std::size_t max_separate_box_count = 16;
  if (boxes.size() > max_separate_box_count) return {{boxes.begin(), boxes.end()}};
  std::vector<std::vector<Box>> batches;
  for (const Box& box : boxes) {
    glm::ivec3 max_size = box.size();
    for (const int axis : {2, 1}) {
      const std::int64_t layer_voxel_count = count_voxels(max_size) / max_size[axis];
      max_size[axis] = std::min<std::int64_t>(
          max_size[axis], std::max<std::int64_t>({batch_voxel_count / layer_voxel_count, 24 * halo[axis], 1}));
      max_size = balance_tile_size(box.size(), max_size);
    }
    for (const Box& part : split_into_tiles({&box, 1}, max_size)) batches.push_back({part});
  }
  return batches;
}

MutableRegion reserve_region(FilterEngine& engine, ScratchSlot slot, std::span<const Box> boxes, int channel_count,
                             const Encoding& encoding) {
  const Box bounds = compute_bounding_box(boxes);
  MutableVolumeView voxels{nullptr, bounds.size(), channel_count, encoding};
  voxels.data = engine.reserve_scratch(slot, voxels.get_byte_size());
  return {voxels, bounds.begin};
}

Statistics add_statistics(Statistics statistics, const ExtraImages& extras) {
  for (const auto& frame : extras.adjacent_frames)
    statistics = merge_statistics(statistics, compute_statistics(frame->get_frame()));
  if (extras.guide) statistics = merge_statistics(statistics, compute_statistics(extras.guide->get_frame()));
  if (extras.mask) statistics.finite_count = 0;
  return statistics;
}

}  // namespace clearslice
