#pragma once

#include <utility>

#include "core/base/buffer.hpp"
#include "core/image/header.hpp"

namespace clearslice {

// Owns the voxels of a 2D image, a volume or a time series of either, with frames contiguous in host memory.
class Image {
 public:
  explicit Image(Header header)
      : header_(std::move(header)), buffer_(header_.get_frame_bytes() * header_.frame_count) {}

  const Header& get_header() const { return header_; }
  void set_geometry(Geometry geometry) { header_.geometry = std::move(geometry); }

  VolumeView get_frame(int index = 0) const { return make_frame_view(buffer_.data(), index); }
  MutableVolumeView get_frame(int index = 0) { return make_frame_view(buffer_.data(), index); }

 private:
  template <class Byte>
  BasicVolumeView<Byte> make_frame_view(Byte* data, int index) const {
    return {data + header_.get_frame_bytes() * index, header_.size, header_.channel_count, header_.encoding};
  }

  Header header_;
  Buffer buffer_;
};

}  // namespace clearslice
