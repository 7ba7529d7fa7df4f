#include <algorithm>

#include "app/cli/figure_request.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/view_commands.hpp"
#include "app/export/plane_values.hpp"
#include "app/workspace/image_fields.hpp"
#include "core/image/crop.hpp"
#include "core/render/spline.hpp"

namespace clearslice::cli {
namespace {

struct SliceRequest : FigureRequest {
  std::optional<glm::ivec2> size;
  bool stores_magnitudes = false;
};

PlaneGrid make_flat_grid(const SliceRequest& request, const View& view, const Header& header) {
  const PaneId id = header.is_volume() ? get_main_slice_pane(view) : PaneId::axial;
  const bool is_positioned = request.view.has_plane() && (!view.crop || request.view.centre);
  const Plane plane = is_positioned ? get_pane_plane(view, header, id) : make_full_plane_grid(view, header, id).plane;
  PlaneGrid grid =
      make_centred_grid(crop_header(header, resolve_crop(view.crop, header.size)), plane, request.pixel_size);
  if (request.size && !request.pixel_size) {
    const glm::dvec2 factor = glm::dvec2(grid.size) / glm::dvec2(*request.size);
    grid.plane.pixel_size *= std::max(factor.x, factor.y);
  }
  grid.size = request.size.value_or(grid.size);
  return grid;
}

PlaneGrid make_slice_grid(const SliceRequest& request, const View& view, const Header& header) {
  PlaneGrid grid = view.main_pane == PaneId::volume && has_curve(view)
                       ? make_curved_grid(view, header, request.pixel_size, request.size)
                       : make_flat_grid(request, view, header);
  grid.stores_magnitudes = request.stores_magnitudes;
  if (grid.stores_magnitudes && (header.kind != ChannelKind::vector || view.channel)) {
    throw UsageError("--magnitude needs a vector field, and no --channel");
  }
  // The limit is at least the voxel count, so that every stored plane can be exported.
  const double max_pixel_count =
      std::max(1.0 * max_scene_image_side * max_scene_image_side, static_cast<double>(count_voxels(header.size)));
  if (1.0 * grid.size.x * grid.size.y > max_pixel_count) {
    throw UsageError("plane size {} x {} exceeds the limit of {:.0f} pixels", grid.size.x, grid.size.y,
                     max_pixel_count);
  }
  return grid;
}

void run_slice(const SliceRequest& request, const ProgressCallbacks& progress) {
  const OpenedFigure opened = open_figure(request, false, progress);
  WriteOptions options = request.write;
  options.rules = opened.rules;
  save_plane_values(*opened.source, opened.figure,
                    make_slice_grid(request, opened.figure.view, opened.source->get_header()), request.output, options,
                    progress);
}

}  // namespace

Command make_slice_command() {
  const auto request = std::make_shared<SliceRequest>();
  std::vector<OptionGroup> groups =
      make_figure_options(*request, "Where to write the values: .nrrd, .tif, .nii.gz, .npy, .csv and others");
  groups.back().options.push_back(make_type_option(request->write));
  groups.push_back({"Plane",
                    {{"--size", "WxH", "In pixels; by default, all of the plane that lies in the volume",
                      [request](const std::string& text) { request->size = parse_size(text, false); }},
                     {"--magnitude", "", "Writes the length of each vector in place of its components",
                      make_flag_setter(request->stores_magnitudes)}}});
  return {"slice", "Writes one plane's values, as float32 by default and NaN outside the volume", groups,
          [request](const ProgressCallbacks& progress) { run_slice(*request, progress); }};
}

}  // namespace clearslice::cli
