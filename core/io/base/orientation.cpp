#include "core/base/parallel.hpp"
#include "core/image/convert.hpp"
#include "core/io/base/decoder.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

class VectorTransformDecoder : public Decoder {
 public:
  VectorTransformDecoder(std::unique_ptr<Decoder> stored, const glm::dmat3& matrix)
      : source_(std::move(stored)), matrix_(matrix) {
    dataset_info = source_->dataset_info;
    const VoxelType type = dataset_info.header.encoding.type;
    dataset_info.header.encoding = {get_type_size(type) <= 2 || type == VoxelType::float32 ? VoxelType::float32
                                                                                           : VoxelType::float64};
  }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    if (const Encoding& encoding = source_->dataset_info.header.encoding; encoding == destination.encoding) {
      source_->read(frame, box, destination);
    } else {
      Image stored({.size = destination.size, .channel_count = destination.channel_count, .encoding = encoding});
      source_->read(frame, box, stored.get_frame());
      convert_voxels(stored.get_frame(), destination);
    }
    parallel_for_ranges(count_voxels(destination.size), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
      destination.encoding.type == VoxelType::float32 ? transform_range(destination.get_data<float>(), begin, end)
                                                      : transform_range(destination.get_data<double>(), begin, end);
    });
  }

 private:
  template <class T>
  void transform_range(T* values, std::int64_t begin, std::int64_t end) const {
    for (T* vector = values + 3 * begin; vector < values + 3 * end; vector += 3) {
      glm::dvec3 transformed(0);
      for (int column = 0; column < 3; ++column) {
        // Skipping zero coefficients prevents a NaN from propagating to the other components.
        for (int row = 0; row < 3; ++row)
          transformed[row] += matrix_[column][row] == 0 ? 0 : matrix_[column][row] * vector[column];
      }
      for (int row = 0; row < 3; ++row) vector[row] = static_cast<T>(transformed[row]);
    }
  }

  std::unique_ptr<Decoder> source_;
  glm::dmat3 matrix_;
};

class OrientationDecoder : public Decoder {
 public:
  OrientationDecoder(std::unique_ptr<Decoder> stored, int orientation)
      : source_(std::move(stored)), orientation_(orientation) {
    dataset_info = source_->dataset_info;
    Header& header = dataset_info.header;
    dataset_info.buffer_bytes += header.get_frame_bytes() / header.size.z;
    if (!is_transposed()) return;
    std::swap(header.size.x, header.size.y);
    std::swap(header.geometry.spacing.x, header.geometry.spacing.y);
  }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    const glm::ivec3 size = source_->dataset_info.header.size;
    const std::int64_t pixel_bytes = destination.channel_count * get_type_size(destination.encoding.type);
    const bool flips_x = orientation_ == 2 || orientation_ == 3 || orientation_ >= 7;
    const bool flips_y = orientation_ == 3 || orientation_ == 4 || orientation_ == 6 || orientation_ == 7;
    std::int64_t x_stride = flips_x ? -pixel_bytes : pixel_bytes;
    std::int64_t y_stride = (flips_y ? -pixel_bytes : pixel_bytes) * size.x;
    const std::int64_t first_offset =
        (flips_x ? -x_stride * (size.x - 1) : 0) + (flips_y ? -y_stride * (size.y - 1) : 0);
    if (is_transposed()) std::swap(x_stride, y_stride);

    for (int z = box.begin.z; z < box.end.z; ++z) {
      if (!slice_)
        slice_.emplace(Header{
            .size = {size.x, size.y, 1}, .channel_count = destination.channel_count, .encoding = destination.encoding});
      if (cached_index_ != std::pair(frame, z)) {
        cached_index_.reset();
        source_->read(frame, {{0, 0, z}, {size.x, size.y, z + 1}}, slice_->get_frame());
        cached_index_ = {frame, z};
      }
      parallel_for_ranges(destination.size.y, 64, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t y = begin; y < end; ++y) {
          copy_strided(slice_->get_frame().data + first_offset + (box.begin.y + y) * y_stride, x_stride,
                       get_rows(destination.get_slab(z - box.begin.z, 1), static_cast<int>(y), 1).data, pixel_bytes,
                       destination.size.x, pixel_bytes);
        }
      });
    }
  }

 private:
  bool is_transposed() const { return orientation_ >= 5; }

  std::unique_ptr<Decoder> source_;
  int orientation_;
  std::optional<Image> slice_;
  std::optional<std::pair<int, int>> cached_index_;  // the frame and z index of `slice_`
};

}  // namespace

std::unique_ptr<Decoder> transform_vectors(std::unique_ptr<Decoder> decoder, const glm::dmat3& matrix) {
  if (matrix == glm::dmat3(1) || decoder->dataset_info.header.channel_count != 3) return decoder;
  return std::make_unique<VectorTransformDecoder>(std::move(decoder), matrix);
}

std::unique_ptr<Decoder> apply_exif_orientation(std::unique_ptr<Decoder> decoder, int orientation) {
  if (orientation < 2 || orientation > 8) return decoder;
  return std::make_unique<OrientationDecoder>(std::move(decoder), orientation);
}

}  // namespace clearslice::io
