#pragma once

#include "core/image/statistics.hpp"
#include "pipeline/batch.hpp"
#include "pipeline/value_jobs.hpp"

// The output of the `info`, `noise`, `filter` and `threshold` commands, as text or as JSON.
namespace clearslice::cli {

struct Probe {
  glm::ivec3 index;
  std::vector<double> values;  // one per channel
};

// Statistics of the first frame.
struct ValueSummary {
  Statistics finite;  // includes padding and transparent voxels
  Statistics valid;
};

void print_info(const DatasetInfo& info, const ValueSummary& values, const std::vector<Probe>& probes, bool as_json);
void print_noise_model(const NoiseModel& model, const Header& header, bool as_json);
// `settings` is empty if the data was not denoised.
void print_threshold(const ThresholdOutcome& outcome, const std::optional<FilterSettings>& settings,
                     const Header& header, bool as_json);
void print_outcomes(const std::vector<FileOutcome>& outcomes, bool as_json);

}  // namespace clearslice::cli
