// Siemens and UIH store all slices of a volume as the tiles of one image, row by row.

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "core/base/text.hpp"
#include "core/io/formats/dicom/frame_attributes.hpp"

namespace clearslice::io {
namespace {

// Reads the numbers of element `name` of a Siemens CSA header. An element consists of a 64-byte name, five 32-bit
// fields (the fourth is the item count) and the items. An item is four 32-bit fields and text padded to 4 bytes.
std::vector<double> read_csa_numbers(std::string_view header, std::string_view name) {
  constexpr std::size_t element_bytes = 84, item_count_offset = 76, item_bytes = 16;
  const std::size_t start = header.find(std::string(name) + '\0');
  if (start == header.npos || start + element_bytes > header.size()) return {};
  std::vector<double> numbers;
  std::size_t offset = start + element_bytes;
  for (auto count = load_scalar<std::uint32_t>(header, start + item_count_offset);
       count > 0 && offset + item_bytes <= header.size(); --count) {
    const std::size_t length = load_scalar<std::uint32_t>(header, offset + 4);
    const std::string_view text = header.substr(offset + item_bytes, length);
    if (const auto number = to_number(text.substr(0, text.find('\0')))) numbers.push_back(*number);
    offset += item_bytes + (length + 3) / 4 * 4;
  }
  return numbers;
}

// Sets `file.mosaic_grid`, and replicates the single frame `slice_count` times.
void split_into_tiles(double slice_count, bool is_square, DicomFile& file) {
  if (!(slice_count >= 1 && slice_count <= 65535))
    throw Error("the mosaic's number of slices, a private attribute, is {:g} instead of 1 to 65535", slice_count);
  const auto columns = static_cast<int>(std::ceil(std::sqrt(slice_count)));
  const glm::ivec2 grid(columns, is_square ? columns : std::ceil(slice_count / columns));
  if (file.columns < grid.x || file.rows < grid.y) {
    throw Error("a mosaic of {} x {} pixels cannot hold {} slices in {} x {} tiles", file.columns, file.rows,
                slice_count, grid.x, grid.y);
  }
  file.mosaic_grid = grid;
  file.has_slices = true;
  file.frames.resize(static_cast<std::size_t>(slice_count), DicomFrame(file.frames[0]));
  for (std::size_t i = 0; i < file.frames.size(); ++i) file.frames[i].slice_index = i;
}

void unpack_siemens_mosaic(const Attributes& top, DicomFile& file) {
  const std::string_view csa = top.get_bytes(top.find_private_tag(0x29, "SIEMENS CSA HEADER", 0x10));
  const std::vector<double> counts = read_csa_numbers(csa, "NumberOfImagesInMosaic");
  split_into_tiles(
      counts.empty() ? top.get_unsigned(top.find_private_tag(0x19, "SIEMENS MR HEADER", 0x0a), 0) : counts[0], true,
      file);
  const DicomFrame stored = file.frames[0];
  if (!stored.position) return;
  const glm::dmat2x3& axes = *stored.orientation;
  glm::dvec3 normal = stored.compute_normal();
  if (const auto csa_normal = read_csa_numbers(csa, "SliceNormalVector");
      csa_normal.size() >= 3 && glm::dot(normal, glm::dvec3(csa_normal[0], csa_normal[1], csa_normal[2])) < 0)
    normal = -normal;
  // Image Position (Patient) is the corner of an image of the mosaic's size that is centred on the first slice.
  const glm::dvec2 margin =
      glm::dvec2(file.get_stored_size() - file.get_frame_size()) / 2.0 * stored.spacing.value_or(glm::dvec2(1));
  for (DicomFrame& frame : file.frames)
    frame.position =
        *stored.position + axes * margin + normal * (*frame.slice_index * (file.slice_step > 0 ? file.slice_step : 1));
}

// Each item of a private sequence holds the position of one tile.
void unpack_uih_mosaic(const Attributes& top, const std::vector<Attributes>& tiles, double slice_count,
                       DicomFile& file) {
  split_into_tiles(slice_count, false, file);
  const std::vector<double> cosines =
      (top.contains(Tag::image_orientation) || tiles.empty() ? top : tiles[0]).get_decimals(Tag::image_orientation);
  for (std::size_t i = 0; i < file.frames.size(); ++i) {
    DicomFrame& frame = file.frames[i];
    const std::vector<double> position =
        i < tiles.size() ? tiles[i].get_decimals(Tag::image_position) : std::vector<double>();
    if (!frame.orientation) frame.orientation = parse_orientation(cosines);
    frame.position = position.size() == 3 && frame.orientation
                         ? std::optional(glm::dvec3(position[0], position[1], position[2]))
                         : std::nullopt;
  }
}

}  // namespace

void unpack_mosaic(const Attributes& top, DicomFile& file) {
  if (file.frames.size() != 1) return;
  const std::string type = top.get_text(Tag::image_type);
  const std::vector<std::string_view> values = split(type, '\\');
  if (std::ranges::contains(values, "MOSAIC")) return unpack_siemens_mosaic(top, file);
  if (!std::ranges::contains(values, "VFRAME") && !std::ranges::contains(values, "GRID")) return;
  const auto find_tag = [&](int element) { return top.find_private_tag(0x65, "Image Private Header", element); };
  const std::vector<Attributes> tiles = top.get_items(find_tag(0x51));
  unpack_uih_mosaic(top, tiles, top.get_decimal(find_tag(0x50), static_cast<double>(tiles.size())), file);
}

}  // namespace clearslice::io
