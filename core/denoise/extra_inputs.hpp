#pragma once

#include <memory>
#include <vector>

#include "core/image/image.hpp"

namespace clearslice {

// The inputs of a method other than its frame, on that frame's grid. The first and last frame of a series repeat.
template <class Voxels>
struct BasicExtraInputs {
  std::vector<Voxels> adjacent_frames;  // those within get_temporal_radius, in order
  Voxels mask;                          // optional; uint8, with 0 for an invalid voxel
  Voxels guide;  // optional; float32 with the frame's channels except alpha, and NaN at each invalid voxel

  // The same inputs in another form. `convert` also receives the absent ones.
  template <class Convert>
  auto transform(Convert convert) const {
    BasicExtraInputs<decltype(convert(mask))> result{{}, convert(mask), convert(guide)};
    for (const Voxels& frame : adjacent_frames) result.adjacent_frames.push_back(convert(frame));
    return result;
  }
};

using ExtraImages = BasicExtraInputs<std::shared_ptr<const Image>>;

// Provides the extra inputs that some settings need. Any thread may call it.
class ExtraInputSource {
 public:
  virtual ~ExtraInputSource() = default;

  // `voxels` holds `box` of `frame`, and each image gets that size.
  virtual ExtraImages read(int frame, const Box& box, const VolumeView& voxels) const = 0;

  // The total size of the images for each voxel.
  virtual std::size_t get_voxel_bytes() const = 0;
};

}  // namespace clearslice
