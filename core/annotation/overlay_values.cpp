#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "core/analysis/measure.hpp"
#include "core/annotation/overlay_builder.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

// Reads all channels at each of `positions`, from the stage that `pane` displays there.
std::vector<double> read_displayed_values(const Scene& scene, const Pane& pane, Interpolation interpolation,
                                          std::span<const glm::dvec2> positions) {
  const std::size_t channels = scene.header.channel_count;
  std::vector<glm::dvec3> indices;
  for (const glm::dvec2& position : positions)
    indices.push_back(scene.header.geometry.to_index(pane.to_world(position)));
  std::vector<double> values(indices.size() * channels);
  scene.renderer.read(pane.stage, interpolation, indices, values);
  if (!pane.split_x) return values;
  std::vector<double> before(values.size());
  scene.renderer.read(Stage::before, interpolation, indices, before);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (pane.get_stage_at(positions[i / channels].x) == Stage::before) values[i] = before[i];
  }
  return values;
}

}  // namespace

void add_voxel_values(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  const Header& header = scene.header;
  const Geometry& geometry = header.geometry;
  const int line_count = scene.view.channel ? 1 : header.channel_count;
  const double line_height = 13 * builder.get_scale();
  const double voxel_pixels = get_min_spacing_in_plane(header, pane.plane) / pane.plane.pixel_size;
  if (voxel_pixels < line_height * std::max(4, line_count + 1) || scene.view.slab.value > 0 ||
      !is_grid_aligned(geometry, pane.plane))
    return;

  glm::dvec3 low(HUGE_VAL);
  glm::dvec3 high(-HUGE_VAL);
  for (const int x : {pane.rect.begin.x, pane.rect.end.x}) {
    for (const int y : {pane.rect.begin.y, pane.rect.end.y}) {
      low = glm::min(low, geometry.to_index(pane.to_world({x, y})));
      high = glm::max(high, geometry.to_index(pane.to_world({x, y})));
    }
  }
  const int axis = find_nearest_axis(geometry, pane.plane);
  low[axis] = high[axis];
  const glm::dvec3 size = header.size;
  const Box box{glm::clamp(glm::floor(low + 0.5), glm::dvec3(0), size),
                glm::clamp(glm::floor(high + 1.5), glm::dvec3(0), size)};
  std::vector<glm::dvec2> positions;
  for (std::int64_t i = 0; i < box.get_voxel_count(); ++i) {
    const glm::ivec3 sides = box.size();
    glm::dvec3 index = box.begin + glm::ivec3(i % sides.x, i / sides.x % sides.y, i / sides.x / sides.y);
    index[axis] = low[axis];
    positions.push_back(pane.to_pixel(geometry.to_world(index)));
  }
  const std::vector<double> values = read_displayed_values(scene, pane, Interpolation::nearest, positions);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (int row = 0; row < line_count; ++row) {
      const double value = values[i * header.channel_count + scene.view.channel.value_or(row)];
      builder.add_text(format_short_number(value),
                       positions[i] + glm::dvec2(0, (row - (line_count - 1) / 2.0) * line_height), {0.5, 0.5},
                       overlay_white, 13);
    }
  }
}

void add_arrows(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  const double gap = 28 * builder.get_scale();
  // The arrow grid is anchored to the volume, so that it moves with the data during panning.
  const glm::dvec2 anchor = pane.to_pixel(get_volume_centre(scene.header)) - glm::dvec2(pane.rect.begin);
  const glm::dvec2 first = glm::dvec2(pane.rect.begin) + glm::mod(anchor, gap);
  const glm::ivec2 counts = glm::ceil((glm::dvec2(pane.rect.end) - first) / gap);
  std::vector<glm::dvec2> positions;
  for (int j = 0; j < counts.y; ++j) {
    for (int i = 0; i < counts.x; ++i) positions.push_back(first + gap * glm::dvec2(i, j));
  }
  const std::vector<double> values = read_displayed_values(scene, pane, scene.view.interpolation, positions);
  const double max_magnitude = std::max(std::abs(scene.view.range.low), std::abs(scene.view.range.high));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    glm::dvec3 vector(0);
    for (int c = 0; c < std::min(3, scene.header.count_signal_channels()); ++c)
      vector[c] = values[i * scene.header.channel_count + c];
    glm::dvec2 arrow = pane.plane.project_vector(vector) / max_magnitude;
    const double length = glm::length(arrow);
    if (!(length > 0.08 && std::isfinite(length))) continue;
    arrow *= 0.9 * gap / std::max(1.0, length);
    const glm::dvec2 tip = positions[i] + arrow / 2.0;
    const glm::dvec2 back = -glm::normalize(arrow) * std::min(5 * builder.get_scale(), 0.45 * glm::length(arrow));
    const glm::dvec2 lateral = glm::dvec2(-back.y, back.x) * 0.55;
    builder.add_polyline({tip - arrow, tip}, overlay_white, 1.1f);
    builder.add_polyline({tip + back + lateral, tip, tip + back - lateral}, overlay_white, 1.1f);
  }
}

}  // namespace clearslice
