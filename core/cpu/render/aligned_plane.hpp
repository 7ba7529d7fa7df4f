#pragma once

#include <optional>
#include <vector>

#include "core/render/render_job.hpp"

namespace clearslice::cpu {

// For each of `count` positions along `axis`, the weights of `length` consecutive voxels, padded with zeros.
struct AxisWeights {
  int axis = 0;
  int count = 0;
  int padded_count = 0;  // the last position is repeated to fill whole SIMD vectors
  int length = 1;
  std::vector<std::int32_t> first_voxels;
  std::vector<float> weights;  // indexed by tap, then by position

  float get_weight(int index, int tap) const { return weights[tap * padded_count + index]; }
};

// A plane or slab whose rows and columns are parallel to index axes. Interpolation and footprint averaging are then
// separable into one weighted sum per axis, which reads each voxel about once.
struct AlignedPlane {
  AxisWeights columns;  // one position per cell, starting at PaneJob::get_cells().begin
  AxisWeights rows;
  AxisWeights depths;  // only the depths inside the volume
  PaneJob colour_job;  // the single-sample job that converts the sums to colours
};

// Returns nullopt if `job` is not separable.
std::optional<AlignedPlane> make_aligned_plane(const RenderJob& job, glm::ivec3 size);

}  // namespace clearslice::cpu
