#include <algorithm>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

VoxelType parse_vtk_type(std::string_view name) {
  // Indexed by VoxelType.
  constexpr auto spellings = std::to_array<std::string_view>(
      {"unsigned_char vtktypeuint8", "char signed_char vtktypeint8", "unsigned_short vtktypeuint16",
       "short vtktypeint16", "unsigned_int vtktypeuint32", "int vtkidtype vtktypeint32", "unsigned_long vtktypeuint64",
       "long vtktypeint64", "float", "double"});
  const auto found = std::ranges::find_if(
      spellings, [&](std::string_view names) { return std::ranges::contains(split_words(names), name); });
  if (found == spellings.end()) throw Error("the VTK type '{:.40}' is not supported", name);
  return static_cast<VoxelType>(found - spellings.begin());
}

// Splits a header into whitespace-separated tokens, regardless of line breaks.
class VtkTokenizer {
 public:
  explicit VtkTokenizer(std::string_view text) : text_(text), remainder_(text) {}

  std::string read_token() {
    remainder_.remove_prefix(std::min(remainder_.find_first_not_of(" \t\r\n"), remainder_.size()));
    if (remainder_.empty())
      throw Error("the file is truncated: the VTK header is incomplete after {} bytes", text_.size());
    const std::string_view token = remainder_.substr(0, remainder_.find_first_of(" \t\r\n"));
    remainder_.remove_prefix(token.size());
    return to_lower(token);
  }
  double read_number() {
    const std::string text = read_token();
    if (const auto value = to_number(text)) return *value;
    throw Error("invalid VTK header token '{:.40}': expected a number", text);
  }
  glm::dvec3 read_vector() { return {read_number(), read_number(), read_number()}; }
  std::int64_t read_count() { return to_count(read_number(), "a VTK element count"); }
  std::string_view read_line() { return consume_line(remainder_); }
  bool is_next_keyword(std::string_view keyword) const {
    return to_lower(trim(remainder_.substr(0, 40))).starts_with(keyword);
  }
  void skip_bytes(std::size_t bytes) { remainder_.remove_prefix(std::min(bytes, remainder_.size())); }
  std::size_t get_offset() const { return text_.size() - remainder_.size(); }

 private:
  std::string_view text_;
  std::string_view remainder_;
};

// Skips a FIELD block, whose arrays describe the whole dataset (for example, its time value).
void skip_field(VtkTokenizer& tokenizer, bool is_binary) {
  tokenizer.read_token();
  for (std::int64_t array_count = tokenizer.read_count(); array_count > 0; --array_count) {
    tokenizer.read_token();
    const double components = tokenizer.read_number();
    const std::int64_t value_count = to_count(components * tokenizer.read_number(), "the VTK FIELD size");
    const std::size_t bytes = get_type_size(parse_vtk_type(tokenizer.read_token()));
    tokenizer.read_line();
    if (is_binary) tokenizer.skip_bytes(value_count * bytes);
    for (std::int64_t i = 0; !is_binary && i < value_count; ++i) tokenizer.read_token();
  }
}

// Reads the header lines of the first attribute array, and returns its channel count.
std::int64_t read_array_header(VtkTokenizer& tokenizer, bool is_binary, Header& header) {
  const std::string attribute = tokenizer.read_token();
  tokenizer.read_token();  // the array name
  header.kind = ChannelKind::vector;
  std::int64_t channels = 1;
  if (attribute == "color_scalars") {
    channels = tokenizer.read_count();
    header.encoding = is_binary ? Encoding{VoxelType::uint8} : Encoding{VoxelType::float32, 255};
    header.kind = ChannelKind::colour;
  } else if (attribute == "field") {
    tokenizer.read_count();
    tokenizer.read_token();
    channels = tokenizer.read_count();
    tokenizer.read_count();
    header.encoding.type = parse_vtk_type(tokenizer.read_token());
  } else if (attribute == "scalars" || attribute == "vectors" || attribute == "normals" || attribute == "tensors") {
    header.encoding.type = parse_vtk_type(tokenizer.read_token());
    channels = attribute == "tensors" ? 9 : 3;
  } else {
    throw Error("the VTK attribute type '{:.40}' is not supported", attribute);
  }
  const std::string_view line_remainder = tokenizer.read_line();
  if (attribute != "scalars") return channels;
  if (tokenizer.is_next_keyword("lookup_table")) {
    tokenizer.read_token();
    tokenizer.read_line();
  }
  return to_count(to_number(line_remainder).value_or(1), "the VTK component count");
}

}  // namespace

std::unique_ptr<Decoder> open_vtk(const fs::path& path, const ReadOptions& options) {
  const File file = File::open(path);
  const std::string text = file.read_string(0, 1 << 18);
  VtkTokenizer tokenizer(text);
  if (!to_lower(tokenizer.read_line()).starts_with("# vtk"))
    throw Error("invalid legacy VTK file: expected the signature '# vtk'");
  tokenizer.read_line();
  const bool is_binary = tokenizer.read_token() == "binary";
  tokenizer.read_token();
  if (const std::string kind = tokenizer.read_token(); kind != "structured_points")
    throw Error("the VTK dataset type '{:.40}' is not supported: expected structured_points", kind);

  DatasetInfo info{.format = "legacy VTK"};
  Header& header = info.header;
  glm::dvec3 size(0), spacing(1), origin(0);
  glm::dmat3 direction(1);
  std::string key;
  while ((key = tokenizer.read_token()) != "point_data" && key != "cell_data") {
    if (key == "dimensions") size = tokenizer.read_vector();
    if (key == "spacing" || key == "aspect_ratio") spacing = tokenizer.read_vector();
    if (key == "origin") origin = tokenizer.read_vector();
    if (key == "field") skip_field(tokenizer, is_binary);
    for (int i = 0; i < 9 && key == "direction"; ++i) direction[i % 3][i / 3] = tokenizer.read_number();
  }
  double element_count = tokenizer.read_number();
  // Old VTK versions write a CELL_DATA line that has no arrays.
  if (key == "cell_data" && tokenizer.is_next_keyword("point_data")) {
    key = tokenizer.read_token();
    element_count = tokenizer.read_number();
  }
  ArrayLayout layout{{{'c', read_array_header(tokenizer, is_binary, header)}}, is_binary};
  for (int axis = 0; axis < 3; ++axis) {
    direction[axis] *= spacing[axis] == 0 ? 1 : spacing[axis];
    if (key == "cell_data" && size[axis] > 1) {
      size[axis] -= 1;
      origin += direction[axis] / 2.0;
    }
    layout.axes.push_back({"xyz"[axis], to_count(size[axis], "DIMENSIONS")});
  }
  apply_axes(header, layout.axes, options.axes);
  if (element_count != size.x * size.y * size.z)
    throw Error("the VTK value count {} differs from the {} that DIMENSIONS gives", to_text(element_count),
                to_text(size.x * size.y * size.z));
  if (header.kind == ChannelKind::colour && header.channel_count == 4) header.encoding.alpha = Alpha::straight;
  guess_channel_kind(header, header.kind);
  set_voxel_steps(header.geometry, direction);
  header.geometry.origin = origin;
  if (is_binary && file.size() > tokenizer.get_offset() + header.get_frame_bytes() * header.frame_count + 1024)
    info.notices.emplace_back("only the first VTK data array is read");
  const Storage storage{path, is_binary ? StorageEncoding::plain : StorageEncoding::text, tokenizer.get_offset(), 0,
                        header.encoding.type};
  return make_array_decoder(std::move(info), layout, open_source(storage));
}

}  // namespace clearslice::io
