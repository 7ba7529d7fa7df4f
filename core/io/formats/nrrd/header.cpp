#include "core/io/formats/nrrd/header.hpp"

#include <algorithm>
#include <ranges>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"

namespace clearslice::io {
namespace {

constexpr std::size_t max_header_bytes = 16 << 20;
constexpr int max_dimension = 16;

// Field names are compared in lower case and without spaces.
constexpr std::string_view field_names =
    "type dimension sizes encoding endian kinds spacings thicknesses axismins axismaxs centers centerings labels units "
    "space spacedimension spaceunits spaceorigin spacedirections measurementframe sampleunits content min max oldmin "
    "oldmax number blocksize lineskip byteskip datafile";

// Indexed by VoxelType.
constexpr auto type_spellings = std::to_array<std::string_view>(
    {"uchar,unsigned char,uint8,uint8_t", "signed char,int8,int8_t",
     "ushort,unsigned short,unsigned short int,uint16,uint16_t",
     "short,short int,signed short,signed short int,int16,int16_t", "uint,unsigned int,uint32,uint32_t",
     "int,signed int,int32,int32_t", "ulonglong,unsigned long long,unsigned long long int,uint64,uint64_t",
     "longlong,long long,long long int,signed long long,signed long long int,int64,int64_t", "float", "double"});

VoxelType parse_type(const std::string& name) {
  const auto found = std::ranges::find_if(
      type_spellings, [&](std::string_view list) { return std::ranges::contains(split(list, ','), name); });
  if (found == type_spellings.end()) throw Error("the NRRD type '{:.40}' is not a numeric type", name);
  return static_cast<VoxelType>(found - type_spellings.begin());
}

StorageEncoding parse_encoding(const std::string& name) {
  if (name == "raw") return StorageEncoding::plain;
  if (name == "gz" || name == "gzip") return StorageEncoding::deflate;
  if (name == "bz2" || name == "bzip2") return StorageEncoding::bzip2;
  if (name == "txt" || name == "text" || name == "ascii") return StorageEncoding::text;
  throw Error("the NRRD encoding '{:.40}' is not supported", name);
}

// Splits at spaces, except inside parentheses and quotes, which are removed.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values;
  while (!(text = trim(text)).empty()) {
    const bool is_enclosed = text[0] == '"' || text[0] == '(';
    const std::string_view terminators = text[0] == '"' ? "\"" : (text[0] == '(' ? ")" : " \t");
    std::size_t end = 1;
    while (end < text.size() && (!terminators.contains(text[end]) || text[end - 1] == '\\')) ++end;
    values.emplace_back(text.substr(is_enclosed, end - is_enclosed));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return values;
}

double parse_optional_number(std::string_view text, std::string_view field) {
  return to_lower(text).contains("nan") ? NAN : parse_number_list(text.empty() ? "?" : text, field)[0];
}

// Returns nullopt for "none" and for a vector that contains NaN.
std::optional<glm::dvec4> parse_vector(std::string_view text, int dimension, std::string_view field) {
  if (to_lower(text) == "none") return {};
  const std::vector<std::string_view> components = split(text, ',');
  if (std::ssize(components) != dimension)
    throw Error("the NRRD field '{}' has a vector of {} components, but the space has {}", field, components.size(),
                dimension);
  glm::dvec4 vector(0);
  for (int i = 0; i < std::min(dimension, 4); ++i) vector[i] = parse_optional_number(components[i], field);
  return std::isnan(vector.x + vector.y + vector.z + vector.w) ? std::nullopt : std::optional(vector);
}

void parse_space(const HeaderFields& fields, NrrdHeader& header) {
  header.space = to_lower(fields.get_text("space"));
  std::ranges::replace(header.space, ' ', '-');
  const bool has_time = header.space.ends_with("-time") || (header.space.size() == 4 && header.space.ends_with("st"));
  if (has_time) header.space.resize(header.space.size() == 4 ? 3 : header.space.size() - 5);
  constexpr std::pair<std::string_view, std::string_view> spaces[] = {
      {"right-anterior-superior", "ras"}, {"left-anterior-superior", "las"},      {"left-posterior-superior", "lps"},
      {"scanner-xyz", "scanner-xyz"},     {"3d-right-handed", "3d-right-handed"}, {"3d-left-handed", "3d-left-handed"}};
  if (header.space.empty()) {
    header.space_dimension = static_cast<int>(std::clamp(fields.get_number("spacedimension", 0), 0.0, 8.0));
  } else {
    const auto* const known = std::ranges::find_if(
        spaces, [&](const auto& names) { return names.first == header.space || names.second == header.space; });
    if (known == std::end(spaces)) throw Error("the NRRD space '{:.40}' is unknown", fields.get_text("space"));
    header.space = known->first;
    header.space_dimension = 3 + has_time;
  }
  header.space_units = split_values(fields.get_text("spaceunits"));
  header.space_units.resize(4);
  for (const std::string& origin : split_values(fields.get_text("spaceorigin")))
    header.origin = parse_vector(origin, header.space_dimension, "space origin").value_or(glm::dvec4(0));
  const std::vector<std::string> columns = split_values(fields.get_text("measurementframe"));
  if (columns.size() != 3) return;
  header.measurement_frame = glm::dmat3(1);
  for (int i = 0; i < 3; ++i) {
    if (const auto column = parse_vector(columns[i], header.space_dimension, "measurement frame"))
      (*header.measurement_frame)[i] = *column;
  }
}

void parse_axes(const HeaderFields& fields, NrrdHeader& header) {
  const double dimension = fields.get_number("dimension", 0);
  if (dimension < 1 || dimension > max_dimension)
    throw Error("invalid NRRD dimension {}: expected 1 to {}", to_text(dimension), max_dimension);
  if (!fields.contains("sizes")) throw Error("the NRRD header has no 'sizes' field");
  header.axes.resize(static_cast<std::size_t>(dimension));
  const auto for_each_axis = [&](std::string_view field, const auto& assign) {
    if (!fields.contains(field)) return;
    const std::vector<std::string> values = split_values(fields.get_text(field));
    if (values.size() != header.axes.size())
      throw Error("the NRRD field '{}' has {} values, but the dimension is {}", field, values.size(),
                  header.axes.size());
    for (const auto& [axis, value] : std::views::zip(header.axes, values)) assign(axis, value == "???" ? "" : value);
  };
  for_each_axis("sizes", [](NrrdAxis& axis, const std::string& value) {
    axis.size = to_count(parse_optional_number(value, "sizes"), "an NRRD axis size");
  });
  for_each_axis("spacedirections", [&](NrrdAxis& axis, const std::string& value) {
    axis.direction = parse_vector(value, header.space_dimension, "space directions");
  });
  for (const auto& [field, member] : {std::pair{"spacings", &NrrdAxis::spacing},
                                      {"thicknesses", &NrrdAxis::thickness},
                                      {"axismins", &NrrdAxis::min},
                                      {"axismaxs", &NrrdAxis::max}}) {
    for_each_axis(
        field, [&](NrrdAxis& axis, const std::string& value) { axis.*member = parse_optional_number(value, field); });
  }
  for (const auto& [field, member] : {std::pair{"kinds", &NrrdAxis::kind},
                                      {"centers", &NrrdAxis::centring},
                                      {"centerings", &NrrdAxis::centring},
                                      {"units", &NrrdAxis::unit},
                                      {"labels", &NrrdAxis::label}}) {
    for_each_axis(field, [&](NrrdAxis& axis, const std::string& value) {
      axis.*member = to_lower(value) == "none" ? "" : value;
    });
  }
}

// `value` is the "data file" field. For LIST, consumes the file names from `remainder`, the text after that line.
std::vector<std::string> parse_data_files(std::string_view value, std::string_view& remainder) {
  const std::vector<std::string_view> parts = split_words(value);
  if (parts.size() >= 4 && parts[0].contains('%')) {
    const std::vector<double> range = parse_number_list(value.substr(parts[0].size()), "the data file index range");
    return expand_name_pattern(parts[0], range[0], range[1], range[2]);
  }
  if (parts.empty() || parts.size() > 2 || parts[0] != "LIST") return {std::string(value)};
  std::vector<std::string> names;
  for (std::string_view name; !(name = trim(consume_line(remainder))).empty();) names.emplace_back(name);
  return names;
}

}  // namespace

std::optional<glm::dmat3> NrrdHeader::get_lps_transform() const {
  if (space == "right-anterior-superior") return ras_to_lps;
  if (space == "left-anterior-superior") return glm::dmat3(1, 0, 0, 0, -1, 0, 0, 0, 1);
  return space == "left-posterior-superior" ? std::optional(glm::dmat3(1)) : std::nullopt;
}

NrrdHeader read_nrrd_header(const fs::path& path) {
  const File file = File::open(path);
  std::string text = file.read_string(0, 1 << 16);
  if (!text.contains("\n\n") && !text.contains("\n\r\n")) text = file.read_string(0, max_header_bytes);
  std::string_view remainder = text;
  if (remainder.starts_with("\xef\xbb\xbf")) remainder.remove_prefix(3);  // a UTF-8 byte order mark
  if (!consume_line(remainder).starts_with("NRRD000"))
    throw Error("invalid NRRD file: expected the signature 'NRRD000'");

  NrrdHeader header;
  HeaderFields fields;
  bool has_blank_line = false;
  const std::vector<std::string_view> known_names = split_words(field_names);
  while (!remainder.empty() && !has_blank_line) {
    const std::string_view line = consume_line(remainder);
    has_blank_line = line.empty();
    if (line.starts_with('#') || trim(line).empty()) continue;
    const std::size_t colon = line.find(':');
    std::string name = to_lower(line.substr(0, colon));
    std::erase(name, ' ');
    const bool is_field =
        colon != line.npos && !line.substr(colon).starts_with(":=") && std::ranges::contains(known_names, name);
    if (is_field) {
      fields[name] = trim(line.substr(colon + 1));
      if (name == "datafile") header.data_files = parse_data_files(fields[name], remainder);
    } else if (const std::size_t separator = line.find(":="); separator != line.npos) {
      header.pairs.emplace_back(line.substr(0, separator), trim(line.substr(separator + 2)));
    } else if (!remainder.empty() || text.ends_with('\n') || !header.data_files.empty()) {
      throw Error("the NRRD header has an unknown field: '{:.60}'", to_single_line(line));
    }
  }
  if (!has_blank_line && header.data_files.empty())
    throw Error("the file is truncated: the NRRD header is incomplete after {} bytes", text.size());
  header.data_offset = text.size() - remainder.size();

  header.type = parse_type(to_lower(fields.get_text("type")));
  header.packing = parse_encoding(to_lower(fields.get_text("encoding")));
  if (const std::string endian = to_lower(fields.get_text("endian"));
      header.packing != StorageEncoding::text && get_type_size(header.type) > 1) {
    if (endian != "little" && endian != "big") throw Error("the NRRD endian is '{:.20}', not little or big", endian);
    header.is_big_endian = endian == "big";
  }
  const auto parse_skip = [&](std::string_view field) {
    return fields.contains(field) ? to_count(parse_optional_number(fields.get_text(field), field), field) : 0;
  };
  header.line_skip = parse_skip("lineskip");
  header.byte_skip = fields.get_text("byteskip") == "-1" ? -1 : parse_skip("byteskip");
  header.sample_units = fields.get_text("sampleunits");
  parse_space(fields, header);
  parse_axes(fields, header);
  return header;
}

}  // namespace clearslice::io
