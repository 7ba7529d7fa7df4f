#include "core/render/draw.hpp"

#include <algorithm>
#include <cmath>

#include "core/render/insets.hpp"
#include "core/render/job_builder.hpp"

namespace clearslice {
namespace {

constexpr Rgba threshold_colour{255, 96, 48};

// The view's geometry, with display settings that leave the values as they are.
View make_neutral_view(View view) {
  view.invert = false;
  view.gamma = 1;
  view.maps_tones = false;
  view.exposure = 0;
  view.background.a = 0;
  view.vector_mode = VectorMode::magnitude;
  return view;
}

View make_layer_view(const View& base, const LayerView& layer, const Header& header) {
  View view = make_neutral_view(base);
  view.channel.reset();
  if (header.kind == ChannelKind::separate || layer.style != LayerStyle::values) view.channel = layer.channel;
  view.colour_map = layer.colour_map;
  view.range = layer.range;
  if (header.is_linear_light) view.gamma = 2.2;
  const double first_visible = layer.threshold.value_or(std::lerp(layer.range.low, layer.range.high, 0.3));
  view.opacity = {{first_visible, 0}, {std::max(layer.range.high, first_visible), 0.6}};
  if (layer.style == LayerStyle::values) return view;
  view.range = {0, 1};
  view.interpolation = Interpolation::nearest;
  view.combine = CombineMode::max;
  view.volume_mode = VolumeMode::shaded;
  view.opacity = {{0.5, 0}, {0.6, 0.9}};
  return view;
}

// The signal is 0 at the threshold.
View make_threshold_view(const View& base, const Header& header, const Pane& pane, bool is_unrounded) {
  View view = make_neutral_view(base);
  double level = *base.threshold;
  // Between two stored integers, rounding errors cannot change the outcome.
  if (const Encoding& encoding = header.encoding; is_integer(encoding.type) && !is_unrounded) {
    const double stored = encoding.to_unrounded_stored(level);
    level = encoding.to_physical(encoding.slope > 0 ? std::ceil(stored) - 0.5 : std::floor(stored) + 0.5);
  }
  const double span = std::max(base.range.high - base.range.low, 1e-9 * std::abs(level));
  view.channel = base.threshold_channel;
  view.range = {level, level + span};
  view.opacity = {{level, 0}, {level + span / 100, 0.9}};
  view.volume_mode = VolumeMode::shaded;
  if (!pane.casts_rays()) view.interpolation = Interpolation::nearest;
  return view;
}

// Draws one part of a pane, from the bottom to the top.
struct PanePainter {
  const Scene& scene;
  const Pane& pane;
  Stage stage;
  Rect rect;
  const RenderTarget& target;
  const RenderQuality& quality;
  Scene source = scene.get_source_scene(pane);

  void draw_all() const {
    draw_data();
    if (stage == Stage::removed) return;
    if (scene.view.threshold) draw_threshold();
    for (std::size_t i = 0; i < scene.layers.size(); ++i) {
      if (scene.view.layers[i].is_visible) draw_layer(i);
    }
  }

  void draw_data() const {
    View view = scene.view;
    for (int c = 0; pane.channel && c < std::ssize(view.channels); ++c) view.channels[c].is_visible = c == pane.channel;
    RenderJob job = make_render_job({source.header, view, source.renderer, scene.noise_sigma}, pane, stage, rect,
                                    quality, scene.header);
    if (scene.view.crop && quality.shows_outside_crop && !pane.casts_rays()) {
      view.crop.reset();
      RenderJob context =
          make_render_job({source.header, view, source.renderer}, pane, Stage::before, rect, quality, scene.header);
      context.uses_pinned = false;
      context.pane.opacity = 0.3f;
      source.renderer.render(context, target);
      job.pane.blend = Blend::over;
      job.pane.background = glm::vec4(0);
    }
    source.renderer.render(job, target);
  }

  RenderJob make_overlay_job(const Scene& overlay, Stage overlay_stage, const Rect& part, double opacity) const {
    RenderJob job = make_render_job(overlay, pane, overlay_stage, part, quality, scene.header);
    job.pane.blend = Blend::over;
    job.pane.is_layer = true;
    job.pane.opacity = static_cast<float>(opacity);
    return job;
  }

  void draw_threshold() const {
    const View view =
        make_threshold_view(scene.view, scene.header, pane, stage != Stage::before && source.is_result_unrounded);
    RenderJob job =
        make_overlay_job({source.header, view, source.renderer}, stage, rect, pane.casts_rays() ? 0.8 : 0.45);
    job.pane.min_signal = 0;
    job.pane.footprint = 1;
    job.pane.uses_colour_table = true;
    for (glm::vec4& entry : job.table) entry = {to_float_rgb(threshold_colour), entry.w};
    source.renderer.render(job, target);
  }

  void draw_layer(std::size_t index) const {
    const LayerView& layer = scene.view.layers[index];
    const SceneLayer& voxels = scene.layers[index];
    const bool is_compared = find_compared_layer(scene.view) == index;
    Rect part = rect;
    if (is_compared && pane.layer_split_x) part.begin.x = std::max(part.begin.x, *pane.layer_split_x);
    if (part.empty()) return;
    const View view = make_layer_view(scene.view, layer, voxels.header);
    const Scene overlay = voxels.overview && (pane.casts_rays() || pane.uses_overview)
                              ? Scene{voxels.overview->header, view, voxels.overview->renderer}
                              : Scene{voxels.header, view, voxels.renderer};
    RenderJob job = make_overlay_job(overlay, Stage::before, part, is_compared ? 1 : layer.opacity);
    PaneJob& settings = job.pane;
    const double scale = std::hypot(pane.rect.size().x, pane.rect.size().y) / settings.cell_size;
    if (layer.style != LayerStyle::values) {
      settings.has_labels = true;
      settings.min_signal = 0.5f;
      settings.footprint = 1;
      for (int i = 0; i < table_size; ++i) job.table[i] = {get_label_colour(i + 1), job.table[i].w};
      if (layer.style == LayerStyle::outlines && !pane.casts_rays())
        settings.outline_width = static_cast<float>(std::clamp(std::round(scale / 500), 1.0, 16.0));
    } else if (layer.threshold && settings.get_signal_count() == 1) {
      settings.min_signal =
          static_cast<float>((*layer.threshold - layer.range.low) / (layer.range.high - layer.range.low));
    }
    const LayerComparison comparison = is_compared ? scene.view.layer_comparison : LayerComparison::overlay;
    if (comparison == LayerComparison::difference) settings.blend = Blend::difference;
    if (comparison == LayerComparison::checkerboard) settings.checker_size = static_cast<float>(std::ceil(scale / 12));
    overlay.renderer.render(job, target);
  }
};

}  // namespace

void draw_panes(const Scene& scene, std::span<const Pane> panes, const RenderTarget& target,
                const RenderQuality& quality, const Rect& region) {
  for (const Pane& requested : panes) {
    const Pane pane = scene.resolve_pane(requested);
    const auto draw_columns = [&](Stage stage, int begin_x, int end_x) {
      const Rect rect = Rect{{begin_x, 0}, {end_x, target.size.y}}.clip_to(pane.rect).clip_to(region);
      if (!rect.empty()) PanePainter{scene, pane, stage, rect, target, quality}.draw_all();
    };
    draw_columns(Stage::before, 0, std::min(pane.split_x.value_or(0), target.size.x));
    draw_columns(pane.stage, pane.split_x.value_or(0), target.size.x);
    for (const Inset& inset : pane.insets) {
      Pane part = make_inset_pane(pane, inset);
      part.uses_overview |= inset.is_navigator && scene.overview;
      const RenderQuality thumbnail{.draft_factor = 16, .shows_outside_crop = quality.shows_outside_crop};
      draw_panes(scene, {&part, 1}, target, inset.is_navigator ? thumbnail : quality, region);
    }
  }
}

}  // namespace clearslice
