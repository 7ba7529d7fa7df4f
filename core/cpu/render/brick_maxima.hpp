#pragma once

#include "core/image/image.hpp"
#include "core/render/render_job.hpp"

// Per-brick maxima for empty-space skipping.
namespace clearslice::cpu {

constexpr int brick_side = 8;

// One voxel per brick, with the maximum stored value of that brick and its 26 neighbours. NaN counts as infinity.
Image compute_brick_maxima(const VolumeView& voxels);

// Sets job.pane.skip_distance if brick maxima in `encoding` are a valid upper bound for the signals of `job`.
void plan_empty_space_skipping(RenderJob& job, const Encoding& encoding);

}  // namespace clearslice::cpu
