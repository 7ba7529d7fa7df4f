#pragma once

#include "core/denoise/method.hpp"
#include "core/noise/data_samples.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// What the settings are tuned on.
struct TuningData {
  const Header& header;
  std::span<const DataSample> samples;
  std::shared_ptr<const NoiseModel> noise;
  std::shared_ptr<const ExtraInputSource> extra_source;  // if the settings need one
};

// Mean squares, relative to the local noise variance.
struct RiskEstimate {
  double risk = 1;  // of the remaining error
  double removed = 0;
  double removed_at_edges = 0;  // the part of `removed` where the local contrast far exceeds the noise
};

// Estimates the mean squared error that a setting would leave, without the clean data, by Stein's unbiased risk
// estimate: the squared change of the data, plus twice the filter's response to a small probe with the noise's
// spectrum. It works on copies of a bounded number of boxes, so its cost does not depend on the size of the data.
class RiskEstimator {
 public:
  // For `channel_count` channels from `first_channel` on, filtered jointly. Trials must agree with `settings` in all
  // but the sigmas, the radius and the iterations. `sample_fraction`, up to 1, scales the number of boxes.
  RiskEstimator(const TuningData& data, const FilterSettings& settings, int first_channel, int channel_count,
                double sample_fraction);

  bool has_samples() const { return !samples_.empty(); }

  // The root mean square difference between adjacent voxels of the guide image.
  double measure_guide_contrast() const;

  // Each sigma in `settings` has one entry.
  RiskEstimate estimate_risk(FilterSettings settings) const;

 private:
  struct Sample {
    const DataSample* source;
    Box box;
    Box inner;     // where the error is measured
    double level;  // the values are divided by this position level, so that a trial needs only one
    // These are float32. They are stabilised if the range is relative, and are otherwise offset to be near 0.
    std::shared_ptr<Image> values;
    std::shared_ptr<Image> probed;
    ExtraImages extras;
    std::vector<float> weights;  // the inverse noise deviation of each sample in `inner`
    std::vector<bool> edges;     // likewise, whether it is at an edge
    Statistics statistics;
  };

  class SampleBuilder;

  Header header_;
  std::shared_ptr<const NoiseModel> noise_;  // of the stabilised values
  std::shared_ptr<const ExtraInputSource> extra_source_;
  std::vector<Sample> samples_;
};

}  // namespace clearslice
