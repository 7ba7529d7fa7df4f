#include "core/io/base/exif.hpp"

#include <tiff.h>

#include <algorithm>

namespace clearslice::io {
namespace {

// Inclusive tag ranges. This allowlist excludes maker notes, serial numbers, names, comments, GPS and thumbnails.
constexpr std::pair<std::uint16_t, std::uint16_t> kept_tags[] = {
    {0x0001, 0x0002},  // interoperability index and version, which mark Adobe RGB
    {TIFFTAG_MAKE, TIFFTAG_MODEL},
    {TIFFTAG_DATETIME, TIFFTAG_DATETIME},
    {TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES},
    {EXIFTAG_EXPOSURETIME, EXIFTAG_FNUMBER},
    {EXIFTAG_EXPOSUREPROGRAM, EXIFTAG_EXPOSUREPROGRAM},
    {EXIFTAG_ISOSPEEDRATINGS, EXIFTAG_ISOSPEEDLATITUDEZZZ},
    {EXIFTAG_EXIFVERSION, EXIFTAG_COMPONENTSCONFIGURATION},
    {EXIFTAG_SHUTTERSPEEDVALUE, EXIFTAG_FOCALLENGTH},
    {EXIFTAG_SUBSECTIME, EXIFTAG_SUBSECTIMEDIGITIZED},
    {EXIFTAG_FLASHPIXVERSION, EXIFTAG_COLORSPACE},
    {EXIFTAG_FOCALPLANEXRESOLUTION, EXIFTAG_FOCALPLANERESOLUTIONUNIT},
    {EXIFTAG_EXPOSUREINDEX, EXIFTAG_SCENETYPE},
    {EXIFTAG_CUSTOMRENDERED, EXIFTAG_SHARPNESS},
    {EXIFTAG_LENSSPECIFICATION, EXIFTAG_LENSMODEL},
    {EXIFTAG_GAMMA, EXIFTAG_GAMMA}};

TiffDirectory select_kept_tags(const TiffDirectory& directory) {
  constexpr std::size_t max_value_bytes = 256;  // all tags must fit in one 64 KiB JPEG segment
  TiffDirectory kept;
  for (const auto& [tag, entry] : directory) {
    if (entry.subdirectory) {
      auto subdirectory = std::make_shared<TiffDirectory>(select_kept_tags(*entry.subdirectory));
      if (!subdirectory->empty()) kept[tag].subdirectory = std::move(subdirectory);
    } else if (entry.value.size() <= max_value_bytes && std::ranges::any_of(kept_tags, [&](const auto& range) {
                 return tag >= range.first && tag <= range.second;
               })) {
      kept[tag] = entry;
    }
  }
  return kept;
}

}  // namespace

TiffDirectory parse_exif(std::string_view bytes) {
  return read_first_directory([&](std::uint64_t offset, std::size_t length) {
    return std::string(bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), length));
  });
}

std::string pack_exif(const TiffDirectory& directory) {
  constexpr std::uint64_t header_bytes = 8;
  return pack_tiff_header(header_bytes, false) + pack_directory(directory, header_bytes, false, false);
}

int import_exif(const TiffDirectory& directory, SourceDetails& details) {
  details.exif = select_kept_tags(directory);
  if (!details.exif.empty()) details.items.push_back({"the EXIF data", "jpg png tif ome.tif"});
  if (std::ranges::any_of(std::array{TIFFTAG_GPSIFD, TIFFTAG_ARTIST, TIFFTAG_COPYRIGHT, TIFFTAG_XMLPACKET},
                          [&](int tag) { return directory.contains(tag); })) {
    details.items.push_back({"the GPS, author, copyright and XMP tags"});
  }
  const double unit = find_number(directory, TIFFTAG_RESOLUTIONUNIT).value_or(RESUNIT_INCH);
  if (details.dots_per_inch.x == 0 && unit != RESUNIT_NONE) {
    details.dots_per_inch = glm::dvec2(find_number(directory, TIFFTAG_XRESOLUTION).value_or(0),
                                       find_number(directory, TIFFTAG_YRESOLUTION).value_or(0)) *
                            (unit == RESUNIT_CENTIMETER ? 2.54 : 1);
  }
  const double orientation = find_number(directory, TIFFTAG_ORIENTATION).value_or(1);
  if (orientation >= 5 && orientation <= 8) std::swap(details.dots_per_inch.x, details.dots_per_inch.y);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

bool is_photograph(const SourceDetails& details) {
  const auto pointer = details.exif.find(TIFFTAG_EXIFIFD);
  return pointer != details.exif.end() && pointer->second.subdirectory->contains(EXIFTAG_FNUMBER);
}

}  // namespace clearslice::io
