#include <algorithm>
#include <cstdio>

#include "core/io/base/decoder.hpp"
#include "core/io/formats/tiff/handle.hpp"

namespace clearslice::io {
namespace {

// Checks that the page's strips or tiles lie within `file_bytes`, and returns TiffPage::contiguous_offset.
std::uint64_t locate_data(const TiffFile::Handle& handle, const TiffPage& page, std::uint64_t file_bytes) {
  TIFF* tiff = handle.tiff;
  const bool is_tiled = TIFFIsTiled(tiff);
  const std::uint32_t block_count = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  const std::uint64_t first_offset = TIFFGetStrileOffset(tiff, 0);
  std::uint64_t total_bytes = 0;
  bool is_contiguous = true;
  for (std::uint32_t block = 0; block < block_count; ++block) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, block);
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, block);
    if (offset > file_bytes || bytes > file_bytes - offset) throw make_truncation_error(file_bytes, offset + bytes);
    if (bytes == 0) throw Error("TIFF strip or tile {} has a byte count of 0", block);
    is_contiguous = is_contiguous && offset == first_offset + total_bytes;
    total_bytes += bytes;
  }
  const double required_bytes =
      1.0 * TIFFScanlineSize64(tiff) * page.shape.height * (page.is_planar ? page.shape.sample_count : 1);
  const bool is_uncompressed = handle.get_field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  constexpr double max_compression_ratio = 1e5;  // exceeds the ratio of every codec
  const double block_bytes = is_tiled ? TIFFTileSize64(tiff) : 0;
  if (std::max(required_bytes, block_bytes) > (is_uncompressed ? 1 : max_compression_ratio) * total_bytes)
    throw Error("the TIFF header declares {:.0f} bytes of pixels, but the file stores only {}",
                std::max(required_bytes, block_bytes), total_bytes);
  const bool is_msb_first = handle.get_field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  const bool has_raw_rows = is_uncompressed && !is_tiled && is_msb_first && page.shape.bit_depth != 24;
  return has_raw_rows && is_contiguous && total_bytes == required_bytes ? first_offset : 0;
}

TiffPage read_page_layout(const TiffFile::Handle& handle, std::uint64_t file_bytes) {
  const auto get_short_field = [&](std::uint32_t tag, std::uint16_t default_value = 0) {
    return handle.get_field(tag, default_value);
  };
  TiffPage page{
      .shape = {handle.get_field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                handle.get_field<std::uint32_t>(TIFFTAG_IMAGELENGTH), get_short_field(TIFFTAG_SAMPLESPERPIXEL),
                get_short_field(TIFFTAG_BITSPERSAMPLE), get_short_field(TIFFTAG_SAMPLEFORMAT),
                get_short_field(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)},
      .directory_offset = TIFFCurrentDirOffset(handle.tiff)};
  TiffShape& shape = page.shape;
  page.is_planar = shape.sample_count > 1 && get_short_field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  page.is_auxiliary = handle.get_field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
  std::uint16_t extra_count = 0;
  const std::uint16_t* extra_types = nullptr;
  TIFFGetField(handle.tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extra_types);
  if (extra_count > 0 && extra_types[extra_count - 1] != EXTRASAMPLE_UNSPECIFIED)
    page.alpha = extra_types[extra_count - 1] == EXTRASAMPLE_ASSOCALPHA ? Alpha::premultiplied : Alpha::straight;

  const std::uint16_t compression = get_short_field(TIFFTAG_COMPRESSION);
  // 33004 and 33005 are the JPEG 2000 compression codes of Bio-Formats and Aperio.
  page.is_jpeg_2000 = (compression == COMPRESSION_JP2000 || compression == 33004 || compression == 33005) &&
                      (shape.bit_depth == 8 || shape.bit_depth == 16) && shape.sample_format != SAMPLEFORMAT_IEEEFP &&
                      shape.photometric <= PHOTOMETRIC_RGB;
  if (!page.is_auxiliary && !page.is_jpeg_2000 && !TIFFIsCODECConfigured(compression))
    throw Error("TIFF compression {} is not supported", compression);
  if (const auto depth = handle.get_field<std::uint32_t>(TIFFTAG_IMAGEDEPTH); depth > 1)
    throw Error("TIFF ImageDepth {} (three-dimensional tiles) is not supported", depth);
  if (shape.photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !page.is_planar)
    shape.photometric = PHOTOMETRIC_RGB;
  page.needs_rgba_conversion =
      shape.bit_depth == 8 && (shape.photometric == PHOTOMETRIC_YCBCR || shape.photometric == PHOTOMETRIC_CIELAB ||
                               (shape.photometric == PHOTOMETRIC_SEPARATED && shape.sample_count == 4));
  if (TIFFIsTiled(handle.tiff)) {
    const glm::uvec2 size(handle.get_field<std::uint32_t>(TIFFTAG_TILEWIDTH),
                          handle.get_field<std::uint32_t>(TIFFTAG_TILELENGTH));
    page.tile_size = glm::min(size, 1U << 30);
  }
  std::uint16_t child_count = 0;
  const std::uint64_t* child_offsets = nullptr;
  if (TIFFGetField(handle.tiff, TIFFTAG_SUBIFD, &child_count, &child_offsets))
    page.child_offsets.assign(child_offsets, child_offsets + child_count);
  page.contiguous_offset = locate_data(handle, page, file_bytes);
  if (!page.contiguous_offset)
    page.block_bytes = TIFFGetStrileByteCount(handle.tiff, 0) +
                       (TIFFIsTiled(handle.tiff) ? TIFFTileSize64 : TIFFStripSize64)(handle.tiff);
  return page;
}

VoxelType get_voxel_type(const TiffShape& shape) {
  using enum VoxelType;
  const bool is_signed = shape.sample_format == SAMPLEFORMAT_INT;
  if (shape.sample_format == SAMPLEFORMAT_IEEEFP) {
    if (shape.bit_depth == 16 || shape.bit_depth == 32 || shape.bit_depth == 64)
      return shape.bit_depth == 64 ? float64 : float32;
  } else if (is_signed || shape.sample_format == SAMPLEFORMAT_UINT || shape.sample_format == SAMPLEFORMAT_VOID) {
    if (shape.bit_depth <= 8) return is_signed ? int8 : uint8;
    if (shape.bit_depth <= 16) return is_signed ? int16 : uint16;
    if (shape.bit_depth <= 32) return is_signed ? int32 : uint32;
    if (shape.bit_depth == 64) return is_signed ? int64 : uint64;
  } else {
    throw Error("TIFF SampleFormat {} is not supported: its values are complex", shape.sample_format);
  }
  throw Error("TIFF samples of {} bits in format {} are not supported", shape.bit_depth, shape.sample_format);
}

}  // namespace

TiffFile::Handle::Handle(const fs::path& path) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  const auto store_error = [](TIFF*, void* self, const char*, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    static_cast<Handle*>(self)->error = text.data();
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), store_error, this);
  // libtiff only warns about a tag value beyond the end of the file, although that tag may define the page layout.
  const auto handle_warning = [](TIFF*, void* self, const char*, const char* format, va_list) {
    if (std::string_view(format).starts_with("IO error")) static_cast<Handle*>(self)->has_truncated_tag = true;
    return 1;
  };
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), handle_warning, this);
  File::open(path);  // throws the operating system's error if the file is unreadable
  // Mode "m" disables memory mapping, which would crash if the file were truncated while open.
  tiff = TIFFOpenExt(path.string().c_str(), "rmc", options.get());
  throw_if_failed(tiff != nullptr);
}

void TiffFile::Handle::throw_if_failed(bool succeeded) {
  if (!succeeded) throw Error("the TIFF is corrupt or truncated: {}", std::exchange(error, ""));
}

TiffFile::TiffFile(const fs::path& path, bool keep_open) : source(stat_file(path)), keep_open_(keep_open) {
  auto handle = std::make_unique<Handle>(path);
  TIFF* tiff = handle->tiff;
  is_byte_swapped_ = TIFFIsByteSwapped(tiff);
  const char* text = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text)) description = text;
  glm::vec2 pixels_per_unit(0);
  TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &pixels_per_unit.x);
  TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &pixels_per_unit.y);
  resolution = pixels_per_unit;
  resolution_unit = handle->get_field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  std::uint32_t length = 0;
  const std::byte* profile = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &length, &profile)) colour_profile.assign(profile, profile + length);

  while (true) {
    if (handle->has_truncated_tag)
      throw Error("the file is truncated: a tag of TIFF page {} lies beyond the file size of {} bytes", pages.size(),
                  source.size_bytes);
    pages.push_back(read_page_layout(*handle, source.size_bytes));
    if (TIFFLastDirectory(tiff)) break;
    handle->throw_if_failed(TIFFReadDirectory(tiff));
  }
  if (keep_open) idle_handles_.push_back(std::move(handle));
}

TiffFile::~TiffFile() = default;

TiffPage TiffFile::read_page(std::uint64_t offset) {
  if (const std::scoped_lock lock(mutex_); child_pages_.contains(offset)) return child_pages_[offset];
  TiffPage page = read_page_layout(*acquire_handle({.directory_offset = offset}), source.size_bytes);
  const std::scoped_lock lock(mutex_);
  return child_pages_[offset] = std::move(page);
}

TiffDirectory TiffFile::read_first_page_tags() const {
  const File file = File::open(source.path);
  return read_first_directory(
      [&](std::uint64_t offset, std::size_t length) { return file.read_string(offset, length); });
}

// In ImageJ and OME files, a palette is only a display lookup table for measured values.
bool TiffFile::should_expand_palette(const TiffPage& page) const {
  return page.shape.photometric == PHOTOMETRIC_PALETTE && page.shape.sample_count == 1 && page.shape.bit_depth <= 16 &&
         page.shape.sample_format == SAMPLEFORMAT_UINT && !description.starts_with("ImageJ=") &&
         !description.contains("<OME");
}

Header TiffFile::make_header(const TiffPage& page) const {
  const TiffShape& shape = page.shape;
  Header header{.encoding = {.type = get_voxel_type(shape), .alpha = page.alpha}, .kind = ChannelKind::separate};
  Axes axes{{'c', shape.sample_count}, {'x', shape.width}, {'y', shape.height}};
  apply_axes(header, axes, "");
  if (page.needs_rgba_conversion || should_expand_palette(page)) {
    header.encoding = {VoxelType::uint8};
    set_grey_or_colour_channels(header, 3);
  } else if (shape.photometric == PHOTOMETRIC_RGB) {
    guess_channel_kind(header, ChannelKind::colour);
  } else if (shape.photometric == PHOTOMETRIC_YCBCR || shape.photometric == PHOTOMETRIC_LOGL ||
             shape.photometric == PHOTOMETRIC_LOGLUV) {
    throw Error("TIFF colour space {} with {} bits is not supported", shape.photometric, shape.bit_depth);
  }
  header.display_inverted = shape.photometric == PHOTOMETRIC_MINISWHITE;
  if (shape.photometric <= PHOTOMETRIC_PALETTE) header.colour_profile = colour_profile;
  return header;
}

std::shared_ptr<TiffFile::Handle> TiffFile::acquire_handle(const TiffPage& page) {
  std::unique_ptr<Handle> handle;
  if (const std::scoped_lock lock(mutex_); !idle_handles_.empty()) {
    handle = std::move(idle_handles_.back());
    idle_handles_.pop_back();
  }
  if (!handle) handle = std::make_unique<Handle>(source.path);
  if (TIFFCurrentDirOffset(handle->tiff) != page.directory_offset)
    handle->throw_if_failed(TIFFSetSubDirectory(handle->tiff, page.directory_offset));
  if (handle->get_field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && !page.is_planar)
    TIFFSetField(handle->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  return {handle.release(), [this](Handle* released) {
            std::unique_ptr<Handle> owner(released);
            const std::scoped_lock lock(mutex_);
            if (keep_open_) idle_handles_.push_back(std::move(owner));
          }};
}

}  // namespace clearslice::io
