#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/base/progress.hpp"
#include "core/image/image.hpp"

namespace clearslice {

// A box of one frame, in host memory.
struct DataSample {
  int frame = 0;
  Box box;
  VolumeView voxels;
  std::shared_ptr<const Image> owner;  // null if the caller keeps the memory alive
};

// Fills `destination` with `box` of `frame`.
using BoxReader = std::function<void(int frame, const Box& box, const MutableVolumeView& destination)>;

// Reads a bounded number of voxels that are spread over all positions and frames, in file order. Their boxes depend on
// `header` alone. `prefers_large_reads` is for files in which a small read costs as much as a large one.
std::vector<DataSample> read_samples(const Header& header, const BoxReader& read, bool prefers_large_reads,
                                     const ProgressCallbacks& progress);

// The same for an image in memory.
std::vector<DataSample> read_samples(const Image& image);

// Element `index` of a low-discrepancy sequence of boxes inside `bounds`, each of at most `size` voxels.
Box make_quasirandom_box(int index, glm::ivec3 size, const Box& bounds);

// Element `index` of a sequence of boxes that is spread evenly over `samples`, with the sample that contains it.
std::pair<const DataSample&, Box> pick_sample_box(std::span<const DataSample> samples, int index, glm::ivec3 size);

}  // namespace clearslice
