#include <map>
#include <ranges>

#include "core/image/boxes.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/system.hpp"
#include "core/io/chunked/downsampling.hpp"
#include "core/io/chunked/encoder.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/zarr/node.hpp"

namespace clearslice::io {
namespace {

constexpr int max_shard_side = 1024;
constexpr int max_coarsest_side = 256;

// A shard is one chunk deep, and each level has as many layers of shards as the first. The shards of a range of slices
// therefore depend on no other slices, at any level.
struct PyramidLevel {
  glm::ivec3 size;
  glm::ivec3 scale{1};  // relative to the full resolution
  glm::ivec3 chunk_size;

  glm::ivec3 get_shard_counts() const {
    return {glm::ivec2(glm::min(divide_up(size, chunk_size), glm::max(max_shard_side / chunk_size, 1))), 1};
  }
};

// Each level halves the axes whose voxels are not already much longer than the shortest.
std::vector<PyramidLevel> plan_pyramid(const Header& header, glm::ivec3 chunk_size) {
  std::vector<PyramidLevel> levels{{header.size, glm::ivec3(1), chunk_size}};
  while (true) {
    const PyramidLevel last = levels.back();
    if (std::max({last.size.x, last.size.y, last.size.z}) <= max_coarsest_side) return levels;
    const glm::bvec3 can_halve(last.size.x > 1, last.size.y > 1, last.chunk_size.z > 1);
    const glm::dvec3 lengths =
        glm::mix(glm::dvec3(HUGE_VAL), header.geometry.spacing * glm::dvec3(last.scale), can_halve);
    const double shortest = std::min({lengths.x, lengths.y, lengths.z});
    if (std::isinf(shortest)) return levels;
    const glm::ivec3 factors = glm::ivec3(glm::lessThan(lengths, glm::dvec3(1.5 * shortest))) + 1;
    const glm::ivec3 size = divide_up(last.size, factors);
    levels.push_back({size, last.scale * factors,
                      glm::min(size, {chunk_size.x, chunk_size.y, divide_up(last.chunk_size.z, factors.z)})});
  }
}

std::string get_ome_unit_name(LengthUnit unit) {
  constexpr std::array names{"", "meter", "centimeter", "millimeter", "micrometer", "nanometer", "angstrom"};
  return names[std::to_underlying(unit)];
}

class ZarrEncoder : public ChunkedEncoder {
 public:
  explicit ZarrEncoder(const Target& target)
      : ChunkedEncoder(target, target.path),
        directory_(target.path),
        description_(target.options.description),
        levels_(plan_pyramid(header, chunk_size)),
        pending_bands_(levels_.size()),
        is_averaged_(!header.is_label_map && !header.encoding.padding.is_set() &&
                     header.encoding.type != VoxelType::int64 && header.encoding.type != VoxelType::uint64) {
    if (header.frame_count > 1) roles_ += 't';
    if (header.channel_count > 1) roles_ += 'c';
    roles_ += header.is_volume() ? "zyx" : "yx";
    if (header.geometry.direction != glm::dmat3(1))
      target.progress.report_notice("OME-Zarr 0.5 has no field for the orientation, so only Clearslice will read it");
  }

  void finish() override {
    for (const auto& [index, level] : std::views::enumerate(levels_))
      write_metadata(directory_ / std::to_string(index), describe_array(level));
    write_metadata(directory_, describe_group());
  }

 private:
  struct OpenShard {
    std::vector<std::array<std::uint64_t, 2>> index;  // the offset and the size of each chunk
    std::int64_t remaining_chunk_count;
    std::uint64_t size_bytes = 0;

    // The file is not kept open, because an image with many channels has more unfinished shards than descriptors.
    void append(const fs::path& path, std::span<const std::byte> bytes) {
      File file(os::open_file(path, os::Access::open_or_create));
      file.write(std::exchange(size_bytes, size_bytes + bytes.size()), bytes);
      file.close();
    }
  };

  void write_band(const Band& band) override { write_level_band(0, band); }

  void write_level_band(std::size_t level_index, const Band& band) {
    const PyramidLevel& level = levels_[level_index];
    for (const EncodedChunk& chunk : encode_band(band, level.chunk_size, std::array{ChunkCodec::blosc}))
      append_chunk(level_index, band.frame, chunk);
    if (level_index + 1 == levels_.size()) return;

    const PyramidLevel& next = levels_[level_index + 1];
    const glm::ivec3 factors = next.scale / level.scale;
    const glm::ivec3 begin = band.begin / factors;
    const glm::ivec3 size = divide_up(band.voxels.size, factors);
    const int first_row = begin.y - begin.y % band_row_count;
    MutableVolumeView reduced{nullptr, glm::min(next.size, {size.x, band_row_count, next.chunk_size.z}),
                              header.channel_count, header.encoding};
    Buffer& buffer = pending_bands_[level_index + 1];
    if (!buffer.data()) buffer = Buffer(reduced.get_byte_size());
    reduced.data = buffer.data();
    reduced.size = {size.x, std::min(band_row_count, next.size.y - first_row), size.z};
    downsample_rows(band.voxels, factors, is_averaged_, reduced, begin.y - first_row);
    if (begin.y + size.y == first_row + reduced.size.y)
      write_level_band(level_index + 1, {band.frame, {0, first_row, begin.z}, reduced});
  }

  void append_chunk(std::size_t level_index, int frame, const EncodedChunk& chunk) {
    const PyramidLevel& level = levels_[level_index];
    const glm::ivec3 counts = level.get_shard_counts();
    const glm::ivec3 shard_index = chunk.index / counts;
    const fs::path path = directory_ / std::to_string(level_index) / "c" /
                          join(list_by_role<int>(roles_, frame, chunk.channel, shard_index), "/");
    auto found = shards_.find(path);
    if (found == shards_.end()) {
      fs::create_directories(path.parent_path());
      const glm::ivec3 used_counts = glm::min(counts, divide_up(level.size, level.chunk_size) - shard_index * counts);
      OpenShard shard{{}, count_voxels(used_counts)};
      shard.index.assign(count_voxels(counts), {missing_chunk_offset, missing_chunk_offset});
      found = shards_.emplace(path, std::move(shard)).first;
    }
    OpenShard& shard = found->second;
    if (!chunk.bytes.empty()) {
      shard.index[chunk.index.y % counts.y * counts.x + chunk.index.x % counts.x] = {shard.size_bytes,
                                                                                     chunk.bytes.size()};
      shard.append(path, chunk.bytes);
    }
    if (--shard.remaining_chunk_count > 0) return;
    if (shard.size_bytes > 0)
      shard.append(path, encode_chunk(std::array{ChunkCodec::crc32c}, 8, std::as_bytes(std::span(shard.index))));
    shards_.erase(found);
  }

  Json describe_array(const PyramidLevel& level) const {
    const auto describe = [](const char* name, Json configuration) {
      return Json{{"name", name}, {"configuration", std::move(configuration)}};
    };
    const Json bytes_codec = describe("bytes", {{"endian", "little"}});
    const Json blosc_codec = describe("blosc", {{"cname", "lz4"},
                                                {"clevel", 1},
                                                {"shuffle", "shuffle"},
                                                {"typesize", get_type_size(header.encoding.type)},
                                                {"blocksize", 0}});
    const Json sharding = describe("sharding_indexed", {{"chunk_shape", list_by_role(roles_, 1, 1, level.chunk_size)},
                                                        {"codecs", {bytes_codec, blosc_codec}},
                                                        {"index_codecs", {bytes_codec, {{"name", "crc32c"}}}},
                                                        {"index_location", "end"}});
    Json names = Json::array();
    for (const char role : roles_) names.push_back(std::string(1, role));
    return {{"zarr_format", 3},
            {"node_type", "array"},
            {"shape", list_by_role(roles_, header.frame_count, header.channel_count, level.size)},
            {"data_type", to_name(header.encoding.type)},
            {"chunk_grid",
             describe("regular",
                      {{"chunk_shape", list_by_role(roles_, 1, 1, level.chunk_size * level.get_shard_counts())}})},
            {"chunk_key_encoding", describe("default", {{"separator", "/"}})},
            {"fill_value", 0},
            {"codecs", Json::array({sharding})},
            {"dimension_names", names}};
  }

  Json describe_multiscale() const {
    const Geometry& geometry = header.geometry;
    Json axes = Json::array();
    for (const char role : roles_) {
      Json& axis = axes.emplace_back(Json{{"name", std::string(1, role)},
                                          {"type", role == 't'   ? "time"
                                                   : role == 'c' ? "channel"
                                                                 : "space"}});
      if (role == 't' && header.seconds_per_frame > 0) axis["unit"] = "second";
      if (role >= 'x' && geometry.unit != LengthUnit::none) axis["unit"] = get_ome_unit_name(geometry.unit);
    }
    Json datasets = Json::array();
    for (const auto& [index, level] : std::views::enumerate(levels_)) {
      const glm::dvec3 scale = geometry.spacing * glm::dvec3(level.scale);
      const glm::dvec3 origin = geometry.origin + (scale - geometry.spacing) * (is_averaged_ ? 0.5 : 0.0);
      const double time_step = header.seconds_per_frame > 0 ? header.seconds_per_frame : 1;
      datasets.push_back({{"path", std::to_string(index)},
                          {"coordinateTransformations",
                           {{{"type", "scale"}, {"scale", list_by_role(roles_, time_step, 1.0, scale)}},
                            {{"type", "translation"}, {"translation", list_by_role(roles_, 0.0, 0.0, origin)}}}}});
    }
    return {{"axes", axes}, {"datasets", datasets}, {"type", is_averaged_ ? "mean" : "nearest"}};
  }

  // The schema requires a colour and a window for each channel, so missing ones get defaults.
  Json describe_channels() const {
    using Colour = std::array<std::uint8_t, 3>;
    constexpr std::array<Colour, 3> primaries{{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}}};
    const ValueRange limits = visit_type(header.encoding.type, []<class T>(T) {
      return std::is_integral_v<T>
                 ? ValueRange{1.0 * std::numeric_limits<T>::min(), 1.0 * std::numeric_limits<T>::max()}
                 : ValueRange{};
    });
    Json channels = Json::array();
    for (int c = 0; c < header.channel_count; ++c) {
      const ChannelStyle style = header.channel_styles.empty() ? ChannelStyle{} : header.channel_styles[c];
      const Colour colour = style.colour.value_or(header.channel_count > 1 ? primaries[c % 3] : Colour{255, 255, 255});
      const auto [low, high] = style.range.value_or(header.display_range.value_or(limits));
      Json& channel = channels.emplace_back(Json{
          {"color", std::format("{:02X}{:02X}{:02X}", colour[0], colour[1], colour[2])},
          {"window",
           {{"min", std::min(limits.low, low)}, {"max", std::max(limits.high, high)}, {"start", low}, {"end", high}}}});
      if (!header.channel_names.empty()) channel["label"] = header.channel_names[c];
    }
    return {{"channels", channels}};
  }

  Json describe_group() const {
    Json ome{{"version", "0.5"}, {"multiscales", Json::array({describe_multiscale()})}};
    const bool has_styles = !header.channel_styles.empty() || header.display_range;
    std::string fields = format_custom_fields(header, "=") + format_orientation_fields(header.geometry);
    if (!header.is_volume() && header.geometry.origin.z != 0) fields += format_position_fields(header.geometry);
    if (has_styles || !header.channel_names.empty() || header.kind == ChannelKind::colour) {
      ome["omero"] = describe_channels();
      if (!has_styles) fields += "clearslice_default_styles=1\n";
    }
    if (header.is_label_map) ome["image-label"] = Json::object();
    return {{"zarr_format", 3},
            {"node_type", "group"},
            {"attributes", {{"ome", ome}, {"clearslice", fields}, {"description", description_}}}};
  }

  static void write_metadata(const fs::path& directory, const Json& metadata) {
    fs::create_directories(directory);
    File file = File::create(directory / "zarr.json");
    file.append(to_byte_span(metadata.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"));
    file.close();
  }

  fs::path directory_;
  std::string description_;
  std::string roles_;
  std::vector<PyramidLevel> levels_;
  std::vector<Buffer> pending_bands_;  // of each reduced level
  bool is_averaged_;
  std::map<fs::path, OpenShard> shards_;
};

}  // namespace

std::unique_ptr<Encoder> make_zarr_encoder(const Target& target) { return std::make_unique<ZarrEncoder>(target); }

}  // namespace clearslice::io
