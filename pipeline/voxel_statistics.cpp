#include "pipeline/voxel_statistics.hpp"

#include <cmath>
#include <ranges>

#include "core/image/boxes.hpp"
#include "pipeline/placed_image.hpp"
#include "pipeline/result_stream.hpp"
#include "pipeline/value_jobs.hpp"

namespace clearslice {
namespace {

void stream_voxels(const VolumeSource& source, const VoxelSelection& selection, const DeviceChoice& device,
                   std::size_t consumer_bytes, const SlabConsumer& consume, const ProgressCallbacks& progress) {
  const Header& header = source.get_header();
  if (const auto image = source.get_image(); image && !selection.filter && !selection.crop) {
    const int slice_count =
        static_cast<int>(std::max<std::size_t>(1, (64 << 20) / (header.get_frame_bytes() / header.size.z)));
    for (const Box& box :
         split_into_tiles(std::array{make_box(header.size)}, {header.size.x, header.size.y, slice_count})) {
      progress.report_progress(1.0 * box.begin.z / header.size.z);
      consume({selection.frame, box, box}, image->get_frame(selection.frame).get_slab(box.begin.z, box.size().z));
    }
    return;
  }
  const std::unique_ptr<Reader> reader = source.reopen();
  const FilterJob job{.settings = selection.filter.value_or(make_identity_settings()),
                      .devices = {selection.filter ? device : DeviceChoice{DeviceChoice::Kind::cpu}},
                      .memory_bytes = source.get_cache_bytes(),
                      .part = {selection.frame + 1, header.frame_count},
                      .crop = selection.crop};
  ResultStream stream(*reader, job);
  stream.prepare({progress.is_cancelled});
  stream.run(stream.get_result_encoding(), consumer_bytes, consume, progress);
}

}  // namespace

StreamingHistogram compute_full_histogram(const VolumeSource& source, const VoxelSelection& selection, int channel,
                                          const DeviceChoice& device, const ProgressCallbacks& progress) {
  StreamingHistogram histogram;
  const auto add_slab = [&](const Slab& slab, const VolumeView& voxels) {
    histogram.add_values(voxels, channel, source.get_header(), slab.core.begin.z);
  };
  stream_voxels(source, selection, device, 0, add_slab, progress);
  return histogram;
}

LabelSummaries summarise_labels(VolumeSource& source, const VoxelSelection& selection, const LayerView& labels,
                                const DeviceChoice& device, const ProgressCallbacks& progress) {
  constexpr std::size_t max_label_count = 1'000'000;
  const Header& header = source.get_header();
  const PlacedImage placed(source.get_layers().open_layer(labels.path, progress)->source->reopen(), "layer", header);
  struct Accumulator {
    double volume = 0;
    std::vector<RunningStatistics> channels;
  };
  std::map<std::int64_t, Accumulator> accumulators;
  const auto add_slice = [&](const Box& box, const VolumeView& voxels) {
    std::vector<std::int64_t> numbers(box.get_voxel_count());
    placed.resample_box(selection.frame, box, Interpolation::nearest,
                        [&](std::int64_t offset, std::span<const double> values) {
                          const double value = values[labels.channel];
                          numbers[offset] = value >= 0.5 && value < 1e18 ? std::llround(value) : 0;
                        });
    const double volume = compute_voxel_volume(header, box.begin.z);
    auto current = accumulators.end();
    for_each_voxel(make_box(voxels.size), [&](glm::ivec3 index) {
      const std::int64_t label = numbers[std::int64_t{index.y} * voxels.size.x + index.x];
      if (label == 0) return;
      if (current == accumulators.end() || current->first != label) {
        current = accumulators.try_emplace(label).first;
        current->second.channels.resize(header.count_signal_channels());
        if (accumulators.size() > max_label_count)
          throw Error("{}: the layer has more than {} labels", labels.path, max_label_count);
      }
      current->second.volume += volume;
      for (int c = 0; c < header.count_signal_channels(); ++c)
        current->second.channels[c].add(voxels.get_valid_value(index, c));
    });
  };
  const auto add_slab = [&](const Slab& slab, const VolumeView& voxels) {
    for (const Box& slice : split_into_tiles({&slab.core, 1}, {voxels.size.x, voxels.size.y, 1})) {
      progress.throw_if_cancelled();
      add_slice(slice, voxels.get_slab(slice.begin.z - slab.core.begin.z, 1));
    }
  };
  stream_voxels(source, selection, device, sizeof(std::int64_t), add_slab, progress);
  LabelSummaries summaries;
  for (const auto& [label, sums] : accumulators)
    summaries[label] = {sums.volume,
                        {std::from_range, sums.channels | std::views::transform(&RunningStatistics::get_summary)}};
  return summaries;
}

}  // namespace clearslice
