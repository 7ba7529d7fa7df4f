#pragma once

#include "core/analysis/threshold.hpp"
#include "pipeline/filter_job.hpp"

// Jobs that write a function of each value of a FilterJob's result, streaming like run_filter_job. They have one part.
namespace clearslice {

// Settings whose result is the input.
inline FilterSettings make_identity_settings() { return {.sigma_space = {{0}}, .sigma_range = {0}}; }

// Maps `range` onto the range of job.write.type, or onto 0 to 1 for floating point, and clamps. Alpha stays in
// proportion. In an integer type, an invalid value becomes the minimum, with a notice.
void run_rescale_job(Reader& reader, const FilterJob& job, const ValueRange& range, const ProgressCallbacks& progress);

struct ThresholdRequest {
  std::optional<double> level;  // if empty, Otsu's method chooses one for all frames
  std::optional<int> channel;   // required if there are several
};

struct ThresholdOutcome {
  double level = 0;
  std::vector<ThresholdSummary> frames;
};

// Writes a uint8 mask that is 1 where the result is at least the level.
ThresholdOutcome run_threshold_job(Reader& reader, const FilterJob& job, const ThresholdRequest& request,
                                   const ProgressCallbacks& progress);

}  // namespace clearslice
