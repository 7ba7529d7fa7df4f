#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image/box.hpp"

namespace clearslice {

// Records which voxels of a box have been denoised, on a grid of cells.
class Coverage {
 public:
  // Marks all of `bounds` as missing. Cells are at least `min_cell_size` voxels wide. They grow along the axes
  // with the most cells until there are at most 2^24, and at most one for every 8 voxels.
  void reset(const Box& bounds, int min_cell_size);

  // The missing cells that intersect `boxes`, merged into few disjoint boxes of voxels.
  std::vector<Box> find_missing(std::span<const Box> boxes);

  // `boxes` is a result of find_missing.
  void add(std::span<const Box> boxes);

  bool contains(const Box& box) const;
  bool is_complete() const { return covered_count_ == bounds_.get_voxel_count(); }
  double get_fraction() const {
    return static_cast<double>(covered_count_) / static_cast<double>(bounds_.get_voxel_count());
  }
  glm::ivec3 get_cell_size() const { return cell_size_; }

 private:
  Box to_cells(const Box& voxels) const;
  std::int64_t get_offset(int x, int y, int z) const { return (std::int64_t{z} * grid_size_.y + y) * grid_size_.x + x; }
  // Calls `visit(word_index, mask)` for the bits of `cells` until it returns true, and returns whether it did.
  template <class Visit>
  bool visit_words(const Box& cells, Visit visit) const;
  bool has_state(const Box& cells, bool is_covered) const;
  void set_state(const Box& cells, bool is_covered);
  Box grow_missing_box(glm::ivec3 cell, const Box& limits) const;

  Box bounds_ = make_box(glm::ivec3(1));
  glm::ivec3 grid_size_{1};
  glm::ivec3 cell_size_{1};
  std::vector<std::uint64_t> states_{0};  // a bit for each cell, which is 1 if it is covered
  Box covered_cells_;                     // their bounding box, so that `reset` does not clear the whole grid
  std::int64_t covered_count_ = 0;        // in voxels
};

}  // namespace clearslice
