#pragma once

#include "pipeline/filter_job.hpp"

namespace clearslice {

struct Batch {
  std::vector<std::filesystem::path> inputs;
  ReadOptions read;
  // `job.output` is the directory for all results, and `job.part` selects a subrange of `inputs`. If `job.write.format`
  // is empty, each result has the format of its input.
  FilterJob job;
};

struct FileOutcome {
  enum class Status { filtered, skipped, failed };

  std::filesystem::path input;
  std::filesystem::path output;
  Status status = Status::failed;
  FilterSettings settings;           // as tuned, unless `status` is `failed`
  std::vector<double> noise_sigmas;  // the typical deviation of each channel; empty if `settings` use no noise model
  std::string error;                 // the message, if `status` is `failed`
  Remedy remedy;                     // for `error`

  // Has the signature of FilterJob::on_settings.
  void record_settings(const FilterSettings& tuned, const std::shared_ptr<const NoiseModel>& noise);
};
constexpr auto get_names(FileOutcome::Status) {
  return std::to_array<std::string_view>({"filtered", "skipped", "failed"});
}

// Like open_reader, but does not default to the largest series: if the input has several and `options.series` is empty,
// throws a UsageError whose remedy lists them.
std::unique_ptr<Reader> open_selected_series(const std::filesystem::path& path, const ReadOptions& options,
                                             const ProgressCallbacks& progress);

// Filters the inputs of `batch.job.part` concurrently. A failed input does not stop the others, and an input that an
// earlier run completed with the same data and settings is skipped. Throws before any work if output paths collide.
std::vector<FileOutcome> run_batch(const Batch& batch, const ProgressCallbacks& progress);

}  // namespace clearslice
