#include <cstdio>
#include <functional>
#include <print>

#include "app/cli/file_commands.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/filter_options.hpp"
#include "app/cli/reports.hpp"
#include "app/cli/terminal.hpp"
#include "core/base/text.hpp"

namespace clearslice::cli {
namespace {

struct FilterCommandRequest {
  Batch batch;  // without --output-dir, `batch.inputs` holds IN and OUT
  FilterRequest filter;
  bool prints_json = false;
};

JobPart parse_part(std::string_view text) {
  const std::vector<std::string_view> numbers = split(text, '/');
  const JobPart part =
      numbers.size() == 2 ? JobPart{parse_integer(numbers[0]), parse_integer(numbers[1])} : JobPart{0, 0};
  if (part.number < 1 || part.number > part.count || part.count > 1'000'000) {
    throw UsageError("'{}' is not K/N with 1 <= K <= N <= 1000000, such as 2/8", text);
  }
  return part;
}

void filter_batch(const FilterCommandRequest& request, const ProgressCallbacks& progress) {
  const std::vector<FileOutcome> outcomes = run_batch(request.batch, progress);
  std::size_t failure_count = 0;
  for (const FileOutcome& outcome : outcomes) {
    if (outcome.status == FileOutcome::Status::failed) {
      ++failure_count;
      print_error(outcome.error, outcome.remedy);
    } else if (!request.prints_json && needs_tuning(request.batch.job.settings)) {
      std::println("{}: {}", outcome.input.string(), to_flags(outcome.settings));
    }
  }
  print_outcomes(outcomes, request.prints_json);
  std::fflush(stdout);
  if (failure_count > 0) throw Error("{} of {} files failed", failure_count, outcomes.size());
}

void run_filter(FilterCommandRequest& request, const ProgressCallbacks& progress) {
  FilterJob& job = request.batch.job;
  job.settings = request.filter.apply_changes();
  if (!job.output.empty()) return filter_batch(request, progress);
  const std::vector<std::filesystem::path>& paths = request.batch.inputs;
  if (paths.size() != 2)
    throw UsageError("filter takes IN and OUT, or inputs with --output-dir DIR, but the path count is {}",
                     paths.size());
  job.output = paths[1];
  FileOutcome outcome{paths[0], paths[1], FileOutcome::Status::filtered};
  job.on_settings = std::bind_front(&FileOutcome::record_settings, &outcome);
  run_filter_job(*open_selected_series(paths[0], request.batch.read, progress), job, progress);
  if (request.prints_json) return print_outcomes({outcome}, true);
  if (needs_tuning(job.settings)) std::println("{}", to_flags(outcome.settings));
}

}  // namespace

Command make_filter_command() {
  const auto request = std::make_shared<FilterCommandRequest>();
  FilterJob& job = request->batch.job;
  const OptionGroup output_group{
      "Output",
      {{.name = "FILES",
        .syntax = "PATH",
        .help = "IN and OUT, or the inputs for --output-dir. OUT's extension picks the format; with a slash it is a "
                "directory of slices",
        .set_value = [request](const std::string& text) { request->batch.inputs.emplace_back(text); },
        .is_repeatable = true,
        .is_required = true},
       {"--output-dir", "DIR", "Filters every input into this directory, and skips those that are finished",
        make_setter(job.output)},
       make_format_option(job.write),
       make_crop_option(job.crop),
       make_type_option(job.write),
       make_force_option(job.write.rules),
       {"--json", "", "Prints a summary as JSON", make_flag_setter(request->prints_json)}}};
  const OptionGroup run_group{"Run",
                              {make_device_list_option(job.devices),
                               make_memory_option(job.memory_bytes),
                               {"--part", "K/N",
                                "Processes part K of N: of the inputs with --output-dir, or else of the slices, into a "
                                "directory or a Zarr store",
                                make_setter(job.part, parse_part)}}};
  return {"filter",
          "Writes the filtered data; sigmas that are not given are chosen and printed",
          {output_group, make_filter_options(request->filter), make_read_options(request->batch.read), run_group},
          [request](const ProgressCallbacks& progress) { run_filter(*request, progress); }};
}

}  // namespace clearslice::cli
