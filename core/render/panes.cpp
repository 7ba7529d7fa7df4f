#include "core/render/panes.hpp"

#include <cmath>
#include <glm/geometric.hpp>
#include <glm/matrix.hpp>
#include <glm/trigonometric.hpp>
#include <ranges>
#include <utility>

#include "core/render/extent.hpp"
#include "core/render/insets.hpp"
#include "core/render/navigation.hpp"
#include "core/render/spline.hpp"

namespace clearslice {
namespace {

Plane get_plane_directions(const glm::dmat3& axes, const Header& header, PaneId id) {
  if (id == PaneId::axial) return {.right = axes[0], .down = axes[1]};
  return {.right = axes[id == PaneId::sagittal ? 1 : 0], .down = header.geometry.is_patient_space ? -axes[2] : axes[2]};
}

Plane make_camera_plane(const View& view, const Header& header) {
  const Plane front = get_plane_directions(glm::dmat3(1), header, PaneId::coronal);
  const double azimuth = glm::radians(view.azimuth);
  const double elevation = glm::radians(view.elevation);
  const glm::dvec3 forward = std::cos(azimuth) * front.get_normal() - std::sin(azimuth) * front.right;
  return {.right = std::cos(azimuth) * front.right + std::sin(azimuth) * front.get_normal(),
          .down = std::cos(elevation) * front.down - std::sin(elevation) * forward};
}

// Divides `rect` into `count` parts along `axis`, `gap` pixels apart, and returns parts `first` to `last` inclusive.
Rect subdivide_rect(Rect rect, int axis, int first, int last, int count, int gap) {
  const int begin = rect.begin[axis];
  const int length = rect.size()[axis] + gap;
  rect.begin[axis] = begin + length * first / count;
  rect.end[axis] = begin + length * (last + 1) / count - gap;
  return rect;
}

std::vector<Pane> compute_pane_rects(const View& view, const Header& header, const Rect& bounds, int gap) {
  if (!header.is_volume()) {
    if (!has_curve(view)) return {{PaneId::axial, bounds}};
    if (view.main_pane == PaneId::volume) return {{PaneId::volume, bounds}};
    return {{PaneId::axial, subdivide_rect(bounds, 0, 0, 1, 3, gap)},
            {PaneId::volume, subdivide_rect(bounds, 0, 2, 2, 3, gap)}};
  }
  if (view.layout == Layout::single) return {{view.main_pane, bounds}};
  std::vector<Pane> slots;
  if (view.layout == Layout::one_and_three) slots.push_back({view.main_pane, subdivide_rect(bounds, 0, 0, 2, 4, gap)});
  for (int i = 0; i < 4; ++i) {
    const auto id = static_cast<PaneId>(i);
    if (view.layout == Layout::grid) {
      slots.push_back({id, subdivide_rect(subdivide_rect(bounds, 0, i % 2, i % 2, 2, gap), 1, i / 2, i / 2, 2, gap)});
    } else if (view.layout == Layout::row) {
      if (id != PaneId::volume) slots.push_back({id, subdivide_rect(bounds, 0, i, i, 3, gap)});
    } else if (id != view.main_pane) {
      const int row = static_cast<int>(slots.size()) - 1;
      slots.push_back({id, subdivide_rect(subdivide_rect(bounds, 0, 3, 3, 4, gap), 1, row, row, 3, gap)});
    }
  }
  return slots;
}

// A comparison with a layer replaces that of the original with the result.
std::vector<Stage> get_compared_stages(const View& view, bool is_filtered) {
  const CompareMode compare = is_filtered ? view.compare : CompareMode::before;
  if (find_compared_layer(view)) {
    return std::vector(view.layer_comparison == LayerComparison::side_by_side ? 2 : 1,
                       compare == CompareMode::before ? Stage::before : Stage::after);
  }
  switch (compare) {
    case CompareMode::before: return {Stage::before};
    case CompareMode::side_by_side: return {Stage::before, Stage::after};
    case CompareMode::removed: return {Stage::removed};
    case CompareMode::all: return {Stage::before, Stage::after, Stage::removed};
    default: return {Stage::after};
  }
}

void set_divider(Pane& pane, const View& view, const Header& header, bool is_filtered, bool precedes_copy) {
  const int split_x = pane.rect.begin.x + static_cast<int>(std::lround(view.split * pane.rect.size().x));
  if (find_compared_layer(view)) {
    if (view.layer_comparison == LayerComparison::split) pane.layer_split_x = split_x;
    if (precedes_copy) pane.layer_split_x = pane.rect.end.x;
    return;
  }
  const bool is_main =
      !header.is_volume() || pane.id == (view.layout == Layout::row ? get_main_slice_pane(view) : view.main_pane);
  if (is_filtered && view.compare == CompareMode::split && (view.splits_all_panes || is_main)) pane.split_x = split_x;
}

void set_pane_plane(Pane& pane, const View& view, const Header& header) {
  pane.plane = get_pane_plane(view, header, pane.id, pane.rect.size());
  if (pane.id != PaneId::volume || !has_curve(view)) return;
  const Spline spline(view);
  pane.plane = {.pixel_size = spline.get_length() / pane.rect.size().y / view.curve_zoom};
  pane.rows = spline.make_rows(view.curve_position * spline.get_length(), pane.plane.pixel_size, pane.rect.size().y);
}

// Gives the slice panes of equal size the largest of their pixel sizes at zoom 1.
void equalise_scales(std::vector<Pane>& panes, const View& view) {
  const auto is_shared = [&](const Pane& pane) {
    return pane.id != PaneId::volume && (view.layout != Layout::one_and_three || pane.id != view.main_pane);
  };
  double pixel_size = 0;
  for (const Pane& pane : panes | std::views::filter(is_shared))
    pixel_size = std::max(pixel_size, pane.plane.pixel_size * view.get_pane_view(pane.id).zoom);
  for (Pane& pane : panes | std::views::filter(is_shared))
    pane.plane.pixel_size = pixel_size / view.get_pane_view(pane.id).zoom;
}

}  // namespace

bool has_shared_scale(const View& view, const Header& header) {
  return view.shares_scale && header.is_volume() && view.layout != Layout::single;
}

glm::dvec3 Plane::get_normal() const { return glm::cross(right, down); }
double Plane::get_signed_distance(glm::dvec3 point) const { return glm::dot(point - centre, get_normal()); }
glm::dvec2 Plane::project_vector(glm::dvec3 vector) const { return {glm::dot(vector, right), glm::dot(vector, down)}; }

glm::dvec3 Pane::to_world(glm::dvec2 position) const {
  const glm::dvec2 offset = (position - rect.get_centre()) * plane.pixel_size;
  if (rows) {
    const Plane& row = get_row_plane(static_cast<int>(std::floor(position.y)));
    return row.centre + offset.x * row.right;
  }
  return plane.centre + offset.x * plane.right + offset.y * plane.down;
}

glm::dvec2 Pane::to_pixel(glm::dvec3 world) const {
  return rect.get_centre() + plane.project_vector((world - plane.centre) / plane.pixel_size);
}

Pane make_original_pane(Pane pane) {
  pane.stage = Stage::before;
  pane.split_x.reset();
  pane.uses_pinned = false;
  return pane;
}

Pane make_overview_pane(Pane pane, std::optional<std::size_t> level) {
  pane.level = level;
  pane.uses_overview = true;
  return make_original_pane(std::move(pane));
}

void use_pinned_result(std::span<Pane> panes) {
  for (Pane& pane : panes) {
    pane.uses_pinned = !pane.casts_rays() && (pane.stage != Stage::after || pane.split_x);
    if (!pane.casts_rays()) continue;
    pane.stage = Stage::after;
    pane.split_x.reset();
  }
}

std::vector<Pane> lay_out_panes(const View& view, const Header& header, bool is_filtered, glm::ivec2 size, int gap) {
  const std::vector<Stage> stages = get_compared_stages(view, is_filtered);
  const std::vector<int> channels = list_split_channels(view);
  const glm::ivec2 copies = count_pane_copies(view, is_filtered);
  // With Layout::row, the copies are stacked vertically.
  const bool is_transposed = header.is_volume() && view.layout == Layout::row;
  const auto to_screen_axes = [&](glm::ivec2 pair) { return is_transposed ? glm::ivec2(pair.y, pair.x) : pair; };
  const glm::ivec2 counts = to_screen_axes(copies);
  std::vector<Pane> panes;
  for (const Pane& slot : compute_pane_rects(view, header, {{0, 0}, size}, gap)) {
    // Copies have exactly the same size, so that they share one scale.
    const glm::ivec2 copy_size = (slot.rect.size() + gap) / counts - gap;
    for (int i = 0; i < copies.x * copies.y; ++i) {
      const glm::ivec2 cell(i % copies.x, i / copies.x);
      Pane pane = slot;
      pane.rect.begin += to_screen_axes(cell) * (slot.rect.size() - copy_size) / glm::max(counts - 1, 1);
      pane.rect.end = pane.rect.begin + copy_size;
      if (pane.rect.empty()) continue;
      const int stage_index = channels.empty() ? cell.x : cell.y;
      pane.stage = stages[stage_index];
      if (cell.x < std::ssize(channels)) pane.channel = channels[cell.x];
      set_divider(pane, view, header, is_filtered, stage_index + 1 < std::ssize(stages));
      set_pane_plane(pane, view, header);
      panes.push_back(pane);
    }
  }
  if (has_shared_scale(view, header)) equalise_scales(panes, view);
  for (Pane& pane : panes) add_insets(pane, view);
  return panes;
}

glm::ivec2 count_pane_copies(const View& view, bool is_filtered) {
  const auto stage_count = std::ssize(get_compared_stages(view, is_filtered));
  const auto channel_count = std::ssize(list_split_channels(view));
  return channel_count > 0 ? glm::ivec2(channel_count + 1, stage_count) : glm::ivec2(stage_count, 1);
}

PaneId get_main_slice_pane(const View& view) {
  return view.main_pane == PaneId::volume ? PaneId::axial : view.main_pane;
}

Plane get_pane_plane(const View& view, const Header& header, PaneId id, glm::ivec2 size) {
  Plane plane = id == PaneId::volume ? make_camera_plane(view, header) : get_plane_directions(view.axes, header, id);
  plane.centre = view.get_pane_view(id).centre;
  if (id != PaneId::volume) plane.centre += plane.get_normal() * plane.get_signed_distance(view.crosshair);
  const glm::dvec2 fitted = compute_fitted_extent(header, id) / glm::dvec2(size);
  plane.pixel_size = std::max(fitted.x, fitted.y) / view.get_pane_view(id).zoom;
  return plane;
}

// Uses the default axes, so that the scale is constant while the planes rotate.
glm::dvec2 compute_fitted_extent(const Header& header, PaneId id) {
  if (id == PaneId::volume) return glm::dvec2(0.85 * compute_volume_diagonal(header));
  return compute_extent_in_plane(header, get_plane_directions(get_default_axes(header), header, id));
}

std::string get_pane_title(const Header& header, PaneId id) {
  constexpr std::array patient{"Axial", "Coronal", "Sagittal", "3D"};
  constexpr std::array generic{"XY", "XZ", "YZ", "3D"};
  return (header.geometry.is_patient_space ? patient : generic)[std::to_underlying(id)];
}

Rgba get_pane_colour(PaneId id) {
  constexpr std::array<Rgba, 4> colours{{{240, 122, 106}, {112, 200, 140}, {236, 200, 92}, {122, 170, 240}}};
  return colours[std::to_underlying(id)];
}

int find_nearest_axis(const Geometry& geometry, const Plane& plane) {
  const glm::dmat3 grid_normals = glm::transpose(glm::inverse(geometry.direction));
  const auto compute_alignment = [&](int axis) {
    return std::abs(glm::dot(glm::normalize(grid_normals[axis]), plane.get_normal()));
  };
  int nearest = 2;
  for (const int axis : {1, 0}) nearest = compute_alignment(axis) > compute_alignment(nearest) ? axis : nearest;
  return nearest;
}

}  // namespace clearslice
