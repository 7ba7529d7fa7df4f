#pragma once

#include <span>
#include <string>

#include "core/denoise/bilateral/blur_step.hpp"

namespace clearslice::cpu {

// The maximum number of window rows that are accumulated in one pass over a tile row.
constexpr int batch_row_count = 6;

// Swaps x and y if `axis` is 1, which converts between volume axes and axes whose x is the SIMD direction.
inline glm::ivec3 to_row_axes(int axis, glm::ivec3 v) { return axis == 0 ? v : glm::ivec3(v.y, v.x, v.z); }

// One thread's tile of a BilateralStep.
struct TileJob {
  const BilateralStep& step;
  Box tile;
  int axis;                         // the SIMD direction: 0 (x), or 1 (y) for a tile that is narrow in x
  glm::ivec3 radius;                // the window's radius in voxels, in tile axes
  std::span<const WindowRow> rows;  // the window's rows in tile axes, by descending width
  bool is_staged;                   // each batch of rows is summed from 0; see max_unstaged_taps
  const ProgressCallbacks& progress;

  glm::ivec3 to_tile_axes(glm::ivec3 v) const { return to_row_axes(axis, v); }
};

// These dispatch to the best instruction set that the CPU supports.
void filter_tile(const TileJob& job);
void blur_tile(const BlurStep& step, const Box& tile, int axis);
std::string get_instruction_set();

}  // namespace clearslice::cpu
