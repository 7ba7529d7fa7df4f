#include <algorithm>

#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_view_literals;

struct UnsupportedFormat {
  std::string_view name;
  std::string_view extensions;
  std::string_view conversion;
  std::string_view signature;
  std::size_t signature_offset = 0;
};

constexpr std::string_view use_bio_formats = "'bfconvert IN OUT.ome.tif' or 'bioformats2raw IN OUT.zarr' converts it";
constexpr std::string_view use_image_magick = "'magick IN OUT.png' converts it";

// Most camera formats are TIFF files whose first image is a preview.
constexpr UnsupportedFormat unsupported_formats[] = {
    {"Zeiss CZI", ".czi", use_bio_formats, "ZISRAWFILE"},
    {"Nikon ND2", ".nd2", use_bio_formats, "\xda\xce\xbe\x0a"},
    {"Leica LIF", ".lif", use_bio_formats},
    {"Olympus", ".oib .oif .oir .vsi", use_bio_formats},
    {"Gatan DigitalMicrograph", ".dm3 .dm4", use_bio_formats},
    {"camera RAW", ".arw .cr2 .cr3 .crw .dng .nef .nrw .orf .pef .raf .rw2 .srw",
     "'dcraw_emu -6 -T IN' (LibRaw), darktable or RawTherapee converts it to TIFF", "\x10\0\0\0CR\x02\0"sv, 4},
    {"HEIF", ".heic .heif", use_image_magick, "ftypheic", 4},
    {"AVIF", ".avif", use_image_magick, "ftypavif", 4},
    {"JPEG XL", ".jxl", use_image_magick},
    {"GIF", ".gif", use_image_magick, "GIF89a"}};

}  // namespace

void reject_unsupported_format(const fs::path& path, std::string_view prefix, bool has_readable_signature) {
  const std::string extension = get_lower_case_extension(path);
  for (const auto& [name, extensions, conversion, signature, offset] : unsupported_formats) {
    const bool has_signature =
        !signature.empty() && prefix.size() > offset && prefix.substr(offset).starts_with(signature);
    if (has_signature || (!has_readable_signature && std::ranges::contains(split_words(extensions), extension)))
      throw Error("this is in {} format, which Clearslice does not read; {}", name, conversion);
  }
}

}  // namespace clearslice::io
