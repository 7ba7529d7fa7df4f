#include "pipeline/batch.hpp"

#include <algorithm>
#include <atomic>
#include <format>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <thread>

#include "core/base/text.hpp"
#include "core/image/samples.hpp"
#include "core/io/digest.hpp"
#include "pipeline/memory.hpp"
#include "pipeline/noise_model_file.hpp"
#include "pipeline/slab_pipeline.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;
using Status = FileOutcome::Status;

// Holds one completion record per output, so that concurrent parts never write the same file.
constexpr std::string_view records_directory = ".clearslice";

// The result ends in a slash if the output is a directory.
fs::path make_output_name(const fs::path& input, const std::string& format) {
  std::string stem = get_image_stem(input);
  if (const auto sample = parse_sample_name(input)) return *sample + "." + (format.empty() ? "nii.gz" : format);
  std::error_code ignored;
  if (fs::is_directory(input, ignored)) {
    if (format.empty() && is_zarr_path(input)) return stem + ".ome.zarr";
    const bool is_slice_directory = format.empty() || std::set<std::string_view>{"png", "jpg", "exr", "dcm"}.contains(
                                                          get_output_extension("." + format));
    return is_slice_directory ? stem + "/" : stem + "." + format;
  }
  if (!format.empty()) return stem + "." + format;
  if (!get_output_extension(input).empty()) return input.filename();
  if (!has_image_extension(input)) return stem + ".dcm";
  const std::string extension = get_lower_case_extension(input);
  return stem + (extension == ".bmp" || extension == ".webp" ? ".png" : ".nrrd");
}

std::vector<fs::path> list_output_files(const fs::path& output) {
  const std::string_view extension = get_output_extension(output);
  if (extension == "mhd" || extension == "nhdr") return {output, fs::path(output).replace_extension(".raw")};
  return {output.has_filename() ? output : output.parent_path()};
}

// A digest of the output's file names, sizes and modification times. It changes when the output is replaced, edited or
// removed, but not when it is moved from its staging directory.
std::string compute_output_digest(const fs::path& output) {
  std::error_code ignored;
  if (is_zarr_path(output) && fs::is_directory(output, ignored)) return compute_listing_digest(output);
  std::vector<fs::path> files = list_output_files(output);
  if (fs::is_directory(output, ignored)) files.assign(fs::directory_iterator(output), {});
  std::ranges::sort(files);
  std::string listing;
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(file, ignored)) continue;
    listing += std::format("{} {} {}\n", file.filename().string(), fs::file_size(file),
                           fs::last_write_time(file).time_since_epoch().count());
  }
  return compute_digest(listing);
}

std::vector<FileOutcome> plan_outputs(const Batch& batch) {
  std::vector<FileOutcome> outcomes;
  std::map<fs::path, fs::path> input_by_output;
  std::vector<fs::path> files;
  for (const fs::path& input : batch.inputs) {
    outcomes.push_back({input, batch.job.output / make_output_name(input, batch.job.write.format)});
    for (const fs::path& file : list_output_files(outcomes.back().output)) {
      if (const auto [entry, is_inserted] = input_by_output.emplace(file, input); !is_inserted) {
        throw UsageError("{} and {} would both be written as {}", entry->second.string(), input.string(),
                         file.string());
      }
      files.push_back(file);
    }
  }
  try {
    check_not_inputs(files, {.inputs = batch.inputs});
  } catch (Error& error) {
    error.add_context(batch.job.output.string());
    throw;
  }
  const JobPart& part = batch.job.part;
  return {outcomes.begin() + part.get_begin(std::ssize(outcomes)),
          outcomes.begin() + part.get_end(std::ssize(outcomes))};
}

// Reads the lines of a completion record after the first: the options without paths, and the noise sigmas. The paths
// are copied from `requested`. Returns false if the record is damaged.
bool read_recorded_settings(std::istream& record, const FilterSettings& requested, FileOutcome& outcome) {
  std::string flags;
  std::string sigmas;
  if (!std::getline(record, flags)) return false;
  std::getline(record, sigmas);
  try {
    const std::vector<std::string_view> words = split(flags, ' ');
    for (std::size_t index = 0; index < words.size(); ++index) {
      if (!words[index].starts_with("--")) return false;
      const FilterField& field = get_filter_field(words[index].substr(2));
      if (*field.syntax && ++index == words.size()) return false;
      field.parse(outcome.settings, *field.syntax ? words[index] : "true");
    }
    if (!sigmas.empty()) outcome.noise_sigmas = parse_numbers(sigmas);
  } catch (const UsageError&) {
    return false;
  }
  for (const auto member : filter_path_members) outcome.settings.*member = requested.*member;
  return true;
}

void filter_input(FileOutcome& outcome, const ReadOptions& read, FilterJob job, const ProgressCallbacks& progress) {
  const std::unique_ptr<Reader> reader = open_selected_series(outcome.input, read, progress);
  const fs::path record = job.output / records_directory / list_output_files(outcome.output)[0].filename();
  job.output = outcome.output;
  const std::string job_fingerprint = compute_fingerprint(*reader, job);
  std::ifstream record_stream(record);
  std::string first_line;
  if (std::getline(record_stream, first_line) &&
      first_line == job_fingerprint + " " + compute_output_digest(job.output) &&
      read_recorded_settings(record_stream, job.settings, outcome)) {
    outcome.status = Status::skipped;
    return;
  }
  // The record is written before the output is committed, so that an interruption cannot leave a complete output
  // without a record.
  job.on_settings = std::bind_front(&FileOutcome::record_settings, &outcome);
  job.write.before_commit = [&](const fs::path& staged) {
    write_whole_file(record,
                     std::format("{} {}\n{}\n{}\n", job_fingerprint, compute_output_digest(staged),
                                 to_flags(remove_paths(outcome.settings)), join(outcome.noise_sigmas, ",")),
                     {.overwrite = true});
  };
  run_filter_job(*reader, job, progress);
  outcome.status = Status::filtered;
}

}  // namespace

void FileOutcome::record_settings(const FilterSettings& tuned, const std::shared_ptr<const NoiseModel>& noise) {
  settings = tuned;
  noise_sigmas = noise ? list_sigmas(*noise) : std::vector<double>{};
}

std::unique_ptr<Reader> open_selected_series(const fs::path& path, const ReadOptions& options,
                                             const ProgressCallbacks& progress) {
  std::unique_ptr<Reader> reader = open_reader(path, options, progress);
  const std::vector<Series>& series = reader->get_dataset_info().series;
  if (series.empty()) return reader;
  if (!options.series.empty()) {
    // Series are numbered by size, so in a batch the same number may select a different series in each input.
    report_series(*reader, progress);
    return reader;
  }
  std::vector<std::string> choices;
  for (const Series& candidate : std::span(series).first(std::min<std::size_t>(series.size(), 8))) {
    choices.push_back(std::format("{} ({})", candidate.number, candidate.description));
  }
  throw UsageError({Remedy::Kind::set_series, join(choices, ", ") + (choices.size() < series.size() ? ", ..." : "")},
                   "{}: the input contains {} series and none is selected", path.string(), series.size());
}

std::vector<FileOutcome> run_batch(const Batch& batch, const ProgressCallbacks& callbacks) {
  std::vector<FileOutcome> outcomes = plan_outputs(batch);
  FilterJob job = batch.job;
  job.part = {};
  if (!job.pool) job.pool = std::make_shared<DevicePool>(job.devices, outcomes.size());
  if (!std::ranges::contains(job.devices, DeviceChoice::Kind::automatic, &DeviceChoice::kind))
    job.pool->open(0, callbacks);
  if (std::error_code error; !fs::create_directories(job.output / records_directory, error) && error)
    throw Error("{}: {}", job.output.string(), error.message());

  const ProgressCallbacks progress = make_thread_safe(callbacks);
  const std::size_t memory_bytes = job.memory_bytes > 0 ? job.memory_bytes : get_default_memory_limit();
  std::atomic<double> completed_fraction = 0;
  std::vector<char> is_finished(outcomes.size());
  // The extra worker overlaps I/O with filtering. An input that exceeds a worker's share of the memory limit is retried
  // in a second pass with one worker.
  const int parallel_worker_count = memory_bytes < (256 << 20) ? 1 : job.pool->get_lane_count() + 1;
  for (const int worker_count : {parallel_worker_count, 1}) {
    job.memory_bytes = memory_bytes / worker_count;
    std::atomic<std::size_t> next_index = 0;
    const auto run_worker = [&] {
      for (std::size_t index = next_index++; index < outcomes.size(); index = next_index++) {
        if (is_finished[index]) continue;
        double reported_fraction = 0;
        const auto report_progress = [&](double fraction) {
          progress.report_progress(std::min(
              0.999, completed_fraction += (fraction - std::exchange(reported_fraction, fraction)) / outcomes.size()));
        };
        try {
          progress.throw_if_cancelled();
          try {
            filter_input(outcomes[index], batch.read, job,
                         {progress.is_cancelled, report_progress, progress.on_notice});
          } catch (const Cancelled&) {
            throw;
          } catch (const std::exception& error) {
            if (worker_count > 1 && dynamic_cast<const MemoryLimitError*>(&error)) continue;
            outcomes[index].error = error.what();
            outcomes[index].remedy = get_remedy(std::current_exception());
          }
          is_finished[index] = true;
          report_progress(1);
        } catch (const Cancelled&) {
          return;
        }
      }
    };
    std::vector<std::jthread> threads;
    for (int worker = 1; worker < worker_count; ++worker) threads.emplace_back(run_worker);
    run_worker();
  }
  progress.report_progress(1);
  return outcomes;
}

}  // namespace clearslice
