#include "pipeline/footprint.hpp"

#include <array>

#include "core/image/boxes.hpp"

namespace clearslice {
namespace {

Box compute_planar_footprint(const RenderJob& job, const PaneJob& pane, const Rect& cells, glm::ivec3 size) {
  const glm::dvec2 middle = cells.get_centre() - 0.5;
  const glm::dvec3 depth = glm::dvec3(pane.forward) * (pane.depth_count - 1.0);
  const glm::dmat2x3 steps(pane.right, pane.down);
  const glm::dvec3 centre = glm::dvec3(pane.origin) + steps * middle + depth / 2.0;
  const glm::dvec3 half =
      (glm::dmat2x3(glm::abs(steps[0]), glm::abs(steps[1])) * (glm::dvec2(cells.size()) + 2.0 * pane.outline_width) +
       glm::abs(depth)) /
      2.0;
  std::array ends{centre - half, centre + half};
  for (glm::dvec3& end : ends) {
    if (job.slice_positions.empty()) break;
    end.z = find_uneven_slice_index(job.slice_positions.data(), size.z, static_cast<float>(end.z));
  }
  return compute_footprint(ends[0], ends[1], size, pane.interpolation);
}

}  // namespace

Box compute_footprint(glm::dvec3 low, glm::dvec3 high, glm::ivec3 size, Interpolation interpolation) {
  const glm::dvec3 limit = glm::dvec3(size) + 4.0;
  const Box box{glm::floor(glm::clamp(low, glm::dvec3(-4), limit)),
                glm::ceil(glm::clamp(high, glm::dvec3(-4), limit)) + 1.0};
  // Exactly on a stored slice, even cubic interpolation reads only that slice.
  const int margin = interpolation == Interpolation::cubic ? 2 : 1;
  return box.expand_by(margin * glm::min(box.size() - 1, 1)).clip_to(make_box(size));
}

Box compute_footprint(const RenderJob& job, const Rect& cells, glm::ivec3 size) {
  if (job.rows.empty()) return compute_planar_footprint(job, job.pane, cells, size);
  std::vector<Box> boxes;
  for (int y = cells.begin.y; y < cells.end.y; ++y) {
    const Box box = compute_planar_footprint(job, job.pane.place_row(job.rows[y], y),
                                             {{cells.begin.x, y}, {cells.end.x, y + 1}}, size);
    if (!box.empty()) boxes.push_back(box);
  }
  return boxes.empty() ? Box{} : compute_bounding_box(boxes);
}

std::vector<Box> make_cover(std::vector<Box> parts, const Box& bounds) {
  std::erase_if(parts, [](const Box& part) { return part.empty(); });
  if (parts.empty()) return {};
  std::vector<Box> cover = cover_expanded_boxes(parts, glm::ivec3(1), bounds);
  return 2 * count_total_voxels(cover) < bounds.get_voxel_count() ? cover : std::vector{bounds};
}

std::vector<Box> make_footprint_cover(const RenderJob& job, const Rect& cells, glm::ivec3 size) {
  const glm::vec2 voxels_per_cell(glm::length(job.pane.right), glm::length(job.pane.down));
  const glm::ivec2 side = glm::clamp(16.0f / voxels_per_cell, 1.0f, 1e6f);
  std::vector<Box> parts;
  for (const Box& tile : split_into_tiles(std::array{Box{{cells.begin, 0}, {cells.end, 1}}}, {side, 1})) {
    parts.push_back(compute_footprint(job, {tile.begin, tile.end}, size));
  }
  return make_cover(std::move(parts), compute_footprint(job, cells, size));
}

}  // namespace clearslice
