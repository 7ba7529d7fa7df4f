#pragma once

#include "app/export/figure.hpp"

namespace clearslice {

// A regular grid of sample positions in world space.
struct PlaneGrid {
  Plane plane;
  glm::ivec2 size{0};
  bool stores_magnitudes = false;                  // instead of the vectors' components
  std::shared_ptr<const std::vector<Plane>> rows;  // see Pane::rows
};

// Returns a grid that covers the section of view.crop by the plane of pane `id`, at the finest voxel size in that
// plane.
PlaneGrid make_full_plane_grid(const View& view, const Header& header, PaneId id);
// Like make_full_plane_grid, but centred on `plane.centre`. `pixel_size` defaults to the finest voxel size.
PlaneGrid make_centred_grid(const Header& header, Plane plane, std::optional<double> pixel_size);
// A grid along view.curve. A `size` is centred on the curve. Without one, the rows start at its first point, and are as
// long as the data's largest side. `pixel_size` defaults to the finest voxel size.
PlaneGrid make_curved_grid(const View& view, const Header& header, std::optional<double> pixel_size,
                           std::optional<glm::ivec2> size);

// Returns the physical values as float64 with their geometry, using the view's interpolation, slab, frame and channel.
// Samples outside the volume are NaN. With a filter, View::compare selects the original, the result or the difference.
Image sample_plane_values(FigureSource& source, const Figure& figure, const PlaneGrid& grid,
                          const ProgressCallbacks& progress);
// Writes the values as `options.type` (float32 by default), or as CSV if `path` ends in .csv.
void save_plane_values(FigureSource& source, const Figure& figure, const PlaneGrid& grid,
                       const std::filesystem::path& path, WriteOptions options, const ProgressCallbacks& progress);

}  // namespace clearslice
