#include "core/annotation/overlay_builder.hpp"
#include "core/render/insets.hpp"

namespace clearslice {
namespace {

constexpr Rgba annotation_colour{255, 224, 64};

// Outlines the part of the plane that `shown` displays, at its position in `pane` and within that pane.
void outline_displayed_region(OverlayBuilder& builder, const Pane& pane, const Pane& shown, Rgba colour) {
  const auto map_corner = [&](glm::ivec2 corner) {
    return glm::clamp(pane.to_pixel(shown.to_world(corner)), glm::dvec2(pane.rect.begin), glm::dvec2(pane.rect.end));
  };
  const glm::dvec2 begin = map_corner(shown.rect.begin);
  const glm::dvec2 end = map_corner(shown.rect.end);
  builder.add_polyline({begin, {end.x, begin.y}, end, {begin.x, end.y}}, colour, 1.2f, true);
}

// The label of a point that is inside `pane` is moved inside it too.
void add_label(OverlayBuilder& builder, const Pane& pane, const std::string& text, glm::dvec2 position,
               glm::dvec2 anchor) {
  constexpr float height = 17;
  if (text.empty()) return;
  const glm::dvec2 size(builder.get_text_width(text, height), height * builder.get_scale());
  glm::dvec2 corner = position - anchor * size;
  if (pane.rect.contains(position))
    corner = glm::max(glm::min(corner, builder.get_inset_point({1, 1}) - size), builder.get_inset_point({0, 0}));
  builder.add_text(text, corner + anchor * size, anchor, annotation_colour, height);
}

void add_arrow(OverlayBuilder& builder, const Pane& pane, glm::dvec2 tail, glm::dvec2 tip, const std::string& text) {
  if (tail == tip) return;
  const glm::dvec2 direction = glm::normalize(tip - tail);
  const glm::dvec2 back = -direction * std::min(11 * builder.get_scale(), glm::distance(tail, tip) / 2);
  const glm::dvec2 lateral = glm::dvec2(-back.y, back.x) * 0.5;
  for (const glm::dvec2 start : {tail, tip + back + lateral, tip + back - lateral})
    builder.add_polyline({start, tip}, annotation_colour, 2.2f);
  const glm::dvec2 anchor = 0.5 + 0.5 * direction / std::max(std::abs(direction.x), std::abs(direction.y));
  add_label(builder, pane, text, tail - direction * 6.0 * builder.get_scale(), anchor);
}

}  // namespace

void add_annotations(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  const double max_distance = compute_plane_tolerance(scene, pane);
  for (const auto& [kind, from, to, text] : scene.view.annotations) {
    if (std::max(std::abs(pane.plane.get_signed_distance(from)), std::abs(pane.plane.get_signed_distance(to))) >
        max_distance)
      continue;
    if (kind == AnnotationKind::arrow) add_arrow(builder, pane, pane.to_pixel(from), pane.to_pixel(to), text);
    if (kind == AnnotationKind::text) add_label(builder, pane, text, pane.to_pixel(from), {0.5, 0.5});
  }
}

void add_inset_frames(OverlayBuilder& builder, const Pane& pane) {
  for (const Inset& inset : pane.insets) {
    const Pane part = make_inset_pane(pane, inset);
    outline_displayed_region(builder, part, part, inset.is_navigator ? Rgba{150, 158, 170} : annotation_colour);
    inset.is_navigator ? outline_displayed_region(builder, part, pane, {96, 220, 255})
                       : outline_displayed_region(builder, pane, part, annotation_colour);
    if (part.get_divider_x()) add_divider(builder, part);
  }
}

}  // namespace clearslice
