// The MetaIO library is not used: it prints errors to the terminal, and cannot read part of a compressed file.

#include <algorithm>
#include <format>

#include "core/base/text.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// Indexed by VoxelType.
constexpr auto element_types =
    std::to_array<std::string_view>({"MET_UCHAR", "MET_CHAR", "MET_USHORT", "MET_SHORT", "MET_UINT", "MET_INT",
                                     "MET_ULONG_LONG", "MET_LONG_LONG", "MET_FLOAT", "MET_DOUBLE"});

// The fields that describe the array or its geometry, or that would be stale in an output.
constexpr std::string_view generated_keys =
    "objecttype ndims binarydata binarydatabyteordermsb elementbyteordermsb compresseddata compresseddatasize "
    "transformmatrix rotation orientation offset position origin centerofrotation anatomicalorientation elementspacing "
    "elementsize dimsize distanceunits comment elementnumberofchannels elementtype elementdatafile headersize "
    "elementmin elementmax elementnbits elementtointensityfunctionslope elementtointensityfunctionoffset";

VoxelType parse_element_type(std::string_view name) {
  if (name.ends_with("_ARRAY")) name.remove_suffix(6);
  if (name == "MET_LONG") return VoxelType::int32;
  if (name == "MET_ULONG") return VoxelType::uint32;
  const auto found = std::ranges::find(element_types, name);
  if (found == element_types.end()) throw Error("the ElementType '{:.40}' is not supported", name);
  return static_cast<VoxelType>(found - element_types.begin());
}

bool is_true(const HeaderFields& fields, std::string_view key, bool default_value = false) {
  const std::string value = to_lower(fields.get_text(key));
  return value.empty() ? default_value : value[0] == 't' || value[0] == '1';
}

// Parses at least `count` numbers from the first of the synonymous `keys` that is present. Empty if none is present.
std::vector<double> parse_field_numbers(const HeaderFields& fields, std::initializer_list<std::string_view> keys,
                                        std::size_t count) {
  for (const std::string_view key : keys) {
    if (!fields.contains(to_lower(key))) continue;
    std::vector<double> values = parse_number_list(fields.get_text(to_lower(key)), key);
    if (values.size() < count) throw Error("{} has {} values: expected {}", key, values.size(), count);
    return values;
  }
  return {};
}

void read_geometry(const HeaderFields& fields, int dimension_count, Header& header) {
  const auto spacing = parse_field_numbers(fields, {"ElementSpacing", "ElementSize"}, dimension_count);
  const auto offset = parse_field_numbers(fields, {"Offset", "Position", "Origin"}, dimension_count);
  const auto matrix =
      parse_field_numbers(fields, {"TransformMatrix", "Rotation", "Orientation"}, dimension_count * dimension_count);
  Geometry& geometry = header.geometry;
  glm::dmat3 steps(1, 0, 0, 0, 1, 0, 0, 0, dimension_count > 2 ? 1 : 0);
  const int spatial_axis_count = std::min(dimension_count, 3);
  for (int axis = 0; axis < spatial_axis_count; ++axis) {
    for (int i = 0; i < spatial_axis_count && !matrix.empty(); ++i) steps[axis][i] = matrix[axis * dimension_count + i];
    if (!spacing.empty() && spacing[axis] != 0) steps[axis] *= spacing[axis];
    if (!offset.empty()) geometry.origin[axis] = offset[axis];
  }
  set_voxel_steps(geometry, steps);
  geometry.unit = parse_length_unit(fields.get_text("distanceunits")).unit;
  const std::string_view orientation = fields.get_text("anatomicalorientation");
  geometry.is_patient_space =
      dimension_count > 2 && (orientation.empty() ? !matrix.empty() || !offset.empty() : orientation[0] != '?');
  if (dimension_count > 3 && !spacing.empty() && spacing[3] != 1) header.seconds_per_frame = spacing[3];
}

// `value` is the ElementDataFile field, and `remainder` is the text after that line.
std::vector<std::string> parse_element_data_files(std::string_view value, std::string_view remainder,
                                                  std::int64_t slice_count) {
  const auto parts = split_words(value);
  if (parts.empty()) throw Error("ElementDataFile is empty: expected LOCAL, LIST or a file name");
  std::vector<std::string> names;
  if (parts[0] == "LIST" && parts.size() <= 2) {
    for (remainder = trim(remainder); !remainder.empty();) names.emplace_back(trim(consume_line(remainder)));
  } else if (parts[0].contains('%')) {
    const auto range = parse_number_list(value.substr(parts[0].size()), "the ElementDataFile index range");
    const double first = range.empty() ? 1 : range[0];
    const double step = range.size() > 2 ? range[2] : 1;
    names = expand_name_pattern(parts[0], first, range.size() > 1 ? range[1] : first + (slice_count - 1), step);
  } else {
    names.emplace_back(value);
  }
  return names;
}

std::string format_metaimage_header(const Target& target) {
  const Header& header = target.header;
  const SourceDetails& details = get_details(header);
  const Geometry geometry = to_file_unit(header, details.nrrd ? LengthUnit::none : details.file_unit);
  const int dimension_count = header.frame_count > 1 ? 4 : (!header.is_volume() && is_in_xy_plane(geometry) ? 2 : 3);
  std::vector<double> matrix, offset, spacing;
  std::vector<int> size;
  for (int axis = 0; axis < dimension_count; ++axis) {
    const bool is_time = axis == 3;
    for (int i = 0; i < dimension_count; ++i)
      matrix.push_back(is_time || i == 3 ? i == axis : geometry.direction[axis][i] + 0.0);
    offset.push_back(is_time ? 0 : geometry.origin[axis] + 0.0);
    spacing.push_back(is_time ? (header.seconds_per_frame > 0 ? header.seconds_per_frame : 1) : geometry.spacing[axis]);
    size.push_back(is_time ? header.frame_count : header.size[axis]);
  }
  // AnatomicalOrientation names the side at which each axis starts.
  std::string orientation = geometry.is_patient_space ? get_orientation_code(-geometry.direction) : "";
  orientation.resize(dimension_count, '?');
  std::string text = std::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\nCompressedData = False\n"
      "TransformMatrix = {}\nOffset = {}\nAnatomicalOrientation = {}\nElementSpacing = {}\nDimSize = {}\n",
      dimension_count, join(matrix, " "), join(offset, " "), orientation, join(spacing, " "), join(size, " "));
  if (geometry.unit != LengthUnit::none) text += std::format("DistanceUnits = {}\n", to_name(geometry.unit));
  if (!target.options.description.empty()) text += std::format("Comment = {:.250}\n", target.options.description);
  if (header.channel_count > 1) text += std::format("ElementNumberOfChannels = {}\n", header.channel_count);
  for (const auto& [key, value] : details.metaimage_fields) text += std::format("{} = {}\n", key, value);
  return text +
         std::format("{}ElementType = {}\nElementDataFile = ", format_custom_fields(header, " = ", geometry.unit),
                     element_types[static_cast<std::size_t>(header.encoding.type)]);
}

}  // namespace

std::unique_ptr<Decoder> open_metaimage(const fs::path& path, const ReadOptions& options) {
  const std::string text = File::open(path).read_string(0, 1 << 20);
  std::string_view remainder = text;
  if (remainder.starts_with("\xef\xbb\xbf")) remainder.remove_prefix(3);  // a UTF-8 byte order mark
  KeyValuePairs pairs;
  while (pairs.empty() || to_lower(pairs.back().first) != "elementdatafile") {
    if (remainder.empty()) throw Error("the MetaImage header is incomplete: it has no ElementDataFile");
    pairs.append_range(split_key_value_lines(consume_line(remainder)));
  }
  const HeaderFields fields(pairs);
  const double dimension_count = fields.get_number("ndims", 0);
  if (dimension_count < 1 || dimension_count > 4)
    throw Error("invalid NDims '{:.20}': expected 1 to 4", fields.get_text("ndims"));
  const auto sizes = parse_field_numbers(fields, {"DimSize"}, static_cast<std::size_t>(dimension_count));
  if (sizes.empty()) throw Error("the MetaImage header has no DimSize");

  DatasetInfo info{.format = "MetaImage"};
  Header& header = info.header;
  const double slope = fields.get_number("elementtointensityfunctionslope", 1);
  header.encoding = {parse_element_type(fields.get_text("elementtype")), slope == 0 ? 1 : slope,
                     fields.get_number("elementtointensityfunctionoffset", 0)};
  const bool is_binary = is_true(fields, "binarydata", true);
  ArrayLayout layout{
      {{'c', to_count(fields.get_number("elementnumberofchannels", 1), "ElementNumberOfChannels")}},
      is_binary && (is_true(fields, "binarydatabyteordermsb") || is_true(fields, "elementbyteordermsb"))};
  for (int axis = 0; axis < static_cast<int>(dimension_count); ++axis)
    layout.axes.push_back({"xyzt"[axis], to_count(sizes[axis], "DimSize")});
  apply_axes(header, layout.axes, options.axes);
  read_geometry(fields, static_cast<int>(dimension_count), header);
  guess_channel_kind(header, ChannelKind::vector);
  header.is_hounsfield = fields.get_text("modality") == "MET_MOD_CT";
  SourceDetails details{.file_unit = header.geometry.unit};
  details.metaimage_fields = remove_identifying(remove_generated_keys(pairs, generated_keys), details);
  if (!details.metaimage_fields.empty()) details.items.push_back({"the source's other header fields", "mha mhd"});
  header.source_details = std::make_shared<SourceDetails>(std::move(details));
  apply_custom_fields(fields, header);

  const bool is_local = to_lower(fields.get_text("elementdatafile")) == "local";
  const auto make_storage = [&](const fs::path& file) {
    Storage storage{.path = file,
                    .encoding = is_binary ? StorageEncoding::plain : StorageEncoding::text,
                    .text_type = header.encoding.type};
    if (is_true(fields, "compresseddata")) storage.encoding = StorageEncoding::deflate;
    const double header_bytes = fields.get_number("headersize", 0);
    if (header_bytes == -1 && storage.encoding == StorageEncoding::plain) storage.skip_bytes = -1;
    storage.offset =
        header_bytes > 0 ? to_count(header_bytes, "HeaderSize") : (is_local ? text.size() - remainder.size() : 0);
    return storage;
  };
  auto source =
      is_local
          ? open_source(make_storage(path))
          : open_data_files(
                path, parse_element_data_files(fields.get_text("elementdatafile"), remainder, layout.axes.back().size),
                make_storage, info);
  return make_array_decoder(std::move(info), layout, std::move(source));
}

std::unique_ptr<Encoder> make_metaimage_encoder(const Target& target) {
  if (target.extension == "mhd") return make_detached_encoder(target, format_metaimage_header(target));
  return std::make_unique<ArrayEncoder>(target.path, target.header,
                                        ArrayEncoder::Layout{format_metaimage_header(target) + "LOCAL\n"});
}

}  // namespace clearslice::io
