#pragma once

#include <functional>

#include "core/io/reader.hpp"
#include "core/render/sampling_modes.hpp"

// Other datasets at their world position in the data. `role` names one in errors, as in "mask".
namespace clearslice {

// The header of `reader`, with its geometry in the world coordinates of `data`. Equal sizes mean the same grid if a
// file has no world coordinates to compare, as with a PNG or a NumPy array. Throws Error if the two do not overlap.
Header place_header(const Reader& reader, const Header& data, std::string_view role);

// A dataset that is sampled at the data's voxels. It has one frame or the data's.
class PlacedImage {
 public:
  PlacedImage(std::unique_ptr<Reader> reader, std::string_view role, const Header& data);

  int get_channel_count() const { return header_.count_signal_channels(); }

  // Calls `store(offset, values)` for each voxel of `box`, on several threads. Values outside this image are NaN.
  void resample_box(int frame, const Box& box, Interpolation interpolation,
                    const std::function<void(std::int64_t offset, std::span<const double> values)>& store) const;

 private:
  std::unique_ptr<Reader> reader_;
  Header header_;
  const Header& data_;
};

// Reads a clean version of `data`: voxel for voxel if it has the same size, and otherwise interpolated linearly at the
// data's voxels, with NaN outside it. `frame` selects one frame; by default all are read.
Image read_reference(std::unique_ptr<Reader> reader, const Header& data, std::optional<int> frame,
                     const ProgressCallbacks& progress);

}  // namespace clearslice
