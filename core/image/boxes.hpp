#pragma once

#include <span>
#include <vector>

#include "core/image/box.hpp"

namespace clearslice {

Box compute_bounding_box(std::span<const Box> boxes);
std::int64_t count_total_voxels(std::span<const Box> boxes);

// Splits each of `boxes` into tiles of at most `max_size`, in storage order.
std::vector<Box> split_into_tiles(std::span<const Box> boxes, glm::ivec3 max_size);

// Appends to `parts` the difference between `box` and the union of `covered`.
void append_box_difference(const Box& box, std::span<const Box> covered, std::vector<Box>& parts);

// The smallest tile size that splits `size` into no more tiles than `max_size` does.
glm::ivec3 balance_tile_size(glm::ivec3 size, glm::ivec3 max_size);

// Disjoint boxes that cover `boxes`, rounded outwards to bricks of `brick_size` within their bounding box.
std::vector<Box> cover_boxes(std::span<const Box> boxes, glm::ivec3 brick_size);

// Disjoint boxes inside `domain` that cover `boxes` expanded by `margin`, rounded outwards to bricks of 8^3 voxels.
std::vector<Box> cover_expanded_boxes(std::span<const Box> boxes, glm::ivec3 margin, const Box& domain);

// Calls `visit` with the index of each voxel of `box`, in storage order.
template <class Visit>
void for_each_voxel(const Box& box, Visit visit) {
  for (int z = box.begin.z; z < box.end.z; ++z) {
    for (int y = box.begin.y; y < box.end.y; ++y) {
      for (int x = box.begin.x; x < box.end.x; ++x) visit(glm::ivec3(x, y, z));
    }
  }
}

template <class Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int round_up(int value, int multiple) { return divide_up(value, multiple) * multiple; }

}  // namespace clearslice
