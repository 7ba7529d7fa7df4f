// The mapping from stored to physical values: PS3.3 C.11.1 (Modality LUT) and C.7.6.16.2.11 (Real World Value Mapping).

#include <algorithm>
#include <cmath>

#include "core/io/formats/dicom/frame_attributes.hpp"

namespace clearslice::io {
namespace {

// Entries that are wider than `max_bits` are reduced to their most significant bits.
DicomTable read_table(std::string_view descriptor, std::string_view data, bool is_signed, int max_bits) {
  if (descriptor.size() < 6 || data.empty())
    throw Error("the lookup table is segmented or missing, which is not supported");
  DicomTable table{is_signed ? int{load_scalar<std::int16_t>(descriptor, 2)}
                             : int{load_scalar<std::uint16_t>(descriptor, 2)}};
  const std::size_t count =
      load_scalar<std::uint16_t>(descriptor, 0) ? load_scalar<std::uint16_t>(descriptor, 0) : 65536;
  const bool is_wide = load_scalar<std::uint16_t>(descriptor, 4) > 8;
  const bool has_16_bit_entries = data.size() >= 2 * count;  // files use both layouts, regardless of the descriptor
  if (data.size() < count || (is_wide && !has_16_bit_entries && max_bits > 8))
    throw Error("the lookup table is too short: {} bytes for {} entries", data.size(), count);
  for (std::size_t i = 0; i < count; ++i) {
    table.entries.push_back(has_16_bit_entries
                                ? load_scalar<std::uint16_t>(data, 2 * i) >> (is_wide ? 16 - max_bits : 0)
                                : load_scalar<std::uint8_t>(data, i));
  }
  return table;
}

// Reads an attribute whose VR is SS if the pixel `type` is signed, and US otherwise.
std::optional<double> get_pixel_value(const Attributes& attributes, Tag tag, VoxelType type) {
  return is_signed_type(type) ? attributes.get_binary<std::int16_t>(tag) : attributes.get_binary<std::uint16_t>(tag);
}

Padding read_padding(const Attributes& top, VoxelType type) {
  std::optional<double> value = get_pixel_value(top, Tag::pixel_padding_value, type);
  std::optional<double> limit = get_pixel_value(top, Tag::pixel_padding_range_limit, type);
  if (type == VoxelType::float32) {
    value = top.get_binary<float>(Tag::float_padding_value);
    limit = top.get_binary<float>(Tag::float_padding_range_limit);
  } else if (type == VoxelType::float64) {
    value = top.get_binary<double>(Tag::double_padding_value);
    limit = top.get_binary<double>(Tag::double_padding_range_limit);
  }
  if (!value || std::isnan(*value)) return {};
  return {std::fmin(*value, limit.value_or(*value)), std::fmax(*value, limit.value_or(*value))};
}

Encoding read_rescale(const FrameAttributes& attributes, VoxelType type) {
  const Attributes rescale = attributes.get_group(Tag::pixel_value_transformation_sequence);
  const double slope = attributes.top.get_decimal(Tag::dose_grid_scaling, rescale.get_decimal(Tag::rescale_slope, 1));
  return {type, slope == 0 ? 1 : slope, rescale.get_decimal(Tag::rescale_intercept, 0)};
}

struct ValueMapping {
  Attributes item;
  double first = 0;  // the inclusive range of stored values
  double last = 0;

  bool is_linear() const { return item.contains(Tag::value_mapping_slope); }
  double get_slope() const { return item.get_binary<double>(Tag::value_mapping_slope).value_or(1); }
  double get_intercept() const { return item.get_binary<double>(Tag::value_mapping_intercept).value_or(0); }
  // For a table, `stored` is clamped to the range from `first` to `last`.
  double to_physical_value(double stored) const {
    if (is_linear()) return stored * get_slope() + get_intercept();
    const auto index = static_cast<std::size_t>(std::max(0.0, std::min(stored, last) - first));
    return item.get_binary<double>(Tag::value_mapping_lut_data, index).value_or(NAN);
  }
};

// Returns the first mapping and the later ones that cover other stored values. Overlapping ones are alternatives.
std::vector<ValueMapping> read_value_mappings(const FrameAttributes& attributes, VoxelType type,
                                              const DicomFile& file) {
  // For CT and PET, the rescale already yields HU or activity; a mapping only converts those, for example to SUV.
  if ((file.modality == "CT" || file.modality == "PT") && !read_rescale(attributes, type).is_unscaled()) return {};
  const Tag tag = Tag::value_mapping_sequence;
  const Attributes& parent = attributes.per_frame.contains(tag)
                                 ? attributes.per_frame
                                 : (attributes.shared.contains(tag) ? attributes.shared : attributes.top);
  std::vector<ValueMapping> mappings;
  for (const Attributes& item : parent.get_items(tag)) {
    const ValueMapping mapping{item, get_pixel_value(item, Tag::value_mapping_first, type).value_or(-HUGE_VAL),
                               get_pixel_value(item, Tag::value_mapping_last, type).value_or(HUGE_VAL)};
    const bool is_usable = mapping.is_linear()
                               ? std::isnormal(mapping.get_slope())
                               : item.contains(Tag::value_mapping_lut_data) && std::isfinite(mapping.first);
    const auto has_overlap = [&](const ValueMapping& other) {
      return other.first <= mapping.last && mapping.first <= other.last;
    };
    if (is_usable && std::ranges::none_of(mappings, has_overlap)) mappings.push_back(mapping);
  }
  return mappings;
}

bool is_single_linear_mapping(const std::vector<ValueMapping>& mappings) {
  return mappings.size() == 1 && mappings[0].is_linear();
}

// Builds a lookup table with an entry for every 16-bit stored value.
DicomTable tabulate_mappings(const std::vector<ValueMapping>& mappings, const Encoding& stored, bool is_signed) {
  DicomTable table{is_signed ? -32768 : 0, std::vector<float>(65536)};
  for (int index = 0; index < std::ssize(table.entries); ++index) {
    const double value = table.first_index + index;
    const auto get_distance = [&](const ValueMapping& mapping) {
      return std::max(mapping.first - value, value - mapping.last);
    };
    table.entries[index] =
        static_cast<float>(stored.padding.contains(value)
                               ? NAN
                               : std::ranges::min_element(mappings, {}, get_distance)->to_physical_value(value));
  }
  return table;
}

// Returns the table entry of the padding value as the new padding, unless a valid stored value has the same entry.
Padding map_padding(const Padding& padding, const DicomTable& table) {
  if (!padding.is_set()) return {};
  const float entry = table.entries[static_cast<std::size_t>(
      std::clamp(padding.min - table.first_index, 0.0, table.entries.size() - 1.0))];
  for (int index = 0; index < std::ssize(table.entries); ++index) {
    if (table.entries[index] == entry && !padding.contains(table.first_index + index)) return {};
  }
  return {entry, entry};
}

}  // namespace

Encoding read_frame_encoding(const FrameAttributes& attributes, VoxelType type, DicomFile& file) {
  if (file.samples != 1) return {type};
  Encoding encoding = read_rescale(attributes, type);
  if (const std::vector<ValueMapping> mappings = read_value_mappings(attributes, type, file);
      is_single_linear_mapping(mappings)) {
    const Encoding mapped{type, mappings[0].get_slope(), mappings[0].get_intercept()};
    // Philips repeats the rescale as a mapping, which then differs only by the rounding of decimal strings.
    const bool is_repeated = std::abs(mapped.slope - encoding.slope) <= 1e-6 * std::abs(encoding.slope) &&
                             std::abs(mapped.intercept - encoding.intercept) <= 1e-6 * std::abs(encoding.intercept);
    file.uses_value_mapping |= !is_repeated;
    if (!is_repeated) encoding = mapped;
  }
  encoding.padding = read_padding(attributes.top, type);
  return encoding;
}

void read_tables_and_window(const FrameAttributes& attributes, DicomFile& file) {
  const Attributes& top = attributes.top;
  const Encoding& stored = file.frames[0].encoding;
  const bool is_signed = top.get_unsigned(Tag::pixel_representation, 0) == 1;
  const bool can_index = file.samples == 1 && file.bits_allocated <= 16;
  const std::vector<ValueMapping> mappings = read_value_mappings(attributes, stored.type, file);
  const Attributes modality_table = top.get_first_item(Tag::modality_lut_sequence);
  if (can_index && file.photometric == "PALETTE COLOR") {
    for (const Tag data : {Tag::red_palette_data, Tag::green_palette_data, Tag::blue_palette_data})
      file.tables.push_back(read_table(top.get_bytes(Tag::red_palette_descriptor), top.get_bytes(data), is_signed, 8));
    file.table_encoding = {VoxelType::uint8};
  } else if (can_index && !mappings.empty() && !is_single_linear_mapping(mappings)) {
    file.tables = {tabulate_mappings(mappings, stored, is_signed)};
    file.table_encoding = {VoxelType::float32};
    file.uses_value_mapping = true;
    return;  // the window applies to the rescaled values
  } else if (can_index && !file.uses_value_mapping && modality_table.contains(Tag::lut_descriptor)) {
    file.tables = {read_table(modality_table.get_bytes(Tag::lut_descriptor), modality_table.get_bytes(Tag::lut_data),
                              is_signed, 16)};
    file.table_encoding = {.type = VoxelType::uint16, .padding = map_padding(stored.padding, file.tables[0])};
  }

  const Attributes window = attributes.get_group(Tag::frame_voi_lut_sequence);
  const double centre = window.get_decimal(Tag::window_centre, 0);
  const double width = window.get_decimal(Tag::window_width, 0);
  const Encoding rescale = read_rescale(attributes, stored.type);
  const auto to_physical = [&](double value) {
    return file.uses_value_mapping ? stored.to_physical(rescale.to_unrounded_stored(value)) : value;
  };
  if (width > 0) file.window = ValueRange{to_physical(centre - width / 2), to_physical(centre + width / 2)};
}

}  // namespace clearslice::io
