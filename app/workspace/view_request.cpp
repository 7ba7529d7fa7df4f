#include "app/workspace/view_request.hpp"

#include <algorithm>
#include <glm/geometric.hpp>

#include "core/analysis/default_view.hpp"
#include "core/base/error.hpp"
#include "core/image/crop.hpp"
#include "core/render/extent.hpp"
#include "core/render/navigation.hpp"
#include "core/render/spline.hpp"
#include "core/render/view_fields.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {
namespace {

// Orients the planes of `view` as `request` specifies, and returns the pane that shows the requested plane.
PaneId orient_plane(View& view, const ViewRequest& request, const Header& header) {
  if (request.right.has_value() != request.down.has_value())
    throw UsageError("--right and --down must be given together");
  if (request.right) {
    if (request.plane) throw UsageError("--plane cannot be combined with --right and --down");
    set_plane_directions(view, header, PaneId::axial, *request.right, *request.down);
    return PaneId::axial;
  }
  if (!request.plane) return get_main_slice_pane(view);
  const auto plane_index = static_cast<std::size_t>(*request.plane);
  const PaneId id = slice_panes[plane_index % 3];
  if (!header.is_volume() && id != PaneId::axial) {
    throw UsageError("--plane {} needs a volume, but the data has one slice", to_name(*request.plane));
  }
  view.axes = get_default_axes(header);
  if (*request.plane >= PlaneName::xy) {
    const glm::dmat3& stored = header.geometry.direction;
    set_plane_directions(view, header, id, stored[id == PaneId::sagittal ? 1 : 0], stored[id == PaneId::axial ? 1 : 2]);
  }
  return id;
}

// Makes the straightened slice the main pane of `view`. `requested` has the request's settings.
void orient_curve(View& view, const View& requested, const ViewRequest& request) {
  if (!has_curve(requested)) throw UsageError("--curve needs at least two distinct points, but it has one");
  if (request.plane || request.index || request.centre || request.down)
    throw UsageError("--curve cannot be combined with --plane, --index, --center or --down");
  view.main_pane = PaneId::volume;
  if (request.right) view.curve_right = request.right;
}

// Moves the crosshair into `crop` along the axes on which it is outside.
void centre_on_crop(View& view, const Header& header, const Box& crop) {
  const glm::ivec3 index = glm::round(header.geometry.to_index(view.crosshair));
  const glm::bvec3 is_inside = glm::equal(index, glm::clamp(index, crop.begin, crop.end - 1));
  if (!glm::all(is_inside))
    view.crosshair = header.geometry.to_world(glm::mix(crop.begin + crop.size() / 2, index, is_inside));
}

void position_plane(View& view, const ViewRequest& request, const Header& header, const Box& crop) {
  if (request.centre && request.index) throw UsageError("--index and --center are mutually exclusive");
  view.main_pane = orient_plane(view, request, header);
  fit_panes(view, header);
  Plane plane = get_pane_plane(view, header, view.main_pane);
  if (request.centre || (request.right && !request.index)) {
    view.crosshair = plane.centre = request.centre.value_or(get_volume_centre(header));
  } else {
    const int axis = find_nearest_axis(header.geometry, plane);
    glm::ivec3 index = header.size / 2;
    const auto is_inside = [&] { return index[axis] >= crop.begin[axis] && index[axis] < crop.end[axis]; };
    index[axis] = request.index.value_or(is_inside() ? index[axis] : crop.begin[axis] + crop.size()[axis] / 2);
    if (!is_inside())
      throw UsageError("--index {} is outside the range {} to {}", index[axis], crop.begin[axis], crop.end[axis] - 1);
    glm::dvec3 centre_index = header.geometry.to_index(get_volume_centre(header));
    centre_index[axis] = index[axis];
    plane.centre = header.geometry.to_world(centre_index);
    view.crosshair = header.geometry.to_world(index);
    view.crosshair += plane.get_normal() * glm::dot(plane.centre - view.crosshair, plane.get_normal());
  }
  view.get_pane_view(view.main_pane).centre = plane.centre;
}

}  // namespace

bool ViewRequest::has_setting(std::string_view key) const {
  return std::ranges::contains(settings, key, &ViewSettings::value_type::first);
}

ViewSettings get_view_settings(const View& view) {
  ViewSettings settings;
  for (const ViewField& field : get_view_fields()) settings.emplace_back(field.key, field.print(view));
  return settings;
}

LayerRequest make_layer_request(const LayerView& layer) {
  LayerRequest request{layer.path};
  for (const LayerField& field : get_layer_fields()) request.settings.emplace_back(field.key, field.print(layer));
  return request;
}

LayerView open_requested_layer(VolumeSource& source, const LayerRequest& request, const ProgressCallbacks& progress) {
  const auto opened = source.get_layers().open_layer(request.path.string(), progress);
  LayerView layer = opened->defaults;
  for (const auto& [key, text] : request.settings) find_field(get_layer_fields(), key).parse(layer, text);
  if (const int count = opened->header.count_signal_channels(); layer.channel >= count)
    throw UsageError("{}: there is no channel {}: channel indices range from 0 to {}", layer.path, layer.channel,
                     count - 1);
  return layer;
}

View apply_view_settings(View view, const ViewSettings& settings, const Header& header) {
  for (const auto& [key, text] : settings) get_view_field(key).parse(view, text);
  check_view(view, header);
  return view;
}

View apply_view_request(View view, const ViewRequest& request, const Header& header, const VolumeView& frame) {
  const View requested = apply_view_settings(view, request.settings, header);
  const bool is_straightened = request.has_setting("curve");
  if (is_straightened) {
    orient_curve(view, requested, request);
  } else if (request.has_plane()) {
    position_plane(view, request, header, resolve_crop(requested.crop, header.size));
  } else if (request.has_setting("crop")) {
    centre_on_crop(view, header, resolve_crop(requested.crop, header.size));
  }
  if (request.has_plane() || request.has_setting("pane") || is_straightened) view.layout = Layout::single;
  view = apply_view_settings(std::move(view), request.settings, header);
  if (view.layout == Layout::single && !is_straightened &&
      (request.has_plane() || request.has_setting("pane") || request.has_setting("layout")) &&
      view.main_pane != PaneId::volume && !request.has_setting("show-crosshair")) {
    view.show_crosshair = false;  // no other plane is visible for it to locate
  }
  if (request.has_setting("range") && !request.has_setting("channel-views")) {
    for (ChannelView& channel : view.channels) channel.range = view.range;
  }
  if (request.has_setting("channel") && view.channel && !request.has_setting("range") &&
      header.kind != ChannelKind::colour && header.channel_count > 1) {
    view.range = *view.channel < std::ssize(view.channels) ? view.channels[*view.channel].range
                                                           : compute_automatic_range(header, frame, view.channel);
  }
  return view;
}

}  // namespace clearslice
