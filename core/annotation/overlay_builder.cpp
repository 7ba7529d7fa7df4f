#include "core/annotation/overlay_builder.hpp"

#include <algorithm>

namespace clearslice {

glm::dvec2 OverlayBuilder::get_inset_point(glm::dvec2 anchor) const {
  const double margin = 8 * scale_;
  return glm::mix(glm::dvec2(overlay_.clip.begin) + margin, glm::dvec2(overlay_.clip.end) - margin, anchor);
}

std::pair<glm::dvec2, glm::dvec2> OverlayBuilder::compute_text_corners(const std::string& text, glm::dvec2 position,
                                                                       glm::vec2 anchor, float height) {
  const glm::dvec2 size(get_text_width(text, height), height * scale_);
  const glm::dvec2 begin = position - glm::dvec2(anchor) * size;
  return {begin, begin + size};
}

void OverlayBuilder::add_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor, Rgba colour,
                              float height) {
  const auto [begin, end] = compute_text_corners(text, position, anchor, height);
  add_background(begin, end);
  add_plain_text(text, position, anchor, height, colour);
}

bool OverlayBuilder::overlaps_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor) {
  const auto [begin, end] = compute_text_corners(text, position, anchor, default_text_height);
  return std::ranges::any_of(overlay_.filled_rects, [&](const auto& rect) {
    return glm::all(glm::lessThan(begin, glm::dvec2(rect.end))) && glm::all(glm::lessThan(glm::dvec2(rect.begin), end));
  });
}

void OverlayBuilder::add_background(glm::dvec2 begin, glm::dvec2 end) {
  const glm::dvec2 margin = glm::dvec2(3, 1) * get_scale();
  overlay_.filled_rects.push_back({glm::round(begin - margin), glm::round(end + margin), {0, 0, 0, 165}});
}

void OverlayBuilder::add_plain_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor, float height,
                                    Rgba colour) {
  overlay_.texts.push_back({text, position, anchor, height * scale_, colour});
}

void OverlayBuilder::add_polyline(const std::vector<glm::dvec2>& points, Rgba colour, float width, bool is_closed) {
  Stroke stroke{{points.begin(), points.end()}, colour, width * scale_, is_closed};
  overlay_.strokes.push_back(stroke);
  stroke.colour = {0, 0, 0, static_cast<std::uint8_t>(colour.a / 3)};
  stroke.width += 1.5f * scale_;
  overlay_.strokes.insert(overlay_.strokes.begin() + static_cast<std::ptrdiff_t>(shadow_count_++), std::move(stroke));
}

void OverlayBuilder::add_filled_rect(glm::dvec2 begin, glm::dvec2 end, Rgba colour) {
  overlay_.filled_rects.push_back({begin, end, colour});
}

}  // namespace clearslice
