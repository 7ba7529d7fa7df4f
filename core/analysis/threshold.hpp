#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/image/header.hpp"

namespace clearslice {

// A histogram whose bins double in width as the range of its values grows. It is independent of their order.
class StreamingHistogram {
 public:
  // Adds the valid, finite values of `voxels`, which start at slice `first_slice` of `header`, weighted by their
  // volume.
  void add_values(const VolumeView& voxels, int channel, const Header& header, int first_slice);

  // The volume of the values at or above `level`. It is exact for 16-bit integers, and otherwise to within one bin.
  double compute_volume_from(double level) const;

  // The level that maximises the variance between the two classes (Otsu 1979), midway between the nearest values of
  // both. It is empty if there are fewer than two distinct values.
  std::optional<double> find_otsu_level() const;

 private:
  void add_weighted_values(const VolumeView& voxels, int channel, double weight);
  void extend_range(double min, double max);

  std::optional<ValueRange> range_;
  int exponent_ = 0;            // a bin is 2^exponent_ wide
  std::int64_t first_bin_ = 0;  // bin n starts at n bin widths
  std::vector<double> counts_;
};

// The voxels at or above a level.
struct ThresholdSummary {
  std::int64_t voxel_count = 0;
  double volume = 0;        // in cubic world units, or the area for a 2D image
  double valid_volume = 0;  // of all valid voxels

  double get_fraction() const { return valid_volume > 0 ? volume / valid_volume : 0; }
  ThresholdSummary& operator+=(const ThresholdSummary& other);
};

// Compares `channel` of `voxels`, which start at slice `first_slice` of `header`, with `level`. If `mask` is not null,
// it receives 1 for each valid voxel at or above `level`, and otherwise 0.
ThresholdSummary apply_threshold(const VolumeView& voxels, int channel, double level, const Header& header,
                                 int first_slice, std::uint8_t* mask = nullptr);

// The volume of a voxel in `slice`, in cubic world units, or the area of a pixel of a 2D image.
double compute_voxel_volume(const Header& header, int slice);

}  // namespace clearslice
