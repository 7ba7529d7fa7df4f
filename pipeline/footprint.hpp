#pragma once

#include <vector>

#include "core/image/box.hpp"
#include "core/render/render_job.hpp"

namespace clearslice {

// The voxels that interpolation reads for samples between the indices `low` and `high`, in a frame of `size`. The box
// is empty if all those samples lie outside.
Box compute_footprint(glm::dvec3 low, glm::dvec3 high, glm::ivec3 size, Interpolation interpolation);

// The same for the samples of `cells` of a pane.
Box compute_footprint(const RenderJob& job, const Rect& cells, glm::ivec3 size);

// Disjoint boxes that contain all of `parts`: a tight cover, or `bounds` if that has at most twice as many voxels.
std::vector<Box> make_cover(std::vector<Box> parts, const Box& bounds);

// A cover of the footprint of `cells`, which for an oblique plane is much smaller than its bounding box.
std::vector<Box> make_footprint_cover(const RenderJob& job, const Rect& cells, glm::ivec3 size);

}  // namespace clearslice
