#include "core/io/read_options.hpp"

#include <algorithm>
#include <format>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace clearslice {
namespace {

// Converts "2x3x4" to "2,3,4".
std::string normalize_separators(std::string_view text) {
  std::string list = normalize_keyword(text);
  std::ranges::replace(list, 'x', ',');
  return list;
}

void parse_axes(ReadOptions& options, std::string_view text) {
  std::string letters = normalize_keyword(text);
  std::ranges::replace(letters, 's', 'c');  // tifffile uses 's' for the colour samples axis
  const bool is_valid = std::ranges::all_of(letters, [&](char letter) {
    return std::string_view("tzyxc").contains(letter) && std::ranges::count(letters, letter) == 1;
  });
  if (!is_valid) throw UsageError("axes '{}' must be distinct letters from t, z, y, x and c", text);
  options.axes = letters;
}

void parse_spacing(ReadOptions& options, std::string_view text) {
  const std::string list = normalize_keyword(text).ends_with("px") ? std::string(text) : normalize_separators(text);
  std::vector<Length> lengths;
  LengthUnit unit = LengthUnit::none;
  for (const std::string_view token : split(list, ',')) {
    lengths.push_back(parse_length(token));
    if (unit == LengthUnit::none) unit = lengths.back().unit;
  }
  std::vector<double> spacing;
  for (const Length& length : lengths) {
    const bool has_other_unit = length.unit != LengthUnit::none && length.unit != unit;
    spacing.push_back(has_other_unit ? length.value * to_millimetres(length.unit) / to_millimetres(unit)
                                     : length.value);
    if (!(spacing.back() > 1e-30 && spacing.back() < 1e30) || lengths.size() > 3) {
      throw UsageError("spacing '{}' must be one to three positive lengths, such as 0.5,0.5,2mm", text);
    }
  }
  options.spacing = spacing;
  options.spacing_unit = unit;
  const std::vector<std::string_view> tokens = split(text, ',');
  options.spacing_is_ambiguous = tokens.size() == 2 && lengths.size() == 2 && lengths[0].unit == LengthUnit::none &&
                                 !text.contains('.') && !text.contains(", ");
}

void parse_raw_size(ReadOptions& options, std::string_view text) {
  const std::string list = normalize_separators(text);
  std::vector<int> size;
  for (const std::string_view token : split(list, ',')) size.push_back(parse_integer(token));
  if (size.size() == 1 || size.size() > 5 || std::ranges::any_of(size, [](int extent) { return extent < 1; })) {
    throw UsageError("raw size '{}' must be two to five positive integers, such as 512x512x300", text);
  }
  options.raw.size = size;
}

void parse_raw_offset(ReadOptions& options, std::string_view text) {
  const double offset = text.empty() ? 0 : parse_number(text);
  if (offset < 0 || offset > 1e15 || offset != std::floor(offset))
    throw UsageError("raw offset '{}' must be an integer from 0 to 1e15", text);
  options.raw.offset = static_cast<std::uint64_t>(offset);
}

constexpr std::array fields{
    ReadField{"series", "Series", "N|NAME|ID", "Which series to open, as 'info' lists them",
              [](ReadOptions& options, std::string_view text) { options.series = trim(text); },
              [](const ReadOptions& options) { return options.series; }},
    ReadField{"axes", "Axes", "LETTERS",
              "What the stored axes are, slowest first, from t, z, y, x and c: zyx, tyx, yxc", parse_axes,
              [](const ReadOptions& options) { return options.axes; }},
    ReadField{"spacing", "Spacing", "X,Y,Z", "Replaces the file's voxel size, with or without a unit: 0.5,0.5,2mm",
              parse_spacing,
              [](const ReadOptions& options) {
                const char* const separator = options.spacing.size() == 2 && !options.spacing_is_ambiguous ? "x" : ",";
                return std::format("{}{}", join(options.spacing, separator), to_name(options.spacing_unit));
              }},
    ReadField{"raw-size", "Size", "XxYxZ", "Reads a file without a header, of this many voxels, fastest axis first",
              parse_raw_size, [](const ReadOptions& options) { return join(options.raw.size, "x"); }},
    ReadField{
        "raw-type", "Type", "TYPE", "The type of its values: uint8, int16, uint16, float32 and so on",
        [](ReadOptions& options, std::string_view text) {
          options.raw.type = text.empty() ? std::nullopt : std::optional(parse_name<VoxelType>(text));
        },
        [](const ReadOptions& options) { return std::string(options.raw.type ? to_name(*options.raw.type) : ""); }},
    ReadField{
        "raw-endian", "Byte order", "little|big", "Its byte order; little by default",
        [](ReadOptions& options, std::string_view text) {
          options.raw.byte_order = text.empty() ? ByteOrder::little : parse_name<ByteOrder>(text);
        },
        [](const ReadOptions& options) { return std::string(options.raw.byte_order == ByteOrder::big ? "big" : ""); }},
    ReadField{"raw-offset", "Offset", "BYTES", "How many bytes come before its first voxel", parse_raw_offset,
              [](const ReadOptions& options) { return options.raw.offset ? std::to_string(options.raw.offset) : ""; }},
};

}  // namespace

std::span<const ReadField> get_read_fields() { return fields; }

const ReadField& get_read_field(std::string_view key) { return find_field(get_read_fields(), key); }

std::vector<std::string> to_arguments(const ReadOptions& options) {
  std::vector<std::string> arguments;
  for (const ReadField& field : fields) {
    const std::string text = field.print(options);
    if (!text.empty()) arguments.insert(arguments.end(), {std::string("--") + field.key, text});
  }
  return arguments;
}

}  // namespace clearslice
