#include "core/annotation/overlay.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <map>

#include "core/analysis/measure.hpp"
#include "core/annotation/overlay_builder.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

Rgba make_translucent(Rgba colour) { return {colour.r, colour.g, colour.b, 170}; }

void add_crosshair(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  const glm::dvec2 centre = pane.to_pixel(scene.view.crosshair);
  // The arms leave a gap at the centre, and end before the orientation letters.
  const glm::dvec2 low = builder.get_inset_point({0, 0}) +
                         (scene.view.show_letters && scene.header.geometry.is_patient_space ? 18 * builder.get_scale()
                                                                                            : -8 * builder.get_scale());
  const glm::dvec2 high = 2.0 * pane.rect.get_centre() - low;
  for (const PaneId other : slice_panes) {
    if (other == pane.id) continue;
    for (const double sign : {-1, 1}) {
      const glm::dvec2 arm = sign * get_crosshair_direction(scene.view, scene.header, pane, other);
      const glm::dvec2 a = (low - centre) / (arm + 1e-12);
      const glm::dvec2 b = (high - centre) / (arm + 1e-12);
      const double from = std::max({10 * builder.get_scale(), std::min(a.x, b.x), std::min(a.y, b.y)});
      const double to = std::min(std::max(a.x, b.x), std::max(a.y, b.y));
      if (from < to)
        builder.add_polyline({centre + arm * from, centre + arm * to}, make_translucent(get_pane_colour(other)), 1);
    }
  }
}

void add_plane_outlines(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  for (const PaneId id : slice_panes) {
    const std::vector<glm::dvec3> points =
        compute_cross_section(scene.header, get_pane_plane(scene.view, scene.header, id));
    // Each edge is a separate stroke, because the corners of a plane seen edge-on are too sharp to join.
    for (std::size_t i = 0; i < points.size(); ++i) {
      builder.add_polyline({pane.to_pixel(points[i]), pane.to_pixel(points[(i + 1) % points.size()])},
                           make_translucent(get_pane_colour(id)), 1);
    }
  }
}

}  // namespace

void add_divider(OverlayBuilder& builder, const Pane& pane) {
  const double x = *pane.get_divider_x();
  builder.add_polyline({glm::dvec2(x, pane.rect.begin.y), glm::dvec2(x, pane.rect.end.y)}, overlay_white, 1.2f);
}

std::vector<Overlay> build_overlays(const Scene& scene, std::span<const Pane> panes, float scale,
                                    const SummarySource& get_summaries) {
  const View& view = scene.view;
  const Header& header = scene.header;
  const bool has_comparison = std::ranges::any_of(panes, [](const Pane& pane) { return !pane.is_original(); });
  const auto split_pane = std::ranges::find_if(panes, [](const Pane& pane) { return pane.split_x.has_value(); });
  std::vector<Overlay> overlays;
  Font font;
  std::map<std::pair<std::size_t, Stage>, std::vector<Summary>> summaries;
  const auto summarise_once = [&](std::size_t index, Stage stage) {
    std::vector<Summary>& entry = summaries[{index, stage}];
    if (entry.empty()) entry = summarise_measurement(scene, stage, view.measurements[index]);
    return entry;
  };
  for (std::size_t i = 0; i < panes.size(); ++i) {
    const Pane pane = scene.resolve_pane(panes[i]);
    OverlayBuilder builder(overlays.emplace_back(Overlay{.clip = pane.rect}), font, scale);
    const bool is_slice = pane.id != PaneId::volume;
    // Compared panes share a plane and a scale, so only the first of them is labelled.
    const bool is_first = i == 0 || panes[i - 1].id != pane.id;
    const bool precedes_result = i + 1 < panes.size() && panes[i + 1].id == pane.id && pane.stage == Stage::before;

    if (view.show_values && is_slice && !pane.uses_overview && !pane.uses_pinned)
      add_voxel_values(builder, scene, pane);
    if (view.show_arrows && is_slice && header.kind == ChannelKind::vector && pane.stage != Stage::removed &&
        !pane.uses_pinned) {
      add_arrows(builder, scene.get_source_scene(pane), pane);
    }
    if (view.show_crosshair && header.is_volume() && !pane.rows)
      (is_slice ? add_crosshair : add_plane_outlines)(builder, scene, pane);
    if (pane.get_divider_x() && (view.show_labels || view.show_crosshair)) add_divider(builder, pane);
    if (view.show_measurements && is_slice)
      add_measurements(builder, scene, pane, get_summaries ? get_summaries : summarise_once);
    if (view.show_measurements && is_slice) add_annotations(builder, scene, pane);
    add_inset_frames(builder, pane);
    if (view.show_measurements && !pane.rows) add_curve(builder, view, pane);
    if (view.show_scale_bar && !pane.casts_rays() && is_first) add_scale_bar(builder, header.geometry, pane);
    if (view.show_colour_bar && pane.id == panes.front().id && !precedes_result && !pane.channel) {
      add_colour_legend(builder, scene, pane);
      if (pane.stage != Stage::removed) add_layer_legends(builder, scene, pane);
    }
    const double indent = view.has_panel_letters ? add_panel_letter(builder, i) : 0;
    // The stages are named in one plane only, unless a 3D pane displays another one than the slices.
    const bool names_stage = pane.id == (split_pane == panes.end() ? panes.front() : *split_pane).id ||
                             (scene.has_pinned_result && pane.casts_rays());
    if (view.show_labels)
      add_labels(builder, scene, pane, indent, is_first, names_stage && has_comparison && !pane.uses_overview);
    if (view.show_letters && header.geometry.is_patient_space && is_first && !pane.rows)
      add_orientation_letters(builder, pane);
    if (pane.uses_overview) add_overview_label(builder, scene.header, scene.get_source_scene(pane).header);
  }
  return overlays;
}

glm::dvec2 get_crosshair_direction(const View& view, const Header& header, const Pane& pane, PaneId other) {
  return pane.plane.project_vector(
      glm::cross(get_pane_plane(view, header, other).get_normal(), pane.plane.get_normal()));
}

}  // namespace clearslice
