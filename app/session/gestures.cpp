#include "app/session/gestures.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>
#include <numeric>
#include <ranges>

#include "app/session/auto_tuning.hpp"
#include "app/session/number_format.hpp"
#include "core/image/crop.hpp"
#include "core/render/extent.hpp"
#include "core/render/insets.hpp"
#include "core/render/navigation.hpp"

namespace clearslice {
namespace {

constexpr double handle_radius = 6;  // in pixels, at a UI scale of 1

double compute_cross_product(glm::dvec2 a, glm::dvec2 b) { return a.x * b.y - a.y * b.x; }

// The distance from the crosshair, in pixels, beyond which a drag on an arm rotates the planes. A drag at a smaller
// distance moves the crosshair.
double get_min_arm_distance(const Pane& pane) { return 0.2 * std::min(pane.rect.size().x, pane.rect.size().y); }

std::vector<glm::dvec2> compute_arms(const Document& document, const Pane& pane) {
  std::vector<glm::dvec2> arms;
  if (!document.get_header().is_volume() || !document.get_view().show_crosshair || pane.id == PaneId::volume)
    return arms;
  for (const PaneId other : slice_panes) {
    if (other != pane.id)
      arms.push_back(get_crosshair_direction(document.get_view(), document.get_header(), pane, other));
  }
  return arms;
}

void set_crosshair(Document& document, const Pane& pane, glm::dvec2 position) {
  move_crosshair(document.get_view(), document.get_header(), pane.to_world(position));
  for (const PaneId other : slice_panes) {
    if (other != pane.id) step_slices(document.get_view(), document.get_header(), other, 0);
  }
}

// A positive `delta.x` widens the window, and a positive `delta.y` raises the level.
void adjust_levels(Document& document, glm::dvec2 delta) {
  ValueRange& range = document.get_levels();
  const double old_width = range.high - range.low;
  const double width = old_width * std::exp2(delta.x / 160);
  const double level = std::midpoint(range.low, range.high) + old_width * delta.y / 300;
  const ValueRange next{round_for_span(level - width / 2, width / 10), round_for_span(level + width / 2, width / 10)};
  if (next.low < next.high && std::isfinite(width)) range = next;
}

Measurement make_measurement(MeasurementKind kind, const Pane& pane, glm::dvec2 from, glm::dvec2 to) {
  return {kind, pane.to_world(from), pane.to_world(to), pane.plane.right, pane.plane.down};
}

std::string make_unused_name(const View& view, MeasurementKind kind) {
  std::string stem(to_name(kind));
  stem[0] = static_cast<char>(std::toupper(stem[0]));
  for (int index = 1;; ++index) {
    std::string name = std::format("{} {}", stem, index);
    if (!std::ranges::contains(view.measurements, name, &Measurement::name)) return name;
  }
}

// Moves `point` parallel to the pane, so that it lies at `position`.
void move_in_plane(glm::dvec3& point, const Pane& pane, glm::dvec2 position) {
  point = pane.to_world(position) + pane.plane.get_normal() * pane.plane.get_signed_distance(point);
}

Drag start_endpoint_drag(Document& document, glm::dvec3 Measurement::* point) {
  return {[&document, point](const Pane& pane, glm::dvec2, glm::dvec2 to) {
    Measurement* const measurement = document.get_selected_measurement();
    if (!measurement) return;
    const Measurement before = *measurement;
    measurement->is_solid() ? move_in_plane(measurement->*point, pane, to)
                            : void(measurement->*point = pane.to_world(to));
    // A sphere keeps its radius when its centre moves.
    if (before.kind == MeasurementKind::sphere) measurement->to += measurement->from - before.from;
  }};
}

// Makes a new cuboid as deep as its shorter side, centred on the plane of `pane`.
void set_cuboid_depth(Measurement& cuboid, const Pane& pane) {
  const glm::dvec2 sides = glm::abs(pane.plane.project_vector(cuboid.to - cuboid.from));
  const double half_depth = std::min(sides.x, sides.y) / 2;
  cuboid.from -= pane.plane.get_normal() * (pane.plane.get_signed_distance(cuboid.from) + half_depth);
  cuboid.to -= pane.plane.get_normal() * (pane.plane.get_signed_distance(cuboid.to) - half_depth);
}

// The measurement is added on the first mouse movement, so a click without a drag creates none.
Drag start_measurement_drag(Document& document, MeasurementKind kind, const Pane& pane, glm::dvec2 position) {
  View& view = document.get_view();
  Measurement initial = make_measurement(kind, pane, position, position);
  initial.name = make_unused_name(view, kind);
  document.selected_measurement = view.measurements.size();
  Drag drag = start_endpoint_drag(document, &Measurement::to);
  drag.on_move = [&view, initial, count = view.measurements.size(), move_endpoint = drag.on_move](
                     const Pane& current_pane, glm::dvec2 from, glm::dvec2 to) {
    view.measurements.resize(count + 1, initial);
    view.show_measurements = true;
    move_endpoint(current_pane, from, to);
    if (initial.kind == MeasurementKind::cuboid) set_cuboid_depth(view.measurements.back(), current_pane);
  };
  return drag;
}

void pick_point(Session& session, const Pane& pane, glm::dvec2 position) {
  session.interaction.picked_points.push_back(pane.to_world(position));
  if (session.interaction.picked_points.size() < 3) return;
  const auto points = std::exchange(session.interaction.picked_points, {});
  Document& document = session.get_document();
  if (View& view = document.get_view(); session.interaction.tool == Tool::angle) {
    document.selected_measurement = view.measurements.size();
    view.measurements.push_back({MeasurementKind::angle, points[0], points[2], pane.plane.right, pane.plane.down,
                                 make_unused_name(view, MeasurementKind::angle), points[1]});
    view.show_measurements = true;
    return;
  }
  // Use the plane that needs the smallest rotation, so that no pane flips. The clicked pane gets a 10% bias.
  const glm::dvec3 normal = glm::cross(points[1] - points[0], points[2] - points[0]);
  const PaneId nearest = std::ranges::max(slice_panes, {}, [&](PaneId id) {
    return std::abs(glm::dot(get_pane_plane(document.get_view(), document.get_header(), id).get_normal(), normal)) *
           (id == pane.id ? 1.1 : 1);
  });
  session.services.notices.try_run([&] {
    set_plane_through_points(document.get_view(), document.get_header(), nearest, {points[0], points[1], points[2]});
    document.get_view().main_pane = nearest;
    session.interaction.tool = Tool::navigate;
  });
}

Drag start_curve_point_drag(View& view, std::size_t index) {
  return {[&view, index](const Pane& pane, glm::dvec2, glm::dvec2 to) {
    if (index < view.curve.size()) move_in_plane(view.curve[index], pane, to);
  }};
}

Drag add_curve_point(Document& document, const Pane& pane, glm::dvec2 position) {
  View& view = document.get_view();
  view.curve.push_back(pane.to_world(position));
  view.show_measurements = true;
  // The layout changes before the straightened slice appears, which would move the pane under the cursor.
  if (document.get_header().is_volume() && (view.layout == Layout::single || view.layout == Layout::row)) {
    view.layout = Layout::one_and_three;
    view.main_pane = pane.id;
  }
  return {};
}

// Sets the crop's range along the two index axes that are nearest to the pane, and keeps that along the third.
void crop_to_rectangle(Document& document, const Pane& pane, glm::dvec2 from, glm::dvec2 to) {
  const Header& header = document.get_header();
  const Box previous = resolve_crop(document.get_view().crop, header.size);
  Box crop = compute_nearest_voxel_box(make_measurement(MeasurementKind::box, pane, from, to), header);
  const int axis = find_nearest_axis(header.geometry, pane.plane);
  crop.begin[axis] = previous.begin[axis];
  crop.end[axis] = previous.end[axis];
  if (!crop.empty()) document.get_view().crop = crop;
}

// A horizontal drag turns the straightened slice about the curve, and a vertical one moves along it.
Drag start_straightened_drag(View& view, double scale) {
  return {[&view, scale](const Pane& pane, glm::dvec2 from, glm::dvec2 to) {
    view.curve_angle = std::remainder(view.curve_angle + (to.x - from.x) * 0.5 / scale, 360);
    if (view.curve_zoom > 1)
      view.curve_position =
          std::clamp(view.curve_position - (to.y - from.y) / pane.rect.size().y / view.curve_zoom, 0.0, 1.0);
  }};
}

Drag start_annotation_drag(View& view, std::size_t index, bool is_start) {
  return {[&view, index, is_start](const Pane& pane, glm::dvec2, glm::dvec2 to) {
    if (index >= view.annotations.size()) return;
    Annotation& annotation = view.annotations[index];
    move_in_plane(is_start ? annotation.from : annotation.to, pane, to);
    if (annotation.kind == AnnotationKind::text) annotation.from = annotation.to;
  }};
}

// The annotation is added on the first mouse movement, so a click without a drag creates none.
Drag start_new_annotation_drag(View& view, AnnotationKind kind, glm::dvec3 from) {
  return {[&view, kind, from, index = view.annotations.size()](const Pane& pane, glm::dvec2, glm::dvec2 to) {
    view.annotations.resize(index);
    view.annotations.push_back({kind, from, pane.to_world(to)});
    view.show_measurements = true;
  }};
}

Drag start_label_drag(View& view, InteractionState& interaction) {
  return {.on_release = [&](const Pane& pane, glm::dvec2 position, bool) {
    interaction.edited_annotation = view.annotations.size();
    view.annotations.push_back({AnnotationKind::text, pane.to_world(position), pane.to_world(position), "Label"});
    view.show_measurements = true;
  }};
}

void scroll_to_position(Document& document, const Pane& pane, double y, double scale) {
  const std::optional<Scrollbar> bar = lay_out_scrollbar(document, pane, scale);
  if (!bar) return;
  const auto [index, count] = get_slice_position(document.get_view(), document.get_header(), pane.id);
  const double fraction =
      (bar->track.end.y - bar->thumb.size().y / 2.0 - y) / (bar->track.size().y - bar->thumb.size().y);
  step_slices(document.get_view(), document.get_header(), pane.id,
              static_cast<int>(std::lround(std::clamp(fraction, 0.0, 1.0) * (count - 1))) - index);
}

void centre_on_navigator_position(View& view, const Pane& pane, glm::dvec2 position) {
  for (const Inset& inset : pane.insets | std::views::filter(&Inset::is_navigator)) {
    view.get_pane_view(pane.id).centre =
        make_inset_pane(pane, inset)
            .to_world(glm::clamp(position, glm::dvec2(inset.rect.begin), glm::dvec2(inset.rect.end)));
  }
}

Drag start_handle_drag(Document& document, const Handle& handle, const Pane& pressed_pane, glm::dvec2 start,
                       double scale) {
  View& view = document.get_view();
  if (handle.kind == Handle::Kind::measurement) {
    document.selected_measurement = handle.index;
    return start_endpoint_drag(document, handle.point);
  }
  if (handle.kind == Handle::Kind::annotation) return start_annotation_drag(view, handle.index, handle.is_start);
  if (handle.kind == Handle::Kind::scrollbar || handle.kind == Handle::Kind::navigator) {
    const auto follow_pointer = [&document, kind = handle.kind, scale](const Pane& pane, glm::dvec2, glm::dvec2 to) {
      kind == Handle::Kind::scrollbar ? scroll_to_position(document, pane, to.y, scale)
                                      : centre_on_navigator_position(document.get_view(), pane, to);
    };
    follow_pointer(pressed_pane, start, start);
    return {follow_pointer};
  }
  if (handle.kind == Handle::Kind::curve_point) return start_curve_point_drag(view, handle.index);
  Drag drag{.on_release = [&document](const Pane& pane, glm::dvec2 position, bool has_moved) {
    if (!has_moved && pane.id != PaneId::volume && document.get_header().is_volume())
      set_crosshair(document, pane, position);
  }};
  if (handle.kind == Handle::Kind::split) {
    drag.on_move = [&view](const Pane& pane, glm::dvec2, glm::dvec2 to) {
      view.split = std::clamp((to.x - pane.rect.begin.x) / pane.rect.size().x, 0.01, 0.99);
    };
  } else {
    drag.on_move = [&](const Pane& pane, glm::dvec2 from, glm::dvec2 to) {
      const glm::dvec2 centre = pane.to_pixel(view.crosshair);
      const double angle =
          std::atan2(compute_cross_product(from - centre, to - centre), glm::dot(from - centre, to - centre));
      rotate_planes(view, document.get_header(), pane.id, glm::degrees(angle));
    };
  }
  return drag;
}

Drag start_pan_drag(View& view) {
  return {[&view](const Pane& pane, glm::dvec2 from, glm::dvec2 to) { pan_pane(view, pane, to - from); }};
}

Drag start_tool_drag(Session& session, const Pane& pane, glm::dvec2 position) {
  Document& document = session.get_document();
  InteractionState& interaction = session.interaction;
  switch (interaction.tool) {
    case Tool::line: return start_measurement_drag(document, MeasurementKind::line, pane, position);
    case Tool::box: return start_measurement_drag(document, MeasurementKind::box, pane, position);
    case Tool::ellipse: return start_measurement_drag(document, MeasurementKind::ellipse, pane, position);
    case Tool::cuboid: return start_measurement_drag(document, MeasurementKind::cuboid, pane, position);
    case Tool::sphere: return start_measurement_drag(document, MeasurementKind::sphere, pane, position);
    case Tool::angle:
    case Tool::three_points: pick_point(session, pane, position); return {};
    case Tool::curve: return add_curve_point(document, pane, position);
    case Tool::arrow:
      return start_new_annotation_drag(document.get_view(), AnnotationKind::arrow, pane.to_world(position));
    case Tool::inset:
      return start_new_annotation_drag(document.get_view(), AnnotationKind::inset, pane.to_world(position));
    case Tool::text: return start_label_drag(document.get_view(), interaction);
    case Tool::crop:
      return {.on_release =
                  [&document, position](const Pane& current_pane, glm::dvec2 to, bool has_moved) {
                    if (has_moved) crop_to_rectangle(document, current_pane, position, to);
                  },
              .marks_region = true};
    case Tool::flat_region:
      return {.on_release =
                  [&session, position](const Pane& current_pane, glm::dvec2 to, bool has_moved) {
                    if (!has_moved) return;
                    tune_filter(session.services, session.documents.get_active(),
                                make_measurement(MeasurementKind::box, current_pane, position, to));
                    session.interaction.tool = Tool::navigate;
                  },
              .marks_region = true};
    default:
      if (!document.get_header().is_volume()) return start_pan_drag(document.get_view());
      set_crosshair(document, pane, position);
      return {[&document](const Pane& current_pane, glm::dvec2, glm::dvec2 to) {
        set_crosshair(document, current_pane, to);
      }};
  }
}

}  // namespace

Handle find_handle(const Document& document, const InteractionState& interaction, const Pane& pane,
                   glm::dvec2 position) {
  const View& view = document.get_view();
  const double radius = handle_radius * interaction.canvas_scale;
  if (const auto bar = lay_out_scrollbar(document, pane, interaction.canvas_scale);
      bar && bar->track.contains(position))
    return {Handle::Kind::scrollbar};
  if (std::ranges::any_of(pane.insets,
                          [&](const Inset& inset) { return inset.is_navigator && inset.rect.contains(position); }))
    return {Handle::Kind::navigator};
  if (interaction.tool == Tool::flat_region || interaction.tool == Tool::crop ||
      interaction.tool == Tool::three_points || !interaction.picked_points.empty())
    return {};
  const auto is_near = [&](glm::dvec3 point) {
    return view.show_measurements && pane.id != PaneId::volume &&
           glm::distance(pane.to_pixel(point), position) <= radius;
  };
  for (std::size_t i = 0; i < view.measurements.size(); ++i) {
    for (const auto point : list_draggable_points(view.measurements[i], pane, document.get_header())) {
      if (is_near(view.measurements[i].*point)) return {Handle::Kind::measurement, i, point};
    }
  }
  for (std::size_t i = 0; i < view.annotations.size(); ++i) {
    const auto& [kind, from, to, text] = view.annotations[i];
    const glm::dvec2 depths(pane.plane.get_signed_distance(from), pane.plane.get_signed_distance(to));
    const double distance = kind == AnnotationKind::inset ? std::abs(depths.x - depths.y) : glm::length(depths);
    if (distance < get_min_spacing(document.get_header()) && (is_near(to) || is_near(from)))
      return {.kind = Handle::Kind::annotation, .index = i, .is_start = !is_near(to)};
  }
  if (const auto point = std::ranges::find_if(view.curve, is_near); point != view.curve.end())
    return {Handle::Kind::curve_point, static_cast<std::size_t>(point - view.curve.begin())};
  if (interaction.tool != Tool::navigate && interaction.tool != Tool::levels) return {};

  const glm::dvec2 offset = position - pane.to_pixel(view.crosshair);
  const std::vector<glm::dvec2> arms =
      interaction.tool == Tool::navigate ? compute_arms(document, pane) : decltype(arms){};
  if (!arms.empty() && glm::length(offset) <= 2 * radius) return {};
  if (const auto x = pane.get_divider_x(); x && std::abs(position.x - *x) <= radius * 1.5) return {Handle::Kind::split};
  const bool on_arm =
      std::ranges::any_of(arms, [&](glm::dvec2 arm) { return std::abs(compute_cross_product(arm, offset)) <= radius; });
  return {on_arm && glm::length(offset) >= get_min_arm_distance(pane) ? Handle::Kind::arm : Handle::Kind::none};
}

// The first slice is at the bottom, so the thumb moves in the direction of the wheel and the arrow keys.
std::optional<Scrollbar> lay_out_scrollbar(const Document& document, const Pane& pane, double scale) {
  const View& view = document.get_view();
  if (!document.get_header().is_volume() || pane.id == PaneId::volume || !view.show_labels) return {};
  const glm::ivec2 margin = glm::dvec2(10, 36) * scale;
  const Rect track{{pane.rect.end.x - margin.x, pane.rect.begin.y + margin.y}, pane.rect.end - glm::ivec2(0, margin.y)};
  const auto [index, count] = get_slice_position(view, document.get_header(), pane.id);
  const int length = std::max(track.size().y / count, static_cast<int>(24 * scale));
  if (track.size().y <= length) return {};
  const int bottom = track.end.y - static_cast<int>(1.0 * (track.size().y - length) * index / (count - 1));
  return Scrollbar{track, {{track.begin.x, bottom - length}, {track.end.x, bottom}}};
}

std::vector<glm::dvec3 Measurement::*> list_draggable_points(const Measurement& measurement, const Pane& pane,
                                                             const Header& header) {
  std::vector points{&Measurement::to, &Measurement::from};
  if (measurement.kind == MeasurementKind::angle) points.push_back(&Measurement::vertex);
  std::erase_if(points, [&](auto point) {
    if (pane.id == PaneId::volume) return true;
    if (measurement.kind == MeasurementKind::cuboid)
      return compute_cross_section(make_solid_header(measurement), pane.plane).empty();
    return std::abs(pane.plane.get_signed_distance(measurement.*point)) > get_min_spacing(header) / 2;
  });
  return points;
}

std::vector<glm::dvec2> compute_arm_handles(const Document& document, const InteractionState& interaction,
                                            const Pane& pane) {
  std::vector<glm::dvec2> handles;
  for (const glm::dvec2 arm : compute_arms(document, pane)) {
    for (const double side : {-1.6, 1.6}) {
      const glm::dvec2 position =
          pane.to_pixel(document.get_view().crosshair) + arm * side * get_min_arm_distance(pane);
      if (pane.rect.contains(position) && find_handle(document, interaction, pane, position).kind == Handle::Kind::arm)
        handles.push_back(position);
    }
  }
  return handles;
}

Drag start_drag(Session& session, const Pane& pane, const PointerState& pointer, Button button) {
  Document& document = session.get_document();
  View& view = document.get_view();
  const double scale = session.interaction.canvas_scale;
  if (pane.rows && !pointer.ctrl &&
      find_handle(document, session.interaction, pane, pointer.position).kind == Handle::Kind::none)
    return start_straightened_drag(view, scale);
  if (button == Button::right) {
    return {
        [&document, anchor = pointer.position, scale](const Pane& current_pane, glm::dvec2 from, glm::dvec2 to) {
          zoom_pane(document.get_view(), document.get_header(), current_pane, anchor,
                    std::exp2((from.y - to.y) / (120 * scale)));
        },
        [&session](const Pane&, glm::dvec2, bool has_moved) { session.interaction.opens_context_menu = !has_moved; }};
  }
  if (button == Button::middle || pointer.shift) return start_pan_drag(view);
  if (const Handle handle = find_handle(document, session.interaction, pane, pointer.position);
      handle.kind != Handle::Kind::none && !pointer.ctrl) {
    return start_handle_drag(document, handle, pane, pointer.position, scale);
  }
  if (pointer.ctrl || (session.interaction.tool == Tool::levels && pane.id != PaneId::volume)) {
    return {[&document, scale](const Pane&, glm::dvec2 from, glm::dvec2 to) {
      adjust_levels(document, (to - from) / scale);
    }};
  }
  if (pane.id != PaneId::volume) return start_tool_drag(session, pane, pointer.position);
  return {[&view, scale](const Pane&, glm::dvec2 from, glm::dvec2 to) {
    const glm::dvec2 degrees = (to - from) * (0.4 / scale);
    orbit_camera(view, -degrees.x, degrees.y);
  }};
}

void handle_wheel(Document& document, const Pane& pane, const PointerState& pointer, double& steps) {
  if (View& view = document.get_view(); pane.rows) {
    view.curve_zoom = std::clamp(view.curve_zoom * std::exp2(std::exchange(steps, 0) / 4), 0.1, 100.0);
    if (view.curve_zoom <= 1) view.curve_position = 0.5;
  } else if (pointer.ctrl || pane.id == PaneId::volume || !document.get_header().is_volume()) {
    zoom_pane(document.get_view(), document.get_header(), pane, pointer.position,
              std::exp2(std::exchange(steps, 0) / 4));
  } else if (const int whole_steps = static_cast<int>(steps)) {
    step_slices(document.get_view(), document.get_header(), pane.id, whole_steps);
    steps -= whole_steps;
  }
}

void toggle_single_pane(Document& document, PaneId id) {
  View& view = document.get_view();
  if (!document.get_header().is_volume()) return fit_panes(view, document.get_header());
  view.layout = view.layout == Layout::single ? document.restored_layout
                                              : (document.restored_layout = view.layout, Layout::single);
  view.main_pane = id;
}

}  // namespace clearslice
