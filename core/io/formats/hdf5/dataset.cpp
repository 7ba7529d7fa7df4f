#include "core/io/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/chunked/codecs.hpp"

namespace clearslice::io {
namespace {

std::optional<ChunkCodec> find_filter_codec(H5Z_filter_t filter) {
  switch (filter) {
    case H5Z_FILTER_DEFLATE: return ChunkCodec::zlib;
    case H5Z_FILTER_SHUFFLE: return ChunkCodec::shuffle;
    case H5Z_FILTER_FLETCHER32: return ChunkCodec::fletcher32;
    case 307: return ChunkCodec::bzip2;
    case 32000: return ChunkCodec::lzf;
    case 32001: return ChunkCodec::blosc;
    case 32004: return ChunkCodec::hdf5_lz4;
    case 32015: return ChunkCodec::zstd;
    default: return {};
  }
}

// h5py stores Boolean values as an enumeration.
Hdf5Id get_numeric_type(hid_t dataset) {
  Hdf5Id type(H5Dget_type(dataset));
  return H5Tget_class(type) == H5T_ENUM ? Hdf5Id(H5Tget_super(type)) : std::move(type);
}

class Hdf5Array : public ChunkedArray {
 public:
  explicit Hdf5Array(Hdf5Id dataset) : dataset_(std::move(dataset)) {
    shape = get_dataset_shape(dataset_);
    const std::optional<VoxelType> voxel_type = get_dataset_type(dataset_);
    if (!voxel_type) throw Error("the dataset's values are not integer or real numbers");
    type = *voxel_type;
    const Hdf5Id creation(H5Dget_create_plist(dataset_));
    if (H5Pget_layout(creation) != H5D_CHUNKED) {
      choose_row_blocks();
      return;
    }
    std::vector<hsize_t> sizes(shape.size());
    check_hdf5(H5Pget_chunk(creation, static_cast<int>(sizes.size()), sizes.data()));
    chunk_shape.assign_range(sizes);
    read_filters(creation);
  }

  void read_chunk(const Shape& index, std::span<std::byte> destination) override {
    std::vector<hsize_t> start;
    for (const auto [position, size] : std::views::zip(index, chunk_shape)) start.push_back(position * size);
    run_with_path_context(std::format("the chunk at ({})", join(start, ", ")), [&] {
      auto lock = lock_hdf5();
      hsize_t stored_bytes = 0;
      // The library fills a chunk that is not stored.
      if (!is_decoded_here_ || H5Dget_chunk_storage_size(dataset_, start.data(), &stored_bytes) < 0 ||
          stored_bytes == 0)
        return read_with_library(start, destination);
      if (stored_bytes > 2 * destination.size() + (1 << 20))
        throw Error("the data has {} bytes, but the metadata allows only {}", stored_bytes, destination.size());
      const auto stored = std::make_unique_for_overwrite<std::byte[]>(stored_bytes);
      std::uint32_t skipped_filters = 0;
      check_hdf5(H5Dread_chunk(dataset_, H5P_DEFAULT, start.data(), &skipped_filters, stored.get()));
      lock.unlock();
      std::vector<ChunkCodec> codecs;
      for (const auto [position, codec] : std::views::enumerate(codecs_)) {
        if (!(skipped_filters >> position & 1)) codecs.push_back(codec);
      }
      decode_chunk(codecs, get_type_size(type), {stored.get(), stored_bytes}, destination);
      if (is_big_endian_) swap_bytes(destination, get_type_size(type));
    });
  }

 private:
  void choose_row_blocks() {
    std::int64_t remaining = 1 << 18;  // samples
    chunk_shape = shape;
    for (std::int64_t& size : std::views::reverse(chunk_shape)) {
      size = std::clamp<std::int64_t>(size, 1, remaining);
      remaining /= size;
    }
  }

  void read_filters(hid_t creation) {
    const Hdf5Id stored_type = get_numeric_type(dataset_);
    const Hdf5Id plain_type(H5Tcopy(get_native_type(type)));
    is_big_endian_ = H5Tget_order(stored_type) == H5T_ORDER_BE;
    if (is_big_endian_) check_hdf5(H5Tset_order(plain_type, H5T_ORDER_BE));
    unsigned chunk_options = 0;  // may exempt the chunks at the edges from the filters
    check_hdf5(H5Pget_chunk_opts(creation, &chunk_options));
    is_decoded_here_ = H5Tequal(stored_type, plain_type) > 0 && chunk_options == 0;
    std::string missing_filter;
    for (int position = 0; position < check_hdf5(H5Pget_nfilters(creation)); ++position) {
      std::array<char, 48> name{};
      const H5Z_filter_t filter = check_hdf5(
          H5Pget_filter2(creation, position, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
      const std::optional<ChunkCodec> codec = find_filter_codec(filter);
      is_decoded_here_ &= codec.has_value();
      if (codec) codecs_.push_back(*codec);
      if ((!codec || missing_filter.empty()) && H5Zfilter_avail(filter) <= 0)
        missing_filter = std::format("{} ({})", filter, to_single_line(name.data()));
    }
    if (!is_decoded_here_ && !missing_filter.empty())
      throw Error("the HDF5 filter {} is missing; 'h5repack -f GZIP=1' converts the file", missing_filter);
  }

  void read_with_library(const std::vector<hsize_t>& start, std::span<std::byte> destination) const {
    const std::vector<hsize_t> sizes(chunk_shape.begin(), chunk_shape.end());
    const std::vector<hsize_t> zeros(sizes.size());
    std::vector<hsize_t> counts;
    for (const auto [first, size, total] : std::views::zip(start, sizes, shape))
      counts.push_back(std::min<hsize_t>(size, total - first));
    const Hdf5Id file_space(H5Dget_space(dataset_));
    const Hdf5Id memory_space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    check_hdf5(H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
    check_hdf5(H5Sselect_hyperslab(memory_space, H5S_SELECT_SET, zeros.data(), nullptr, counts.data(), nullptr));
    std::ranges::fill(destination, std::byte{});  // a dataset may have no fill value
    check_hdf5(H5Dread(dataset_, get_native_type(type), memory_space, file_space, H5P_DEFAULT, destination.data()));
  }

  Hdf5Id dataset_;
  std::vector<ChunkCodec> codecs_;
  bool is_decoded_here_ = false;
  bool is_big_endian_ = false;
};

}  // namespace

std::optional<VoxelType> get_dataset_type(hid_t dataset) {
  const Hdf5Id type = get_numeric_type(dataset);
  const std::size_t bytes = H5Tget_size(type);
  if (H5Tget_class(type) == H5T_FLOAT) return bytes <= 4 ? VoxelType::float32 : VoxelType::float64;
  if (H5Tget_class(type) != H5T_INTEGER || bytes < 1 || bytes > 8) return {};
  // VoxelType lists the unsigned and the signed type of each size.
  return static_cast<VoxelType>(2 * std::bit_width(bytes - 1) + (H5Tget_sign(type) == H5T_SGN_NONE ? 0 : 1));
}

std::shared_ptr<ChunkedArray> open_hdf5_array(Hdf5Id dataset) {
  return std::make_shared<Hdf5Array>(std::move(dataset));
}

}  // namespace clearslice::io
