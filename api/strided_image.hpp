#pragma once

#include <clearslice/clearslice.hpp>

#include "core/denoise/steps/copy_step.hpp"
#include "core/io/reader.hpp"

namespace clearslice::api {

struct Source {
  DatasetInfo info;
};

// The type in which read_image returns values that are stored with `encoding`.
Encoding get_physical_encoding(const Encoding& encoding);

// A validated Array, with its axes in the order of the rest of the program.
struct StridedImage {
  // Throws UsageError, whose message starts with `name`.
  StridedImage(const Array& array, const Layout& layout, const char* name, void* caller_stream = nullptr);

  StridedImage select_item(std::int64_t index) const;  // of the batch; a single item is repeated
  // The voxels of `frame`, if they are contiguous.
  std::optional<MutableVolumeView> find_contiguous_frame(int frame) const;
  // Steps between `box` of `frame` and contiguous `voxels` of that size, in the same memory.
  CopyStep make_gather_step(int frame, const Box& box, const MutableVolumeView& voxels) const;
  CopyStep make_scatter_step(int frame, const VolumeView& voxels) const;
  void check_single_item() const;  // throws UsageError for a batch
  bool overlaps(const StridedImage& other) const;
  std::unique_ptr<Reader> open_reader() const;  // the array must outlive it

  Header header;
  std::string axes;
  bool has_source_shape = false;  // `header` has the metadata of layout.source
  std::byte* data;
  ByteStrides strides{0};
  std::int64_t frame_stride = 0;
  std::int64_t item_stride = 0;
  std::int64_t item_count = 1;
  std::pair<const std::byte*, const std::byte*> bounds;  // of the memory of all items
  std::optional<int> cuda_device;
  void* stream;
};

}  // namespace clearslice::api
