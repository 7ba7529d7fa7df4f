#pragma once

#include <filesystem>
#include <string>

#include "core/noise/noise_model.hpp"

namespace clearslice {

// The typical standard deviation of each channel.
std::vector<double> list_sigmas(const NoiseModel& model);

// The JSON object that docs/auto.md describes. Numbers have all their digits, so that it loads as an equal model.
std::string serialize_noise_model(const NoiseModel& model);

// Throws an Error that names the file and the cause if it is damaged, or does not fit the channels of `header`.
NoiseModel load_noise_model(const std::filesystem::path& path, const Header& header);

}  // namespace clearslice
