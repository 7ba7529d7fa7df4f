#include "core/io/formats/zarr/node.hpp"

#include <charconv>
#include <map>
#include <mutex>
#include <ranges>

#include "core/io/base/array_conventions.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/chunked/codecs.hpp"

namespace clearslice::io {
namespace {

// A codec or a grid is an object with a name and a configuration, or only its name.
std::string get_extension_name(const Json& extension) {
  return get_json_text(extension.is_string() ? extension
                                             : get_member(extension, extension.contains("id") ? "id" : "name"));
}

const Json& get_setting(const Json& extension, std::string_view key) {
  return get_member(extension.contains("id") ? extension : get_member(extension, "configuration"), key);
}

ChunkCodec parse_zarr_codec(const Json& codec, std::size_t sample_bytes) {
  using enum ChunkCodec;
  constexpr std::pair<std::string_view, ChunkCodec> codecs[] = {
      {"blosc", blosc}, {"zstd", zstd},         {"gzip", gzip},       {"zlib", zlib},
      {"bz2", bzip2},   {"lz4", numcodecs_lz4}, {"shuffle", shuffle}, {"crc32c", crc32c}};
  const std::string name = get_extension_name(codec);
  const std::string_view bare_name = std::string_view(name).substr(name.starts_with("numcodecs.") ? 10 : 0);
  const auto found = std::ranges::find(codecs, bare_name, [](const auto& entry) { return entry.first; });
  if (found == std::end(codecs)) {
    throw Error("the Zarr codec '{:.40}' is not supported: expected {}", to_single_line(name),
                join(codecs | std::views::keys, ", "));
  }
  if (const double size = get_json_number(get_setting(codec, "elementsize"), 4);
      found->second == shuffle && size != sample_bytes)
    throw Error("the shuffle codec's elementsize {} differs from the sample size {}", size, sample_bytes);
  return found->second;
}

SampleFormat parse_data_type(const Json& data_type) {
  const std::string name = get_extension_name(data_type);
  if (name == "bool") return {VoxelType::uint8};
  if (name == "float16") return {.type = VoxelType::float32, .is_float16 = true};
  const auto names = get_names(VoxelType{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error("the data_type '{:.40}' is not supported: expected an integer or real type", to_single_line(name));
  return {static_cast<VoxelType>(found - names.begin())};
}

// Returns the bytes of one sample, in the host's order. Null means 0.
std::uint64_t parse_fill_value(const Json& value, const SampleFormat& format) {
  std::uint64_t bits = 0;
  const std::string text = get_json_text(value);
  if (text.starts_with("0x")) {
    std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
    if (format.is_float16)
      convert_half_to_float(reinterpret_cast<std::byte*>(&bits), reinterpret_cast<std::byte*>(&bits), 1);
    return bits;
  }
  if (value.is_null()) return 0;
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer() && is_integer(format.type)) return value.get<std::uint64_t>();
  const double number = text == "Infinity" ? HUGE_VAL : text == "-Infinity" ? -HUGE_VAL : get_json_number(value, NAN);
  const bool is_valid = is_integer(format.type) ? std::abs(number) < 9e18 : !std::isnan(number) || text == "NaN";
  if (!is_valid) throw Error("the fill_value {:.40} is invalid for {}", value.dump(), to_name(format.type));
  if (is_integer(format.type)) return static_cast<std::int64_t>(number);
  return format.type == VoxelType::float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                                           : std::bit_cast<std::uint64_t>(number);
}

class ZarrArray : public ChunkedArray {
 public:
  ZarrArray(const ZarrNode& node, const fs::path& root)
      : directory_(node.directory), relative_directory_(node.directory.lexically_relative(root)) {
    shape = parse_zarr_shape(get_member(node.array, "shape"), "shape");
    node.version == 2 ? parse_version_2(node.array) : parse_version_3(node.array);
    type = format_.type;
    count_chunk_bytes();
    fill_value_ = parse_fill_value(get_member(node.array, "fill_value"), format_);
    if (separator_ != "." && separator_ != "/")
      throw Error("the chunk key separator '{:.20}' must be '.' or '/'", to_single_line(separator_));
  }

  void read_chunk(const Shape& index, std::span<std::byte> destination) override {
    Shape file_index = index;
    std::size_t position = 0;  // within the shard
    for (const auto [axis, count] : std::views::enumerate(shard_counts_)) {
      file_index[axis] /= count;
      position = position * count + index[axis] % count;
    }
    const std::string key = (has_key_prefix_ ? "c" + separator_ : "") + join(file_index, separator_);
    run_with_path_context("chunk " + (relative_directory_ / key).lexically_normal().string(), [&] {
      if (!decode_stored_chunk(directory_ / key, position, destination)) {
        const std::size_t sample_bytes = get_type_size(type);
        copy_strided(reinterpret_cast<const std::byte*>(&fill_value_), 0, destination.data(), sample_bytes,
                     destination.size() / sample_bytes, sample_bytes);
      }
    });
  }

 private:
  struct ByteRange {
    std::uint64_t offset;
    std::uint64_t size;
  };
  using ShardIndex = std::shared_ptr<const std::vector<ByteRange>>;

  void parse_version_2(const Json& metadata) {
    const Json& dtype = get_member(metadata, "dtype");
    format_ = parse_numpy_type(dtype.is_string() ? to_single_line(get_json_text(dtype)) : dtype.dump());
    chunk_shape = parse_zarr_shape(get_member(metadata, "chunks"), "chunks");
    if (get_member(metadata, "order") == "F")
      storage_order.assign_range(std::views::iota(0, static_cast<int>(shape.size())) | std::views::reverse);
    for (const Json& filter : get_elements(get_member(metadata, "filters")))
      codecs_.push_back(parse_zarr_codec(filter, format_.get_stored_bytes()));
    if (const Json& compressor = get_member(metadata, "compressor"); !compressor.is_null())
      codecs_.push_back(parse_zarr_codec(compressor, format_.get_stored_bytes()));
    const Json& separator = get_member(metadata, "dimension_separator");
    // Stores that precede this field may have nested directories without declaring them.
    const auto has_directory = [&] {
      return std::ranges::any_of(fs::directory_iterator(directory_) | std::views::take(8),
                                 [](const fs::directory_entry& entry) { return entry.is_directory(); });
    };
    separator_ = separator.is_null() ? (has_directory() ? "/" : ".") : get_json_text(separator);
  }

  void parse_version_3(const Json& metadata) {
    format_ = parse_data_type(get_member(metadata, "data_type"));
    const Json& grid = get_member(metadata, "chunk_grid");
    if (get_extension_name(grid) != "regular")
      throw Error("the chunk_grid '{:.40}' is not supported: expected regular",
                  to_single_line(get_extension_name(grid)));
    if (!get_member(metadata, "storage_transformers").empty()) throw Error("storage_transformers are not supported");
    chunk_shape = parse_zarr_shape(get_setting(grid, "chunk_shape"), "chunk_shape");
    const Json& keys = get_member(metadata, "chunk_key_encoding");
    has_key_prefix_ = get_extension_name(keys) == "default";
    if (!has_key_prefix_ && get_extension_name(keys) != "v2")
      throw Error("the chunk_key_encoding {:.60} is not supported: expected default or v2", keys.dump());
    const Json& separator = get_setting(keys, "separator");
    separator_ = separator.is_null() ? (has_key_prefix_ ? "/" : ".") : get_json_text(separator);

    std::span<const Json> codecs = get_elements(get_member(metadata, "codecs"));
    if (codecs.size() == 1 && get_extension_name(codecs[0]) == "sharding_indexed") {
      parse_sharding(codecs[0]);
      codecs = get_elements(get_setting(codecs[0], "codecs"));
    }
    for (const Json& codec : codecs) {
      const std::string name = get_extension_name(codec);
      if (name == "transpose") {
        apply_transposition(parse_zarr_shape(get_setting(codec, "order"), "the transpose order"));
      } else if (name == "bytes") {
        format_.is_big_endian = get_setting(codec, "endian") == "big";
      } else {
        codecs_.push_back(parse_zarr_codec(codec, format_.get_stored_bytes()));
      }
    }
  }

  void apply_transposition(const Shape& order) {
    const auto identity = std::views::iota(0, static_cast<int>(shape.size()));
    if (!std::ranges::is_permutation(order, identity))
      throw Error("the transpose order {} is not a permutation of {} axes", join(order, ", "), shape.size());
    std::vector<int> previous = std::exchange(storage_order, {});
    if (previous.empty()) previous.assign_range(identity);
    for (const std::int64_t axis : order) storage_order.push_back(previous[axis]);
  }

  void parse_sharding(const Json& codec) {
    constexpr double max_chunk_count = 1 << 24;
    const Shape shard_shape =
        std::exchange(chunk_shape, parse_zarr_shape(get_setting(codec, "chunk_shape"), "chunk_shape"));
    count_chunk_bytes();
    double chunk_count = 1;
    for (const auto [shard_size, chunk_size] : std::views::zip(shard_shape, chunk_shape)) {
      shard_counts_.push_back(shard_size % chunk_size == 0 ? shard_size / chunk_size : 0);
      chunk_count *= static_cast<double>(shard_counts_.back());
    }
    if (shard_shape.size() != shape.size() || chunk_count < 1 || chunk_count > max_chunk_count) {
      throw Error("shard shape {} must be a multiple of chunk shape {}, with at most {} chunks",
                  join(shard_shape, " x "), join(chunk_shape, " x "), max_chunk_count);
    }
    shard_chunk_count_ = static_cast<std::size_t>(chunk_count);
    is_index_at_start_ = get_setting(codec, "index_location") == "start";
    for (const Json& index_codec : get_elements(get_setting(codec, "index_codecs"))) {
      const std::string name = get_extension_name(index_codec);
      if (name != "bytes" && name != "crc32c")
        throw Error("the index codec '{:.40}' is not supported: expected bytes or crc32c", to_single_line(name));
      if (name == "crc32c") index_codecs_.push_back(ChunkCodec::crc32c);
      is_index_big_endian_ |= get_setting(index_codec, "endian") == "big";
    }
  }

  ShardIndex read_shard_index(const fs::path& path, const File& file) {
    constexpr std::size_t max_cached_entry_count = 1 << 19;
    const std::scoped_lock lock(mutex_);
    if (const auto found = shard_indices_.find(path); found != shard_indices_.end()) return found->second;
    const std::size_t index_bytes = sizeof(ByteRange) * shard_chunk_count_ + 4 * index_codecs_.size();
    if (file.size() < index_bytes) throw make_truncation_error(file.size(), index_bytes);
    const std::string stored = file.read_string(is_index_at_start_ ? 0 : file.size() - index_bytes, index_bytes);
    const auto index = std::make_shared<std::vector<ByteRange>>(shard_chunk_count_);
    run_with_path_context("the shard's index",
                          [&] { decode_chunk(index_codecs_, 8, to_byte_span(stored), to_writable_bytes(*index)); });
    if (is_index_big_endian_) swap_bytes(to_writable_bytes(*index), 8);
    if (shard_indices_.size() * (shard_chunk_count_ + 32) > max_cached_entry_count) shard_indices_.clear();
    return shard_indices_[path] = index;
  }

  // Returns false if the chunk is not stored.
  bool decode_stored_chunk(const fs::path& path, std::size_t position, std::span<std::byte> destination) {
    std::error_code error;
    // A dangling link stands for data that has not been fetched, not for a chunk of fill values.
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) {
      if (!fs::is_directory(directory_)) throw Error("the array's directory has been removed");
      return false;
    }
    const std::uint64_t file_bytes = stat_file(path).size_bytes;
    const File file = File::open(path);
    const ByteRange range =
        shard_counts_.empty() ? ByteRange{0, file_bytes} : (*read_shard_index(path, file))[position];
    if (range.offset == missing_chunk_offset && range.size == missing_chunk_offset) return false;
    if (range.offset > file_bytes || range.size > file_bytes - range.offset)
      throw make_truncation_error(file_bytes, range.offset + range.size);
    const std::span samples = destination.first(destination.size() / get_type_size(type) * format_.get_stored_bytes());
    if (range.size > samples.size() + samples.size() / 16 + (1 << 20))
      throw Error("the data has {} bytes, but the metadata allows only {}", range.size, samples.size());
    if (codecs_.empty() && range.size == samples.size()) {
      file.read(range.offset, samples);
    } else {
      const auto stored = std::make_unique_for_overwrite<std::byte[]>(range.size);
      file.read(range.offset, {stored.get(), range.size});
      decode_chunk(codecs_, format_.get_stored_bytes(), {stored.get(), range.size}, samples);
    }
    format_.convert_to_host(destination);
    return true;
  }

  fs::path directory_;
  fs::path relative_directory_;
  SampleFormat format_;
  std::uint64_t fill_value_ = 0;
  std::vector<ChunkCodec> codecs_;
  std::string separator_;
  bool has_key_prefix_ = false;

  Shape shard_counts_;  // the chunks of a shard along each axis; empty without shards
  std::size_t shard_chunk_count_ = 0;
  std::vector<ChunkCodec> index_codecs_;
  bool is_index_at_start_ = false;
  bool is_index_big_endian_ = false;
  std::mutex mutex_;
  std::map<fs::path, ShardIndex> shard_indices_;
};

}  // namespace

std::optional<ZarrNode> read_zarr_node(const fs::path& directory) {
  if (const fs::path path = directory / "zarr.json"; fs::exists(path)) {
    const Json metadata = read_json_file(path);
    const Json& node_type = get_member(metadata, "node_type");
    if (get_member(metadata, "zarr_format") != 3 || (node_type != "array" && node_type != "group"))
      throw Error("zarr.json: expected zarr_format 3 and a node_type of array or group");
    return ZarrNode{directory, path, 3, node_type == "array" ? metadata : Json(), get_member(metadata, "attributes")};
  }
  const fs::path attributes_path = directory / ".zattrs";
  const bool is_array = fs::exists(directory / ".zarray");
  if (!is_array && !fs::exists(directory / ".zgroup") && !fs::exists(attributes_path)) return {};
  ZarrNode node{directory, directory / (is_array ? ".zarray" : fs::exists(attributes_path) ? ".zattrs" : ".zgroup"), 2};
  if (is_array) node.array = read_json_file(node.metadata_path);
  if (fs::exists(attributes_path)) node.attributes = read_json_file(attributes_path);
  return node;
}

Shape parse_zarr_shape(const Json& value, std::string_view field_name) {
  if (!value.is_array()) throw Error("{} is {:.40}: expected a list of integers", field_name, value.dump());
  Shape shape;
  for (const Json& size : value) shape.push_back(to_count(get_json_number(size, NAN), field_name));
  return shape;
}

std::shared_ptr<ChunkedArray> open_zarr_array(const ZarrNode& node, const fs::path& root) {
  return run_with_path_context(node.metadata_path.lexically_relative(root),
                               [&] { return std::make_shared<ZarrArray>(node, root); });
}

}  // namespace clearslice::io
