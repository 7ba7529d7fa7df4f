#include "pipeline/coverage.hpp"
#include "core/image/boxes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace clearslice {

template <class Visit>
bool Coverage::visit_words(const Box& cells, Visit visit) const {
  constexpr std::uint64_t all_bits = ~std::uint64_t{0};
  if (cells.empty()) return false;
  for (int z = cells.begin.z; z < cells.end.z; ++z) {
    for (int y = cells.begin.y; y < cells.end.y; ++y) {
      const std::uint64_t first = get_offset(cells.begin.x, y, z);
      const std::uint64_t last = first + cells.size().x - 1;
      std::uint64_t mask = all_bits << first % 64;
      for (std::uint64_t word = first / 64; word <= last / 64; ++word, mask = all_bits) {
        if (visit(word, word == last / 64 ? mask & all_bits >> (63 - last % 64) : mask)) return true;
      }
    }
  }
  return false;
}

void Coverage::reset(const Box& bounds, int min_cell_size) {
  const std::int64_t max_cell_count = std::clamp<std::int64_t>(bounds.get_voxel_count() / 8, 1, 1 << 24);
  set_state(std::exchange(covered_cells_, {}), false);
  bounds_ = bounds;
  cell_size_ = glm::ivec3(min_cell_size);
  while (count_voxels(grid_size_ = divide_up(bounds.size(), cell_size_)) > max_cell_count) {
    cell_size_[std::ranges::max({0, 1, 2}, {}, [this](int axis) { return grid_size_[axis]; })] *= 2;
  }
  states_.resize(count_voxels(grid_size_) / 64 + 1);
  covered_count_ = 0;
}

std::vector<Box> Coverage::find_missing(std::span<const Box> boxes) {
  std::vector<Box> missing;
  if (is_complete()) return missing;
  for (const Box& box : boxes) {
    const Box cells = to_cells(box);
    visit_words(cells, [&](std::uint64_t word, std::uint64_t mask) {
      while (const std::uint64_t gaps = ~states_[word] & mask) {
        const auto cell = static_cast<int>(64 * word + std::countr_zero(gaps));
        const int row = cell / grid_size_.x;
        missing.push_back(grow_missing_box({cell % grid_size_.x, row % grid_size_.y, row / grid_size_.y}, cells));
        set_state(missing.back(), true);  // temporarily, so that no cell is returned twice
      }
      return false;
    });
  }
  for (Box& box : missing) {
    set_state(box, false);
    box = Box{bounds_.begin + box.begin * cell_size_, bounds_.begin + box.end * cell_size_}.clip_to(bounds_);
  }
  return missing;
}

void Coverage::add(std::span<const Box> boxes) {
  for (const Box& box : boxes) {
    const Box cells = to_cells(box);
    set_state(cells, true);
    covered_cells_ = covered_cells_.empty() ? cells : compute_bounding_box(std::array{covered_cells_, cells});
    covered_count_ += box.get_voxel_count();
  }
}

bool Coverage::contains(const Box& box) const { return is_complete() || !has_state(to_cells(box), false); }

Box Coverage::to_cells(const Box& voxels) const {
  const Box inside = voxels.clip_to(bounds_);
  return inside.empty()
             ? Box{}
             : Box{(inside.begin - bounds_.begin) / cell_size_, divide_up(inside.end - bounds_.begin, cell_size_)};
}

bool Coverage::has_state(const Box& cells, bool is_covered) const {
  return visit_words(
      cells, [&](std::uint64_t word, std::uint64_t mask) { return (states_[word] & mask) != (is_covered ? 0 : mask); });
}

void Coverage::set_state(const Box& cells, bool is_covered) {
  visit_words(cells, [&](std::uint64_t word, std::uint64_t mask) {
    states_[word] = is_covered ? states_[word] | mask : states_[word] & ~mask;
    return false;
  });
}

// Extends a box of missing cells from `cell` along x, then y, then z, within `limits`.
Box Coverage::grow_missing_box(glm::ivec3 cell, const Box& limits) const {
  Box box{cell, cell + 1};
  for (int axis = 0; axis < 3; ++axis) {
    while (box.end[axis] < limits.end[axis]) {
      Box layer = box;
      layer.begin[axis] = layer.end[axis]++;
      if (has_state(layer, true)) break;
      ++box.end[axis];
    }
  }
  return box;
}

}  // namespace clearslice
