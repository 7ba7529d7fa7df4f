#include "app/cli/file_commands.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/filter_options.hpp"
#include "app/cli/reports.hpp"
#include "core/base/text.hpp"

namespace clearslice::cli {
namespace {

struct ThresholdCommandRequest {
  std::filesystem::path input;
  ReadOptions read;
  FilterRequest filter;
  FilterJob job;
  ThresholdRequest threshold;
  bool prints_json = false;
};

std::optional<double> parse_level(std::string_view text) {
  if (normalize_keyword(text) == "otsu") return {};
  if (!to_number(trim(text))) throw UsageError("'{}' is neither a number nor otsu", text);
  return parse_number(text);
}

void run_threshold(ThresholdCommandRequest& request, const ProgressCallbacks& progress) {
  FilterJob& job = request.job;
  job.settings = request.filter.is_enabled ? request.filter.apply_changes() : make_identity_settings();
  std::optional<FilterSettings> settings;
  if (request.filter.is_enabled) job.on_settings = [&](const FilterSettings& tuned, const auto&) { settings = tuned; };
  const std::unique_ptr<Reader> reader = open_selected_series(request.input, request.read, progress);
  const ThresholdOutcome outcome = run_threshold_job(*reader, job, request.threshold, progress);
  print_threshold(outcome, settings, reader->get_header(), request.prints_json);
}

}  // namespace

Command make_threshold_command() {
  const auto request = std::make_shared<ThresholdCommandRequest>();
  FilterJob& job = request->job;
  const OptionGroup output_group{
      "Output",
      {make_path_argument("IN", "A file, a directory or a sample: name", request->input),
       make_path_argument("OUT", "The mask: 1 where the value is at least the level, and otherwise 0", job.output),
       {.name = "--level",
        .syntax = "VALUE|otsu",
        .help = "A physical value, or otsu for the level that best separates two classes",
        .set_value = make_setter(request->threshold.level, parse_level),
        .is_required = true},
       {"--channel", "N", "The channel to compare, counted from 0",
        make_setter(request->threshold.channel, parse_integer)},
       make_crop_option(job.crop),
       make_format_option(job.write),
       make_force_option(job.write.rules),
       {"--json", "", "Prints the level, the fraction and the volume as JSON",
        make_flag_setter(request->prints_json)}}};
  return {"threshold",
          "Writes a mask and prints its volume fraction; with a filter option, of the denoised data",
          {output_group,
           make_filter_options(request->filter),
           make_read_options(request->read),
           {"Run", {make_device_list_option(job.devices), make_memory_option(job.memory_bytes)}}},
          [request](const ProgressCallbacks& progress) { run_threshold(*request, progress); }};
}

}  // namespace clearslice::cli
