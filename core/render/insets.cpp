#include "core/render/insets.hpp"

#include <algorithm>

#include "core/render/extent.hpp"

namespace clearslice {
namespace {

// `corner` is 0 or 1 on each axis.
Rect compute_corner_rect(const Rect& bounds, glm::ivec2 corner, glm::ivec2 size, glm::ivec2 margin) {
  const glm::ivec2 begin = bounds.begin + margin + corner * (bounds.size() - 2 * margin - size);
  return {begin, begin + size};
}

}  // namespace

void add_insets(Pane& pane, const View& view) {
  if (pane.id == PaneId::volume || !view.show_measurements) return;
  const double side = std::min(pane.rect.size().x, pane.rect.size().y);
  std::vector<glm::ivec2> corners{{1, 0}, {1, 1}, {0, 0}, {0, 1}};
  for (const auto& [kind, from, to, text] : view.annotations) {
    const glm::dvec2 extent = glm::abs(pane.plane.project_vector(to - from));
    const bool is_parallel =
        std::abs(glm::dot(to - from, pane.plane.get_normal())) < 1e-3 * std::min(extent.x, extent.y);
    if (kind != AnnotationKind::inset || !is_parallel || corners.empty() || !pane.rect.contains(pane.to_pixel(from)) ||
        !pane.rect.contains(pane.to_pixel(to)))
      continue;
    const glm::dvec2 centre = pane.to_pixel((from + to) / 2.0);
    Plane plane = pane.plane;
    plane.centre = pane.to_world(centre);
    plane.pixel_size = std::max(extent.x, extent.y) / (0.35 * side);
    // The vertical margin leaves room for the labels and the legends.
    const auto compute_inset_rect = [&](glm::ivec2 corner) {
      return compute_corner_rect(pane.rect, corner, extent / plane.pixel_size, glm::dvec2(0.03, 0.1) * side);
    };
    const glm::dvec2 half_size = extent / pane.plane.pixel_size / 2.0;
    const auto corner = std::ranges::min_element(corners, {}, [&](glm::ivec2 candidate) {
      const Rect overlap = compute_inset_rect(candidate).clip_to({centre - half_size, centre + half_size});
      return overlap.empty() ? 0 : overlap.size().x * overlap.size().y;
    });
    if (compute_inset_rect(*corner).empty()) continue;
    pane.insets.push_back({compute_inset_rect(*corner), plane});
    corners.erase(corner);
  }
}

void add_navigator(Pane& pane, const Header& header, float scale) {
  if (pane.id == PaneId::volume) return;
  const glm::dvec2 extent = compute_extent_in_plane(header, pane.plane);
  const glm::dvec2 ratios = extent / (glm::dvec2(pane.rect.size()) * pane.plane.pixel_size);
  if (std::max(ratios.x, ratios.y) < 1.6) return;
  Plane plane = pane.plane;
  plane.centre = pane.to_world(pane.to_pixel(get_volume_centre(header)));
  plane.pixel_size =
      std::max(extent.x, extent.y) / std::min(128.0 * scale, 0.25 * std::min(pane.rect.size().x, pane.rect.size().y));
  const Rect rect =
      compute_corner_rect(pane.rect, {0, 1}, glm::ceil(extent / plane.pixel_size), glm::vec2(6, 36) * scale);
  if (rect.clip_to(pane.rect) == rect) pane.insets.push_back({rect, plane, true});
}

Pane make_inset_pane(const Pane& pane, const Inset& inset) {
  Pane result = inset.is_navigator ? make_original_pane(pane) : pane;
  result.rect = inset.rect;
  result.plane = inset.plane;
  result.insets.clear();
  const int middle = static_cast<int>(inset.rect.get_centre().x);
  if (result.split_x) result.split_x = middle;
  if (result.layer_split_x) result.layer_split_x = pane.layer_split_x < pane.rect.end.x ? middle : inset.rect.end.x;
  return result;
}

}  // namespace clearslice
