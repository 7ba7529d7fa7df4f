#include "pipeline/noise_model_file.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace clearslice {
namespace {

using Json = nlohmann::ordered_json;

constexpr int noise_format_version = 1;
constexpr std::uintmax_t max_noise_file_bytes = 16 << 20;
constexpr double max_finite = std::numeric_limits<double>::max();
constexpr std::size_t unlimited_length = std::numeric_limits<std::size_t>::max();

Json serialize_curve(const Curve& curve) {
  Json knots = Json::array();
  for (const auto& [x, y] : curve.knots) knots.push_back(Json::array({x, y}));
  return knots;
}

// In the following functions, `key` names `value` in error messages.
void check_object(const Json& value, std::string_view key, std::initializer_list<std::string_view> allowed_keys) {
  if (!value.is_object()) throw Error("{} has JSON type {}, expected object", key, value.type_name());
  for (const auto& item : value.items()) {
    if (!std::ranges::contains(allowed_keys, item.key()))
      throw Error("the key \"{}\" is not one of {}", item.key(), join(allowed_keys, ", "));
  }
}

void check_array(const Json& value, std::string_view key, std::size_t min_length, std::size_t max_length) {
  if (!value.is_array()) throw Error("\"{}\" has JSON type {}, expected array", key, value.type_name());
  if (value.size() < min_length || value.size() > max_length) {
    const bool is_short = value.size() < min_length;
    const char* const bound = min_length == max_length ? "" : is_short ? "at least " : "at most ";
    throw Error("\"{}\" has {} entries, expected {}{}", key, value.size(), bound, is_short ? min_length : max_length);
  }
}

double read_number(const Json& value, std::string_view key, double low = -max_finite, double high = max_finite) {
  if (!value.is_number()) throw Error("\"{}\" holds JSON type {}, expected number", key, value.type_name());
  const double number = value.get<double>();
  if (number < low) throw Error("\"{}\" holds {}, expected at least {}", key, to_text(number), to_text(low));
  if (number > high) throw Error("\"{}\" holds {}, expected at most {}", key, to_text(number), to_text(high));
  return number;
}

int read_integer(const Json& value, std::string_view key, double low, double high) {
  const double number = read_number(value, key, low, high);
  if (number != std::floor(number)) throw Error("\"{}\" holds {}, expected an integer", key, to_text(number));
  return static_cast<int>(number);
}

// With `is_zero`, the curve must be the single knot of a noise-free channel. Otherwise every y must be positive.
Curve read_curve(const Json& value, std::string_view key, std::size_t max_knot_count, bool is_zero) {
  check_array(value, key, 1, is_zero ? 1 : max_knot_count);
  Curve curve;
  for (const Json& pair : value) {
    if (!pair.is_array() || pair.size() != 2) throw Error("knot {} of \"{}\" is not [x, y]", curve.knots.size(), key);
    const Curve::Knot knot{read_number(pair[0], key), read_number(pair[1], key)};
    if (is_zero ? knot.y != 0 : knot.y <= 0) {
      throw Error("\"{}\" has a knot with y {}, expected {}", key, to_text(knot.y),
                  is_zero ? "0, because sigma is 0" : "a positive number");
    }
    if (!curve.knots.empty() && knot.x <= curve.knots.back().x) {
      throw Error("\"{}\" has a knot at x {} after one at {}, expected increasing x", key, to_text(knot.x),
                  to_text(curve.knots.back().x));
    }
    curve.knots.push_back(knot);
  }
  return curve;
}

Spectrum read_spectrum(const Json& value, std::string_view key, double low, double high) {
  check_array(value, key, coefficient_count, coefficient_count);
  Spectrum spectrum;
  for (int i = 0; i < coefficient_count; ++i) spectrum[i] = static_cast<float>(read_number(value[i], key, low, high));
  return spectrum;
}

// Scales the spectrum to a mean of 1. One that has this mean up to rounding is unchanged, so that it loads exactly.
Spectrum read_power_spectrum(const Json& value) {
  Spectrum spectrum = read_spectrum(value, "spectrum", 0, std::numeric_limits<float>::max());
  const double mean = std::ranges::fold_left(spectrum, 0.0, std::plus{}) / coefficient_count;
  if (mean == 0) throw Error("\"spectrum\" has mean 0, expected a positive mean");
  if (std::abs(mean - 1) > 1e-3) {
    for (float& power : spectrum) power = static_cast<float>(power / mean);
  }
  return spectrum;
}

void read_channel_noise(const Json& value, ChannelNoise& channel) {
  check_object(value, "an entry of \"channels\"", {"sigma_curve", "spectrum", "slice_correlation", "photon_step"});
  channel.photon_step = read_number(value.value("photon_step", Json(0)), "photon_step", 0);
  if (value.contains("sigma_curve"))
    channel.sigma_curve = read_curve(value["sigma_curve"], "sigma_curve", max_sigma_knot_count, channel.sigma == 0);
  if (value.contains("spectrum")) channel.spectrum = read_power_spectrum(value["spectrum"]);
  channel.slice_correlation = read_number(value.value("slice_correlation", Json(0)), "slice_correlation", 0);
  if (channel.slice_correlation >= 1)
    throw Error("\"slice_correlation\" is {}, expected less than 1", to_text(channel.slice_correlation));
}

std::vector<Spectrum> read_channel_correlations(const Json& value, std::size_t channel_count) {
  constexpr std::string_view key = "channel_correlations";
  if (value == Json::array()) return {};
  const std::size_t pair_count = channel_count > max_correlated_channels ? 0 : channel_count * (channel_count - 1) / 2;
  check_array(value, key, pair_count, pair_count);
  std::vector<Spectrum> correlations;
  for (const Json& entry : value) correlations.push_back(read_spectrum(entry, key, -1, 1));
  return correlations;
}

LevelGrid read_level_grid(const Json& value) {
  check_object(value, "\"position_levels\"", {"size", "steps"});
  const Json size = value.value("size", Json());
  const Json steps = value.value("steps", Json());
  LevelGrid grid;
  check_array(size, "size", 3, 3);
  for (int axis = 0; axis < 3; ++axis) grid.size[axis] = read_integer(size[axis], "size", 1, LevelGrid::max_cell_count);
  const std::int64_t cell_count = count_voxels(grid.size);
  if (cell_count > LevelGrid::max_cell_count)
    throw Error("\"position_levels\" has {} cells, expected at most {}", cell_count, LevelGrid::max_cell_count);
  check_array(steps, "steps", cell_count, cell_count);
  for (int cell = 0; cell < cell_count; ++cell) {
    grid.steps[cell] =
        static_cast<std::int8_t>(read_integer(steps[cell], "steps", LevelGrid::min_octave * LevelGrid::steps_per_octave,
                                              LevelGrid::max_octave * LevelGrid::steps_per_octave));
  }
  return grid;
}

NoiseModel parse_noise_model(const Json& document) {
  if (!document.is_object() || !document.contains("sigma")) throw Error("not a noise model: no \"sigma\" key");
  if (const Json kind = document.value("clearslice", Json("noise")); kind != "noise")
    throw Error("\"clearslice\" is {}, expected \"noise\"", kind.dump());
  const int version = read_integer(document.value("version", Json(1)), "version", 1, std::numeric_limits<int>::max());
  if (version > noise_format_version) {
    throw Error("format version {} needs a newer Clearslice; this one reads up to version {}", version,
                noise_format_version);
  }
  check_object(
      document, "the noise model",
      {"clearslice", "version", "sigma", "channels", "channel_correlations", "frame_levels", "position_levels"});

  const Json sigmas = document["sigma"].is_number() ? Json::array({document["sigma"]}) : document["sigma"];
  check_array(sigmas, "sigma", 1, std::numeric_limits<std::uint16_t>::max());
  NoiseModel model;
  for (const Json& sigma : sigmas)
    model.channels.push_back(make_white_noise_model(1, read_number(sigma, "sigma", 0)).channels[0]);
  if (document.contains("channels")) {
    check_array(document["channels"], "channels", sigmas.size(), sigmas.size());
    for (std::size_t i = 0; i < sigmas.size(); ++i) read_channel_noise(document["channels"][i], model.channels[i]);
  }
  if (document.contains("channel_correlations"))
    model.channel_correlations = read_channel_correlations(document["channel_correlations"], sigmas.size());
  if (document.contains("frame_levels"))
    model.frame_levels = read_curve(document["frame_levels"], "frame_levels", unlimited_length, false);
  if (document.contains("position_levels")) model.position_levels = read_level_grid(document["position_levels"]);
  return model;
}

Json read_noise_document(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) throw Error("{}", error.message());
  if (bytes > max_noise_file_bytes)
    throw Error("file size {} bytes exceeds the limit of {} bytes for a noise model", bytes, max_noise_file_bytes);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw Error("cannot read {} bytes", bytes);
  // A knot's numbers are the most deeply nested values. The limit prevents a stack overflow on a corrupt file.
  constexpr int max_depth = 5;
  return Json::parse(stream, [](int depth, Json::parse_event_t, Json&) {
    if (depth > max_depth) throw Error("not a noise model: JSON nesting depth exceeds {}", +max_depth);
    return true;
  });
}

}  // namespace

std::vector<double> list_sigmas(const NoiseModel& model) {
  return model.channels | std::views::transform(&ChannelNoise::sigma) | std::ranges::to<std::vector>();
}

std::string serialize_noise_model(const NoiseModel& model) {
  Json document{{"clearslice", "noise"}, {"version", noise_format_version}, {"sigma", list_sigmas(model)}};
  for (const ChannelNoise& channel : model.channels) {
    document["channels"].push_back({{"sigma_curve", serialize_curve(channel.sigma_curve)},
                                    {"spectrum", channel.spectrum},
                                    {"slice_correlation", channel.slice_correlation}});
    if (channel.photon_step > 0) document["channels"].back()["photon_step"] = channel.photon_step;
  }
  document["channel_correlations"] = model.channel_correlations;
  document["frame_levels"] = serialize_curve(model.frame_levels);
  const LevelGrid& grid = model.position_levels;
  document["position_levels"] = {
      {"size", {grid.size.x, grid.size.y, grid.size.z}},
      {"steps", std::vector<int>(grid.steps.begin(), grid.steps.begin() + count_voxels(grid.size))}};

  // One line for each key, because indentation would put every number on its own line.
  std::vector<std::string> lines;
  for (const auto& item : document.items())
    lines.push_back(std::format("  \"{}\": {}", item.key(), item.value().dump()));
  return "{\n" + join(lines, ",\n") + "\n}\n";
}

NoiseModel load_noise_model(const std::filesystem::path& path, const Header& header) {
  try {
    NoiseModel model = parse_noise_model(read_noise_document(path));
    const int channel_count = header.count_signal_channels();
    if (model.channels.size() == 1) model.channels = std::vector(channel_count, model.channels[0]);
    if (std::ssize(model.channels) != channel_count)
      throw Error("the noise model has {} channels, but the data has {}", model.channels.size(), channel_count);
    return model;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error("{}: not a noise model, or damaged: {}", path.string(), cause.substr(cause.find(' ') + 1, 160));
  } catch (Error& error) {
    error.add_context(path.string());
    throw;
  }
}

}  // namespace clearslice
