#include "app/cli/reports.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <utility>

#include "app/cli/remedies.hpp"
#include "core/analysis/measure.hpp"
#include "core/base/text.hpp"
#include "core/denoise/job_planning.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "pipeline/noise_model_file.hpp"

namespace clearslice::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Vector>
auto to_array(const Vector& vector) {
  return std::array{vector.x + 0, vector.y + 0, vector.z + 0};  // adding 0 converts -0.0 to 0.0
}

// Replaces invalid UTF-8, which file names and series descriptions may contain.
void print_json(const Json& json) { std::println("{}", json.dump(2, ' ', false, Json::error_handler_t::replace)); }

std::array<double, 2> get_physical_padding(const Encoding& encoding) {
  const Padding padding = encoding.recode(VoxelType::float64).padding;
  return {padding.min, padding.max};
}

Json make_info_json(const DatasetInfo& info, const ValueSummary& values, const std::vector<Probe>& probes) {
  const Header& header = info.header;
  const Geometry& geometry = header.geometry;
  const auto make_nullable = [](bool has_value, const Json& value) { return has_value ? value : Json(); };
  Json json;
  json["format"] = info.format;
  json["size"] = to_array(header.size);
  json["channels"] = header.channel_count;
  json["frames"] = header.frame_count;
  json["type"] = to_name(header.encoding.type);
  json["slope"] = header.encoding.slope;
  json["intercept"] = header.encoding.intercept;
  json["kind"] = to_name(header.kind);
  json["alpha"] = header.has_alpha();
  json["channel_names"] = header.channel_names;
  json["spacing"] = make_nullable(io::has_spacing(geometry), to_array(geometry.spacing));
  json["unit"] = make_nullable(geometry.unit != LengthUnit::none, to_name(geometry.unit));
  json["origin"] = to_array(geometry.to_world({0, 0, 0}));
  json["direction"] =
      std::array{to_array(geometry.direction[0]), to_array(geometry.direction[1]), to_array(geometry.direction[2])};
  json["patient"] = geometry.is_patient_space;
  json["slice_positions"] = make_nullable(!geometry.slice_positions.empty(), geometry.slice_positions);
  json["seconds_per_frame"] = make_nullable(header.seconds_per_frame > 0, header.seconds_per_frame);
  const auto add_statistics = [&](Json& object, const Statistics& summary) {
    object["min"] = make_nullable(summary.finite_count > 0, summary.min);
    object["max"] = make_nullable(summary.finite_count > 0, summary.max);
    object["mean"] = make_nullable(summary.finite_count > 0, summary.mean);
  };
  add_statistics(json, values.finite);
  json["padding"] = make_nullable(header.encoding.padding.is_set(), get_physical_padding(header.encoding));
  json["valid"]["count"] = values.valid.finite_count;
  add_statistics(json["valid"], values.valid);
  json["probes"] = json["series"] = json["levels"] = Json::array();
  json["chunk_size"] = make_nullable(info.is_chunked(), to_array(info.chunk_size));
  for (const ReducedLevel& level : info.levels) json["levels"].push_back(to_array(level.size));
  for (const Probe& probe : probes) {
    Json& entry = json["probes"].emplace_back();
    entry["index"] = to_array(probe.index);
    entry["value"] = probe.values;
    entry["lps"] = make_nullable(geometry.is_patient_space, to_array(geometry.to_world(probe.index)));
  }
  for (const Series& series : info.series) {
    Json& entry = json["series"].emplace_back();
    entry["number"] = series.number;
    entry["id"] = series.id;
    entry["name"] = series.name;
    entry["description"] = series.description;
    entry["described"] = series.number == info.selected_series_number;
  }
  return json;
}

template <class... Args>
void print_field(std::string_view label, std::format_string<Args...> format, Args&&... args) {
  std::println("{:<10}{}", label, std::format(format, std::forward<Args>(args)...));
}

void print_geometry(const Header& header) {
  const Geometry& geometry = header.geometry;
  const auto spacing = to_array(geometry.spacing);
  if (io::has_spacing(geometry)) {
    print_field("Spacing", "{} {}{}", join(std::span(spacing).first(header.is_volume() ? 3 : 2), " x ", "{:g}"),
                geometry.unit == LengthUnit::none ? "(no unit)" : to_name(geometry.unit),
                geometry.slice_positions.empty() ? "" : ", with uneven gaps along z");
  }
  if (!geometry.is_patient_space) return;
  print_field("Origin", "LPS {} mm; the axes run towards {}",
              join(to_array(geometry.to_world({0, 0, 0})), ", ", "{:g}"), io::get_orientation_code(geometry.direction));
}

std::string format_correlation(double correlation) {
  return std::format("{:.2f}", std::round(correlation * 100) / 100 + 0);  // adding 0 converts -0.0 to 0.0
}

void print_channel_noise(const ChannelNoise& noise, const Header& header) {
  if (noise.sigma == 0) return print_field("Deviation", "0: no noise was found");
  const char* const unit = header.is_hounsfield ? " HU" : "";
  print_field("Deviation", "{}{}", format_short_number(noise.sigma), unit);
  // The curve is extrapolated beyond the data, and may leave the range of the voxel type.
  const auto [lowest, highest] = get_physical_range(header.encoding);
  const auto clamp_knot = [&](const Curve::Knot& knot) {
    const double value = std::clamp(knot.x, lowest, highest);
    return Curve::Knot{value, noise.sigma_curve.evaluate(value)};
  };
  const auto [min, max] =
      std::ranges::minmax(noise.sigma_curve.knots | std::views::transform(clamp_knot), {}, &Curve::Knot::y);
  if (min.y == max.y) {
    print_field("Signal", "the deviation is the same at every value");
  } else {
    print_field("Signal", "the deviation ranges from {} at the value {} to {} at {}", format_short_number(min.y),
                format_short_number(min.x), format_short_number(max.y), format_short_number(max.x));
  }
  if (noise.photon_step > 0)
    print_field("Photons", "they are sparse, and each adds about {}", format_short_number(noise.photon_step));
  print_field("Spectrum", "neighbours correlate by {} along x and {} along y{}",
              format_correlation(compute_neighbour_correlation(noise.spectrum, 0)),
              format_correlation(compute_neighbour_correlation(noise.spectrum, 1)),
              header.is_volume() ? ", and slices by " + format_correlation(noise.slice_correlation) : "");
}

void print_level_range(std::string_view label, double min, double max) {
  if (min == max) return print_field(label, "the level is constant");
  print_field(label, "the level ranges from {:.3g} to {:.3g} times the deviation", min, max);
}

// Has the keys and texts of a preset's "filter" section, but numbers and switches have their JSON types.
Json make_settings_json(const FilterSettings& settings) {
  Json json = Json::object();
  for (const FilterField& field : get_filter_fields()) {
    const std::string text = field.print(settings);
    if (text.empty()) continue;
    const std::string_view syntax = field.syntax;
    const bool is_literal = syntax.empty() || (syntax != "PATH" && to_number(text));
    json[field.key] = is_literal ? Json::parse(text) : Json(text);
  }
  return json;
}

}  // namespace

void print_info(const DatasetInfo& info, const ValueSummary& values, const std::vector<Probe>& probes, bool as_json) {
  if (as_json) return print_json(make_info_json(info, values, probes));
  const Header& header = info.header;
  print_field("Format", "{}", info.format);
  print_field("Size", "{}", join(to_array(header.size), " x "));
  if (header.channel_count > 1) {
    print_field("Channels", "{}, {}{}{}{}", header.channel_count, to_name(header.kind),
                header.has_alpha() ? " with alpha" : "", header.channel_names.empty() ? "" : ": ",
                join(header.channel_names, ", "));
  }
  if (header.frame_count > 1) {
    print_field("Frames", "{}{}", header.frame_count,
                header.seconds_per_frame > 0 ? std::format(", {:g} s apart", header.seconds_per_frame) : "");
  }
  const Encoding& encoding = header.encoding;
  print_field(
      "Type", "{}{}", to_name(encoding.type),
      encoding.is_unscaled() ? "" : std::format(", slope {:g}, intercept {:g}", encoding.slope, encoding.intercept));
  print_geometry(header);
  if (info.is_chunked()) print_field("Chunks", "{}", join(to_array(info.chunk_size), " x "));
  for (const ReducedLevel& level : info.levels)
    print_field(&level == info.levels.data() ? "Levels" : "", "{}", join(to_array(level.size), " x "));
  for (const auto& path : info.label_paths) print_field("Labels", "{}", to_single_line(path.string()));
  const Statistics& valid = values.valid;
  const char* label = "Values";
  if (valid.finite_count > 0) {
    print_field(std::exchange(label, ""), "{:g} to {:g}, mean {:g}{}", valid.min, valid.max, valid.mean,
                header.frame_count > 1 ? ", in the first frame" : "");
  }
  if (const std::int64_t count = count_voxels(header.size) * header.channel_count - values.finite.finite_count;
      count > 0)
    print_field(std::exchange(label, ""), "{} are NaN or infinite", count);
  if (const std::int64_t count = values.finite.finite_count - valid.finite_count; count > 0)
    print_field(label, "{} are {} and are not counted", count, encoding.padding.is_set() ? "padding" : "transparent");
  for (const Probe& probe : probes) {
    print_field("At", "{}: {}{}", join(to_array(probe.index), ","), join(probe.values, ", ", "{:.9g}"),
                header.geometry.is_patient_space
                    ? std::format(" (LPS {} mm)", join(to_array(header.geometry.to_world(probe.index)), ", ", "{:g}"))
                    : "");
  }
  for (const Series& series : info.series) {
    print_field(series.number == 1 ? "Series" : "", "{}: {} [{}]{}", series.number, series.description, series.id,
                series.number == info.selected_series_number ? ", described above" : "");
  }
}

void print_noise_model(const NoiseModel& model, const Header& header, bool as_json) {
  if (as_json) return std::print("{}", serialize_noise_model(model));
  const int channel_count = static_cast<int>(model.channels.size());
  for (int channel = 0; channel < channel_count; ++channel) {
    if (channel_count > 1) print_field("Channel", "{}", get_channel_name(header, channel));
    print_channel_noise(model.channels[channel], header);
    if (channel_count > 1) std::println();
  }
  if (!model.channel_correlations.empty()) {
    const glm::dmat4 matrix = model.compute_correlation_matrix();
    const char* label = "Channels";
    for (int a = 1; a < channel_count; ++a) {
      for (int b = 0; b < a; ++b) {
        print_field(std::exchange(label, ""), "{} and {} correlate by {}", get_channel_name(header, b),
                    get_channel_name(header, a), format_correlation(matrix[a][b]));
      }
    }
  } else if (channel_count > 1) {
    print_field("Channels", "modelled as independent");
  }
  if (header.frame_count > 1) {
    const auto [min, max] = std::ranges::minmax(model.frame_levels.knots, {}, &Curve::Knot::y);
    print_level_range("Frames", min.y, max.y);
  }
  const LevelGrid& grid = model.position_levels;
  const auto [min_step, max_step] = std::ranges::minmax(std::span(grid.steps).first(count_voxels(grid.size)));
  print_level_range("Position", std::exp2(min_step / LevelGrid::steps_per_octave),
                    std::exp2(max_step / LevelGrid::steps_per_octave));
}

void print_threshold(const ThresholdOutcome& outcome, const std::optional<FilterSettings>& settings,
                     const Header& header, bool as_json) {
  ThresholdSummary total;
  for (const ThresholdSummary& frame : outcome.frames) total += frame;
  const double mean_volume = total.volume / static_cast<double>(outcome.frames.size());
  const std::string unit = get_world_unit_name(header.geometry) + (header.is_volume() ? "^3" : "^2");
  if (!as_json) {
    if (settings) std::println("settings  {}", to_flags(*settings));
    return std::println("level     {}\nfraction  {:.6g}\n{:9} {:.6g} {}{}", to_text(outcome.level),
                        total.get_fraction(), header.is_volume() ? "volume" : "area", mean_volume, unit,
                        header.frame_count > 1 ? ", the mean of the frames" : "");
  }
  Json report{{"level", outcome.level},
              {"fraction", total.get_fraction()},
              {"voxels", total.voxel_count},
              {"volume", mean_volume},
              {"unit", unit},
              {"settings", settings ? Json(to_flags(*settings)) : Json()}};
  for (const ThresholdSummary& frame : outcome.frames)
    report["frames"].push_back({{"fraction", frame.get_fraction()}, {"volume", frame.volume}});
  print_json(report);
}

void print_outcomes(const std::vector<FileOutcome>& outcomes, bool as_json) {
  using enum FileOutcome::Status;
  const auto count_status = [&](FileOutcome::Status status) {
    return std::ranges::count(outcomes, status, &FileOutcome::status);
  };
  if (!as_json)
    return std::println("{} filtered, {} skipped, {} failed", count_status(filtered), count_status(skipped),
                        count_status(failed));
  Json summary;
  for (const auto status : {filtered, skipped, failed}) summary[to_name(status)] = count_status(status);
  summary["files"] = Json::array();
  for (const FileOutcome& outcome : outcomes) {
    Json& entry = summary["files"].emplace_back();
    entry["input"] = outcome.input.string();
    entry["output"] = outcome.output.string();
    entry["status"] = to_name(outcome.status);
    if (outcome.status == failed) {
      entry["error"] = append_advice(outcome.error, outcome.remedy);
      continue;
    }
    entry["settings"] = to_flags(outcome.settings);
    entry["options"] = make_settings_json(outcome.settings);
    entry["noise"] = outcome.noise_sigmas.empty() ? Json() : Json{{"sigma", outcome.noise_sigmas}};
  }
  print_json(summary);
}

}  // namespace clearslice::cli
