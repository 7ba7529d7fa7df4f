#include <algorithm>
#include <cmath>
#include <format>
#include <glm/geometric.hpp>
#include <numbers>
#include <ranges>

#include "core/annotation/overlay_builder.hpp"
#include "core/render/extent.hpp"
#include "core/render/spline.hpp"

namespace clearslice {
namespace {

constexpr Rgba measurement_colour{96, 220, 255};

std::vector<glm::dvec3> make_ellipse(glm::dvec3 centre, glm::dvec3 first_radius, glm::dvec3 second_radius) {
  std::vector<glm::dvec3> points(96);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(points.size());
    points[i] = centre + first_radius * std::cos(angle) + second_radius * std::sin(angle);
  }
  return points;
}

// For a solid, this is its intersection with `plane`, which may be empty.
std::vector<glm::dvec3> compute_outline(const Measurement& measurement, const Plane& plane) {
  const auto& [kind, from, to, right, down, name, vertex] = measurement;
  const glm::dvec3 side = right * glm::dot(to - from, right);
  switch (kind) {
    case MeasurementKind::line: return {from, to};
    case MeasurementKind::angle: return {from, vertex, to};
    case MeasurementKind::box: return {from, from + side, to, to - side};
    case MeasurementKind::ellipse: return make_ellipse((from + to) / 2.0, side / 2.0, (to - from - side) / 2.0);
    case MeasurementKind::cuboid: return compute_cross_section(make_solid_header(measurement), plane);
    case MeasurementKind::sphere: break;
  }
  const double depth = plane.get_signed_distance(from);
  const double radius = std::sqrt(std::max(glm::dot(to - from, to - from) - depth * depth, 0.0));
  if (radius == 0) return {};
  return make_ellipse(from - plane.get_normal() * depth, plane.right * radius, plane.down * radius);
}

// The mean and the deviation of the displayed channel, or an empty string if several are displayed.
std::string format_statistics(const Scene& scene, const std::vector<Summary>& summaries) {
  const Header& header = scene.header;
  const bool is_vector = header.kind == ChannelKind::vector;
  if (summaries.empty() || (!scene.view.channel && !is_vector && header.kind != ChannelKind::grey)) return "";
  const Summary& summary = summaries[scene.view.channel.value_or(is_vector ? header.channel_count : 0)];
  if (summary.count == 0) return "";
  return std::format("{} \u00b1 {}", format_short_number(summary.mean),
                     format_short_number(summary.standard_deviation, 3));
}

struct Caption {
  Rect outline;  // the bounding box of what it describes
  std::vector<std::string> lines;
};

// Puts `caption` on the side of its outline where it covers least of `occupied` and leaves the pane least, and appends
// its own rectangle to that list.
void add_caption(OverlayBuilder& builder, const Pane& pane, const Caption& caption, std::vector<Rect>& occupied) {
  glm::ivec2 size(0, builder.get_line_height() * static_cast<double>(caption.lines.size()));
  for (const std::string& line : caption.lines) size.x = std::max<int>(size.x, builder.get_text_width(line, 14));
  const auto count_pixels = [](const Rect& rect) { return rect.empty() ? 0.0 : 1.0 * rect.size().x * rect.size().y; };
  const auto compute_label_rect = [&](glm::dvec2 side) {
    const glm::dvec2 distance = glm::dvec2(caption.outline.size() + size) / 2.0 + 4 * builder.get_scale();
    const glm::ivec2 begin = caption.outline.get_centre() + side * distance - glm::dvec2(size) / 2.0;
    return Rect{begin, begin + size};
  };
  const auto count_hidden_pixels = [&](const Rect& rect) {
    double count = count_pixels(rect) - count_pixels(rect.clip_to(pane.rect));
    for (const Rect& other : occupied) count += count_pixels(rect.clip_to(other));
    return count;
  };
  const Rect rect = std::ranges::min({compute_label_rect({0, -1}), compute_label_rect({0, 1}),
                                      compute_label_rect({1, 0}), compute_label_rect({-1, 0})},
                                     {}, count_hidden_pixels);
  occupied.push_back(rect);
  glm::dvec2 position(rect.get_centre().x, rect.begin.y);
  for (const std::string& line : caption.lines) {
    position.y += builder.get_line_height();
    builder.add_text(line, position, {0.5, 1}, measurement_colour, 14);
  }
}

}  // namespace

double compute_plane_tolerance(const Scene& scene, const Pane& pane) {
  const Geometry& geometry = scene.header.geometry;
  const SlabSamples slab = compute_slab_samples(scene.view, scene.header, pane.plane);
  const double voxel =
      glm::dot(geometry.get_step_matrix()[find_nearest_axis(geometry, pane.plane)], pane.plane.get_normal());
  return std::max({0.499 * std::abs(voxel), -slab.first, slab.get_last_offset()});
}

void add_measurements(OverlayBuilder& builder, const Scene& scene, const Pane& pane,
                      const SummarySource& get_summaries) {
  const Geometry& geometry = scene.header.geometry;
  const double max_distance = compute_plane_tolerance(scene, pane);
  std::vector<Caption> captions;
  std::vector<Rect> occupied(std::from_range, pane.insets | std::views::transform(&Inset::rect));
  for (std::size_t index = 0; index < scene.view.measurements.size(); ++index) {
    const Measurement& measurement = scene.view.measurements[index];
    std::vector<glm::dvec2> points;
    glm::dvec2 low(HUGE_VAL);
    glm::dvec2 high(-HUGE_VAL);
    bool is_in_plane = true;
    for (const glm::dvec3& point : compute_outline(measurement, pane.plane)) {
      is_in_plane &= std::abs(pane.plane.get_signed_distance(point)) <= max_distance;
      low = glm::min(low, points.emplace_back(pane.to_pixel(point)));
      high = glm::max(high, points.back());
    }
    if (!is_in_plane || points.empty()) continue;
    builder.add_polyline(points, measurement_colour, 1.4f, measurement.is_region());
    if (measurement.kind == MeasurementKind::line && points[0] != points[1]) {
      const glm::dvec2 direction = glm::normalize(points[1] - points[0]) * (4 * builder.get_scale());
      const glm::dvec2 tick(-direction.y, direction.x);
      for (const glm::dvec2& end : points) builder.add_polyline({end + tick, end - tick}, measurement_colour, 1.4f);
    }
    std::vector lines{(measurement.name.empty() ? "" : measurement.name + "  ") +
                      format_measurement_size(measurement, geometry)};
    if (const Stage stage = pane.get_stage_at((low.x + high.x) / 2);
        measurement.is_region() && (stage == Stage::after || (stage == Stage::before && !pane.uses_pinned))) {
      if (std::string text = format_statistics(scene, get_summaries(index, stage)); !text.empty())
        lines.push_back(std::move(text));
    }
    constexpr double max_coordinate = 1e8;  // far outside any pane
    occupied.push_back(
        {glm::clamp(low, -max_coordinate, max_coordinate), glm::clamp(high, -max_coordinate, max_coordinate)});
    captions.push_back({occupied.back(), std::move(lines)});
  }
  for (const Caption& caption : captions) add_caption(builder, pane, caption, occupied);
}

void add_curve(OverlayBuilder& builder, const View& view, const Pane& pane) {
  constexpr Rgba colour{255, 128, 224};
  if (has_curve(view)) {
    constexpr int step_count = 128;
    const Spline spline(view);
    std::vector<glm::dvec2> points;
    for (int i = 0; i <= step_count; ++i)
      points.push_back(pane.to_pixel(spline.get_frame(spline.get_length() * i / step_count).centre));
    // A curve that is seen edge-on has reversals, which are too sharp to join.
    for (std::size_t i = 0; i + 1 < points.size(); ++i) builder.add_polyline({points[i], points[i + 1]}, colour, 1.2f);
  }
  const double radius = 2.5 * builder.get_scale();
  for (const glm::dvec3& point : view.curve)
    builder.add_filled_rect(pane.to_pixel(point) - radius, pane.to_pixel(point) + radius, colour);
}

}  // namespace clearslice
