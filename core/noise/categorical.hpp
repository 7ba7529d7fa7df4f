#pragma once

#include <optional>

#include "core/noise/data_samples.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// Describes the values of a dataset that are categories rather than measurements.
struct CategoricalValues {
  bool is_label_map = false;         // piecewise constant, as in a segmentation or a binary mask
  std::optional<double> background;  // the physical value that fills the masked part of the data in every channel
};

// Detects a label map and a constant background from a bounded number of voxels of `data`. The equal values
// between the sparse photons of `noise` are no background.
CategoricalValues detect_categorical_values(std::span<const DataSample> data, const NoiseModel& noise = {});

}  // namespace clearslice
