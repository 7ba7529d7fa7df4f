#pragma once

#include "core/render/shading.hpp"

// Computes the colour of one cell of a pane from a plane, a slab, or a ray through the volume.
namespace clearslice {

// The range of depths at which a ray is inside the volume. It is empty if first > last.
template <class Real>
struct DepthRange {
  CLEARSLICE_HOST_DEVICE DepthRange(const PaneJob& job, const Point<Real>& start)
      : first(0.0f), last(static_cast<float>(job.depth_count - 1)) {
    clip_to_half_space(start.x - job.low.x, job.forward.x);
    clip_to_half_space(Real(job.high.x) - start.x, -job.forward.x);
    clip_to_half_space(start.y - job.low.y, job.forward.y);
    clip_to_half_space(Real(job.high.y) - start.y, -job.forward.y);
    clip_to_half_space(start.z - job.low.z, job.forward.z);
    clip_to_half_space(Real(job.high.z) - start.z, -job.forward.z);
  }

  // Restricts the range to the depths at which value + slope * depth >= 0.
  CLEARSLICE_HOST_DEVICE void clip_to_half_space(const Real& value, float slope) {
    if (slope > 1e-20f) {
      first = max(first, Real(0) - floor(value * (1 / slope)));
    } else if (slope < -1e-20f) {
      last = min(last, floor(value * (-1 / slope)));
    } else {
      last = select_lanes(value >= 0.0f, last, Real(-1));
    }
  }

  Real first;
  Real last;
};

// Reduces signal `index` along a ray. Lanes past depths.last resample that depth, so every read is in or near the
// volume.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real reduce_ray_signal(const PaneJob& job, const Source& source, const Point<Real>& start,
                                              const DepthRange<Real>& depths, int index) {
  Reduction<Real> reduction(job.combine);
  // NOLINTNEXTLINE(bugprone-float-loop-counter): depths are integers, one per lane
  for (Real depth = depths.first; is_any_set(depth <= depths.last); depth = depth + 1.0f) {
    const Point<Real> position = start.add_scaled(job.forward, min(depth, depths.last));
    if (job.skip_distance > 0) {  // a maximum projection, which is displayed clamped to [0, 1]
      const Real upper_bound =
          select_lanes(depth <= depths.last, source.get_brick_maximum(index, position), Real(not_a_number));
      if (!is_any_set(min(Real(1), upper_bound) > max(reduction.get_result(), Real(0)))) {
        reduction.add(upper_bound);
        depth = depth + job.skip_distance;
        continue;
      }
    }
    const Real signal = sample_signal(job, source, position, index);
    if (job.depth_count == 1) return select_lanes(depth <= depths.last, signal, Real(not_a_number));
    reduction.add(select_lanes(depth <= depths.last, signal, Real(not_a_number)));
  }
  return reduction.get_result();
}

// The offset of sample `index` from the cell's centre, in cells.
CLEARSLICE_HOST_DEVICE float get_footprint_offset(int index, int footprint) {
  return (static_cast<float>(index) + 0.5f) / static_cast<float>(footprint) - 0.5f;
}

// Averages signal `index` over the cell's footprint, which prevents aliasing when the image is minified.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real average_cell_signal(const PaneJob& job, const Source& source, const Point<Real>& centre,
                                                const DepthRange<Real>& depths, int index) {
  if (job.footprint == 1) return reduce_ray_signal(job, source, centre, depths, index);
  Reduction<Real> mean(CombineMode::mean);
  for (int j = 0; j < job.footprint; ++j) {
    const Point<Real> row = centre.add_scaled(job.down, get_footprint_offset(j, job.footprint));
    for (int i = 0; i < job.footprint; ++i) {
      const Point<Real> start = row.add_scaled(job.right, get_footprint_offset(i, job.footprint));
      mean.add(reduce_ray_signal(job, source, start, DepthRange<Real>(job, start), index));
    }
  }
  return mean.get_result();
}

// 1 where the label that is job.outline_width cells from `centre` along either axis differs from `label`.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real detect_outline(const PaneJob& job, const Source& source, const Point<Real>& centre,
                                           const Real& label) {
  Real is_outline = 0.0f;
  for (int side = 0; side < 4; ++side) {
    const Point<Real> start =
        centre.add_scaled(side < 2 ? job.right : job.down, side % 2 ? job.outline_width : -job.outline_width);
    const Real neighbour = reduce_ray_signal(job, source, start, DepthRange<Real>(job, start), 0);
    is_outline = select_lanes(abs(neighbour - label) < 0.5f, is_outline, Real(1));
  }
  return is_outline;
}

// The colour of a plane, a slab or a maximum intensity projection.
template <bool IsLayer, class Real, class Source>
CLEARSLICE_HOST_DEVICE Colour<Real> compute_projected_colour(const PaneJob& job, const Source& source,
                                                             const Point<Real>& centre,
                                                             const DepthRange<Real>& depths) {
  ColourAccumulator<Real> accumulator;
  Real alpha = 1.0f;
  Real nan_flag = 0.0f;
  // Alpha follows the last signal. It is read first (step -1), because premultiplied signals are divided by it.
  for (int step = job.has_alpha ? -1 : 0; step < job.get_signal_count(); ++step) {
    Real signal = average_cell_signal(job, source, centre, depths, step < 0 ? job.get_signal_count() : step);
    nan_flag = select_lanes(is_nan(signal), Real(1), nan_flag);
    if (step < 0) {
      alpha = clamp(signal, 0, 1);
      continue;
    }
    if (job.is_premultiplied) signal = (signal - job.offset) / max(alpha, Real(1e-12f)) + job.offset;
    if constexpr (IsLayer) {
      alpha = select_lanes(signal >= job.min_signal, alpha, Real(0));
      if (!is_any_set(alpha > 0.0f)) return {};
      if (job.outline_width > 0) alpha = alpha * detect_outline(job, source, centre, signal);
    }
    accumulator.add(job, source, step, signal);
  }
  const auto has_nan = nan_flag > 0.0f;
  alpha = select_lanes(depths.first <= depths.last, select_lanes(has_nan, Real(IsLayer ? 0 : 1), alpha), Real(0));
  const Point<Real> rgb = accumulator.get_colour(job);
  return {{select_lanes(has_nan, Real(job.nan_colour.x), rgb.x) * alpha,
           select_lanes(has_nan, Real(job.nan_colour.y), rgb.y) * alpha,
           select_lanes(has_nan, Real(job.nan_colour.z), rgb.z) * alpha},
          alpha};
}

// The density, which determines opacity and lighting, is the largest signal at `position`. NaN counts as empty space.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real sample_density(const PaneJob& job, const Source& source, const Point<Real>& position) {
  Real density = -1e6f;
  for (int index = 0; index < job.get_signal_count(); ++index)
    density = max(sample_signal(job, source, position, index), density);
  return min(density, Real(1e6f));
}

// The central differences of the density.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Point<Real> compute_gradient(const PaneJob& job, const Source& source,
                                                    const Point<Real>& position) {
  if constexpr (requires { source.get_level_differences(0, position); }) {
    if (job.level_count == 1 && job.signal == Signal::level) {
      const Point<Real> gradient = source.get_level_differences(job.stage == Stage::after, position);
      // NaN and extreme values need the limits of sample_density.
      if (!is_any_set(min(abs(gradient.x) + abs(gradient.y) + abs(gradient.z), Real(1e6f)) > 1e5f)) return gradient;
    }
  }
  Point<Real> gradient{0.0f, 0.0f, 0.0f};
  for (int tap = 0; tap < 6; ++tap) {
    const float sign = tap < 3 ? 1 : -1;
    const glm::vec3 step{tap % 3 == 0 ? sign : 0, tap % 3 == 1 ? sign : 0, tap % 3 == 2 ? sign : 0};
    gradient = gradient.add_scaled(step, sample_density(job, source, position.add_scaled(step, 1.0f)));
  }
  return gradient;
}

// Diffuse lighting from a source above and left of the camera. Where the gradient is zero, the factor is 1.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Real compute_lighting(const PaneJob& job, const Source& source, const Point<Real>& position) {
  const Point<Real> gradient = compute_gradient(job, source, position);
  const Point<Real> normal{gradient.dot(job.gradient_to_camera[0]), gradient.dot(job.gradient_to_camera[1]),
                           gradient.dot(job.gradient_to_camera[2])};
  const Real length = sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
  const Real diffuse = abs(normal.dot({0.28f, 0.36f, 0.89f})) / max(length, Real(1e-12f));
  const Real surface_weight = clamp(length * 16.0f, 0, 1);
  return Real(1) - surface_weight * (Real(1) - diffuse) * 0.85f;
}

// Composites samples front to back, and terminates the ray when it is almost opaque.
template <class Real, class Source>
CLEARSLICE_HOST_DEVICE Colour<Real> compute_shaded_colour(const PaneJob& job, const Source& source,
                                                          const Point<Real>& start, const DepthRange<Real>& depths) {
  Colour<Real> sum;
  Real lighting = 1.0f;
  for (Real depth = depths.first;; depth = depth + 1.0f) {
    const auto is_active = depth <= depths.last && sum.alpha < 0.998f;
    if (!is_any_set(is_active)) return sum;
    const Point<Real> position = start.add_scaled(job.forward, min(depth, depths.last));
    bool may_be_visible = job.skip_distance == 0;
    for (int index = 0; index < job.level_count && !may_be_visible; ++index)
      may_be_visible = is_any_set(is_active && source.get_brick_maximum(index, position) > job.transparency_threshold);
    if (!may_be_visible) {
      depth = depth + job.skip_distance;
      continue;
    }
    const Real density = sample_density(job, source, position);
    if (!is_any_set(is_active && density > job.transparency_threshold)) continue;
    const TablePosition<Real> lookup((density - job.opacity_origin) * job.opacity_gain);
    const Real opacity = lookup.lerp(source.get_opacity(lookup.entry), source.get_opacity(lookup.entry + 1.0f));
    const Real weight =
        select_lanes(is_active && density > job.transparency_threshold, opacity * (Real(1) - sum.alpha), Real(0));
    if (!is_any_set(weight > 0.0f)) continue;

    ColourAccumulator<Real> accumulator;
    for (int index = 0; index < job.get_signal_count(); ++index) {
      accumulator.add(job, source, index,
                      job.get_signal_count() == 1 ? density : sample_signal(job, source, position, index));
    }
    const Point<Real> rgb = accumulator.get_colour(job);
    // The first sample of a ray lies on a cut face. The gradient is not that face's normal, so it is not shaded. The
    // last 2% of the opacity take a third of the samples, and keep the previous lighting.
    const auto is_lit = weight > 0.0f && depth > depths.first && sum.alpha < 0.98f;
    if (is_any_set(is_lit)) lighting = select_lanes(is_lit, compute_lighting(job, source, position), lighting);
    const Real shaded_weight = weight * lighting;
    sum = {{sum.rgb.x + rgb.x * shaded_weight, sum.rgb.y + rgb.y * shaded_weight, sum.rgb.z + rgb.z * shaded_weight},
           sum.alpha + weight};
  }
}

// The variants that back ends compile separately, so that none is slowed by the others.
enum class CellKind { projected, projected_layer, shaded };

CLEARSLICE_HOST_DEVICE CellKind get_cell_kind(const PaneJob& job) {
  if (job.projection == Projection::shaded) return CellKind::shaded;
  return job.is_layer ? CellKind::projected_layer : CellKind::projected;
}

template <CellKind Kind, class Real, class Source>
CLEARSLICE_HOST_DEVICE Colour<Real> compute_cell_colour(const PaneJob& job, const Source& source, const Real& column,
                                                        const Real& row) {
  const Point<Real> start =
      Point<Real>{job.origin.x, job.origin.y, job.origin.z}.add_scaled(job.down, row).add_scaled(job.right, column);
  DepthRange<Real> depths(job, start);
  if (job.projection != Projection::plane) {
    const glm::vec3 clip_normal{job.clip.x, job.clip.y, job.clip.z};
    depths.clip_to_half_space(start.dot(clip_normal) + job.clip.w,
                              Point<float>{clip_normal.x, clip_normal.y, clip_normal.z}.dot(job.forward));
  }
  if (!is_any_set(depths.first <= depths.last)) return {};
  Colour<Real> colour;
  if constexpr (Kind == CellKind::shaded) {
    colour = compute_shaded_colour(job, source, start, depths);
  } else {
    colour = compute_projected_colour<Kind == CellKind::projected_layer>(job, source, start, depths);
  }
  if (Kind != CellKind::projected && job.checker_size > 0) {
    const float scale = 1 / job.checker_size;
    const Real square = floor((column + 0.5f) * scale) + floor((row + 0.5f) * scale);
    return colour.scale_by(square - floor(square * 0.5f) * 2.0f);
  }
  return job.opacity < 1 ? colour.scale_by(job.opacity) : colour;
}

}  // namespace clearslice
