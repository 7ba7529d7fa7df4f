#include "app/session/document.hpp"

#include <format>

#include "core/denoise/method.hpp"
#include "core/image/samples.hpp"
#include "core/render/navigation.hpp"

namespace clearslice {
namespace {

// Returns `settings` with the navigation state (layout, camera, frame and comparison) of `source`.
Settings copy_navigation(Settings settings, const View& source) {
  const auto copy_members = [&](auto... members) { ((settings.view.*members = source.*members), ...); };
  copy_members(&View::layout, &View::main_pane, &View::crosshair, &View::panes, &View::frame, &View::azimuth,
               &View::elevation, &View::compare, &View::split, &View::curve_zoom, &View::curve_position);
  return settings;
}

}  // namespace

std::string Document::get_name() const { return path.filename().string(); }

std::string Document::get_title() const {
  const Series* series = dataset_info.get_selected_series();
  if (!series) return get_name();
  return std::format("{} \u00b7 {}", get_name(),
                     series->name.empty() ? std::format("series {}", series->number) : series->name);
}

std::string Document::make_slot(std::string_view job) const {
  return std::format("{} {}", job, static_cast<const void*>(this));
}

bool Document::is_sample() const { return parse_sample_name(path).has_value(); }

void Document::set_filter(const FilterSettings& filter) {
  if (needs_tuning(filter))
    throw UsageError("{} is empty; expected at least one value",
                     filter.sigma_space.empty() ? "sigma space" : "sigma range");
  make_method(filter, get_header());
  settings.filter = filter;
}

Measurement* Document::get_selected_measurement() {
  std::vector<Measurement>& measurements = get_view().measurements;
  return selected_measurement && *selected_measurement < measurements.size() ? &measurements[*selected_measurement]
                                                                             : nullptr;
}

void Document::inherit_settings(const Document& previous) {
  const Geometry& from = previous.get_header().geometry;
  const Geometry& to = get_header().geometry;
  const auto map_point = [&](glm::dvec3 world) { return to.to_world(from.to_index(world)); };
  const glm::dmat3 transform = to.get_step_matrix() * glm::inverse(from.get_step_matrix());
  const auto map_axes = [&](glm::dvec3 right, glm::dvec3 down) {
    return make_orthonormal_basis(transform * right, transform * down);
  };

  const std::vector<LayerView> layers = get_view().layers;
  View& view = get_view() = previous.get_view();
  view.layers = layers;
  for (glm::dvec3& point : view.curve) point = map_point(point);
  for (Annotation& annotation : view.annotations)
    annotation = {annotation.kind, map_point(annotation.from), map_point(annotation.to), annotation.text};
  for (Bookmark& bookmark : view.bookmarks) {
    bookmark.crosshair = map_point(bookmark.crosshair);
    for (PaneView& pane : bookmark.panes) pane.centre = map_point(pane.centre);
  }
  view.crosshair = map_point(view.crosshair);
  if (view.axes != get_default_axes(previous.get_header())) view.axes = map_axes(view.axes[0], view.axes[1]);
  for (PaneView& pane : view.panes) pane.centre = map_point(pane.centre);
  for (Measurement& measurement : view.measurements) {
    const glm::dmat3 axes = map_axes(measurement.right, measurement.down);
    measurement = {measurement.kind,
                   map_point(measurement.from),
                   map_point(measurement.to),
                   axes[0],
                   axes[1],
                   measurement.name,
                   measurement.kind == MeasurementKind::angle ? map_point(measurement.vertex) : glm::dvec3(0)};
  }
  if (to.unit == LengthUnit::none && view.slab.unit != LengthUnit::none) view.slab = {from.to_pixels(view.slab, true)};
  image_options = previous.image_options;
  figure_settings = previous.figure_settings;
  reference = previous.reference;
  if (const auto& filter = previous.settings.filter;
      filter && !(previous.has_auto_defaults && filter == previous.defaults.filter)) {
    set_filter(*filter);
    defaults.filter = filter;
  } else if (filter && has_paths(*filter)) {
    clear_tuned_settings(pending_filter.emplace(*filter));
  }
  reset_history();
}

void Document::record_undo_step() { history.record(copy_navigation(settings, {})); }

void Document::reset_history() { history = History(copy_navigation(settings, {})); }

void Document::undo() {
  record_undo_step();
  settings = copy_navigation(history.undo(), get_view());
}

void Document::redo() {
  record_undo_step();
  settings = copy_navigation(history.redo(), get_view());
}

}  // namespace clearslice
