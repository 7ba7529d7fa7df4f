#pragma once

#include <filesystem>
#include <memory>

#include "app/cli/filter_options.hpp"
#include "app/export/figure.hpp"
#include "app/workspace/workspace.hpp"

namespace clearslice::cli {

// The options that the `slice` and `render` commands share.
struct FigureRequest {
  std::filesystem::path input;  // a dataset or a workspace
  std::filesystem::path output;
  ReadOptions read;
  FilterRequest filter;
  std::optional<FilterSettings> pinned;
  ViewRequest view;
  std::optional<double> pixel_size;  // in world units
  DeviceChoice device;
  std::size_t memory_bytes = 0;
  WriteOptions write;
};

// The options write to `request`, which must outlive them. The last group is "Run".
std::vector<OptionGroup> make_figure_options(FigureRequest& request, const char* output_help);

struct OpenedFigure {
  Workspace workspace;  // as stored, with the command line's read options applied
  std::unique_ptr<FigureSource> source;
  Figure figure;
  OutputRules rules;
};

// Opens the input and applies `request` on top of the workspace or the defaults. Prints automatically selected sigmas.
// With `needs_display_defaults`, it samples voxels for the default range and opacity.
OpenedFigure open_figure(const FigureRequest& request, bool needs_display_defaults, const ProgressCallbacks& progress);

}  // namespace clearslice::cli
