#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/setting_field.hpp"
#include "core/image/header.hpp"

namespace clearslice {

enum class MethodKind { bilateral, bm4d };
constexpr auto get_names(MethodKind) { return std::to_array<std::string_view>({"bilateral", "bm4d"}); }

enum class WindowShape { ball, box };
constexpr auto get_names(WindowShape) { return std::to_array<std::string_view>({"ball", "box"}); }

enum class ChannelMode { joint, separate };
constexpr auto get_names(ChannelMode) { return std::to_array<std::string_view>({"joint", "separate"}); }

enum class Precision { single, double_ };
constexpr auto get_names(Precision) { return std::to_array<std::string_view>({"single", "double"}); }

constexpr int max_iterations = 100;
constexpr int max_radius_2d = 1000;  // pixels of the finest axis
constexpr int max_radius_3d = 100;
constexpr int max_guide_radius = 100;
constexpr double max_strength = 100;
constexpr int default_temporal_radius = 2;  // frames
constexpr int max_temporal_radius = 6;
constexpr int min_noise_region_voxels = 36;

// Voxels that the user has marked as pure noise.
struct NoiseRegion {
  Box box;
  int frame = 0;

  bool operator==(const NoiseRegion&) const = default;
};

// The user's denoising parameters. A sigma has one entry, one for each separate channel, or none if it is unset.
struct FilterSettings {
  std::vector<Length> sigma_space;
  std::vector<double> sigma_range;  // in physical values, unless `is_range_relative`
  std::vector<Length> sigma_guide;
  std::optional<Length> radius;  // if unset, derived from sigma_space
  WindowShape shape = WindowShape::ball;
  int iterations = 1;
  bool per_slice = false;
  std::optional<ChannelMode> channels;  // if unset, derived from Header::kind
  Precision precision = Precision::single;
  std::optional<double> mask_value;  // physical; a voxel with this value in every channel is invalid

  bool is_range_relative = false;  // sigma_range is in units of the local noise deviation
  double strength = 1;             // multiplies the noise level, and so sigma_range
  // At most one of the next three replaces or anchors the blind noise estimate.
  std::optional<double> noise_sigma;  // of white noise, in physical values
  std::filesystem::path noise_model;  // a file that holds a NoiseModel
  std::optional<NoiseRegion> noise_region;
  std::filesystem::path mask;   // an image whose zeros mark invalid voxels
  std::filesystem::path guide;  // an image for the range weights, in whose units sigma_range is
  bool temporal = false;
  bool remove_outliers = false;
  MethodKind method = MethodKind::bilateral;  // the other method's parameters are kept, and have no effect

  bool operator==(const FilterSettings&) const = default;
};

// The members of FilterSettings that name a file.
inline constexpr std::array filter_path_members{&FilterSettings::noise_model, &FilterSettings::mask,
                                                &FilterSettings::guide};

bool has_paths(const FilterSettings& settings);
FilterSettings remove_paths(FilterSettings settings);

// Unsets noise_sigma, noise_model and noise_region, so that the noise is estimated blind.
void clear_noise_source(FilterSettings& settings);

// Unsets the members that tuning chooses: the sigmas and mask_value.
void clear_tuned_settings(FilterSettings& settings);

using FilterField = SettingField<FilterSettings>;

std::span<const FilterField> get_filter_fields();
const FilterField& get_filter_field(std::string_view key);

// Whether `field` affects the result of `method`.
bool is_used_by(const FilterField& field, MethodKind method);

// The settings that have an effect and differ from the defaults, as command-line options that are quoted for a POSIX
// shell.
std::string to_flags(const FilterSettings& settings);

// `settings` with each path replaced by a placeholder, for text that is stored in an output: paths can identify people.
FilterSettings redact_paths(FilterSettings settings);

// Whether the method works in units of the local noise deviation.
bool is_relative_to_noise(const FilterSettings& settings);

// Whether make_method needs a NoiseModel for `settings`.
bool needs_noise_model(const FilterSettings& settings);

// The entry of a sigma for channel `index`: its only one, that channel's own, or 0 if it is unset.
template <class T>
T get_group_entry(const std::vector<T>& list, int index) {
  return list.empty() ? T{} : list[list.size() == 1 ? 0 : index];
}

// Whether the method is the bilateral filter, and sigma_space or sigma_range is unset.
bool needs_tuning(const FilterSettings& settings);

// The radius in pixels if settings.radius is unset.
double compute_default_radius(double sigma_space_pixels);

// The floating-point encoding that holds a result for `source` without rounding.
Encoding get_unrounded_encoding(const Encoding& source, Precision precision);

ChannelMode get_channel_mode(const FilterSettings& settings, const Header& header);
bool is_filtered_along_z(const FilterSettings& settings, const Header& header);

// The number of frames before and after a frame that contribute to it.
int get_temporal_radius(const FilterSettings& settings, const Header& header);

// Throws UsageError for options that exclude each other, a noise region outside the data, or a sigma with neither one
// entry nor one for each separate channel.
void check_settings(const FilterSettings& settings, const Header& header);

}  // namespace clearslice
