#pragma once

#include "core/denoise/steps/group_step.hpp"
#include "core/denoise/steps/run_access.hpp"

// The point steps (see PointStep) before, between and after the group steps. A plane is a float32 or uint32 region.
namespace clearslice::bm4d {

struct ClearStep {
  MutableRegion out;
  std::uint32_t bits = 0;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    std::uint32_t* const samples = out.at<std::uint32_t>(first);
    const std::uint32_t value = bits;
    for (int i = 0; i < capacity; ++i) {
      if (i < count) samples[i * spacing] = value;
    }
  }
};

// Writes a linear combination of the channels of `in`, which is scratch, to a plane.
template <class Real>
struct ProjectStep {
  // A larger value, such as a fill value of 1e30, becomes NaN: float cannot resolve the noise next to it.
  static constexpr Real max_magnitude = 1 << 22;

  Region in;
  MutableRegion out;
  int channel_count;
  Real weights[max_joint_channels];

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void project(glm::ivec3 first, int count, Real* sums) const {
    Real values[capacity];
    for (int i = 0; i < capacity; ++i) sums[i] = 0;
    for (int c = 0; c < channel_count; ++c) {
      load_run_as<capacity, spacing, Real>(Region{in.voxels, in.origin, in.first_channel + c}, first, count, values);
      for (int i = 0; i < capacity; ++i) sums[i] += weights[c] * values[i];
    }
    for (int i = 0; i < capacity; ++i) sums[i] = std::abs(sums[i]) < max_magnitude ? sums[i] : NAN;
  }

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    Real sums[capacity];
    project<capacity, spacing>(first, count, sums);
    store_run_as<capacity, spacing, float>(sums, first, count, out);
  }
};

// Copies a plane, replacing each NaN by a weighted mean of the other values within `radius` along `axis`, if it has
// any. After a pass along each axis, no block that contains a valid voxel has NaN.
struct FillStep {
  Region in;
  MutableRegion out;
  Box bounds;
  int axis;
  int radius;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    float values[capacity];
    load_run_as<capacity, spacing, float>(in, first, count, values);
    int invalid_count = 0;
    for (int i = 0; i < capacity; ++i) invalid_count += std::isnan(values[i]);
    for (int i = 0; i < capacity && invalid_count > 0; ++i) {
      if (std::isnan(values[i])) values[i] = average_neighbours(first + glm::ivec3(i * spacing, 0, 0));
    }
    store_run_as<capacity, spacing, float>(values, first, count, out);
  }

  CLEARSLICE_HOST_DEVICE_CALL float average_neighbours(glm::ivec3 index) const {
    const glm::ivec3 direction(axis == 0, axis == 1, axis == 2);
    const std::int64_t stride = in.voxels.get_offset(direction);
    const Box offsets =
        Box{-radius * direction, radius * direction + 1}.clip_to({bounds.begin - index, bounds.end - index});
    const float* const centre = in.at<float>(index);
    float anchor = NAN;  // summing differences from one of the values keeps a constant exact
    float sum = 0;
    float total_weight = 0;
    for (int offset = offsets.begin[axis]; offset < offsets.end[axis]; ++offset) {
      const float value = centre[offset * stride];
      if (std::isnan(value)) continue;
      if (total_weight == 0) anchor = value;
      const auto weight = static_cast<float>(radius + 1 - std::abs(offset));
      sum += weight * (value - anchor);
      total_weight += weight;
    }
    return anchor + sum / total_weight;
  }
};

// Writes `noisy` minus the weighted mean of what the groups removed. See GroupStep for `sums` and `weights`, which must
// extend beyond the boxes by the block size minus 1.
template <BlockShape shape>
struct EstimateStep {
  Region noisy;
  Region sums;
  Region weights;
  MutableRegion out;
  float fixed_point_scale;

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    constexpr int length = get_block_size(shape).x;
    std::int32_t totals[capacity] = {};
    const std::int32_t* const origin = weights.at<std::int32_t>(first);
    for (int row = 0; row < block_voxel_count; row += length) {
      const std::int32_t* const source = origin + weights.voxels.get_offset(to_block_index(shape, row));
      const int row_weight = get_window_weight(shape, row) / get_taper(shape, 0);
      const auto add_row = [&](int i) {
        std::int32_t sum = 0;
        CLEARSLICE_UNROLL
        for (int x = 0; x < length / 2; ++x)
          sum += get_taper(shape, x) * (source[i * spacing + x] + source[i * spacing + length - 1 - x]);
        totals[i] += row_weight * sum;
      };
      if (count == capacity) {
        for (int i = 0; i < capacity; ++i) add_row(i);
      } else {
        for (int i = 0; i < capacity; ++i) {
          if (i < count) add_row(i);
        }
      }
    }
    float values[capacity], removed[capacity];
    load_run_as<capacity, spacing, float>(noisy, first, count, values);
    load_run_as<capacity, spacing, std::int32_t>(sums, first, count, removed);
    for (int i = 0; i < capacity; ++i) values[i] -= removed[i] / (fixed_point_scale * std::max(totals[i], 1));
    store_run_as<capacity, spacing, float>(values, first, count, out);
  }
};

// Writes one channel of `in` plus a linear combination of the changes in the planes. A voxel that is invalid in any of
// the joint channels keeps its value.
template <class Real>
struct UpdateStep {
  ProjectStep<Real> projection;  // of the first plane
  Region in;
  MutableRegion out;
  Region noisy[max_joint_channels];
  Region estimates[max_joint_channels];
  float weights[max_joint_channels];

  template <int capacity, int spacing>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    float before[capacity], after[capacity], changes[capacity] = {};
    Real values[capacity], projected[capacity];
    for (int c = 0; c < projection.channel_count; ++c) {
      load_run_as<capacity, spacing, float>(noisy[c], first, count, before);
      load_run_as<capacity, spacing, float>(estimates[c], first, count, after);
      for (int i = 0; i < capacity; ++i) changes[i] += weights[c] * (after[i] - before[i]);
    }
    projection.template project<capacity, spacing>(first, count, projected);
    load_run_as<capacity, spacing, Real>(in, first, count, values);
    for (int i = 0; i < capacity; ++i) values[i] += std::isnan(projected[i] + changes[i]) ? 0 : changes[i];
    store_run_as<capacity, spacing, Real>(values, first, count, out);
  }
};

}  // namespace clearslice::bm4d
