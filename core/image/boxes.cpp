#include "core/image/boxes.hpp"

#include <algorithm>

namespace clearslice {

Box compute_bounding_box(std::span<const Box> boxes) {
  Box bounds = boxes.front();
  for (const Box& box : boxes) bounds = {glm::min(bounds.begin, box.begin), glm::max(bounds.end, box.end)};
  return bounds;
}

std::int64_t count_total_voxels(std::span<const Box> boxes) {
  std::int64_t count = 0;
  for (const Box& box : boxes) count += box.get_voxel_count();
  return count;
}

std::vector<Box> split_into_tiles(std::span<const Box> boxes, glm::ivec3 max_size) {
  std::vector<Box> tiles;
  for (const Box& box : boxes) {
    const glm::ivec3 step = glm::max(glm::min(max_size, box.size()), 1);
    for (int z = box.begin.z; z < box.end.z; z += step.z) {
      for (int y = box.begin.y; y < box.end.y; y += step.y) {
        for (int x = box.begin.x; x < box.end.x; x += step.x) {
          tiles.push_back(Box{{x, y, z}, glm::ivec3(x, y, z) + step}.clip_to(box));
        }
      }
    }
  }
  return tiles;
}

void append_box_difference(const Box& box, std::span<const Box> covered, std::vector<Box>& parts) {
  if (box.empty()) return;
  const auto overlapping = std::ranges::find_if(covered, [&](const Box& other) { return !box.clip_to(other).empty(); });
  if (overlapping == covered.end()) return parts.push_back(box);
  const Box intersection = box.clip_to(*overlapping);
  Box middle = box;
  for (int axis = 2; axis >= 0; --axis) {
    Box below = middle;
    Box above = middle;
    below.end[axis] = middle.begin[axis] = intersection.begin[axis];
    above.begin[axis] = middle.end[axis] = intersection.end[axis];
    for (const Box& remainder : {below, above})
      append_box_difference(remainder, {overlapping + 1, covered.end()}, parts);
  }
}

glm::ivec3 balance_tile_size(glm::ivec3 size, glm::ivec3 max_size) {
  return divide_up(size, divide_up(size, glm::clamp(max_size, glm::ivec3(1), size)));
}

std::vector<Box> cover_boxes(std::span<const Box> boxes, glm::ivec3 brick_size) {
  const Box bounds = compute_bounding_box(boxes);
  if (boxes.size() == 1) return {bounds};

  const glm::ivec3 grid_size = divide_up(bounds.size(), brick_size);
  std::vector<char> marks(count_voxels(grid_size));
  const auto get_row = [&](int y, int z) { return marks.begin() + (std::int64_t{z} * grid_size.y + y) * grid_size.x; };
  for (const Box& box : boxes) {
    const Box marked{(box.begin - bounds.begin) / brick_size, divide_up(box.end - bounds.begin, brick_size)};
    for (int z = marked.begin.z; z < marked.end.z; ++z) {
      for (int y = marked.begin.y; y < marked.end.y; ++y)
        std::fill_n(get_row(y, z) + marked.begin.x, marked.size().x, 1);
    }
  }

  std::vector<Box> runs;
  for (int z = 0; z < grid_size.z; ++z) {
    for (int y = 0; y < grid_size.y; ++y) {
      const auto row = get_row(y, z);
      const auto row_end = row + grid_size.x;
      for (auto first = std::find(row, row_end, 1); first != row_end;) {
        const auto last = std::find(first, row_end, 0);
        runs.push_back(Box{bounds.begin + brick_size * glm::ivec3(first - row, y, z),
                           bounds.begin + brick_size * glm::ivec3(last - row, y + 1, z + 1)}
                           .clip_to(bounds));
        first = std::find(last, row_end, 1);
      }
    }
  }
  return runs;
}

std::vector<Box> cover_expanded_boxes(std::span<const Box> boxes, glm::ivec3 margin, const Box& domain) {
  if (boxes.size() > 1 && margin == glm::ivec3(0)) return {boxes.begin(), boxes.end()};
  std::vector<Box> expanded(boxes.size());
  std::ranges::transform(boxes, expanded.begin(),
                         [&](const Box& box) { return box.expand_by(margin).clip_to(domain); });
  return cover_boxes(expanded, glm::ivec3(8));
}

}  // namespace clearslice
