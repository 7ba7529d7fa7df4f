#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/workspace/view_request.hpp"
#include "core/annotation/scene_image.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/io/reader.hpp"
#include "core/io/writer.hpp"

// Workspace and preset files, as specified in docs/workspaces.md. Error messages start with the file's path.
namespace clearslice {

struct Workspace {
  std::filesystem::path data;  // an absolute path or a sample name; stored relative to the workspace file if possible
  ReadOptions read;
  std::optional<FilterSettings> filter;  // its paths are stored like `data`
  ViewSettings view;                     // from get_view_settings; restored by apply_view_settings
  SceneImageOptions image_options;       // the options of the most recent export
  std::vector<LayerRequest> layers;      // their paths are stored like `data`
  std::optional<FilterSettings> pinned;
  ViewSettings figure;  // the settings in which an exported figure differs from `view`
};

bool is_workspace_path(const std::filesystem::path& path);  // the extension is .json or .clearslice
void save_workspace(const Workspace& workspace, const std::filesystem::path& path, OutputRules rules);
// Does not check that the data exists; is_data_available does.
Workspace open_workspace(const std::filesystem::path& path);
bool is_data_available(const Workspace& workspace);

void save_preset(const FilterSettings& settings, const std::filesystem::path& path, OutputRules rules);
// Also accepts a workspace or an exported PNG, and returns its filter settings.
FilterSettings open_preset(const std::filesystem::path& path);

// Returns the text embedded in an exported PNG: a workspace without paths, "read" and hidden measurements.
std::string serialize_embedded_settings(View view, const std::optional<FilterSettings>& filter,
                                        const SceneImageOptions& options,
                                        const std::optional<FilterSettings>& pinned = {});
// Returns nullopt if the PNG at `path` has no embedded settings.
std::optional<Workspace> read_embedded_settings(const std::filesystem::path& path);
// Applies embedded `settings`, which may come from other data, and skips those that are invalid for `header`.
View apply_compatible_settings(View view, const ViewSettings& settings, const Header& header);

}  // namespace clearslice
