#include "core/io/base/tiff_directory.hpp"

#include <tiff.h>

#include <cmath>
#include <glm/vec2.hpp>
#include <utility>

#include "core/base/error.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

constexpr std::uint64_t max_directory_bytes = 64 << 20;

// Returns the size in bytes of a TIFFDataType, or 0 for an unknown type.
std::size_t get_type_size(std::uint16_t type) {
  constexpr auto sizes = std::to_array<std::uint8_t>({0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8});
  return type < sizes.size() ? sizes[type] : 0;
}

bool is_pixel_table(std::uint16_t tag) {
  return tag == TIFFTAG_STRIPOFFSETS || tag == TIFFTAG_STRIPBYTECOUNTS || tag == TIFFTAG_TILEOFFSETS ||
         tag == TIFFTAG_TILEBYTECOUNTS;
}

struct DirectoryReader {
  const ReadBytes& read;
  bool is_big_endian = false;
  bool is_big_tiff = false;
  std::uint64_t remaining_bytes = max_directory_bytes;

  std::uint64_t load_word(std::string_view bytes, std::size_t offset) const {
    return is_big_tiff ? load_scalar<std::uint64_t>(bytes, offset, is_big_endian)
                       : load_scalar<std::uint32_t>(bytes, offset, is_big_endian);
  }

  // `child_tag` is the only subdirectory pointer to follow, or 0 for none.
  TiffDirectory read_directory(std::uint64_t offset, std::uint16_t child_tag) {
    const std::size_t word_bytes = is_big_tiff ? 8 : 4;
    const std::size_t count_bytes = is_big_tiff ? 8 : 2;
    const std::size_t entry_bytes = 4 + 2 * word_bytes;
    const std::string prefix = read(offset, count_bytes);
    if (prefix.size() < count_bytes) return {};
    const std::uint64_t count =
        is_big_tiff ? load_word(prefix, 0) : load_scalar<std::uint16_t>(prefix, 0, is_big_endian);
    const std::string entries = read(offset + count_bytes, std::min<std::uint64_t>(count, 0xffff) * entry_bytes);
    TiffDirectory directory;
    for (std::size_t entry_offset = 0; entry_offset + entry_bytes <= entries.size(); entry_offset += entry_bytes) {
      const auto tag = load_scalar<std::uint16_t>(entries, entry_offset, is_big_endian);
      TiffEntry entry{load_scalar<std::uint16_t>(entries, entry_offset + 2, is_big_endian),
                      load_word(entries, entry_offset + 4)};
      const std::size_t type_size = get_type_size(entry.type);
      if (type_size == 0 || entry.count > remaining_bytes / type_size || is_pixel_table(tag) || directory.contains(tag))
        continue;
      const std::size_t length = entry.count * type_size;
      const std::size_t value_offset = entry_offset + 4 + word_bytes;
      entry.value =
          length <= word_bytes ? entries.substr(value_offset, length) : read(load_word(entries, value_offset), length);
      remaining_bytes -= length;
      if (entry.value.size() < length) continue;
      const bool is_rational = entry.type == TIFF_RATIONAL || entry.type == TIFF_SRATIONAL;
      if (is_big_endian) swap_bytes(to_writable_bytes(entry.value), is_rational ? 4 : type_size);
      if (const auto pointer = entry.get_number(); pointer && child_tag != 0 && tag == child_tag && *pointer < 0x1p62) {
        entry.subdirectory = std::make_shared<TiffDirectory>(read_directory(
            static_cast<std::uint64_t>(*pointer), tag == TIFFTAG_EXIFIFD ? TIFFTAG_INTEROPERABILITYIFD : 0));
      }
      directory[tag] = std::move(entry);
    }
    return directory;
  }
};

void append_word(std::string& bytes, std::uint64_t value, bool is_big_tiff) {
  is_big_tiff ? append_scalar(bytes, value) : append_scalar<std::uint32_t>(bytes, value);
}

}  // namespace

std::optional<double> TiffEntry::get_number(std::size_t index) const {
  const std::size_t offset = index * get_type_size(type);
  if (offset >= value.size()) return {};
  switch (type) {
    case TIFF_BYTE: return load_scalar<std::uint8_t>(value, offset);
    case TIFF_SHORT: return load_scalar<std::uint16_t>(value, offset);
    case TIFF_LONG:
    case TIFF_IFD: return load_scalar<std::uint32_t>(value, offset);
    case TIFF_LONG8:
    case TIFF_IFD8: return static_cast<double>(load_scalar<std::uint64_t>(value, offset));
    case TIFF_RATIONAL:
      return 1.0 * load_scalar<std::uint32_t>(value, offset) /
             std::max(1U, load_scalar<std::uint32_t>(value, offset + 4));
    default: return {};
  }
}

TiffEntry make_integer_entry(std::uint16_t type, std::uint64_t value, int count) {
  TiffEntry entry{type, static_cast<std::uint64_t>(count)};
  for (int i = 0; i < count; ++i) entry.value.append(reinterpret_cast<const char*>(&value), get_type_size(type));
  return entry;
}

TiffEntry make_text_entry(const std::string& text) { return {TIFF_ASCII, text.size() + 1, text + '\0'}; }

// Continued fractions give the nearest fraction that fits, so that a spacing of 0.3 is read back as 0.3.
TiffEntry make_rational_entry(double value) {
  if (!(value > 1e-9 && value < 1e9))
    throw Error({Remedy::Kind::set_spacing},
                "spacing {:g} is outside TIFF's range of 1e-9 to 1e9 and needs another unit", 1 / value);
  glm::dvec2 fraction(1, 0), previous(0, 1);
  for (double remainder = value; std::abs(fraction.x / fraction.y - value) > 1e-14 * value;
       remainder = 1 / (remainder - std::floor(remainder))) {
    const glm::dvec2 next = std::floor(remainder) * fraction + previous;
    if (!(next.x < 0x1p31 && next.y < 0x1p31)) break;
    previous = std::exchange(fraction, next);
  }
  TiffEntry entry{TIFF_RATIONAL, 1};
  append_scalar(entry.value, static_cast<std::uint32_t>(fraction.x));
  append_scalar(entry.value, static_cast<std::uint32_t>(fraction.y));
  return entry;
}

std::optional<double> find_number(const TiffDirectory& directory, std::uint16_t tag) {
  const auto entry = directory.find(tag);
  return entry == directory.end() ? std::nullopt : entry->second.get_number();
}

TiffDirectory read_first_directory(const ReadBytes& read) {
  const std::string prefix = read(0, 16);
  if (prefix.size() < 16 || !(prefix.starts_with("II") || prefix.starts_with("MM"))) return {};
  DirectoryReader reader{read, prefix[0] == 'M'};
  reader.is_big_tiff = load_scalar<std::uint16_t>(prefix, 2, reader.is_big_endian) == TIFF_VERSION_BIG;
  return reader.read_directory(reader.load_word(prefix, reader.is_big_tiff ? 8 : 4), TIFFTAG_EXIFIFD);
}

std::string pack_tiff_header(std::uint64_t directory_offset, bool is_big_tiff) {
  std::string bytes = is_big_tiff ? std::string("II+\0\x08\0\0\0", 8) : std::string("II*\0", 4);
  append_word(bytes, directory_offset, is_big_tiff);
  return bytes;
}

std::string pack_directory(const TiffDirectory& directory, std::uint64_t offset, bool is_big_tiff, bool has_next) {
  const std::size_t word_bytes = is_big_tiff ? 8 : 4;
  std::string bytes, long_values;
  is_big_tiff ? append_scalar<std::uint64_t>(bytes, directory.size())
              : append_scalar<std::uint16_t>(bytes, directory.size());
  const std::uint64_t values_offset = offset + bytes.size() + directory.size() * (4 + 2 * word_bytes) + word_bytes;
  for (const auto& [tag, entry] : directory) {
    const std::uint64_t value_offset = values_offset + long_values.size();
    const std::uint16_t pointer_type = is_big_tiff ? TIFF_IFD8 : TIFF_LONG;
    append_scalar(bytes, tag);
    append_scalar(bytes, entry.subdirectory ? pointer_type : entry.type);
    append_word(bytes, entry.subdirectory ? 1 : entry.count, is_big_tiff);
    if (!entry.subdirectory && entry.value.size() <= word_bytes) {
      bytes.append(entry.value).append(word_bytes - entry.value.size(), '\0');
      continue;
    }
    append_word(bytes, value_offset, is_big_tiff);
    long_values +=
        entry.subdirectory ? pack_directory(*entry.subdirectory, value_offset, is_big_tiff, false) : entry.value;
    long_values.append(long_values.size() % 2, '\0');
  }
  append_word(bytes, has_next ? values_offset + long_values.size() : 0, is_big_tiff);
  return bytes + long_values;
}

}  // namespace clearslice::io
