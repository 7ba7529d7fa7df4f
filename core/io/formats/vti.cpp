#include <gdcmBase64.h>

#include <algorithm>
#include <pugixml.hpp>

#include "core/image/boxes.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/chunked/codecs.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// The bytes of a file from an offset on, which may be written in Base64.
struct VtiStream {
  const File& file;
  std::uint64_t start;
  bool is_base64;

  std::uint64_t count_stored_bytes(std::uint64_t bytes) const { return is_base64 ? 4 * ((bytes + 2) / 3) : bytes; }

  void check_size(std::uint64_t bytes) const {
    if (const std::uint64_t end = start + count_stored_bytes(bytes); end > file.size())
      throw make_truncation_error(file.size(), end);
  }

  std::string read(std::uint64_t offset, std::uint64_t bytes) const {
    check_size(offset + bytes);
    if (!is_base64) return file.read_string(start + offset, bytes);
    const std::uint64_t skipped = offset % 3;
    const std::string text = file.read_string(start + offset / 3 * 4, count_stored_bytes(skipped + bytes));
    std::string decoded(text.size(), '\0');
    if (gdcm::Base64::Decode(decoded.data(), decoded.size(), text.data(), text.size()) < skipped + bytes)
      throw Error("the Base64 data at byte {} is invalid", start + offset / 3 * 4);
    return decoded.substr(skipped, bytes);
  }
};

// A binary DataArray: its size and its bytes or, if it is compressed, a table of block sizes and the blocks.
class VtiSource : public ByteSource {
 public:
  VtiSource(const fs::path& path, std::uint64_t start, bool is_base64, const pugi::xml_node& root)
      : file_(File::open(path)),
        stream_{file_, start, is_base64},
        word_bytes_(root.attribute("header_type").value() == std::string_view("UInt64") ? 8 : 4),
        is_big_endian_(root.attribute("byte_order").value() == std::string_view("BigEndian")) {
    const std::string_view compressor = root.attribute("compressor").value();
    if (compressor == "vtkZLibDataCompressor") codecs_ = {ChunkCodec::zlib};
    if (compressor == "vtkLZ4DataCompressor") codecs_ = {ChunkCodec::lz4};
    if (codecs_.empty() && !compressor.empty())
      throw Error("the compressor '{:.40}' is not supported: expected zlib or LZ4", to_single_line(compressor));
  }

  void set_required_size(std::uint64_t bytes) override {
    total_bytes_ = bytes;
    const std::vector<std::uint64_t> words = read_words(codecs_.empty() ? 1 : 3);
    const auto make_size_error = [&] {
      return Error("the array's size differs from the {} bytes that its extent needs", bytes);
    };
    if (codecs_.empty()) {
      if (words[0] != bytes) throw make_size_error();
      return stream_.check_size(word_bytes_ + bytes);
    }
    block_bytes_ = words[1];
    if (block_bytes_ == 0 || block_bytes_ > 1 << 30 || words[0] != divide_up(bytes, block_bytes_))
      throw make_size_error();
    const std::vector<std::uint64_t> table = read_words(3 + words[0]);
    for (const std::uint64_t size : std::span(table).subspan(3))
      block_offsets_.push_back(block_offsets_.back() + std::min(size, file_.size()));
    stream_.start += stream_.count_stored_bytes(table.size() * word_bytes_);  // the table is encoded separately
    stream_.check_size(block_offsets_.back());
    check_deflate_capacity(block_offsets_.back(), bytes);
  }

  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    if (codecs_.empty()) {
      std::ranges::copy(to_byte_span(stream_.read(word_bytes_ + offset, destination.size())), destination.begin());
      return;
    }
    std::vector<std::byte> block;
    for (std::uint64_t index = offset / block_bytes_; !destination.empty(); ++index) {
      block.resize(std::min(block_bytes_, total_bytes_ - index * block_bytes_));
      decode_chunk(codecs_, 1,
                   to_byte_span(stream_.read(block_offsets_[index], block_offsets_[index + 1] - block_offsets_[index])),
                   block);
      const std::uint64_t skipped = std::max(offset, index * block_bytes_) - index * block_bytes_;
      const std::size_t count = std::min<std::size_t>(block.size() - skipped, destination.size());
      std::copy_n(block.data() + skipped, count, destination.begin());
      destination = destination.subspan(count);
    }
  }

  bool has_random_access() const override { return true; }

 private:
  std::vector<std::uint64_t> read_words(std::uint64_t count) const {
    const std::string bytes = stream_.read(0, count * word_bytes_);
    std::vector<std::uint64_t> words;
    for (std::size_t offset = 0; offset < bytes.size(); offset += word_bytes_) {
      words.push_back(word_bytes_ == 8 ? load_scalar<std::uint64_t>(bytes, offset, is_big_endian_)
                                       : load_scalar<std::uint32_t>(bytes, offset, is_big_endian_));
    }
    return words;
  }

  File file_;
  VtiStream stream_;
  std::size_t word_bytes_;
  bool is_big_endian_;
  std::vector<ChunkCodec> codecs_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t block_bytes_ = 0;
  std::vector<std::uint64_t> block_offsets_{0};
};

// Reads the XML that precedes the appended data, including that element's start tag.
std::string read_vti_markup(const File& file) {
  std::string text;
  for (std::size_t length = 1 << 16;; length *= 8) {
    text = file.read_string(0, length);
    const std::size_t tag_end = text.find('>', text.find("<AppendedData"));
    if (const std::size_t marker = text.find('_', tag_end); marker != text.npos) return text.substr(0, marker + 1);
    if (text.size() < length) return text;
  }
}

std::vector<double> read_vti_numbers(const pugi::xml_node& node, const char* name, std::vector<double> fallback) {
  if (!node.attribute(name)) return fallback;
  std::vector<double> values = parse_number_list(node.attribute(name).value(), name);
  if (values.size() != fallback.size())
    throw Error("{} has {} values: expected {}", name, values.size(), fallback.size());
  return values;
}

// Lists the point arrays and then the cell arrays, and selects one. Active scalars are the default.
pugi::xml_node select_vti_array(const pugi::xml_node& piece, DatasetInfo& info, const ReadOptions& options) {
  std::vector<pugi::xml_node> arrays;
  std::vector<Series> series;
  for (const pugi::xml_node& group : {piece.child("PointData"), piece.child("CellData")}) {
    for (const pugi::xml_node& array : group.children("DataArray")) {
      const std::string name = array.attribute("Name").value();
      if (options.series.empty() && name == group.attribute("Scalars").value()) return array;
      arrays.push_back(array);
      series.push_back(
          {.id = std::format("{}/{}", group.name(), name), .name = name, .description = to_single_line(name)});
    }
  }
  if (arrays.empty()) throw Error("the VTI file has no DataArray");
  return arrays[select_series(info, std::move(series), options)];
}

}  // namespace

std::unique_ptr<Decoder> open_vti(const fs::path& path, const ReadOptions& options) {
  std::string text = read_vti_markup(File::open(path));
  const std::uint64_t appended_start = text.size();
  if (text.ends_with('_')) text += "</AppendedData></VTKFile>";
  // Parsing in place without conversions makes the address of a text its offset in the file.
  pugi::xml_document document;
  if (const auto result =
          document.load_buffer_inplace(text.data(), text.size(), pugi::parse_minimal, pugi::encoding_utf8);
      !result)
    throw Error("the VTI markup is invalid or truncated at byte {}: {}", result.offset, result.description());
  const pugi::xml_node root = document.child("VTKFile");
  const pugi::xml_node image = root.child("ImageData");
  const pugi::xml_node piece = image.child("Piece");
  if (!piece)
    throw Error("the VTK type '{:.40}' is not supported: expected ImageData",
                to_single_line(root.attribute("type").value()));
  if (piece.next_sibling("Piece")) throw Error("a VTI file with several pieces is not supported");

  DatasetInfo info{.format = "VTK ImageData"};
  Header& header = info.header;
  const pugi::xml_node array = select_vti_array(piece, info, options);
  const auto type_names = get_names(VoxelType{});
  const auto type = std::ranges::find(type_names, to_lower(array.attribute("type").value()));
  if (type == type_names.end())
    throw Error("the VTI type '{:.40}' is not supported", to_single_line(array.attribute("type").value()));
  header.encoding.type = static_cast<VoxelType>(type - type_names.begin());

  const std::string_view format = array.attribute("format").value();
  const bool is_cell_data = array.parent() == piece.child("CellData");
  const std::vector<double> extent = read_vti_numbers(piece, "Extent", std::vector(6, 0.0));
  const std::vector<double> origin = read_vti_numbers(image, "Origin", {0, 0, 0});
  const std::vector<double> spacing = read_vti_numbers(image, "Spacing", {1, 1, 1});
  const std::vector<double> direction = read_vti_numbers(image, "Direction", {1, 0, 0, 0, 1, 0, 0, 0, 1});
  ArrayLayout layout{{{'c', array.attribute("NumberOfComponents").as_int(1)}},
                     format != "ascii" && root.attribute("byte_order").value() == std::string_view("BigEndian")};
  glm::dmat3 steps;
  header.geometry.origin = {origin[0], origin[1], origin[2]};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double length = extent[2 * axis + 1] - extent[2 * axis];
    const bool has_cells = is_cell_data && length > 0;
    const glm::dvec3 step = steps[static_cast<int>(axis)] =
        glm::dvec3(direction[axis], direction[3 + axis], direction[6 + axis]) *
        (spacing[axis] == 0 ? 1 : spacing[axis]);
    header.geometry.origin += step * (extent[2 * axis] + (has_cells ? 0.5 : 0));
    layout.axes.push_back({"xyz"[axis], to_count(length + (has_cells ? 0 : 1), "the size of Extent")});
  }
  apply_axes(header, layout.axes, options.axes);
  guess_channel_kind(header, ChannelKind::vector);
  set_voxel_steps(header.geometry, steps);

  std::unique_ptr<ByteSource> source;
  if (format == "appended") {
    const bool is_base64 = root.child("AppendedData").attribute("encoding").value() == std::string_view("base64");
    const std::uint64_t offset = to_count(array.attribute("offset").as_double(), "offset");
    source = std::make_unique<VtiSource>(path, appended_start + offset, is_base64, root);
  } else {
    const std::string_view content = trim(array.text().get());
    if (content.empty()) throw Error("the DataArray is empty");
    const std::uint64_t start = content.data() - text.data();
    source = format == "ascii" ? open_source({path, StorageEncoding::text, start, 0, header.encoding.type})
                               : std::make_unique<VtiSource>(path, start, true, root);
  }
  return make_array_decoder(std::move(info), layout, std::move(source));
}

}  // namespace clearslice::io
