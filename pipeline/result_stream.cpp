#include "pipeline/result_stream.hpp"

#include <future>

#include "core/image/boxes.hpp"
#include "core/image/crop.hpp"
#include "core/io/derived_header.hpp"
#include "pipeline/memory.hpp"

namespace clearslice {

ResultStream::ResultStream(Reader& reader, const FilterJob& job)
    : reader_(reader),
      job_(job),
      context_(reader),
      memory_limit_(job.memory_bytes > 0 ? job.memory_bytes : get_default_memory_limit()) {
  context_.run_with_context([&] { region_ = resolve_crop(job.crop, reader.get_header().size); });
  header_ = make_cropped_output_header(reader.get_header(), region_);
  if (job.part.count > 1) layer_depth_ = get_partition_depth(job.output, header_, job.write);
  if (const DatasetInfo& info = reader.get_dataset_info(); info.is_chunked()) {
    // A slab and its halo end in two layers of chunks, and a chunk may span several frames.
    const std::size_t layer_bytes = info.header.get_frame_bytes() / info.header.size.z * info.chunk_size.z;
    cache_bytes_ = std::min(4 * (layer_bytes + info.chunk_bytes), memory_limit_ / 3);
    reader.set_cache_limit(cache_bytes_);
    cache_bytes_ = std::max(cache_bytes_, 2 * info.chunk_bytes);
  }
}

Writer ResultStream::open_writer(const Header& header, WriteOptions options, const ProgressCallbacks& progress) {
  options.max_buffer_bytes = memory_limit_ / 4;
  Writer writer(job_.output, header, options, progress);
  writer_bytes_ = writer.get_buffer_bytes();
  return writer;
}

WriteOptions ResultStream::make_write_options() const {
  WriteOptions write = job_.write;
  if (!reader_.get_path().empty()) write.rules.inputs.push_back(reader_.get_path());
  for (const SourceFile& source : reader_.get_dataset_info().sources) write.rules.inputs.push_back(source.path);
  for (const SourceFile& file : list_extra_files(job_.settings)) write.rules.inputs.push_back(file.path);
  return write;
}

const FilterSettings& ResultStream::prepare(const ProgressCallbacks& progress) {
  // Starting CUDA takes as long as measuring the noise. The driver's state outlives these back ends, and the pool
  // reports any error when it opens its own.
  const auto start_gpus = [this] {
    for (const DeviceChoice& choice : job_.devices)
      open_backend(choice, count_part_voxels() * estimate_min_cost(job_.settings));
  };
  [[maybe_unused]] const std::future<void> gpu_start =
      job_.pool ? std::future<void>() : std::async(std::launch::async, start_gpus);
  settings_ = context_.tune_settings(job_.settings, progress);
  method_ = context_.make_method(settings_, {.is_cancelled = progress.is_cancelled, .on_notice = progress.on_notice});
  if (job_.on_settings) {
    const bool uses_noise = needs_tuning(job_.settings) || needs_noise_model(settings_);
    job_.on_settings(settings_, uses_noise ? context_.get_noise_model(settings_, {}) : nullptr);
  }
  result_encoding_ = context_.choose_result_encoding(settings_);
  context_.release_samples();
  pool_ = job_.pool ? job_.pool : std::make_shared<DevicePool>(job_.devices);
  pool_->open(count_part_voxels() * method_->estimate_cost(), progress);
  return settings_;
}

void ResultStream::run(const Encoding& encoding, std::size_t consumer_bytes, const SlabConsumer& consume,
                       const ProgressCallbacks& progress) {
  const DatasetInfo& info = reader_.get_dataset_info();
  const std::size_t scratch_bytes = method_->get_scratch_bytes(encoding.type);
  const SlabCosts costs{.halo = method_->get_halo(),
                        .margin = info.header.size - header_.size,
                        .recomputes_halo = scratch_bytes > 0,
                        .source = header_.channel_count * get_type_size(header_.encoding.type),
                        .result = header_.channel_count * get_type_size(encoding.type),
                        .scratch = scratch_bytes,
                        .extras = method_->get_extra_source() ? 2 * method_->get_extra_source()->get_voxel_bytes() : 0,
                        .writer = consumer_bytes,
                        .reserved_bytes = cache_bytes_ + writer_bytes_,
                        .chunk_depth = info.chunk_size.z,
                        .held_bytes = info.buffer_bytes,
                        .scattered = info.has_interleaved_slices};
  SlabPlan plan;
  context_.run_with_context([&] { plan = plan_slabs(header_.size, costs, pool_->get_lane_count(), memory_limit_); });
  run_slabs({reader_, *method_, *pool_, consume, encoding,
             SlabSequence(info.header.size, region_, costs.halo, plan, get_first_slice(), get_end_slice()),
             count_part_voxels()},
            make_thread_safe(progress));
}

std::int64_t ResultStream::count_layers() const {
  return std::int64_t{divide_up(header_.size.z, layer_depth_)} * header_.frame_count;
}

std::int64_t ResultStream::get_layer_begin(std::int64_t layer) const {
  const int layers_per_frame = divide_up(header_.size.z, layer_depth_);
  return layer / layers_per_frame * header_.size.z + layer % layers_per_frame * layer_depth_;
}

double ResultStream::count_part_voxels() const {
  return static_cast<double>(get_end_slice() - get_first_slice()) * header_.size.x * header_.size.y;
}

}  // namespace clearslice
