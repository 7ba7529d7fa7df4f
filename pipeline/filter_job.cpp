#include "pipeline/filter_job.hpp"

#include <format>

#include "core/base/text.hpp"
#include "core/image/crop.hpp"
#include "core/io/digest.hpp"
#include "pipeline/result_stream.hpp"

namespace clearslice {
namespace {

// Back ends clamp results, which is lossless only in the source's encoding, whose range contains any weighted mean.
// For another encoding the result is floating-point, and the writer rejects values that are out of range.
Encoding choose_slab_encoding(const Encoding& source, const Encoding& written, const FilterSettings& settings) {
  if (written == source) return source;
  return get_unrounded_encoding(source, is_exact_in_float(written.type) ? settings.precision : Precision::double_);
}

}  // namespace

std::string compute_fingerprint(const Reader& reader, const FilterJob& job) {
  const FilterSettings& settings = job.settings;
  std::string description = std::format(
      "{} {} {} {}{}", to_flags(redact_paths(settings)), job.write.type ? to_name(*job.write.type) : "",
      job.write.format, join(to_arguments(reader.get_dataset_info().options), " "), format_crop_option(job.crop));
  if (reader.get_dataset_info().sources.empty()) description += reader.get_path().string();
  if (std::vector<SourceFile> files = list_extra_files(settings); !files.empty())
    description += compute_source_digest({.sources = std::move(files)});
  return compute_digest(description + compute_source_digest(reader.get_dataset_info()));
}

std::string format_crop_option(const std::optional<Box>& crop) { return crop ? " --crop " + format_box(*crop) : ""; }

FilterSettings run_filter_job(Reader& reader, const FilterJob& job, const ProgressCallbacks& progress) {
  ResultStream stream(reader, job);
  const Header& header = stream.get_header();
  WriteOptions write = stream.make_write_options();
  const bool is_tuning = needs_tuning(job.settings);
  // Validates the output before the time-consuming tuning.
  if (is_tuning && job.part.count == 1) Writer(job.output, header, write).get_encoding();
  const double tuning_fraction = is_tuning ? 0.1 : 0;
  FilterJob tuned = job;
  tuned.settings = stream.prepare(progress.make_subrange(0, tuning_fraction));
  if (stream.get_result_encoding() != header.encoding) write.preferred_type = stream.get_result_encoding().type;

  if (write.description.empty())
    write.description = "clearslice " + to_flags(redact_paths(tuned.settings)) + format_crop_option(job.crop);
  if (job.part.count > 1)
    write.partition = {stream.get_first_slice(), stream.get_end_slice(), compute_fingerprint(reader, tuned)};
  if (stream.get_first_slice() == stream.get_end_slice())
    progress.report_notice("this part has no slices, because the output does not divide into that many parts");
  Writer writer = stream.open_writer(header, write, progress);
  const Encoding& written = writer.get_encoding();
  if (write.preferred_type && !write.type) {
    progress.report_notice(
        is_integer(written.type)
            ? std::format("this format rounds the fractions of a photon to {}, which loses faint signal; .tif and "
                          ".nii.gz keep them",
                          to_name(written.type))
            : std::format("the result is {}, because it has fractions of a photon", to_name(written.type)));
  }
  const Encoding result = choose_slab_encoding(header.encoding, written, tuned.settings);
  stream.run(
      result, result == written ? 0 : header.channel_count * get_type_size(written.type),
      [&](const Slab&, const VolumeView& voxels) { writer.append(voxels); },
      progress.make_subrange(tuning_fraction, 1));
  progress.report_progress(1);
  writer.finish();
  return tuned.settings;
}

}  // namespace clearslice
