#include "core/render/job_builder.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/matrix.hpp>
#include <utility>

#include "core/image/crop.hpp"
#include "core/render/channel_blending.hpp"
#include "core/render/extent.hpp"
#include "core/render/shading.hpp"

namespace clearslice {
namespace {

constexpr int max_footprint = 32;
constexpr float tie_break_offset = 1.0f / 4096;  // in voxels
constexpr double opacity_layers = 256;           // reference thicknesses per volume diagonal; see OpacityPoint

ColourMap select_colour_map(const View& view, Stage stage) {
  return stage == Stage::removed ? ColourMap::coolwarm : view.colour_map;
}

ValueRange apply_exposure(const View& view, const ValueRange& range) {
  return {range.low * std::exp2(-view.exposure), range.high * std::exp2(-view.exposure)};
}

// Transforms world coordinates to the index coordinates of a PaneJob.
class IndexTransform {
 public:
  explicit IndexTransform(const Header& header)
      : to_index_(glm::inverse(header.geometry.get_step_matrix())),
        origin_(header.geometry.origin * header.geometry.get_world_scale()) {}

  glm::dvec3 map_step(glm::dvec3 world) const { return snap_to_half_integer(to_index_ * world, 1e-10); }
  glm::dvec3 map_point(glm::dvec3 world) const { return snap_to_half_integer(to_index_ * (world - origin_), 1e-7); }
  glm::dvec3 map_normal(glm::dvec3 world) const { return world * glm::inverse(to_index_); }

 private:
  // Rounds components within `tolerance` of a multiple of 0.5, so that a plane on a stored slice lies exactly on it.
  static glm::dvec3 snap_to_half_integer(glm::dvec3 value, double tolerance) {
    const glm::dvec3 nearest = glm::round(2.0 * value) / 2.0;
    return glm::mix(value, nearest, glm::lessThan(glm::abs(value - nearest), glm::dvec3(tolerance)));
  }

  glm::dmat3 to_index_;
  glm::dvec3 origin_;
};

void set_channels(RenderJob& job, const Scene& scene) {
  const View& view = scene.view;
  PaneJob& pane = job.pane;
  const ChannelBlend blend = make_channel_blend(view, scene.header);
  const bool is_residual = pane.stage == Stage::removed;
  const ValueRange display_range = get_display_range(scene, pane.stage);
  pane.signal = blend.signal;
  for (const BlendedChannel& blended : blend.channels) {
    const ValueRange range = is_residual ? display_range : apply_exposure(view, blended.range);
    // The residual is a difference of floats, so both operands are first shifted towards zero to preserve precision.
    const double zero = pane.signal != Signal::level ? 0 : is_residual ? blended.range.low : range.low;
    job.channels.push_back({blended.channel, zero, range.high - range.low, to_float_rgb(blended.colour)});
  }
  pane.level_count = static_cast<int>(job.channels.size());
  pane.offset = static_cast<float>(-display_range.low / (display_range.high - display_range.low));
  pane.uses_colour_table = is_residual || (blend.is_scalar && view.colour_map != ColourMap::grey);
  pane.exponent = is_residual ? 1 : static_cast<float>(1 / view.gamma);
  pane.maps_tones = view.maps_tones && !is_residual;
  pane.invert = view.invert && !is_residual;
  const Encoding& encoding = scene.header.encoding;
  pane.has_alpha = encoding.has_alpha() && !view.channel && !is_residual && pane.signal == Signal::level;
  pane.is_premultiplied = pane.has_alpha && encoding.alpha == Alpha::premultiplied;
  if (pane.has_alpha)
    job.channels.push_back({.channel = scene.header.channel_count - 1, .span = get_opaque_alpha(encoding.type)});
  for (int i = 0; i < table_size && pane.uses_colour_table; ++i) {
    job.table[i] = glm::vec4(map_colour(select_colour_map(view, pane.stage), i / (table_size - 1.0)), 0);
  }
}

// Fills the opacity table for ray steps of `layers` reference thicknesses.
void set_opacity(RenderJob& job, const Scene& scene, double layers) {
  const std::vector<OpacityPoint>& points = scene.view.opacity;
  if (points.empty()) return;
  const ValueRange range = get_display_range(scene, Stage::before);
  const double span = range.high - range.low;
  const double first_value = points.front().value;
  const double width = std::max(points.back().value - first_value, 1e-6 * span);
  job.pane.opacity_origin = static_cast<float>((first_value - range.low) / span);
  job.pane.opacity_gain = static_cast<float>(span / width);
  for (int i = 0; i < table_size; ++i) {
    const double value = first_value + width * i / (table_size - 1);
    const auto above = std::ranges::lower_bound(points, value, {}, &OpacityPoint::value);
    double opacity = i == 0 ? points.front().opacity : points.back().opacity;
    if (above != points.begin() && above != points.end()) {
      opacity =
          std::lerp(above[-1].opacity, above->opacity, (value - above[-1].value) / (above->value - above[-1].value));
    }
    job.table[i].w = static_cast<float>(1 - std::pow(1 - opacity, layers));
  }
  const auto transparent_count =
      std::ranges::find_if(job.table, [](const glm::vec4& row) { return row.w > 0; }) - job.table.begin();
  if (transparent_count > 0)
    job.pane.transparency_threshold =
        job.pane.opacity_origin + static_cast<float>(transparent_count - 1) / (table_size - 1) / job.pane.opacity_gain;
}

SlabSamples set_rays(RenderJob& job, const Scene& scene, const Plane& camera, const RenderQuality& quality) {
  const View& view = scene.view;
  const Header& header = scene.header;
  const IndexTransform transform(header);
  PaneJob& pane = job.pane;
  pane.cell_size = quality.draft_factor;
  pane.interpolation = std::min(view.interpolation, Interpolation::linear);
  // The residual has no surfaces to shade. Its mean along a ray reveals structure other than noise.
  const bool is_residual = pane.stage == Stage::removed;
  pane.projection = view.volume_mode == VolumeMode::mip || is_residual ? Projection::mip : Projection::shaded;
  pane.combine = is_residual ? CombineMode::mean : CombineMode::max;

  const double voxel_length = 1 / glm::length(transform.map_step(camera.get_normal()));
  // Shading needs no finer step than the pixels, but a step of more than a voxel would miss thin structures. The upper
  // limit prevents jagged edges in small volumes.
  const double resolution =
      pane.projection == Projection::shaded ? std::max(camera.pixel_size, voxel_length) : voxel_length;
  const double step = std::clamp(std::min(0.7 * resolution, voxel_length), compute_volume_diagonal(header) / 4096,
                                 compute_volume_diagonal(header) / 256) *
                      std::sqrt(quality.draft_factor);
  set_opacity(job, scene, step / compute_volume_diagonal(header) * opacity_layers);
  const glm::dmat3 camera_axes(camera.right, camera.down, camera.get_normal());
  for (int row = 0; row < 3; ++row)
    pane.gradient_to_camera[row] = transform.map_step(camera_axes[row] * get_min_spacing(header));

  if (view.clip != ClipPlane::none) {
    glm::dvec3 clip_normal = get_pane_plane(view, header, slice_panes[std::to_underlying(view.clip) - 1]).get_normal();
    clip_normal = transform.map_normal(glm::dot(clip_normal, camera.get_normal()) < 0 ? -clip_normal : clip_normal);
    clip_normal = glm::normalize(clip_normal);
    pane.clip = glm::vec4(clip_normal, -glm::dot(clip_normal, transform.map_point(view.crosshair)));
  }
  const ValueRange extent = compute_extent_along(header, camera.get_normal(), camera.centre);
  return {extent.low + step / 2, step, static_cast<int>((extent.high - extent.low) / step) + 1};
}

SlabSamples set_slab(PaneJob& pane, const Scene& scene, const Pane& source_pane, const RenderQuality& quality,
                     const Header& full_header) {
  const Plane& plane = source_pane.plane;
  const bool is_draft = quality.draft_factor > 1;
  pane.interpolation = is_draft ? std::min(scene.view.interpolation, Interpolation::linear) : scene.view.interpolation;
  pane.combine = scene.view.combine;
  const double voxels_per_pixel = plane.pixel_size / get_min_spacing_in_plane(scene.header, plane);
  pane.footprint =
      static_cast<int>(std::clamp<double>(std::ceil(voxels_per_pixel / quality.draft_factor - 0.25), 1, max_footprint));
  SlabSamples slab = compute_slab_samples(scene.view, full_header, source_pane);
  const double decimation = quality.draft_factor * get_min_spacing(scene.header) / get_min_spacing(full_header);
  if (decimation > 1 && slab.count > 4) {
    const int interval_count = std::max(3, static_cast<int>(slab.count / decimation));
    slab = {slab.first, (slab.get_last_offset() - slab.first) / interval_count, interval_count + 1};
    pane.cell_size = std::min(quality.draft_factor, 2);
  }
  return slab;
}

}  // namespace

RenderJob make_render_job(const Scene& scene, const Pane& source_pane, Stage stage, const Rect& rect,
                          const RenderQuality& quality, const Header& full_header) {
  const Header& header = scene.header;
  const Plane& plane = source_pane.plane;
  RenderJob job;
  PaneJob& pane = job.pane;
  pane.rect = rect;
  pane.anchor = source_pane.rect.begin;
  pane.stage = stage;
  job.uses_pinned = source_pane.uses_pinned && stage != Stage::after;
  pane.is_exact = quality.is_exact;
  pane.nan_colour = to_float_rgb(scene.view.nan_colour);
  pane.background = glm::vec4(to_float_rgb(scene.view.background), scene.view.background.a / 255.0f);
  set_channels(job, scene);
  const SlabSamples depths = source_pane.casts_rays() ? set_rays(job, scene, plane, quality)
                                                      : set_slab(pane, scene, source_pane, quality, full_header);

  const IndexTransform transform(header);
  pane.depth_count = depths.count;
  const auto place_row = [&](const Plane& row_plane, int row) {
    const double cell_size = plane.pixel_size * pane.cell_size;
    const glm::dvec2 first_cell = glm::dvec2(pane.anchor) + glm::dvec2(0.5, row + 0.5) * (1.0 * pane.cell_size);
    // Back ends round differently, so samples are moved off voxel boundaries, where those of a fitted pane often lie.
    return RowPlacement{
        glm::vec3(transform.map_point(source_pane.to_world(first_cell) + row_plane.get_normal() * depths.first)) +
            (pane.interpolation == Interpolation::nearest ? tie_break_offset : 0),
        transform.map_step(row_plane.right * cell_size), transform.map_step(row_plane.down * cell_size),
        transform.map_step(row_plane.get_normal() * depths.step)};
  };
  pane = pane.place_row(place_row(plane, 0), 0);
  for (int row = 0; source_pane.rows && row < pane.get_cells().end.y; ++row)
    job.rows.push_back(
        place_row(source_pane.get_row_plane(pane.anchor.y + row * pane.cell_size + pane.cell_size / 2), row));
  const auto corners = get_volume_corners(header);
  glm::dvec3 low = transform.map_point(corners.front());
  glm::dvec3 high = transform.map_point(corners.back());
  if (scene.view.crop) {
    // On the grid of a rotated layer, this is the crop's bounding box.
    glm::dvec3 crop_low(HUGE_VAL);
    glm::dvec3 crop_high(-HUGE_VAL);
    for (const glm::dvec3 corner :
         get_volume_corners(crop_header(full_header, resolve_crop(scene.view.crop, full_header.size)))) {
      crop_low = glm::min(crop_low, transform.map_point(corner));
      crop_high = glm::max(crop_high, transform.map_point(corner));
    }
    low = glm::max(low, crop_low);
    high = glm::min(high, crop_high);
  }
  const glm::dvec3 tolerance = glm::dvec3(header.size) * 2e-7 + 1e-5;  // for float rounding errors on the faces
  pane.low = low - tolerance;
  pane.high = high + tolerance + double{tie_break_offset};
  for (const double position : header.geometry.slice_positions) {
    job.slice_positions.push_back(static_cast<float>(position / header.geometry.spacing.z));
  }
  return job;
}

ValueRange get_display_range(const Scene& scene, Stage stage) {
  const View& view = scene.view;
  if (stage != Stage::removed) return apply_exposure(view, view.range);
  if (view.removed_range > 0) return {-view.removed_range, view.removed_range};
  const double limit = scene.noise_sigma > 0 ? 3 * scene.noise_sigma : (view.range.high - view.range.low) / 20;
  return {-limit, limit};
}

glm::vec3 get_display_colour(const View& view, Stage stage, double fraction) {
  if (stage != Stage::removed) {
    if (view.maps_tones) fraction = compress_highlights(static_cast<float>(fraction));
    fraction = std::pow(fraction, 1 / view.gamma);
    if (view.invert) fraction = 1 - fraction;
  }
  return map_colour(select_colour_map(view, stage), fraction);
}

}  // namespace clearslice
