#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <ranges>

#include "core/image/boxes.hpp"
#include "core/render/extent.hpp"
#include "core/render/panes.hpp"

namespace clearslice {
namespace {

// The region that a pane samples, aligned with the axes of its plane.
struct OrientedBox {
  glm::dvec3 centre;
  glm::dmat3 axes;
  glm::dvec3 half_size;
};

OrientedBox get_sampled_region(const View& view, const Header& header, const Pane& pane) {
  const Plane& plane = pane.plane;
  const SlabSamples slab = compute_slab_samples(view, header, plane);
  return {plane.centre + plane.get_normal() * (slab.first + slab.get_last_offset()) / 2.0,
          {plane.right, plane.down, plane.get_normal()},
          glm::dvec3(glm::dvec2(pane.rect.size()) * plane.pixel_size, slab.get_last_offset() - slab.first) / 2.0};
}

Box compute_index_bounds(const OrientedBox& region, const Header& header, Interpolation interpolation) {
  glm::dvec3 low(HUGE_VAL);
  glm::dvec3 high(-HUGE_VAL);
  for (int i = 0; i < 8; ++i) {
    const glm::dvec3 signs(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1);
    const glm::dvec3 index = header.geometry.to_index(region.centre + region.axes * (signs * region.half_size));
    low = glm::min(low, index);
    high = glm::max(high, index);
  }
  const glm::dvec3 size = header.size;
  Box box{glm::floor(glm::clamp(low + 1e-7, glm::dvec3(-4), size + 4.0)),
          glm::ceil(glm::clamp(high - 1e-7, glm::dvec3(-4), size + 4.0)) + 1.0};
  // Exactly on a stored slice, cubic interpolation reads only that slice.
  if (interpolation == Interpolation::cubic) box = box.expand_by(glm::min(box.size() - 1, 1));
  return box.clip_to(make_box(header.size));
}

// Appends the bricks that `region` intersects to `runs`, merged into one box per line of bricks along `axis` (x or y).
void append_brick_runs(const OrientedBox& region, const Header& header, double margin, glm::ivec3 brick, int axis,
                       std::vector<Box>& runs) {
  const glm::dmat3 steps = header.geometry.get_step_matrix();
  const glm::dvec3 origin = header.geometry.to_world({});
  const glm::dvec3 brick_centre = glm::dvec3(brick - 1) / 2.0;
  const glm::dvec3 per_brick = steps[axis] * static_cast<double>(brick[axis]) * region.axes;
  const int other_axis = 1 - axis;
  for (glm::ivec3 index(0); index.z < header.size.z; index.z += brick.z) {
    const glm::dvec3 near = header.geometry.to_world({0, 0, index.z - margin}) - origin;
    const glm::dvec3 far = header.geometry.to_world({0, 0, index.z + brick.z - 1 + margin}) - origin;
    glm::dvec3 radius = region.half_size + glm::abs((far - near) / 2.0 * region.axes);
    for (const int i : {0, 1}) radius += glm::abs(steps[i] * (brick_centre[i] + margin) * region.axes);
    for (index[other_axis] = 0; index[other_axis] < header.size[other_axis]; index[other_axis] += brick[other_axis]) {
      const glm::dvec3 centre =
          origin + (near + far) / 2.0 + steps[0] * (index.x + brick_centre.x) + steps[1] * (index.y + brick_centre.y);
      const glm::dvec3 offset = (centre - region.centre) * region.axes;
      // Brick n intersects `region` if |offset + n * per_brick| <= radius along each of the region's axes.
      double first = 0;
      double last = divide_up(header.size[axis], brick[axis]) - 1;
      for (int i = 0; i < 3; ++i) {
        const double rate = per_brick[i] == 0 ? 1e-100 : per_brick[i];
        first = std::max(first, std::ceil(-offset[i] / rate - radius[i] / std::abs(rate)));
        last = std::min(last, std::floor(-offset[i] / rate + radius[i] / std::abs(rate)));
      }
      if (first > last) continue;
      Box run{index, index + brick};
      run.begin[axis] = static_cast<int>(first) * brick[axis];
      run.end[axis] = static_cast<int>(last + 1) * brick[axis];
      runs.push_back(run.clip_to(make_box(header.size)));
    }
  }
}

// Appends the bricks that the rows of a straightened slice sample, as runs along x.
void append_curved_runs(const View& view, const Header& header, const Pane& pane, int brick_side,
                        std::vector<Box>& runs) {
  constexpr int segment_count = 8;
  const double half_slab = compute_half_thickness(view, header);
  const double half_width = pane.rect.size().x * pane.plane.pixel_size / 2 / segment_count;
  std::vector<Box> parts;
  for (const Plane& row : *pane.rows) {
    for (int segment = 0; segment < segment_count; ++segment) {
      const OrientedBox region{row.centre + row.right * ((2 * segment + 1 - segment_count) * half_width),
                               {row.right, row.down, row.get_normal()},
                               {half_width, 3 * row.pixel_size, half_slab}};
      const Box box = compute_index_bounds(region, header, Interpolation::cubic);
      const Box bricks{box.begin / brick_side, divide_up(box.end, glm::ivec3(brick_side))};
      if (!box.empty() &&
          !std::ranges::contains(parts | std::views::reverse | std::views::take(2 * segment_count), bricks))
        parts.push_back(bricks);
    }
  }
  if (parts.empty()) return;
  for (const Box& bricks : cover_boxes(parts, glm::ivec3(1))) {
    const Box box = Box{bricks.begin * brick_side, bricks.end * brick_side}.clip_to(make_box(header.size));
    runs.append_range(split_into_tiles({&box, 1}, {header.size.x, brick_side, brick_side}));
  }
}

// Merges overlapping or adjacent `runs`, which must run along x on the same brick grid.
std::vector<Box> merge_runs(std::vector<Box> runs) {
  std::ranges::sort(runs, {}, [](const Box& run) { return std::tuple(run.begin.z, run.begin.y, run.begin.x); });
  std::vector<Box> rows;
  for (const Box& run : runs) {
    if (!rows.empty() && rows.back().end.x >= run.begin.x && rows.back().end.y == run.end.y &&
        rows.back().end.z == run.end.z) {
      rows.back().end.x = std::max(rows.back().end.x, run.end.x);
    } else {
      rows.push_back(run);
    }
  }
  return rows;
}

}  // namespace

std::vector<Box> compute_sampled_boxes(const View& view, const Header& header, std::span<const Pane> panes,
                                       CoverGranularity granularity) {
  const double margin = view.interpolation == Interpolation::cubic ? 2 : 1;
  int brick_side = 8;
  while (count_voxels(divide_up(header.size, glm::ivec3(brick_side))) > 1 << 16) brick_side *= 2;

  std::vector<Box> aligned_boxes;
  std::vector<Box> runs;
  std::vector<Box> boxes;
  for (const Pane& pane : panes) {
    if (pane.is_original()) continue;
    if (pane.casts_rays()) return {make_box(header.size)};
    if (pane.rows) {
      append_curved_runs(view, header, pane, brick_side, runs);
      continue;
    }
    const OrientedBox region = get_sampled_region(view, header, pane);
    if (is_grid_aligned(header.geometry, pane.plane)) {
      const Box box = compute_index_bounds(region, header, view.interpolation);
      append_box_difference(box, aligned_boxes, boxes);
      aligned_boxes.push_back(box);
    } else if (granularity == CoverGranularity::coarse) {
      append_brick_runs(region, header, margin, glm::ivec3(brick_side), 0, runs);
    } else {
      // Runs are longest along the axis that is most nearly parallel to the plane.
      const glm::dvec3 slope = glm::abs(pane.plane.get_normal() * header.geometry.get_step_matrix());
      const int axis = slope.x <= 1.5 * slope.y ? 0 : 1;
      glm::ivec3 brick(4);
      brick[axis] = 2;
      append_brick_runs(region, header, margin, brick, axis, runs);
    }
  }
  if (granularity == CoverGranularity::coarse) runs = merge_runs(std::move(runs));
  for (const Box& run : runs) append_box_difference(run, aligned_boxes, boxes);
  return boxes;
}

}  // namespace clearslice
