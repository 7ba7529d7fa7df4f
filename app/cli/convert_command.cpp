#include "app/cli/file_commands.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/filter_options.hpp"
#include "core/base/text.hpp"
#include "core/render/view_fields.hpp"
#include "pipeline/batch.hpp"
#include "pipeline/value_jobs.hpp"

namespace clearslice::cli {
namespace {

struct ConvertRequest {
  std::filesystem::path input;
  ReadOptions read;
  FilterJob job{.settings = make_identity_settings(), .devices = {{DeviceChoice::Kind::cpu}}};
  std::optional<ValueRange> rescaled_range;
};

void run_convert(ConvertRequest& request, const ProgressCallbacks& progress) {
  FilterJob& job = request.job;
  const std::optional<ValueRange>& range = request.rescaled_range;
  if (range && !job.write.type) throw UsageError("--rescale needs --type, such as uint8");
  job.write.description = "clearslice convert" + format_crop_option(job.crop) +
                          (range ? std::format(" --rescale {},{}", to_text(range->low), to_text(range->high)) : "");
  const std::unique_ptr<Reader> reader = open_selected_series(request.input, request.read, progress);
  if (range) return run_rescale_job(*reader, job, *range, progress);
  run_filter_job(*reader, job, progress);
}

}  // namespace

Command make_convert_command() {
  const auto request = std::make_shared<ConvertRequest>();
  FilterJob& job = request->job;
  const OptionGroup output_group{
      "Output",
      {make_path_argument("IN", "A file, a directory or a sample: name", request->input),
       make_path_argument("OUT", "Its extension picks the format; with a slash it is a directory of slices",
                          job.output),
       make_format_option(job.write),
       make_crop_option(job.crop),
       make_type_option(job.write),
       {"--rescale", "LOW,HIGH", "Maps this range onto that of --type, or onto 0 to 1 for floats, and clamps",
        make_setter(request->rescaled_range, parse_value_range)},
       make_force_option(job.write.rules)}};
  return {"convert",
          "Writes the data, or a part of it, in another format or type",
          {output_group, make_read_options(request->read), {"Run", {make_memory_option(job.memory_bytes)}}},
          [request](const ProgressCallbacks& progress) { run_convert(*request, progress); }};
}

}  // namespace clearslice::cli
