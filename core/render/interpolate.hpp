#pragma once

#include "core/image/volume_view.hpp"
#include "core/render/lane_ops.hpp"
#include "core/render/sampling_modes.hpp"

// A Grid provides the stored values of one channel:
// - get_offset(axis, index) converts an integer `index`, clamped to the volume, to an offset in samples.
// - load(offset) reads the sample at the sum of the three axes' offsets.
// - load_pair, which is optional, reads two neighbours along x.
// A neighbour with zero weight is never read, so a NaN does not propagate to adjacent voxel centres.
namespace clearslice {

template <Interpolation Mode, class Real, class Grid>
struct AxisTaps {
  static constexpr int count = Mode == Interpolation::cubic ? 4 : 2;
  static constexpr int taps_before = count / 2 - 1;

  CLEARSLICE_HOST_DEVICE AxisTaps(const Grid& grid, int axis, const Real& position) {
    const Real lower_index = floor(position);
    fraction = position - lower_index;
    const Real stride = select_lanes(fraction > 0.0f, Real(1), Real(0));
    for (int tap = 0; tap < count; ++tap) {
      offsets[tap] = grid.get_offset(axis, lower_index + stride * static_cast<float>(tap - taps_before));
    }
  }

  CLEARSLICE_HOST_DEVICE Real blend_taps(const Real (&v)[count]) const {
    if constexpr (Mode == Interpolation::linear) {
      return select_lanes(v[0] == v[1], v[0], v[0] + fraction * (v[1] - v[0]));  // preserves infinities
    } else {                                                                     // Catmull-Rom
      const Real a = v[0] - v[1];
      const Real c = v[2] - v[1];
      const Real d = v[3] - v[1];
      const Real curve = (c - a) + fraction * ((a * 2.0f + c * 4.0f - d) + fraction * (d - a - c * 3.0f));
      return select_lanes(fraction > 0.0f, v[1] + fraction * 0.5f * curve, v[1]);
    }
  }

  Real fraction;
  typename Grid::Offset offsets[count];
};

template <Interpolation Mode, class Real, class Grid>
CLEARSLICE_HOST_DEVICE Real interpolate(const Grid& grid, const Point<Real>& position) {
  if constexpr (Mode == Interpolation::nearest) {
    return grid.load(grid.get_offset(0, floor(position.x + 0.5f)) + grid.get_offset(1, floor(position.y + 0.5f)) +
                     grid.get_offset(2, floor(position.z + 0.5f)));
  } else {
    using Axis = AxisTaps<Mode, Real, Grid>;
    const Axis x(grid, 0, position.x);
    const Axis y(grid, 1, position.y);
    const Axis z(grid, 2, position.z);
    const bool is_single_slice = !is_any_set(z.fraction > 0.0f);
    // Scalars only: these conditions rarely hold for all lanes of a vector.
    const bool is_single_column = std::floating_point<Real> && !is_any_set(x.fraction > 0.0f);
    const bool is_single_row = std::floating_point<Real> && !is_any_set(y.fraction > 0.0f);
    Real slices[Axis::count];
    for (int k = 0; k < Axis::count; ++k) {
      Real rows[Axis::count];
      for (int j = 0; j < Axis::count; ++j) {
        if (is_single_row && j > 0) {
          rows[j] = rows[0];
          continue;
        }
        Real row[Axis::count];
        const auto line = z.offsets[k] + y.offsets[j];
        if constexpr (requires { grid.load_pair(line, line, row); }) {
          grid.load_pair(line + x.offsets[0], line + x.offsets[1], row);
        } else {
          for (int i = 0; i < Axis::count; ++i)
            row[i] = is_single_column && i > 0 ? row[0] : grid.load(line + x.offsets[i]);
        }
        rows[j] = x.blend_taps(row);
      }
      slices[k] = y.blend_taps(rows);
      if (is_single_slice) return slices[0];
    }
    return z.blend_taps(slices);
  }
}

template <class Real, class Grid>
CLEARSLICE_HOST_DEVICE Real interpolate(Interpolation mode, const Grid& grid, const Point<Real>& position) {
  switch (mode) {
    case Interpolation::nearest: return interpolate<Interpolation::nearest>(grid, position);
    case Interpolation::linear: return interpolate<Interpolation::linear>(grid, position);
    default: return interpolate<Interpolation::cubic>(grid, position);
  }
}

// The scalar Grid, for any voxel type and volume size. load_stored is not inlined, which avoids expanding 10 voxel
// types for 73 taps in every caller.
template <class Real>
struct VoxelGrid {
  using Offset = std::int64_t;

  CLEARSLICE_HOST_DEVICE VoxelGrid(const VolumeView& voxels, int channel)
      : data(voxels.data + channel * get_type_size(voxels.encoding.type)),
        type(voxels.encoding.type),
        padding(channel < voxels.channel_count - voxels.encoding.has_alpha() ? voxels.encoding.padding : Padding{}),
        alpha_offset(voxels.encoding.has_alpha() ? voxels.channel_count - 1 - channel : 0),
        last(voxels.size - 1),
        strides{voxels.channel_count, voxels.get_offset({0, 1, 0}), voxels.get_offset({0, 0, 1})} {}

  CLEARSLICE_HOST_DEVICE Offset get_offset(int axis, Real index) const {
    const int integer_index = static_cast<int>(clamp(index, 0, 2e9f));
    return strides[axis] * (integer_index < last[axis] ? integer_index : last[axis]);
  }
  // Returns NaN for an invalid sample.
  CLEARSLICE_HOST_DEVICE Real load(Offset sample) const {
    const Real value = load_stored(data, type, sample);
    const bool is_invalid = (value >= static_cast<Real>(padding.min) && value <= static_cast<Real>(padding.max)) ||
                            (alpha_offset != 0 && load_stored(data, type, sample + alpha_offset) == 0);
    return is_invalid ? Real(not_a_number) : value;
  }

  CLEARSLICE_HOST_DEVICE_CALL static Real load_stored(const std::byte* data, VoxelType type, Offset sample) {
    return visit_type(
        type, [&](auto zero) { return static_cast<Real>(reinterpret_cast<const decltype(zero)*>(data)[sample]); });
  }

  const std::byte* data;
  VoxelType type;
  Padding padding;
  int alpha_offset;  // from a sample to its alpha sample; 0 if there is no alpha
  glm::ivec3 last;
  Offset strides[3];
};

// Interpolates the stored value at `position`, a fractional index inside the volume.
template <class Real>
CLEARSLICE_HOST_DEVICE_CALL Real interpolate_stored(const VolumeView& voxels, int channel, Interpolation mode,
                                                    Point<Real> position) {
  return interpolate(mode, VoxelGrid<Real>(voxels, channel), position);
}

// The physical value at `index`. NaN outside the volume, and where an invalid sample has a non-zero weight.
CLEARSLICE_HOST_DEVICE double sample_exact_value(const VolumeView& voxels, int channel, Interpolation mode,
                                                 glm::dvec3 index) {
  bool is_voxel_centre = true;
  for (int axis = 0; axis < 3; ++axis) {
    // Removes the rounding error that world coordinates introduce at voxel centres and faces.
    const double snapped = std::rint(2 * index[axis]) / 2;
    if (std::fabs(index[axis] - snapped) < 1e-7) index[axis] = snapped;
    if (!(index[axis] >= -0.5 && index[axis] <= voxels.size[axis] - 0.5)) return not_a_number;
    is_voxel_centre &= index[axis] == static_cast<int>(index[axis]);
  }
  if (is_voxel_centre) return voxels.get_valid_value(index, channel);
  return voxels.encoding.to_physical(interpolate_stored<double>(voxels, channel, mode, {index.x, index.y, index.z}));
}

CLEARSLICE_HOST_DEVICE double sample_exact_value(const VolumeView& source, const VolumeView& result, Stage stage,
                                                 int channel, Interpolation mode, glm::dvec3 index) {
  const double value = sample_exact_value(stage == Stage::after ? result : source, channel, mode, index);
  return stage == Stage::removed ? value - sample_exact_value(result, channel, mode, index) : value;
}

// For CombineMode::mean, returns the sum of `a` and `b`.
template <class Real>
CLEARSLICE_HOST_DEVICE Real combine_samples(CombineMode combine, const Real& a, const Real& b) {
  return combine == CombineMode::mean ? a + b : combine == CombineMode::max ? max(a, b) : min(a, b);
}

// Reduces samples to their maximum, minimum or mean, ignoring NaN. The result is NaN if no sample is valid.
template <class Real>
class Reduction {
 public:
  CLEARSLICE_HOST_DEVICE explicit Reduction(CombineMode combine) : combine_(combine) {}

  CLEARSLICE_HOST_DEVICE void add(const Real& sample) {
    const Real merged = combine_samples(combine_, sample, value_);
    value_ = select_lanes(is_nan(sample), value_, select_lanes(count_ > 0.0f, merged, sample));
    count_ = count_ + select_lanes(is_nan(sample), Real(0), Real(1));
  }
  CLEARSLICE_HOST_DEVICE Real get_result() const { return combine_ == CombineMode::mean ? value_ / count_ : value_; }

 private:
  CombineMode combine_;
  Real value_ = not_a_number;
  Real count_ = 0.0f;
};

}  // namespace clearslice
