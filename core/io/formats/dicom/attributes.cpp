#include "core/io/formats/dicom/attributes.hpp"

#include <gdcmTrace.h>

#include <fstream>
#include <mutex>
#include <sstream>

#include "core/base/text.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/dicom/file.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view implicit_syntax = "1.2.840.10008.1.2";

// The tag, value representation (VR) and length that precede an element's value.
struct ElementHeader {
  // `bytes` must hold at least 12 bytes. An element without a valid VR is parsed as implicit.
  ElementHeader(std::string_view bytes, bool is_implicit, bool big_endian)
      : tag(Tag{std::uint32_t{load_scalar<std::uint16_t>(bytes, 0, big_endian)} << 16 |
                load_scalar<std::uint16_t>(bytes, 2, big_endian)}) {
    const std::string letters(bytes.substr(4, 2));
    if (!is_implicit && tag < Tag::item && gdcm::VR::IsValid(letters.c_str()))
      type = gdcm::VR::GetVRTypeFromFile(letters.c_str());
    const bool has_vr = type != gdcm::VR::INVALID;
    size = has_vr && gdcm::VR::GetLength(type) == 4 ? 12 : 8;
    length = has_vr && size == 8 ? load_scalar<std::uint16_t>(bytes, 6, big_endian)
                                 : load_scalar<std::uint32_t>(bytes, size - 4, big_endian);
  }

  Tag tag;
  gdcm::VR::VRType type = gdcm::VR::INVALID;
  std::size_t size;
  std::uint32_t length;
};

struct SyntaxInfo {
  std::string syntax;  // the declared transfer syntax UID, including its padding
  std::uint64_t syntax_offset = 0;
  bool is_implicit = false;  // detected from the first element
};

// Validates the length of each element before Pixel Data, including those in sequences. GDCM allocates and fills the
// declared length, up to 4 GB, before it detects that the file is shorter.
SyntaxInfo check_lengths(const File& file, std::uint64_t offset) {
  const std::uint64_t size = file.size();
  SyntaxInfo syntax_info;
  std::string window;
  std::uint64_t window_offset = 0;
  bool in_meta = true;
  bool big_endian = false;
  bool in_icon = false;
  bool in_fragments = false;
  while (offset + 12 <= size) {
    if (offset + 128 > window_offset + window.size()) window = file.read_string(window_offset = offset, 1 << 13);
    if (window.size() < 12) throw make_truncation_error(file.size(), size);
    const std::string_view bytes = std::string_view(window).substr(offset - window_offset);
    if (in_meta && load_scalar<std::uint16_t>(bytes, 0) != 2) {
      if (syntax_info.syntax.starts_with("1.2.840.10008.1.2.1.99")) break;  // the rest of the file is deflated
      in_meta = false;
      big_endian = bytes[0] == 0 && bytes[1] != 0;
      syntax_info.is_implicit = ElementHeader(bytes, false, big_endian).type == gdcm::VR::INVALID;
    }
    const auto [tag, type, header_size, length] = ElementHeader(bytes, syntax_info.is_implicit, big_endian);
    const bool is_pixel_data = tag == Tag::pixel_data;
    if (is_pixel_data && !in_icon) break;
    offset += header_size;
    if (length != undefined_length && length > size - offset) throw make_truncation_error(size, offset + length);
    const std::string_view value = bytes.substr(header_size, length);
    if (tag == Tag::transfer_syntax) syntax_info = {std::string(value), offset, syntax_info.is_implicit};
    in_icon = (in_icon && !is_pixel_data) || (tag == Tag::icon_image_sequence && length > 0);
    in_fragments = is_pixel_data ? length == undefined_length : in_fragments && tag == Tag::item;
    const bool is_container = tag == Tag::item
                                  ? !in_fragments
                                  : type == gdcm::VR::SQ || (!is_pixel_data && value.starts_with("\xfe\xff\0\xe0"sv));
    if (length != undefined_length && !is_container) offset += length;
  }
  return syntax_info;
}

// Some writers declare an explicit-VR syntax but encode implicit VR. For such files, returns a corrected copy.
std::unique_ptr<std::istream> open_stream(const fs::path& path, const SyntaxInfo& syntax_info) {
  if (!syntax_info.is_implicit || trim(syntax_info.syntax).size() <= implicit_syntax.size())
    return std::make_unique<std::ifstream>(path, std::ios::binary);
  std::string corrected_syntax(implicit_syntax);
  corrected_syntax.resize(syntax_info.syntax.size());
  return std::make_unique<std::istringstream>(File::open(path).read_string(0, -1).replace(
      syntax_info.syntax_offset, corrected_syntax.size(), corrected_syntax));
}

}  // namespace

bool has_dicom_signature(std::string_view prefix) {
  if (prefix.size() < 132) return false;
  const bool starts_with_tag = (prefix[0] == 2 || prefix[0] == 8) && prefix[1] == 0 && prefix[3] == 0;
  return prefix.substr(128, 4) == "DICM" ||
         (starts_with_tag && (prefix.substr(5, 3) == std::string(3, 0) ||
                              (std::isupper(prefix[4] & 127) && std::isupper(prefix[5] & 127))));
}

std::uint64_t parse_attributes(gdcm::Reader& reader, const fs::path& path) {
  static std::once_flag once;
  std::call_once(once, [] {
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
  });
  const File file = File::open(path);
  const std::string prefix = file.read_string(0, 132);
  if (!has_dicom_signature(prefix))
    throw Error("{}", prefix.empty() ? "the file is empty" : "the file is truncated, or has no DICOM signature");
  const SyntaxInfo syntax_info = check_lengths(file, prefix.ends_with("DICM") ? prefix.size() : 0);
  const std::unique_ptr<std::istream> owner = open_stream(path, syntax_info);
  std::istream& stream = *owner;
  reader.SetStream(stream);
  const gdcm::Tag pixel_data_tag = to_gdcm_tag(Tag::pixel_data);
  try {
    if (!reader.ReadUpToTag(pixel_data_tag, {pixel_data_tag})) throw std::exception();
    if (const gdcm::TransferSyntax declared = gdcm::TransferSyntax::GetTSType(syntax_info.syntax.c_str());
        declared.IsValid() && declared.IsEncapsulated()) {
      reader.GetFile().GetHeader().SetDataSetTransferSyntax(declared);
    }
    const gdcm::TransferSyntax& syntax = reader.GetFile().GetHeader().GetDataSetTransferSyntax();
    // GDCM must read the pixels of a deflated file, and of 8-bit big-endian data, which may be swapped as 16-bit words.
    const bool swapped_bytes = syntax.GetSwapCode() == gdcm::SwapCode::BigEndian &&
                               Attributes(reader.GetFile().GetDataSet()).get_unsigned(Tag::bits_allocated, 0) <= 8;
    if (!syntax.IsEncoded() && !swapped_bytes) return stream ? std::max<std::streamoff>(stream.tellg(), 0) : 0;
    reader.SetFile(*new gdcm::File);
    stream.clear();
    stream.seekg(0);
    stream.exceptions(std::ios::goodbit);
    if (reader.Read()) return 0;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): replaced by a clearer message
  }
  throw Error("the DICOM attributes are corrupt or truncated");
}

std::string_view Attributes::get_bytes(Tag tag) const {
  const gdcm::ByteValue* value = contains(tag) ? set_->GetDataElement(to_gdcm_tag(tag)).GetByteValue() : nullptr;
  return value && value->GetPointer() ? std::string_view(value->GetPointer(), value->GetLength()) : "";
}

std::string Attributes::get_text(Tag tag) const { return to_single_line(trim(get_bytes(tag))); }

std::vector<double> Attributes::get_decimals(Tag tag) const {
  std::vector<double> numbers;
  for (const std::string_view token : split(trim(get_bytes(tag)), '\\')) {
    const auto number = to_number(token);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

double Attributes::get_decimal(Tag tag, double fallback) const {
  const std::vector<double> numbers = get_decimals(tag);
  return numbers.empty() ? fallback : numbers[0];
}

std::uint32_t Attributes::get_unsigned(Tag tag, std::uint32_t fallback) const {
  const std::string_view value = get_bytes(tag);
  return value.size() == 2 ? load_scalar<std::uint16_t>(value, 0)
                           : (value.size() == 4 ? load_scalar<std::uint32_t>(value, 0) : fallback);
}

Tag Attributes::find_private_tag(std::uint16_t group, std::string_view creator, std::uint8_t element) const {
  const std::uint32_t base = std::uint32_t{group} << 16;
  for (std::uint32_t block = 0x10; block <= 0x1f; ++block) {
    if (trim(get_bytes(Tag{base | block})) == creator) return Tag{base | block << 8 | element};
  }
  return Tag::item;
}

std::vector<Attributes> Attributes::get_items(Tag tag) const {
  std::vector<Attributes> found;
  if (!contains(tag) || set_->GetDataElement(to_gdcm_tag(tag)).IsEmpty()) return found;
  const gdcm::SmartPointer<gdcm::SequenceOfItems> sequence = set_->GetDataElement(to_gdcm_tag(tag)).GetValueAsSQ();
  for (std::size_t i = 1; sequence && i <= sequence->GetNumberOfItems(); ++i) {
    found.emplace_back(sequence->GetItem(i).GetNestedDataSet()).owner_ = sequence;
  }
  return found;
}

Attributes Attributes::get_first_item(Tag tag) const {
  const std::vector<Attributes> sequence_items = get_items(tag);
  return sequence_items.empty() ? Attributes() : sequence_items[0];
}

}  // namespace clearslice::io
