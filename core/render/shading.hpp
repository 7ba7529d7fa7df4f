#pragma once

#include "core/render/interpolate.hpp"
#include "core/render/pane_job.hpp"

// Maps a position to a colour. A Source provides a back end's memory access:
// - get_level(volume_index, index, position): level `index` of the source (0) or the result (1), inside the volume.
// - get_level_differences(volume_index, position), which is optional: the central differences of level 0, or NaN.
// - get_brick_maximum(index, position): an upper bound of that level within PaneJob::skip_distance depths.
// - get_tint(index): the colour of level `index`.
// - get_colour(entry), get_opacity(entry): the table's values at an integer `entry`.
namespace clearslice {

// Signal `index` at `position`. The index after the last signal is alpha. The residual is averaged over the levels.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real sample_signal(const PaneJob& job, const Source& source, const Point<Real>& position,
                                          int index) {
  const bool is_residual = job.stage == Stage::removed;
  if (!is_residual && job.signal != Signal::magnitude) {
    const Real level = source.get_level(job.stage == Stage::after, index, position);
    return job.signal == Signal::absolute ? abs(level) : level;
  }
  Real signal = job.offset;
  for (int volume_index = job.stage == Stage::after; volume_index <= (job.stage != Stage::before); ++volume_index) {
    Real sum = 0.0f;
    for (int level_index = 0; level_index < job.level_count; ++level_index) {
      const Real level = source.get_level(volume_index, level_index, position);
      sum = sum + level * (job.signal == Signal::magnitude ? level : Real(1.0f / static_cast<float>(job.level_count)));
    }
    if (job.signal == Signal::magnitude) sum = sqrt(sum);
    signal = is_residual && volume_index == 1 ? signal - sum : signal + sum;
  }
  return signal;
}

// `rgb` is premultiplied by `alpha`.
template <class Real>
struct Colour {
  Point<Real> rgb{0.0f, 0.0f, 0.0f};
  Real alpha = 0.0f;

  CLEARSLICE_HOST_DEVICE Colour scale_by(const Real& factor) const {
    return {{rgb.x * factor, rgb.y * factor, rgb.z * factor}, alpha * factor};
  }
};

// An entry of the colour table, and the interpolation weight of the next entry.
template <class Real>
struct TablePosition {
  CLEARSLICE_HOST_DEVICE explicit TablePosition(const Real& table_fraction) {
    const Real position = clamp(table_fraction, 0, 1) * (table_size - 1.0f);
    entry = min(floor(position), Real(table_size - 2.0f));
    fraction = position - entry;
  }
  CLEARSLICE_HOST_DEVICE Real lerp(const Real& a, const Real& b) const { return a + fraction * (b - a); }

  Real entry;
  Real fraction;
};

// The identity up to tone_knee, and above it a hyperbola that starts with the same slope and approaches 1.
template <class Real>
CLEARSLICE_HOST_DEVICE Real compress_highlights(const Real& signal) {
  const Real excess = clamp(signal - tone_knee, 0, 1e6f);
  return clamp(signal, 0, tone_knee) + excess * (1 - tone_knee) / (excess + (1 - tone_knee));
}

template <class Real>
CLEARSLICE_HOST_DEVICE Real apply_gamma(const Real& signal, float exponent) {
  const Real intensity = clamp(signal, 0, 1);
  return exponent == 1 ? intensity : pow(intensity, exponent);
}

// Accumulates the signals of one point into a colour.
template <class Real>
class ColourAccumulator {
 public:
  template <class Source>
  CLEARSLICE_HOST_DEVICE void add(const PaneJob& job, const Source& source, int index, const Real& signal) {
    const Real intensity = apply_gamma(job.maps_tones ? compress_highlights(signal) : signal, job.exponent);
    if (job.has_labels) {
      const Real entry = floor(signal - 0.5f);
      sum_ = source.get_colour(
          clamp(entry - floor((entry + 0.5f) * (1.0f / table_size)) * Real(table_size), 0, table_size - 1));
    } else if (job.uses_colour_table) {
      const TablePosition<Real> lookup(job.invert ? Real(1) - intensity : intensity);
      const Point<Real> a = source.get_colour(lookup.entry);
      const Point<Real> b = source.get_colour(lookup.entry + 1.0f);
      sum_ = {lookup.lerp(a.x, b.x), lookup.lerp(a.y, b.y), lookup.lerp(a.z, b.z)};
    } else {
      sum_ = sum_.add_scaled(source.get_tint(index), intensity);
    }
  }

  CLEARSLICE_HOST_DEVICE Point<Real> get_colour(const PaneJob& job) const {
    const Real one = 1.0f;
    const Point<Real> rgb{min(sum_.x, one), min(sum_.y, one), min(sum_.z, one)};
    if (job.invert && !job.uses_colour_table) return {one - rgb.x, one - rgb.y, one - rgb.z};
    return rgb;
  }

 private:
  Point<Real> sum_{0.0f, 0.0f, 0.0f};
};

// Combines `colour` with the target's pixel, whose components are `pixel` / `max_value`, with straight alpha.
template <class Real>
CLEARSLICE_HOST_DEVICE Colour<Real> blend_with_pixel(const PaneJob& job, const Colour<Real>& colour,
                                                     const Colour<Real>& pixel, float max_value) {
  const Real alpha = pixel.alpha * (1 / max_value);
  const Point<Real> below = pixel.scale_by(alpha * (1 / max_value)).rgb;
  const Real remainder = Real(1) - colour.alpha;
  Point<Real> above = colour.rgb;
  if (job.blend == Blend::difference) {
    above = {abs(above.x - below.x * colour.alpha), abs(above.y - below.y * colour.alpha),
             abs(above.z - below.z * colour.alpha)};
  }
  return {{above.x + below.x * remainder, above.y + below.y * remainder, above.z + below.z * remainder},
          colour.alpha + alpha * remainder};
}

// Composites `colour` over the background and converts it to straight alpha in [0, max_value]. The components include
// an offset of 0.5, so that truncation rounds them to the nearest integer.
template <class Real>
CLEARSLICE_HOST_DEVICE Colour<Real> composite_over_background(const PaneJob& job, const Colour<Real>& colour,
                                                              float max_value) {
  const Real background_weight = (Real(1) - colour.alpha) * job.background.w;
  const Point<Real> rgb =
      colour.rgb.add_scaled({job.background.x, job.background.y, job.background.z}, background_weight);
  const Real alpha = colour.alpha + background_weight;
  const Real scale = job.background.w == 1 ? Real(max_value) : Real(max_value) / max(alpha, Real(1e-9f));
  return {{clamp(rgb.x * scale + 0.5f, 0, max_value), clamp(rgb.y * scale + 0.5f, 0, max_value),
           clamp(rgb.z * scale + 0.5f, 0, max_value)},
          alpha * max_value + 0.5f};
}

}  // namespace clearslice
