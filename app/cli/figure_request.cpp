#include "app/cli/figure_request.hpp"

#include <print>

#include "app/cli/file_options.hpp"
#include "app/cli/view_options.hpp"
#include "app/workspace/image_fields.hpp"
#include "core/analysis/default_view.hpp"
#include "core/base/text.hpp"

namespace clearslice::cli {
namespace {

// Copies each field of `overrides` that differs from its default to `base`.
template <class Field, class Value>
void apply_overrides(Value& base, const Value& overrides, std::span<const Field> fields) {
  for (const Field& field : fields) {
    if (field.print(overrides) != field.print({})) field.parse(base, field.print(overrides));
  }
}

// Whether the rendered image is independent of the default range and opacity, which derive from the voxel values.
bool is_plane_with_range(const ViewRequest& view, const Header& header) {
  return view.has_plane() && !view.has_setting("layout") && !view.has_setting("pane") &&
         (view.has_setting("range") || (header.display_range && header.channel_count == 1));
}

}  // namespace

std::vector<OptionGroup> make_figure_options(FigureRequest& request, const char* output_help) {
  OptionGroup plane = make_plane_options(request.view);
  plane.options.push_back({"--pixel", "P", "The distance between pixels, in world units",
                           [&](const std::string& text) { request.pixel_size = parse_in_range(text, 1e-15, 1e15); }});
  return {{"",
           {make_path_argument("IN", "A file, a directory, sample:NAME or a workspace", request.input),
            make_path_argument("OUT", output_help, request.output)}},
          plane,
          make_filter_options(request.filter),
          make_read_options(request.read),
          {"Run",
           {make_device_option(request.device), make_memory_option(request.memory_bytes),
            make_force_option(request.write.rules)}}};
}

OpenedFigure open_figure(const FigureRequest& request, bool needs_display_defaults, const ProgressCallbacks& progress) {
  OpenedFigure opened{.workspace = {.data = request.input}, .rules = request.write.rules};
  Workspace& workspace = opened.workspace;
  if (is_workspace_path(request.input)) {
    workspace = open_workspace(request.input);
    opened.rules.inputs.push_back(request.input);
    if (!is_data_available(workspace)) {
      throw Error("{}: the data is no longer at {}; locate it in the viewer, or edit the workspace's \"data\" key",
                  request.input.string(), workspace.data.string());
    }
  }
  apply_overrides(workspace.read, request.read, get_read_fields());
  std::unique_ptr<Reader> reader = open_reader(workspace.data, workspace.read, progress);
  if (workspace.read.series.empty()) report_series(*reader, progress);
  const auto source = std::make_shared<VolumeSource>(std::move(reader), request.memory_bytes);

  Figure& figure = opened.figure;
  figure.image_options = workspace.image_options;
  figure.filter = workspace.filter;
  if (request.filter.is_enabled)
    figure.filter = request.filter.apply_changes(workspace.filter.value_or(FilterSettings{}));
  if (figure.filter && needs_tuning(*figure.filter)) {
    figure.filter = source->get_context().tune_settings(*figure.filter, progress);
    std::println("{}", to_flags(*figure.filter));
  }

  if (figure.filter) opened.rules = protect_filter_inputs(*figure.filter, std::move(opened.rules));
  figure.pinned = request.pinned ? request.pinned : workspace.pinned;
  if (figure.pinned && needs_tuning(*figure.pinned))
    figure.pinned = source->get_context().tune_settings(*figure.pinned, progress);
  if (figure.pinned) opened.rules = protect_filter_inputs(*figure.pinned, std::move(opened.rules));
  opened.source = std::make_unique<FigureSource>(source, request.device);
  const Header& header = opened.source->get_header();
  const Image placeholder({.channel_count = header.channel_count, .encoding = header.encoding});
  // `source` caches the sample, which keeps `frame` valid.
  const VolumeView frame = needs_display_defaults
                               ? source->read_sample(is_plane_with_range(request.view, header), progress)->get_frame()
                               : placeholder.get_frame();
  View view = make_default_view(header, frame);
  view.show_crosshair = false;
  view = apply_view_settings(view, workspace.view, header);
  if (needs_display_defaults) view = apply_view_settings(view, workspace.figure, header);
  figure.view = apply_view_request(view, request.view, header, frame);
  workspace.layers.append_range(request.view.layers);
  for (const LayerRequest& layer : needs_display_defaults ? workspace.layers : std::vector<LayerRequest>{})
    figure.view.layers.push_back(open_requested_layer(*source, layer, progress));
  return opened;
}

}  // namespace clearslice::cli
