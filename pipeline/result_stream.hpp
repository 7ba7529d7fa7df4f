#pragma once

#include "pipeline/filter_context.hpp"
#include "pipeline/filter_job.hpp"
#include "pipeline/slab_pipeline.hpp"

namespace clearslice {

// The result of a FilterJob as a sequence of slabs. Its arguments must outlive it.
class ResultStream {
 public:
  // Throws UsageError if the job's crop is outside the data.
  ResultStream(Reader& reader, const FilterJob& job);

  const Header& get_header() const { return header_; }  // of the cropped result

  // The job's options, with all files that it reads as inputs.
  WriteOptions make_write_options() const;

  // Resolves the settings and opens the devices. It must precede `run`.
  const FilterSettings& prepare(const ProgressCallbacks& progress);
  const Encoding& get_result_encoding() const { return result_encoding_; }  // see FilterContext

  // The slices of the job's part, numbered through all frames of the cropped result.
  std::int64_t get_first_slice() const { return get_layer_begin(job_.part.get_begin(count_layers())); }
  std::int64_t get_end_slice() const { return get_layer_begin(job_.part.get_end(count_layers())); }

  // Opens the job's output. Its buffer counts against the memory limit of later calls of `run`.
  Writer open_writer(const Header& header, WriteOptions options, const ProgressCallbacks& progress);

  // Passes each slab to `consume`, in storage order and in `encoding`. `consumer_bytes` is the memory that it needs for
  // each voxel of a slice. Each call denoises again.
  void run(const Encoding& encoding, std::size_t consumer_bytes, const SlabConsumer& consume,
           const ProgressCallbacks& progress);

 private:
  // Parts consist of layers, which have `layer_depth_` slices unless they end a frame.
  std::int64_t count_layers() const;
  std::int64_t get_layer_begin(std::int64_t layer) const;
  double count_part_voxels() const;

  Reader& reader_;
  const FilterJob& job_;
  FilterContext context_;
  Box region_;
  Header header_;
  int layer_depth_ = 1;
  std::size_t memory_limit_;
  std::size_t cache_bytes_ = 0;
  std::size_t writer_bytes_ = 0;
  FilterSettings settings_;
  Encoding result_encoding_;
  std::shared_ptr<const Method> method_;
  std::shared_ptr<DevicePool> pool_;
};

}  // namespace clearslice
