#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/progress.hpp"
#include "core/render/view.hpp"

namespace clearslice {

class VolumeSource;

// Pairs of a view field's key and its value as text. Fields that are not listed keep their values.
using ViewSettings = std::vector<std::pair<std::string, std::string>>;

ViewSettings get_view_settings(const View& view);  // lists every field

// A layer's path, and the settings that differ from its defaults, by the keys of get_layer_fields.
struct LayerRequest {
  std::filesystem::path path;
  ViewSettings settings;

  bool operator==(const LayerRequest&) const = default;
};
LayerRequest make_layer_request(const LayerView& layer);  // lists every field

// Opens a layer of `source`. Throws Error if it cannot be read or does not overlap the data.
LayerView open_requested_layer(VolumeSource& source, const LayerRequest& request, const ProgressCallbacks& progress);

// xy, xz and yz are the planes of the voxel grid, regardless of their world orientation.
enum class PlaneName { axial, coronal, sagittal, xy, xz, yz };
constexpr auto get_names(PlaneName) {
  return std::to_array<std::string_view>({"axial", "coronal", "sagittal", "xy", "xz", "yz"});
}

// The view options of a command line, which are parsed before the image is opened.
struct ViewRequest {
  ViewSettings settings;
  std::optional<PlaneName> plane;
  std::optional<int> index;  // slice index along the voxel axis closest to the plane's normal
  std::optional<glm::dvec3> centre;
  std::optional<glm::dvec3> right;
  std::optional<glm::dvec3> down;
  std::vector<LayerRequest> layers;  // apply_view_request does not open them

  bool has_plane() const { return plane || index || centre || right || down; }
  bool has_setting(std::string_view key) const;
};

// Returns `view` with `settings` applied. Throws UsageError if a setting is malformed or invalid for `header`.
View apply_view_settings(View view, const ViewSettings& settings, const Header& header);

// Like apply_view_settings, plus the implied settings: a requested plane becomes the single pane unless a layout is
// given, a selected channel uses its own range, and a given range applies to all channels. `frame` is any frame of the
// image.
View apply_view_request(View view, const ViewRequest& request, const Header& header, const VolumeView& frame);

}  // namespace clearslice
