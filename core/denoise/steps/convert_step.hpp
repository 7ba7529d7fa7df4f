#pragma once

#include "core/image/region.hpp"

namespace clearslice {

// Converts channels of `in` to the encoding of `out`, before, after or instead of the bilateral passes.
struct ConvertStep {
  // The passes require NaN for invalid samples, and straight alpha. `mask` converts `source` to that form, and `unmask`
  // converts a result back, restoring the samples that are invalid in `source`.
  enum class Mode { copy, mask, unmask };

  Region in;
  MutableRegion out;
  int channel_count = 1;
  Mode mode = Mode::copy;
  Region source;

  // Converts `count` voxels along x, starting at `first`. Requires `count` <= `capacity`.
  template <int capacity>
  CLEARSLICE_HOST_DEVICE void apply(glm::ivec3 first, int count) const {
    const std::int64_t in_stride = in.voxels.channel_count;
    const std::int64_t out_stride = out.voxels.channel_count;
    for (int c = 0; c < channel_count; ++c) {
      if (mode == Mode::copy && in.voxels.encoding.has_same_values(out.voxels.encoding)) {
        // Copies directly, because double cannot represent every 64-bit integer.
        visit_type(out.get_type(), [&]<class T>(T) {
          const T* const samples = in.at<T>(first) + c;
          T* const destination = out.at<T>(first) + c;
          for (int i = 0; i < count; ++i) destination[i * out_stride] = samples[i * in_stride];
        });
        continue;
      }
      double values[capacity];
      visit_type(in.get_type(), [&]<class T>(T) {
        const Encoding encoding{in.get_type(), in.voxels.encoding.slope, in.voxels.encoding.intercept};
        const T* const samples = in.at<T>(first) + c;
        for (int i = 0; i < count; ++i) values[i] = encoding.to_physical(static_cast<double>(samples[i * in_stride]));
      });
      if (mode != Mode::copy)
        visit_type(source.get_type(), [&]<class T>(T) { apply_validity<T>(first, count, c, values); });
      visit_type(out.get_type(), [&]<class T>(T) {
        const Encoding encoding{out.get_type(), out.voxels.encoding.slope, out.voxels.encoding.intercept};
        T* const destination = out.at<T>(first) + c;
        for (int i = 0; i < count; ++i)
          destination[i * out_stride] = to_stored<T>(encoding.to_unrounded_stored(values[i]));
      });
    }
  }

 private:
  template <class T>
  CLEARSLICE_HOST_DEVICE void apply_validity(glm::ivec3 first, int count, int c, double* values) const {
    const Encoding encoding = source.voxels.encoding;
    const int stride = source.voxels.channel_count;
    const int channel = source.first_channel + c;
    const double opaque = get_opaque_alpha(encoding.type);
    const T* voxel = source.at<T>(first) - source.first_channel;
    for (int i = 0; i < count; ++i, voxel += stride) {
      if (!encoding.is_valid(voxel, stride, channel)) {
        values[i] = mode == Mode::mask ? std::numeric_limits<double>::quiet_NaN()
                                       : encoding.to_physical(static_cast<double>(voxel[channel]));
        continue;
      }
      if (encoding.alpha == Alpha::premultiplied && std::isfinite(1.0 * voxel[stride - 1])) {
        const double coverage = static_cast<double>(voxel[stride - 1]) / opaque;
        values[i] = mode == Mode::mask ? values[i] / coverage : values[i] * coverage;
      }
      if (mode == Mode::unmask && encoding.padding.is_set()) {
        values[i] = avoid_padding<T>(encoding, values[i], static_cast<double>(voxel[channel]));
      }
    }
  }

  // A mean of valid values may round to a padding value. In that case, returns the nearest valid value on the same side
  // of the padding interval as the stored value `original`.
  template <class T>
  CLEARSLICE_HOST_DEVICE static double avoid_padding(const Encoding& encoding, double value, double original) {
    const Padding& padding = encoding.padding;
    const double stored = encoding.to_unrounded_stored(value);
    const double margin = std::is_integral_v<T> ? 0.5 : 0x1p-22 * std::fabs(stored) + 0x1p-126;
    if (!padding.overlaps(stored - margin, stored + margin)) return value;
    return encoding.to_physical(original < padding.min ? padding.min - 2 * margin : padding.max + 2 * margin);
  }
};

}  // namespace clearslice
