#include <algorithm>
#include <glm/trigonometric.hpp>
#include <utility>

#include "core/image/statistics.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/detection.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace mrc {
namespace {

// Byte offsets in an MRC2014 header. All fields but the last three consist of 4-byte numbers.
enum Offset : std::size_t {
  sizes = 0,
  mode = 12,
  starts = 16,
  intervals = 28,
  cell_lengths = 40,
  cell_angles = 52,
  axis_map = 64,
  minimum = 76,
  maximum = 80,
  mean = 84,
  space_group = 88,
  extension_bytes = 92,
  extension_type = 104,
  version = 108,
  imod_stamp = 152,
  imod_flags = 156,
  origin = 196,
  deviation = 216,
  label_count = 220,
  signature = 208,
  machine_stamp = 212,
  labels = 224,
};
constexpr std::size_t header_bytes = 1024;
constexpr int volume_stack = 401;  // the lowest space group that denotes a stack of volumes

struct Record {
  std::string bytes = std::string(header_bytes, '\0');

  std::int32_t get_integer(Offset offset, int index = 0) const {
    return load_scalar<std::int32_t>(bytes, offset + 4 * index);
  }
  float get_real(Offset offset, int index = 0) const { return load_scalar<float>(bytes, offset + 4 * index); }
  bool is_from_imod() const { return get_integer(imod_stamp) == 1146047817; }
  void set_integer(Offset offset, std::int32_t value, int index = 0) { store_scalar(bytes, offset + 4 * index, value); }
  void set_real(Offset offset, double value, int index = 0) {
    store_scalar(bytes, offset + 4 * index, static_cast<float>(value));
  }
};

// Infers the byte order from field values first, because older files have a missing or incorrect machine stamp.
bool is_big_endian(const Record& record) {
  for (const Offset offset : {mode, axis_map}) {
    if (record.get_integer(offset) != 0) return static_cast<std::uint32_t>(record.get_integer(offset)) > 0xffff;
  }
  return record.bytes[machine_stamp] == 0x11 || static_cast<std::uint32_t>(record.get_integer(sizes)) > 0xffffff;
}

VoxelType get_voxel_type(const Record& record) {
  switch (record.get_integer(mode)) {
    case 0: {
      // Mode 0 was unsigned before MRC2014. IMOD files have a signedness flag; for others, use the stated value range.
      const bool is_unsigned = record.is_from_imod() ? (record.get_integer(imod_flags) & 1) == 0
                                                     : record.get_real(minimum) >= 0 && record.get_real(maximum) > 127;
      return is_unsigned ? VoxelType::uint8 : VoxelType::int8;
    }
    case 1: return VoxelType::int16;
    case 2:
    case 12: return VoxelType::float32;
    case 6: return VoxelType::uint16;
    case 16: return VoxelType::uint8;
    case 3:
    case 4: throw Error("MRC mode {} is not supported: its values are complex", record.get_integer(mode));
    default: throw Error("MRC mode {} is not supported", record.get_integer(mode));
  }
}

// The unit vectors of the cell's edges a, b and c, with a along x and b in the xy plane.
glm::dmat3 compute_cell_directions(const Record& record) {
  glm::dvec3 cosines;
  for (int axis = 0; axis < 3; ++axis) {
    const double degrees = record.get_real(cell_angles, axis);
    cosines[axis] = degrees > 0 && degrees < 180 && degrees != 90 ? std::cos(glm::radians(degrees)) : 0;
  }
  const double sine_gamma = std::sqrt(1 - cosines.z * cosines.z);
  const double c_y = (cosines.x - cosines.y * cosines.z) / sine_gamma;
  const double c_z = std::sqrt(1 - cosines.y * cosines.y - c_y * c_y);
  // Some writers leave arbitrary numbers in cell_angles.
  if (!(sine_gamma * c_z > 0.05)) return glm::dmat3(1);
  return {{1, 0, 0}, {cosines.z, sine_gamma, 0}, {cosines.y, c_y, c_z}};
}

// IMOD stores the negated origin, unless the has_standard_origin flag is set.
glm::dvec3 read_origin(const Record& record) {
  constexpr int has_standard_origin = 4;
  const bool is_negated = record.is_from_imod() && (record.get_integer(imod_flags) & has_standard_origin) == 0;
  const glm::dvec3 value(record.get_real(origin, 0), record.get_real(origin, 1), record.get_real(origin, 2));
  return std::isfinite(value.x + value.y + value.z) ? (is_negated ? 0.0 - value : value) : glm::dvec3(0);
}

Geometry read_geometry(const Record& record) {
  std::array map{record.get_integer(axis_map, 0), record.get_integer(axis_map, 1), record.get_integer(axis_map, 2)};
  if (!std::ranges::is_permutation(map, std::array{1, 2, 3})) map = {1, 2, 3};
  const glm::dmat3 cell = compute_cell_directions(record);
  Geometry geometry{.origin = read_origin(record)};
  const bool has_origin = geometry.origin != glm::dvec3(0);
  for (int axis = 0; axis < 3; ++axis) {
    const int edge = map[axis] - 1;
    geometry.direction[axis] = cell[edge];
    const double spacing = double{record.get_real(cell_lengths, edge)} / record.get_integer(intervals, edge);
    if (std::isnormal(spacing) && spacing > 0) {
      geometry.spacing[axis] = spacing;
      geometry.unit = LengthUnit::angstrom;
    }
    if (!has_origin) geometry.origin += cell[edge] * (record.get_integer(starts, axis) * geometry.spacing[axis]);
  }
  return geometry;
}

// The number of sections in each volume. It is 1 for a stack of images: particles, movie frames or a tilt series.
int count_volume_sections(const Record& record, const fs::path& path) {
  const int section_count = record.get_integer(sizes, 2);
  const int interval_count = record.get_integer(intervals, 2);
  if (record.get_integer(space_group) >= volume_stack)
    return interval_count > 0 && section_count % interval_count == 0 ? interval_count : section_count;
  // Many programs write space group 0 for volumes too, and set the z interval count of a stack to its section count.
  const std::string extension = to_lower(path.filename().string().substr(get_image_stem(path).size()));
  const bool is_tilt_series = extension.starts_with(".st") || extension.starts_with(".ali");
  const bool is_stack = extension.starts_with(".mrcs") ||
                        (record.get_integer(space_group) == 0 && (interval_count == 1 || is_tilt_series));
  return is_stack && section_count > 0 ? 1 : section_count;
}

// Copies the labels, the description of the extended header and, if it is unchanged, the geometry.
void copy_source_fields(const Header& header, Record& record) {
  const SourceDetails& details = get_details(header);
  const Record source{details.mrc_header};
  constexpr int max_labels = 10;
  constexpr int label_bytes = 80;
  for (int i = 0; i < std::min(source.get_integer(label_count), max_labels); ++i) {
    const std::string label = source.bytes.substr(labels + i * label_bytes, label_bytes);
    const int count = record.get_integer(label_count);
    if (count == max_labels || trim(label).empty() || contains_local_path(label)) continue;
    record.bytes.replace(labels + count * label_bytes, label_bytes, label);
    record.set_integer(label_count, count + 1);
  }
  if (!details.mrc_extended_header.empty()) {
    constexpr std::size_t section_record_sizes = 128;  // IMOD's nint and nreal
    record.set_integer(extension_bytes, static_cast<int>(details.mrc_extended_header.size()));
    for (const std::size_t offset : {std::size_t{extension_type}, section_record_sizes})
      record.bytes.replace(offset, 4, source.bytes, offset, 4);
  }
  if (details.geometry != header.geometry) return;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Offset offset : {starts, cell_angles, axis_map})
      record.set_integer(offset, source.get_integer(offset, axis), axis);
    record.set_real(origin, read_origin(source)[axis], axis);
    if (axis == 2 && header.frame_count > 1) continue;  // these intervals divide the sections into volumes
    for (const Offset offset : {intervals, cell_lengths})
      record.set_integer(offset, source.get_integer(offset, axis), axis);
  }
  const int group = source.get_integer(space_group);
  if (details.has_file_axes && (group >= volume_stack) == (record.get_integer(space_group) >= volume_stack) &&
      (header.frame_count == 1 || header.is_volume()))
    record.set_integer(space_group, group);
}

Record make_record(const Target& target) {
  const Header& header = target.header;
  if (header.channel_count > 1)
    throw Error("MRC supports 1 channel, but the image has {}; write .tif or .nrrd", header.channel_count);
  const std::int64_t section_count = std::int64_t{header.size.z} * header.frame_count;
  if (!std::in_range<std::int32_t>(section_count))
    throw Error("section count {} exceeds the MRC limit of 2^31 - 1", section_count);
  const VoxelType type = header.encoding.type;
  Record record;
  record.set_integer(
      mode, type == VoxelType::int8 ? 0 : (type == VoxelType::int16 ? 1 : (type == VoxelType::uint16 ? 6 : 2)));
  record.set_integer(
      space_group, !header.is_volume() ? 0 : (header.frame_count > 1 || target.extension == "mrcs" ? volume_stack : 1));
  record.set_integer(version, 20141);
  record.bytes.replace(signature, 6, "MAP DD");
  record.set_integer(label_count, target.options.description.empty() ? 0 : 1);
  target.options.description.copy(&record.bytes[labels], 80);

  const bool has_unit = header.geometry.unit != LengthUnit::none;
  const Geometry geometry = has_unit ? convert_to_unit(header.geometry, LengthUnit::angstrom) : header.geometry;
  for (int axis = 0; axis < 3; ++axis) {
    record.set_integer(sizes, axis == 2 ? static_cast<int>(section_count) : header.size[axis], axis);
    record.set_integer(intervals, header.size[axis], axis);
    record.set_real(cell_lengths, has_spacing(geometry) ? header.size[axis] * geometry.spacing[axis] : 0, axis);
    record.set_real(cell_angles, 90, axis);
    record.set_integer(axis_map, axis + 1, axis);
    record.set_real(origin, geometry.origin[axis], axis);
  }
  if (!has_unit && has_spacing(geometry))
    target.progress.report_notice("the spacing has no unit, and MRC readers will interpret it as angstroms");

  if (!get_details(header).mrc_header.empty()) copy_source_fields(header, record);
  return record;
}

// Writes the value statistics, from which viewers set their display range, to the header after the last slab.
class MrcEncoder : public ArrayEncoder {
 public:
  MrcEncoder(const Target& target, Record record)
      : ArrayEncoder(target.path, target.header, {record.bytes + get_details(target.header).mrc_extended_header}),
        record_(std::move(record)) {}

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    statistics_ = merge_statistics(statistics_, compute_statistics(slab));
    ArrayEncoder::write(frame, begin, slab);
  }

 private:
  void patch_header(const File& file) override {
    record_.set_real(minimum, statistics_.min);
    record_.set_real(maximum, statistics_.max);
    record_.set_real(mean, statistics_.mean);
    record_.set_real(deviation, -1);  // a negative value means "not computed"
    file.write(0, to_byte_span(record_.bytes));
  }

  Record record_;
  Statistics statistics_;
};

std::string read_extended_header(ByteSource& source, const Record& record) {
  std::string bytes(record.get_integer(extension_bytes), '\0');
  source.read(header_bytes, to_writable_bytes(bytes));
  if (record.bytes.compare(extension_type, 3, "FEI") != 0 || bytes.size() < 4) return bytes;
  // Each block of a Thermo Fisher (FEI) header starts with its size. Erase the microscope's serial number in each.
  constexpr std::size_t serial_offset = 36, serial_bytes = 16;
  const std::size_t block_bytes =
      std::max<std::size_t>(load_scalar<std::uint32_t>(bytes, 0), serial_offset + serial_bytes);
  for (std::size_t offset = serial_offset; offset + serial_bytes <= bytes.size(); offset += block_bytes)
    bytes.replace(offset, serial_bytes, serial_bytes, '\0');
  return bytes;
}

}  // namespace
}  // namespace mrc

std::unique_ptr<Decoder> open_mrc(const fs::path& path, const ReadOptions& options) {
  using namespace mrc;
  const std::string extension = get_lower_case_extension(path);
  Storage storage = extension == ".gz" || extension == ".bz2" ? detect_storage(path) : Storage{path};
  Record record;
  const auto bytes = to_writable_bytes(record.bytes);
  open_source(storage)->read(0, bytes);
  ArrayLayout layout{.is_big_endian = is_big_endian(record)};
  if (layout.is_big_endian) swap_bytes(bytes.first(signature), 4);
  layout.is_float16 = record.get_integer(mode) == 12;

  DatasetInfo info{.header = {.encoding = {get_voxel_type(record)}}, .format = "MRC"};
  Header& header = info.header;
  const int section_count = record.get_integer(sizes, 2);
  const int volume_section_count = count_volume_sections(record, path);
  layout.axes = {{'c', record.get_integer(mode) == 16 ? 3 : 1},
                 {'x', record.get_integer(sizes, 0)},
                 {'y', record.get_integer(sizes, 1)},
                 {'z', volume_section_count},
                 {'t', section_count / std::max(volume_section_count, 1)}};
  apply_axes(header, layout.axes, options.axes);
  guess_channel_kind(header, ChannelKind::separate);
  header.geometry = read_geometry(record);
  const int extension_size = record.get_integer(extension_bytes);
  if (extension_size < 0) throw Error("the MRC extended header size {} is negative", extension_size);
  SourceDetails details{.geometry = header.geometry, .has_file_axes = options.axes.empty(), .mrc_header = record.bytes};
  if (extension_size > 0) {
    constexpr int max_extension_bytes = 64 << 20;
    const bool is_kept = !layout.is_big_endian && extension_size <= max_extension_bytes;
    details.items.push_back({"the source's extended header", is_kept ? "mrc mrcs" : ""});
    if (is_kept) details.mrc_extended_header = read_extended_header(*open_source(storage), record);
  }
  header.source_details = std::make_shared<SourceDetails>(std::move(details));
  storage.skip_bytes = std::int64_t{header_bytes} + extension_size;
  return make_array_decoder(std::move(info), layout, open_source(storage));
}

std::unique_ptr<Encoder> make_mrc_encoder(const Target& target) {
  return std::make_unique<mrc::MrcEncoder>(target, mrc::make_record(target));
}

}  // namespace clearslice::io
