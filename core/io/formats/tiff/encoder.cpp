// ImageJ reads the pixels of a stack as one contiguous block regardless of the directories, whereas libtiff writes a
// directory after each page. This encoder therefore writes all pixels first, followed by all directories.

#include <tiff.h>
#include <format>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/samples.hpp"

#include "core/base/text.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/tiff/descriptions.hpp"
#include "core/io/formats/tiff/imagej_metadata.hpp"

namespace clearslice::io {
namespace {

constexpr std::uint64_t pixels_offset = 16;

// Returns the channel count of one page. Colour, grey with alpha and the bands of a multi-band source share a page; all
// other channels get one page each.
int count_page_samples(const Target& target) {
  const Header& header = target.header;
  const bool has_bands =
      get_details(header).has_tiff_bands && get_details(header).has_file_axes && target.extension == "tif";
  return header.kind == ChannelKind::colour || header.count_signal_channels() == 1 || has_bands ? header.channel_count
                                                                                                : 1;
}

// The tags that every page has.
TiffDirectory make_page_tags(const Target& target, int sample_count) {
  const Header& header = target.header;
  const VoxelType type = header.encoding.type;
  const bool is_unsigned = !is_signed_type(type);
  const bool is_colour = header.kind == ChannelKind::colour;
  const auto make_shorts = [](std::uint64_t value, int count = 1) {
    return make_integer_entry(TIFF_SHORT, value, count);
  };
  const glm::dvec2 dpi = has_spacing(header.geometry) ? glm::dvec2(0) : get_dots_per_inch(target);
  TiffDirectory tags{
      {TIFFTAG_IMAGEWIDTH, make_integer_entry(TIFF_LONG, header.size.x)},
      {TIFFTAG_IMAGELENGTH, make_integer_entry(TIFF_LONG, header.size.y)},
      {TIFFTAG_ROWSPERSTRIP, make_integer_entry(TIFF_LONG, header.size.y)},
      {TIFFTAG_BITSPERSAMPLE, make_shorts(8 * get_type_size(type), sample_count)},
      {TIFFTAG_COMPRESSION, make_shorts(COMPRESSION_NONE)},
      {TIFFTAG_PHOTOMETRIC,
       make_shorts(is_colour ? PHOTOMETRIC_RGB
                             : (header.display_inverted ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK))},
      {TIFFTAG_SAMPLESPERPIXEL, make_shorts(sample_count)},
      {TIFFTAG_PLANARCONFIG, make_shorts(PLANARCONFIG_CONTIG)},
      {TIFFTAG_SAMPLEFORMAT,
       make_shorts(is_unsigned ? SAMPLEFORMAT_UINT : (is_integer(type) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_IEEEFP),
                   sample_count)},
      {TIFFTAG_XRESOLUTION, make_rational_entry(dpi.x > 0 ? dpi.x : 1 / header.geometry.spacing.x)},
      {TIFFTAG_YRESOLUTION, make_rational_entry(dpi.x > 0 ? dpi.y : 1 / header.geometry.spacing.y)},
      {TIFFTAG_RESOLUTIONUNIT, make_shorts(dpi.x > 0 ? RESUNIT_INCH : RESUNIT_NONE)}};
  if (const int extra_count = sample_count - (is_colour ? 3 : 1); extra_count > 0) {
    TiffEntry& extras = tags[TIFFTAG_EXTRASAMPLES] = make_shorts(EXTRASAMPLE_UNSPECIFIED, extra_count);
    if (header.has_alpha())
      store_scalar<std::uint16_t>(
          extras.value, extras.value.size() - 2,
          header.encoding.alpha == Alpha::straight ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA);
  }
  const TiffDirectory& source = get_details(header).tiff_tags;
  for (const std::uint16_t tag : {TIFFTAG_PHOTOMETRIC, TIFFTAG_EXTRASAMPLES}) {
    if (source.contains(tag) && sample_count == header.channel_count) tags[tag] = source.at(tag);
  }
  // A colour map is only valid if its entry count matches the stored type.
  if (source.contains(TIFFTAG_COLORMAP) && header.channel_count == 1 && is_unsigned && get_type_size(type) <= 2 &&
      source.at(TIFFTAG_COLORMAP).count == 3U << 8 * get_type_size(type)) {
    tags[TIFFTAG_PHOTOMETRIC] = make_shorts(PHOTOMETRIC_PALETTE);
    tags[TIFFTAG_COLORMAP] = source.at(TIFFTAG_COLORMAP);
  }
  return tags;
}

// The tags that only the first page has.
TiffDirectory make_metadata_tags(const Target& target, int pages_per_slice) {
  const Header& header = target.header;
  const SourceDetails& details = get_details(header);
  const bool is_ome = target.extension == "ome.tif";
  TiffDirectory tags = details.tiff_tags;
  // The ImageJ records are rebuilt below, and make_page_tags provides the layout tags.
  std::erase_if(tags, [](const auto& entry) {
    return entry.first <= TIFFTAG_EXTRASAMPLES || entry.first == imagej_byte_counts_tag ||
           entry.first == imagej_data_tag;
  });
  tags.insert(details.exif.begin(), details.exif.end());
  if (details.tiff_tags.contains(TIFFTAG_COLORMAP) && !is_ome && get_type_size(header.encoding.type) > 1 &&
      !details.imagej_fields.empty())
    tags[TIFFTAG_COLORMAP] = details.tiff_tags.at(TIFFTAG_COLORMAP);  // ImageJ's lookup table of 256 entries
  tags[TIFFTAG_IMAGEDESCRIPTION] =
      make_text_entry((is_ome ? format_ome_description : format_imagej_description)(target, pages_per_slice));
  if (!is_ome) {
    const bool has_source_pages =
        details.has_file_axes &&
        details.tiff_page_count == std::int64_t{pages_per_slice} * header.size.z * header.frame_count;
    const std::vector<ImagejRecord> records = read_imagej_records(details.tiff_tags);
    write_imagej_records(has_source_pages && !records.empty() ? records : make_imagej_records(header), tags);
  }
  if (const Padding& padding = header.encoding.padding;
      padding.min == padding.max && !tags.contains(TIFFTAG_GDAL_NODATA))
    tags[TIFFTAG_GDAL_NODATA] = make_text_entry(to_text(padding.min));
  if (const auto& profile = header.colour_profile; !profile.empty())
    tags[TIFFTAG_ICCPROFILE] = {
        TIFF_UNDEFINED, profile.size(), {reinterpret_cast<const char*>(profile.data()), profile.size()}};
  return tags;
}

class TiffEncoder : public Encoder {
 public:
  explicit TiffEncoder(const Target& target) : file_(File::create(target.path)), size_(target.header.size) {
    const Header& header = target.header;
    const int sample_count = count_page_samples(target);
    pages_per_slice_ = header.channel_count / sample_count;
    page_bytes_ = header.get_frame_bytes() / size_.z / pages_per_slice_;
    page_count_ = std::int64_t{pages_per_slice_} * size_.z * header.frame_count;

    const VoxelType type = header.encoding.type;
    const bool is_integer_colour =
        header.kind == ChannelKind::colour && (type == VoxelType::uint8 || type == VoxelType::uint16);
    const bool is_ome = target.extension == "ome.tif";
    if (!is_ome && (get_type_size(type) == 8 || type == VoxelType::int8)) {
      target.progress.report_notice(std::format("ImageJ does not support {} values", to_name(type)),
                                    {Remedy::Kind::set_output_type, type == VoxelType::int8 ? "int16" : "float32"});
    } else if (!is_ome && sample_count > 1 && !is_integer_colour && !get_details(header).has_tiff_bands) {
      target.progress.report_notice(
          std::format("ImageJ needs Bio-Formats to open pixels with {} samples of {}", sample_count, to_name(type)));
    }

    page_tags_ = make_page_tags(target, sample_count);
    first_page_tags_ = make_metadata_tags(target, pages_per_slice_);
    first_page_tags_.insert(page_tags_.begin(), page_tags_.end());
    const std::uint64_t pixels_end = pixels_offset + page_count_ * page_bytes_;
    const auto get_size = [&](const TiffDirectory& tags) { return serialize_directory(tags, 0, 0).size(); };
    is_big_tiff_ = pixels_end + get_size(first_page_tags_) + page_count_ * get_size(page_tags_) > 0xffffffff;
    file_.reserve(pixels_end);
  }

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    const auto get_row_offset = [&](int z, int channel) {
      const std::uint64_t page = (std::uint64_t{1} * frame * size_.z + z) * pages_per_slice_ + channel;
      return pixels_offset + page * page_bytes_ + begin.y * (page_bytes_ / size_.y);
    };
    if (pages_per_slice_ == 1) return file_.write(get_row_offset(begin.z, 0), to_byte_span(slab));
    std::vector<std::byte> plane;
    for (int z = 0; z < slab.size.z; ++z) {
      std::uint64_t written_bytes = 0;
      for_each_voxel_chunk(slab.get_slab(z, 1), [&](const VolumeView& chunk) {
        plane.resize(chunk.get_byte_size() / chunk.channel_count);
        for (int channel = 0; channel < chunk.channel_count; ++channel) {
          gather_channel(chunk, channel, plane.data());
          file_.write(get_row_offset(begin.z + z, channel) + written_bytes, plane);
        }
        written_bytes += plane.size();
      });
    }
  }

  void finish() override {
    std::uint64_t offset = (pixels_offset + page_count_ * page_bytes_ + 1) / 2 * 2;
    file_.write(0, to_byte_span(pack_tiff_header(offset, is_big_tiff_)));
    for (std::int64_t page = 0; page < page_count_; ++page) {
      const std::string bytes = serialize_directory(page == 0 ? first_page_tags_ : page_tags_, page, offset);
      file_.write(offset, to_byte_span(bytes));
      offset += bytes.size();
    }
    file_.close();
  }

 private:
  std::string serialize_directory(TiffDirectory directory, std::int64_t page, std::uint64_t offset) const {
    const std::uint16_t type = is_big_tiff_ ? TIFF_LONG8 : TIFF_LONG;
    directory[TIFFTAG_STRIPOFFSETS] = make_integer_entry(type, pixels_offset + page * page_bytes_);
    directory[TIFFTAG_STRIPBYTECOUNTS] = make_integer_entry(type, page_bytes_);
    return pack_directory(directory, offset, is_big_tiff_, page + 1 < page_count_);
  }

  File file_;
  glm::ivec3 size_;
  int pages_per_slice_ = 1;
  std::int64_t page_count_ = 1;
  std::uint64_t page_bytes_ = 0;
  bool is_big_tiff_ = false;
  TiffDirectory page_tags_;
  TiffDirectory first_page_tags_;
};

}  // namespace

std::unique_ptr<Encoder> make_tiff_encoder(const Target& target) { return std::make_unique<TiffEncoder>(target); }

}  // namespace clearslice::io
