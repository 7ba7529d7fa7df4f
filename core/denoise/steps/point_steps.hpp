#pragma once

#include <cmath>
#include <variant>

#include "core/denoise/steps/plane_steps.hpp"
#include "core/denoise/steps/run_access.hpp"
#include "core/noise/stabiliser.hpp"

namespace clearslice {

// The steps around a method. Each has apply<capacity, spacing>(first, count), which processes `count` <= `capacity`
// voxels that are `spacing` apart along x. Loops run over all `capacity` elements, so that they vectorise. A region has
// a kernel type (see is_kernel_type); one that is described as scratch has the type Real and no scaling.

// Sets `values` to NaN where the optional `mask` is 0.
template <int capacity, int spacing, class Real>
CLEARSLICE_HOST_DEVICE void apply_mask(const Region& mask, glm::ivec3 first, int count, Real* values) {
  if (!mask.voxels.data) return;
  Real flags[capacity];
  load_run_as<capacity, spacing, std::uint8_t>(mask, first, count, flags);
  for (int i = 0; i < capacity; ++i) values[i] = flags[i] == 0 ? std::numeric_limits<Real>::quiet_NaN() : values[i];
}

// Writes transform(in) of one channel to scratch, and NaN where the optional `mask` is 0.
template <class Real>
struct StabiliseStep {
  Region in;
  Region mask;
  MutableRegion out;
  Polyline<Real> transform;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    Real values[capacity], results[capacity];
    load_physical_run<capacity, spacing>(in, first, count, values);
    transform.template evaluate<capacity>(values, results);
    apply_mask<capacity, spacing>(mask, first, count, results);
    store_run_as<capacity, spacing, Real>(results, first, count, out);
  }
};

// Writes inverse(denoised) of one channel. A voxel that the method left unchanged keeps its `original` value exactly.
template <class Real>
struct RestoreStep {
  Region original;
  Region stabilised;  // scratch
  Region denoised;    // scratch
  MutableRegion out;
  Polyline<Real> inverse;
  Real inverse_threshold;  // a change of less than its reciprocal is attenuated, so that the result is continuous
  Real min_value;
  Real max_value;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    Real values[capacity], before[capacity], after[capacity], results[capacity];
    load_physical_run<capacity, spacing>(original, first, count, values);
    load_run_as<capacity, spacing, Real>(stabilised, first, count, before);
    load_run_as<capacity, spacing, Real>(denoised, first, count, after);
    inverse.template evaluate<capacity>(after, results);
    const auto scale = static_cast<Real>(1 / out.voxels.encoding.slope);
    const auto intercept = static_cast<Real>(out.voxels.encoding.intercept);
    const Real low = min_value, high = max_value, gain = inverse_threshold;
    for (int i = 0; i < capacity; ++i) {
      const Real weight = std::abs(after[i] - before[i]) * gain;  // NaN for an invalid voxel
      const Real result = minimum(maximum(results[i], low), high);
      const Real blended = weight < 1 ? values[i] + weight * (result - values[i]) : result;
      results[i] = ((weight > Real(1e-2) ? blended : values[i]) - intercept) * scale;
    }
    visit_kernel_type<Real>(out.get_type(),
                            [&]<class T>(T) { store_run_as<capacity, spacing, T>(results, first, count, out); });
  }
};

// Multiplies the channels of scratch by a lower-triangular matrix. `out` may be `in`.
template <class Real>
struct MixStep {
  Region in;
  MutableRegion out;
  Real matrix[max_correlated_channels][max_correlated_channels];

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    const int channel_count = in.voxels.channel_count;
    const Real* const source = in.at<Real>(first);
    Real* const destination = out.at<Real>(first);
    for (int voxel = 0; voxel < count * spacing * channel_count; voxel += spacing * channel_count) {
      for (int row = channel_count - 1; row >= 0; --row) {
        Real sum = 0;
        for (int column = 0; column <= row; ++column) sum += matrix[row][column] * source[voxel + column];
        destination[voxel + row] = sum;
      }
    }
  }
};

// Blends one channel of the result for the noise level 2^`octave` into `out`, which holds the blend of the lower
// octaves. After all octaves, each voxel is interpolated between the two that enclose its level. Both are scratch.
template <class Real>
struct BlendStep {
  Region in;
  MutableRegion out;
  int octave;
  glm::ivec3 frame_size;
  LevelGrid levels;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    float octaves[capacity];
    Real values[capacity], results[capacity];
    levels.interpolate_run<capacity, spacing>(first, frame_size, octaves);
    load_run_as<capacity, spacing, Real>(in, first, count, values);
    load_run_as<capacity, spacing, Real>(out, first, count, results);
    for (int i = 0; i < capacity; ++i) {
      const Real weight = octaves[i] - (octave - 1);
      results[i] = weight >= 1 ? values[i] : weight > 0 ? results[i] + weight * (values[i] - results[i]) : results[i];
    }
    store_run_as<capacity, spacing, Real>(results, first, count, out);
  }
};

// Copies the physical values of one channel to scratch, replacing each outlier by the median of its neighbours. An
// outlier differs from all but at most one neighbour by `threshold` noise deviations plus the neighbours' own range.
template <class Real>
struct OutlierStep {
  static constexpr Real threshold = 3.5;

  Region in;
  Region mask;  // optional
  MutableRegion out;
  Box bounds;  // of the voxels in `in`
  int radius_z;
  Real min_sigma;
  Polyline<Real> transform;  // stabilises the noise

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    // Nearly every voxel is accepted by two of its four nearest neighbours.
    Real values[capacity], neighbours[capacity], low_counts[capacity] = {}, high_counts[capacity] = {};
    load_physical_run<capacity, spacing>(in, first, count, values);
    for (int side = 0; side < 4; ++side) {
      const glm::ivec3 start = first + (side < 2 ? glm::ivec3(2 * side - 1, 0, 0) : glm::ivec3(0, 2 * side - 5, 0));
      if (start.x < bounds.begin.x || start.x + (count - 1) * spacing >= bounds.end.x || start.y < bounds.begin.y ||
          start.y >= bounds.end.y)
        continue;
      load_physical_run<capacity, spacing>(in, start, count, neighbours);
      apply_mask<capacity, spacing>(mask, start, count, neighbours);
      for (int i = 0; i < capacity; ++i) {
        if (std::abs(neighbours[i]) > std::numeric_limits<Real>::max()) continue;
        low_counts[i] += neighbours[i] < values[i] + threshold * min_sigma;
        high_counts[i] += neighbours[i] > values[i] - threshold * min_sigma;
      }
    }
    for (int i = 0; i < capacity; ++i) {
      if (i < count && (low_counts[i] < 2 || high_counts[i] < 2))
        values[i] = replace_outlier(first + glm::ivec3(i * spacing, 0, 0), values[i]);
    }
    store_run_as<capacity, spacing, Real>(values, first, count, out);
  }

  CLEARSLICE_HOST_DEVICE bool is_masked(glm::ivec3 index) const {
    return mask.voxels.data && *mask.at<std::uint8_t>(index) == 0;
  }

  CLEARSLICE_HOST_DEVICE_CALL Real replace_outlier(glm::ivec3 index, Real value) const {
    if (!std::isfinite(value) || is_masked(index)) return value;
    Real sorted[26];
    int count = 0;
    const Box box = Box{index, index + 1}.expand_by({1, 1, radius_z}).clip_to(bounds);
    for (int n = 0; n < box.get_voxel_count(); ++n) {
      const glm::ivec3 size = box.size();
      const glm::ivec3 position = box.begin + glm::ivec3(n % size.x, n / size.x % size.y, n / size.x / size.y);
      Real neighbour = 0;
      load_physical_run<1, 1>(in, position, 1, &neighbour);
      if (position == index || !std::isfinite(neighbour) || is_masked(position)) continue;
      int slot = count++;
      for (; slot > 0 && sorted[slot - 1] > neighbour; --slot) sorted[slot] = sorted[slot - 1];
      sorted[slot] = neighbour;
    }
    if (count < 3) return value;
    const Real physical[3] = {sorted[1], value, sorted[count - 2]};
    Real stabilised[3];
    transform.template evaluate<3>(physical, stabilised);
    const Real margin = threshold + stabilised[2] - stabilised[0];
    const bool is_outlier = stabilised[1] > stabilised[2] + margin || stabilised[1] < stabilised[0] - margin;
    return is_outlier ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : value;
  }
};

struct PointStep
    : std::variant<StabiliseStep<float>, StabiliseStep<double>, RestoreStep<float>, RestoreStep<double>, MixStep<float>,
                   MixStep<double>, BlendStep<float>, BlendStep<double>, OutlierStep<float>, OutlierStep<double>,
                   bm4d::ClearStep, bm4d::ProjectStep<float>, bm4d::ProjectStep<double>, bm4d::FillStep,
                   bm4d::EstimateStep<bm4d::BlockShape::square>, bm4d::EstimateStep<bm4d::BlockShape::cube>,
                   bm4d::UpdateStep<float>, bm4d::UpdateStep<double>> {
  using variant::variant;
};

}  // namespace clearslice
