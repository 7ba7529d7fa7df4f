#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/denoise/filter_settings.hpp"
#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "core/noise/noise_model.hpp"
#include "pipeline/device_pool.hpp"

namespace clearslice {

// Part `number` of `count` equal parts of a job, counted from 1.
struct JobPart {
  int number = 1;
  int count = 1;

  std::int64_t get_begin(std::int64_t total) const { return total * (number - 1) / count; }
  std::int64_t get_end(std::int64_t total) const { return total * number / count; }
};

struct FilterJob {
  FilterSettings settings;  // unset sigmas are tuned
  std::filesystem::path output;
  WriteOptions write;                                    // the job adds its inputs, and a default description
  std::vector<DeviceChoice> devices = {DeviceChoice{}};  // slabs are distributed over them
  std::size_t memory_bytes = 0;                          // 0 selects the default limit
  JobPart part;                                          // of the slices; count > 1 needs a directory as output
  std::shared_ptr<DevicePool> pool;                      // replaces `devices`, for concurrent jobs
  std::optional<Box> crop;                               // the result equals this part of the whole result
  // Receives the tuned settings before denoising starts, and the noise model if they use one.
  std::function<void(const FilterSettings&, const std::shared_ptr<const NoiseModel>&)> on_settings;
};

// A digest that is equal for jobs with the same input files and the same result, and reveals neither.
std::string compute_fingerprint(const Reader& reader, const FilterJob& job);

// " --crop X0:X1,Y0:Y1,Z0:Z1" for a description or a command, or an empty string.
std::string format_crop_option(const std::optional<Box>& crop);

// Streams every frame from the reader through the filter to the output, and returns the settings that it used. When a
// GPU fails, it continues on the CPU with a notice. For an image in memory, see open_reader.
FilterSettings run_filter_job(Reader& reader, const FilterJob& job, const ProgressCallbacks& progress);

}  // namespace clearslice
