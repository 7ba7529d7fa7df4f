#pragma once

#include <filesystem>
#include <optional>

#include "app/export/figure_source.hpp"
#include "core/annotation/scene_image.hpp"
#include "core/io/writer.hpp"

// The viewer and the command line both export through these functions, so that their pixels are identical.
namespace clearslice {

// Everything that determines an exported image, except the data. For one pane, set `view.layout` to `single`.
struct Figure {
  View view;
  std::optional<FilterSettings> filter;  // has both sigmas; nullopt shows the original
  SceneImageOptions image_options;       // compute_figure_size replaces a side of 0
  std::optional<FilterSettings> pinned;  // with `filter`, its result replaces the original in comparisons
};

// Returns `requested_size` with a side of 0 derived from the panes' aspect ratio. If both sides are 0, a single pane
// gets an integer number of pixels per voxel. Throws UsageError if a side exceeds the maximum image size.
glm::ivec2 compute_figure_size(const Figure& figure, const Header& header, glm::ivec2 requested_size);
// Like compute_figure_size, for one pane of `pane_size` pixels or its copies in a comparison. With `allows_enlarging`,
// a small pane is scaled up by an integer factor so that overlays fit.
glm::ivec2 compute_single_pane_size(const Figure& figure, glm::dvec2 pane_size, glm::ivec2 requested_size,
                                    bool allows_enlarging);
int convert_millimetres_to_pixels(double millimetres, double dpi);

FigureSource::SceneRequest make_scene_request(const Figure& figure, const Header& header, std::vector<Pane> panes);
// Appends the parts of the measurements' boxes that `boxes` does not cover.
void append_measured_boxes(const View& view, const Header& header, std::vector<Box>& boxes);

// Returns an RGBA image.
Image draw_figure(FigureSource& source, const Figure& figure, const ProgressCallbacks& progress);
// Like draw_figure, but scaled down to fit `max_size`, with the overlays scaled by the same factor.
Image draw_figure_preview(FigureSource& source, const Figure& figure, glm::ivec2 max_size,
                          const ProgressCallbacks& progress);

// Writes PNG, JPEG, TIFF, SVG or PDF, depending on the extension. A PNG embeds the settings, but not the data's name or
// path.
void save_figure(FigureSource& source, const Figure& figure, const std::filesystem::path& path, OutputRules rules,
                 const ProgressCallbacks& progress);
// Like save_figure, for an RGBA `image` that is already rendered, such as a screenshot of the window. All of it stays
// pixels in an SVG or PDF file.
void save_figure_image(const Image& image, const Figure& figure, const std::filesystem::path& path, OutputRules rules);

// Throws UsageError if the extension of `path` is not an image format that supports `options`.
void check_image_path(const std::filesystem::path& path, const SceneImageOptions& options);

// Throws the error that creating `path` would throw, so that callers fail before rendering.
void check_output_path(const std::filesystem::path& path, const OutputRules& rules);

// Returns `rules` with the files of `source` and its layers added to `inputs`, so that they cannot be overwritten.
OutputRules protect_inputs(const FigureSource& source, OutputRules rules);

// Like protect_inputs, for the mask, the guide and the noise model of `filter`. It opens them to list their files.
OutputRules protect_filter_inputs(const FilterSettings& filter, OutputRules rules);

}  // namespace clearslice
