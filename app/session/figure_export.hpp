#pragma once

#include <optional>
#include <string>

#include "app/export/sweep.hpp"
#include "app/session/session.hpp"

// Image export of the active document. It uses the same code as `clearslice render`, on a separate back end.
namespace clearslice {

std::shared_ptr<FigureSource> make_figure_source(const Document& document, const Preview& preview);

// Saves the panes at their current size, under an unused name in the last used directory.
void save_screenshot(Session& session);

// Copies the panes at their current size, without the crosshair.
void copy_picture(Session& session);
// Renders `figure` to the first unused name clearslice-NNN.png in `directory`, and returns that path.
std::filesystem::path save_numbered_figure(FigureSource& source, const Figure& figure,
                                           const std::filesystem::path& directory, const ProgressCallbacks& progress);

// The options chosen in the export dialog.
struct ExportRequest {
  enum class Kind { figure, window, plane_values, sweep };

  Kind kind = Kind::figure;
  Figure figure;
  Sweep sweep;
  bool shows_names = false;  // whether a window capture includes file names
  std::string extension = "png";
};

glm::ivec2 compute_export_size(const ExportRequest& request,
                               const Header& header);  // throws UsageError for an invalid size
void prompt_and_export(Session& session, const ExportRequest& request);

}  // namespace clearslice
