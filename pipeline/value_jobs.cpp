#include "pipeline/value_jobs.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <format>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"
#include "core/io/base/file.hpp"
#include "core/io/derived_header.hpp"
#include "pipeline/result_stream.hpp"

namespace clearslice {
namespace {

// Returns whether an invalid value had to become a number.
template <class From, class To>
bool rescale_voxels(const VolumeView& source, const ValueRange& range, To* destination) {
  constexpr double low = std::is_integral_v<To> ? static_cast<double>(std::numeric_limits<To>::lowest()) : 0;
  constexpr double high = std::is_integral_v<To> ? static_cast<double>(std::numeric_limits<To>::max()) : 1;
  const Encoding encoding = source.encoding;
  const int channel_count = source.channel_count;
  const double scale = (high - low) / (range.high - range.low);
  const double alpha_scale = high / get_opaque_alpha(encoding.type);
  std::atomic<bool> has_lost_invalid = false;
  parallel_for_ranges(count_voxels(source.size), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin * channel_count; i < end * channel_count; i += channel_count) {
      const From* const voxel = source.get_data<From>() + i;
      for (int c = 0; c < channel_count - encoding.has_alpha(); ++c) {
        const auto stored = static_cast<double>(voxel[c]);
        const double value = encoding.padding.contains(stored) ? NAN : encoding.to_physical(stored);
        if (std::is_integral_v<To> && std::isnan(value)) has_lost_invalid.store(true, std::memory_order_relaxed);
        destination[i + c] = to_stored<To>(std::clamp(low + (value - range.low) * scale, low, high));
      }
      if (encoding.has_alpha())
        destination[i + channel_count - 1] = to_stored<To>(static_cast<double>(voxel[channel_count - 1]) * alpha_scale);
    }
  });
  return has_lost_invalid;
}

int select_threshold_channel(const Header& header, std::optional<int> channel) {
  const int count = header.count_signal_channels();
  if (!channel && count > 1)
    throw UsageError({Remedy::Kind::select_channel}, "the data has {} channels, and none is selected for the threshold",
                     count);
  if (channel.value_or(0) < 0 || channel >= count)
    throw UsageError("channel {} is outside the range 0 to {}", *channel, count - 1);
  return channel.value_or(0);
}

}  // namespace

void run_rescale_job(Reader& reader, const FilterJob& job, const ValueRange& range, const ProgressCallbacks& progress) {
  ResultStream stream(reader, job);
  const Encoding& source = stream.get_header().encoding;
  const Header header =
      make_remapped_output_header(stream.get_header(), {.type = job.write.type.value(), .alpha = source.alpha});
  Writer writer = stream.open_writer(header, stream.make_write_options(), progress);
  stream.prepare(progress.make_subrange(0, 0));
  bool has_lost_invalid = false;
  const auto write_slab = [&](const Slab&, const VolumeView& voxels) {
    Image slice({.size = {voxels.size.x, voxels.size.y, 1},
                 .channel_count = header.channel_count,
                 .encoding = header.encoding});
    for (int z = 0; z < voxels.size.z; ++z) {
      visit_type(source.type, [&]<class From>(From) {
        visit_type(header.encoding.type, [&]<class To>(To) {
          has_lost_invalid |= rescale_voxels<From>(voxels.get_slab(z, 1), range, slice.get_frame().get_data<To>());
        });
      });
      writer.append(slice.get_frame());
    }
  };
  stream.run(source, 2 * header.channel_count * get_type_size(header.encoding.type), write_slab, progress);
  if (has_lost_invalid) {
    progress.report_notice(std::format("{}: NaN and padding are written as the minimum of {}", job.output.string(),
                                       to_name(header.encoding.type)));
  }
  progress.report_progress(1);
  writer.finish();
}

ThresholdOutcome run_threshold_job(Reader& reader, const FilterJob& job, const ThresholdRequest& request,
                                   const ProgressCallbacks& progress) {
  ResultStream stream(reader, job);
  const Header& source = stream.get_header();
  const int channel =
      io::run_with_path_context(reader.get_path(), [&] { return select_threshold_channel(source, request.channel); });
  const Header header{.size = source.size,
                      .frame_count = source.frame_count,
                      .encoding = {VoxelType::uint8},
                      .geometry = source.geometry,
                      .seconds_per_frame = source.seconds_per_frame,
                      .display_range = ValueRange{0, 1}};
  WriteOptions write = stream.make_write_options();
  Writer(job.output, header, write).get_encoding();  // validates the output before the time-consuming steps
  const FilterSettings& settings = stream.prepare(progress.make_subrange(0, 0.05));

  std::optional<double> level = request.level;
  if (!level) {
    StreamingHistogram histogram;
    stream.run(
        stream.get_result_encoding(), 0,
        [&](const Slab& slab, const VolumeView& voxels) {
          histogram.add_values(voxels, channel, reader.get_header(), slab.core.begin.z);
        },
        progress.make_subrange(0.05, 0.5));
    level = histogram.find_otsu_level();
    if (!level)
      throw Error("{}: Otsu's method needs two distinct values, and the data has fewer", reader.get_path().string());
  }

  write.description = std::format("clearslice threshold --level {}{}{}", to_text(*level), format_crop_option(job.crop),
                                  settings == make_identity_settings() ? "" : ' ' + to_flags(redact_paths(settings)));
  Writer writer = stream.open_writer(header, write, progress);
  ThresholdOutcome outcome{*level, std::vector<ThresholdSummary>(header.frame_count)};
  const auto write_slab = [&](const Slab& slab, const VolumeView& voxels) {
    Image mask({.size = {voxels.size.x, voxels.size.y, 1}, .encoding = header.encoding});
    for (int z = 0; z < voxels.size.z; ++z) {
      outcome.frames[slab.frame] += apply_threshold(voxels.get_slab(z, 1), channel, *level, reader.get_header(),
                                                    slab.core.begin.z + z, mask.get_frame().get_data<std::uint8_t>());
      writer.append(mask.get_frame());
    }
  };
  stream.run(stream.get_result_encoding(), 1, write_slab, progress.make_subrange(request.level ? 0.05 : 0.5, 1));
  progress.report_progress(1);
  writer.finish();
  return outcome;
}

}  // namespace clearslice
