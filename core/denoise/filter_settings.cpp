#include "core/denoise/filter_settings.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"

namespace clearslice {
namespace {

void parse_value(Length& value, std::string_view text) { value = parse_length(text); }
void parse_value(bool& value, std::string_view text) { value = parse_bool(text); }
void parse_value(double& value, std::string_view text) {
  value = parse_number(text);
  if (value < 0) throw UsageError("'{}' is negative", text);
}
void parse_value(int& iterations, std::string_view text) {
  iterations = parse_integer(text);
  if (iterations < 1 || iterations > max_iterations)
    throw UsageError("'{}' is not in the range 1 to {}", text, max_iterations);
}
void parse_value(std::filesystem::path& path, std::string_view text) { path = text; }
void parse_value(NoiseRegion& region, std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  region.box = parse_box(parts.size() == 4 ? text.substr(0, text.rfind(',')) : text);
  region.frame = parts.size() == 4 ? parse_integer(parts[3]) : 0;
  if (region.frame < 0) throw UsageError("frame {} is negative", region.frame);
}
template <class Enum>
  requires std::is_enum_v<Enum>
void parse_value(Enum& value, std::string_view text) {
  value = parse_name<Enum>(text);
}
template <class T>
void parse_value(std::optional<T>& value, std::string_view text) {
  if (!text.empty()) parse_value(value.emplace(), text);
}
template <class T>
void parse_value(std::vector<T>& values, std::string_view text) {
  for (const std::string_view entry : split(text, ',')) parse_value(values.emplace_back(), entry);
}

std::string format_value(const Length& value) { return to_string(value); }
std::string format_value(const std::filesystem::path& path) { return path.string(); }
std::string format_value(const NoiseRegion& region) {
  return format_box(region.box) + (region.frame == 0 ? "" : std::format(",{}", region.frame));
}
template <class T>
std::string format_value(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(to_name(value));
  } else {
    return to_text(value);
  }
}
template <class T>
std::string format_value(const std::optional<T>& value) {
  return value ? format_value(*value) : "";
}
template <class T>
std::string format_value(const std::vector<T>& values) {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), [](const T& value) { return format_value(value); });
  return join(texts, ",");
}

// Removes the unit of a relative sigma range from the end of `entry`, and returns whether there was one.
bool remove_sigma_unit(std::string_view& entry) {
  for (const std::string_view unit : {"sigma", "σ", "Σ"}) {
    if (!to_lower(entry).ends_with(unit)) continue;
    entry = trim(entry.substr(0, entry.size() - unit.size()));
    return true;
  }
  return false;
}

void parse_sigma_range(FilterSettings& settings, std::string_view text) {
  std::vector<double> values;
  std::size_t relative_count = 0;
  for (std::string_view entry : split(text, ',')) {
    relative_count += remove_sigma_unit(entry);
    parse_value(values.emplace_back(), entry);
  }
  if (relative_count != 0 && relative_count != values.size())
    throw UsageError("'{}' mixes units; either every entry or none has the unit sigma", text);
  settings.sigma_range = std::move(values);
  settings.is_range_relative = relative_count > 0;
}

std::string format_sigma_range(const FilterSettings& settings) {
  if (!settings.is_range_relative || settings.sigma_range.empty()) return format_value(settings.sigma_range);
  return join(settings.sigma_range, "sigma,") + "sigma";
}

void check_noise_region(const NoiseRegion& region, const Header& header) {
  const Box box = resolve_box(region.box, header.size, "noise region");
  if (region.frame < 0 || region.frame >= header.frame_count)
    throw UsageError("the noise region's frame {} is outside the data, which has frames 0 to {}", region.frame,
                     header.frame_count - 1);
  if (box.get_voxel_count() < min_noise_region_voxels) {
    throw UsageError("noise region {} has {} voxels, expected at least {}", format_value(region), box.get_voxel_count(),
                     min_noise_region_voxels);
  }
}

template <auto member>
constexpr FilterField make_field(const char* key, const char* label, const char* syntax, const char* help) {
  const auto parse = [](FilterSettings& settings, std::string_view text) {
    std::remove_reference_t<decltype(settings.*member)> value{};
    parse_value(value, text);
    settings.*member = std::move(value);
  };
  return {key,  label, syntax,
          help, parse, [](const FilterSettings& settings) { return format_value(settings.*member); }};
}

constexpr std::array fields{
    FilterField{"method", "Method", "bilateral|bm4d",
                "The bilateral filter is instant. BM4D (BM3D on images) is slower, keeps more detail, and has only "
                "Strength to set",
                [](FilterSettings& settings, std::string_view text) {
                  settings.method = normalize_keyword(text) == "bm3d" ? MethodKind::bm4d : parse_name<MethodKind>(text);
                },
                [](const FilterSettings& settings) { return format_value(settings.method); }},
    make_field<&FilterSettings::sigma_space>(
        "sigma-space", "Sigma space", "LENGTH",
        "How far the smoothing reaches, in pixels of the finest axis or with a unit (1.5mm, 2um)"),
    FilterField{"sigma-range", "Sigma range", "VALUE",
                "Differences well below this are smoothed as noise; those well above are kept as edges. In the data's "
                "units, or in local noise deviations (2.5sigma)",
                parse_sigma_range, format_sigma_range},
    make_field<&FilterSettings::sigma_guide>(
        "sigma-guide", "Sigma guide", "LENGTH",
        "Judges edges on a copy blurred by this length, which helps in strong noise; 0 is off"),
    make_field<&FilterSettings::radius>("radius", "Radius", "LENGTH",
                                        "Where the neighbourhood ends; by default 2.5 times sigma space, rounded up"),
    make_field<&FilterSettings::shape>("shape", "Shape", "ball|box",
                                       "Whether the radius limits the distance (ball) or each axis (box)"),
    make_field<&FilterSettings::iterations>("iterations", "Iterations", "N", "How many times the filter is applied"),
    make_field<&FilterSettings::per_slice>("per-slice", "Per slice", "", "Filters each stored slice on its own, in 2D"),
    make_field<&FilterSettings::channels>(
        "channels", "Channels", "joint|separate",
        "One weight for all channels (colour, vectors), or each on its own, where sigmas may be comma lists"),
    make_field<&FilterSettings::precision>("precision", "Precision", "single|double",
                                           "Double forces 64-bit arithmetic, which data that needs it gets anyway"),
    FilterField{"mask-value", "Mask value", "VALUE",
                "Voxels with this value in every channel are left unchanged and have no weight, as NaN is",
                [](FilterSettings& settings, std::string_view text) {
                  settings.mask_value = text.empty() ? std::nullopt : std::optional(parse_number(text));
                },
                [](const FilterSettings& settings) { return format_value(settings.mask_value); }},
    FilterField{"strength", "Strength", "FACTOR",
                "Multiplies the noise level: above 1 smooths more, and 0 returns the input",
                [](FilterSettings& settings, std::string_view text) {
                  settings.strength = parse_in_range(text, 0, max_strength);
                },
                [](const FilterSettings& settings) { return format_value(settings.strength); }},
    make_field<&FilterSettings::noise_sigma>(
        "noise-sigma", "Known noise", "VALUE",
        "The standard deviation of white noise, in the data's units, in place of the estimate"),
    make_field<&FilterSettings::noise_model>("noise-model", "Noise model", "PATH",
                                             "A JSON file from the noise command, in place of the estimate"),
    make_field<&FilterSettings::noise_region>(
        "noise-region", "Noise region", "X0:X1,Y0:Y1,Z0:Z1[,FRAME]",
        "Half-open voxel indices of a flat region, in which the noise is measured"),
    make_field<&FilterSettings::mask>(
        "mask", "Mask", "PATH",
        "An image, aligned by world coordinates, whose zeros mark voxels that are left unchanged and have no weight"),
    make_field<&FilterSettings::guide>(
        "guide", "Guide", "PATH",
        "An image, aligned by world coordinates, on which edges are judged; sigma range is in its units"),
    make_field<&FilterSettings::temporal>("temporal", "Temporal", "", "Adjacent frames of a series contribute too"),
    make_field<&FilterSettings::remove_outliers>(
        "remove-outliers", "Remove outliers", "",
        "First replaces isolated voxels that the noise model cannot explain, such as hot pixels"),
};

}  // namespace

std::span<const FilterField> get_filter_fields() { return fields; }

const FilterField& get_filter_field(std::string_view key) { return find_field(get_filter_fields(), key); }

bool is_used_by(const FilterField& field, MethodKind method) {
  constexpr auto bilateral_keys = std::to_array<std::string_view>(
      {"sigma-space", "sigma-range", "sigma-guide", "radius", "shape", "iterations", "guide"});
  return method == MethodKind::bilateral || !std::ranges::contains(bilateral_keys, field.key);
}

std::string to_flags(const FilterSettings& settings) {
  std::vector<std::string> words;
  for (const FilterField& field : fields) {
    const std::string text = field.print(settings);
    if (text == field.print({}) || !is_used_by(field, settings.method)) continue;
    words.push_back(std::format("--{}", field.key));
    const std::string_view syntax = field.syntax;
    if (!syntax.empty()) words.push_back(syntax == "PATH" ? quote_path(text) : quote_argument(text));
  }
  return join(words, " ");
}

bool has_paths(const FilterSettings& settings) {
  return std::ranges::any_of(filter_path_members, [&](auto member) { return !(settings.*member).empty(); });
}

FilterSettings remove_paths(FilterSettings settings) {
  for (const auto member : filter_path_members) (settings.*member).clear();
  return settings;
}

FilterSettings redact_paths(FilterSettings settings) {
  for (const auto member : filter_path_members) {
    if (!(settings.*member).empty()) settings.*member = "PATH";
  }
  return settings;
}

void clear_noise_source(FilterSettings& settings) {
  settings.noise_sigma.reset();
  settings.noise_model.clear();
  settings.noise_region.reset();
}

void clear_tuned_settings(FilterSettings& settings) {
  settings.sigma_space.clear();
  settings.sigma_range.clear();
  settings.sigma_guide.clear();
  settings.is_range_relative = false;
  settings.mask_value.reset();
}

bool is_relative_to_noise(const FilterSettings& settings) {
  return settings.is_range_relative || settings.method == MethodKind::bm4d;
}

bool needs_noise_model(const FilterSettings& settings) {
  return is_relative_to_noise(settings) || settings.remove_outliers;
}

bool needs_tuning(const FilterSettings& settings) {
  return settings.method == MethodKind::bilateral && (settings.sigma_space.empty() || settings.sigma_range.empty());
}

double compute_default_radius(double sigma_space_pixels) {
  return std::max(0.0, std::ceil(2.5 * sigma_space_pixels - 1e-4));
}

Encoding get_unrounded_encoding(const Encoding& source, Precision precision) {
  const bool is_single = is_exact_in_float(source.type) && precision == Precision::single;
  return source.recode(is_single ? VoxelType::float32 : VoxelType::float64);
}

ChannelMode get_channel_mode(const FilterSettings& settings, const Header& header) {
  return settings.channels.value_or(header.kind == ChannelKind::separate ? ChannelMode::separate : ChannelMode::joint);
}

bool is_filtered_along_z(const FilterSettings& settings, const Header& header) {
  return header.is_volume() && !settings.per_slice;
}

// In a 2D series, BM4D's blocks extend over time, so its search needs more frames.
int get_temporal_radius(const FilterSettings& settings, const Header& header) {
  if (!settings.temporal) return 0;
  return settings.method == MethodKind::bm4d && !header.is_volume() ? max_temporal_radius : default_temporal_radius;
}

void check_settings(const FilterSettings& settings, const Header& header) {
  if (settings.noise_sigma.has_value() + !settings.noise_model.empty() + settings.noise_region.has_value() > 1)
    throw UsageError("a noise sigma, a noise model and a noise region are mutually exclusive");
  if (!settings.guide.empty() && settings.method != MethodKind::bilateral)
    throw UsageError("a guide image needs the bilateral method, but the method is {}", to_name(settings.method));
  if (!settings.guide.empty() && settings.temporal)
    throw UsageError("a guide image and temporal filtering are mutually exclusive");
  if (!settings.guide.empty() && settings.is_range_relative) {
    throw UsageError("sigma range {} is relative to the noise, but with a guide image it must be in the guide's units",
                     format_sigma_range(settings));
  }
  if (settings.temporal && header.frame_count < 2)
    throw UsageError({Remedy::Kind::set_axes}, "temporal filtering needs at least 2 frames, but the data has 1");
  if (settings.noise_region) check_noise_region(*settings.noise_region, header);
  if (settings.method != MethodKind::bilateral) return;
  for (const std::size_t entry_count :
       {settings.sigma_space.size(), settings.sigma_range.size(), settings.sigma_guide.size()}) {
    if (entry_count <= 1) continue;
    if (std::cmp_not_equal(entry_count, header.count_signal_channels())) {
      throw UsageError("a sigma lists {} values, but the data has {} channel{}; write decimals with a point",
                       entry_count, header.count_signal_channels(), header.count_signal_channels() == 1 ? "" : "s");
    }
    if (get_channel_mode(settings, header) == ChannelMode::joint) {
      throw UsageError({Remedy::Kind::separate_channels}, "a sigma lists {} values, but joint channels take one",
                       entry_count);
    }
  }
}

}  // namespace clearslice
