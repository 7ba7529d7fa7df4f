#pragma once

#include "core/render/lane_ops.hpp"

// Central differences of a Grid; see interpolate.hpp.
namespace clearslice {

template <class Real>
CLEARSLICE_HOST_DEVICE Real blend_linearly(const Real& first, const Real& second, const Real& fraction) {
  return first + fraction * (second - first);
}

// Blends values on the four edges of a cell that are parallel to x. They are indexed by z and y.
template <class Real>
CLEARSLICE_HOST_DEVICE Real blend_edges(const Real (&edges)[2][2], const Point<Real>& fraction) {
  return blend_linearly(blend_linearly(edges[0][0], edges[0][1], fraction.y),
                        blend_linearly(edges[1][0], edges[1][1], fraction.y), fraction.z);
}

// Reads the samples at x[0] and x[1] in the row at the offset `line`.
template <class Real, class Grid, class Offset>
CLEARSLICE_HOST_DEVICE void load_neighbours(const Grid& grid, const Offset& line, const Offset* x, Real (&values)[2]) {
  if constexpr (requires { grid.load_pair(line, line, values); }) {
    grid.load_pair(line + x[0], line + x[1], values);
  } else {
    values[0] = grid.load(line + x[0]);
    values[1] = grid.load(line + x[1]);
  }
}

// For each axis, the linear interpolation at `position` + 1 minus that at `position` - 1. It reads the 32 voxels that
// those share, instead of 48. Unlike in `interpolate`, a NaN with zero weight propagates.
template <class Real, class Grid>
CLEARSLICE_HOST_DEVICE Point<Real> interpolate_differences(const Grid& grid, const Point<Real>& position) {
  const Point<Real> lower{floor(position.x), floor(position.y), floor(position.z)};
  const Point<Real> fraction{position.x - lower.x, position.y - lower.y, position.z - lower.z};
  typename Grid::Offset x[4], y[4], z[4];
  CLEARSLICE_UNROLL
  for (int tap = 0; tap < 4; ++tap) {
    const auto shift = static_cast<float>(tap - 1);
    x[tap] = grid.get_offset(0, lower.x + shift);
    y[tap] = grid.get_offset(1, lower.y + shift);
    z[tap] = grid.get_offset(2, lower.z + shift);
  }
  // These are indexed by z and y, and already blended along x.
  Real along_x[2][2];
  Real rows[4][4];
  CLEARSLICE_UNROLL
  for (int row = 0; row < 16; ++row) {
    const int j = row % 4;
    const int k = row / 4;
    const int inner_count = (j == 1 || j == 2) + (k == 1 || k == 2);
    if (inner_count == 0) continue;
    Real first[2];
    load_neighbours(grid, z[k] + y[j], inner_count == 2 ? x : x + 1, first);
    if (inner_count == 2) {
      Real second[2];
      load_neighbours(grid, z[k] + y[j], x + 2, second);
      along_x[k - 1][j - 1] = blend_linearly(second[0] - first[0], second[1] - first[1], fraction.x);
      first[0] = first[1];
      first[1] = second[0];
    }
    rows[k][j] = blend_linearly(first[0], first[1], fraction.x);
  }
  Real along_y[2][2];
  Real along_z[2][2];
  CLEARSLICE_UNROLL
  for (int edge = 0; edge < 4; ++edge) {
    const int j = edge % 2;
    const int k = edge / 2;
    along_y[k][j] = rows[k + 1][j + 2] - rows[k + 1][j];
    along_z[k][j] = rows[k + 2][j + 1] - rows[k][j + 1];
  }
  return {blend_edges(along_x, fraction), blend_edges(along_y, fraction), blend_edges(along_z, fraction)};
}

}  // namespace clearslice
