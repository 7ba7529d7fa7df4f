#include <cstdio>
// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "core/io/base/codecs.hpp"
#include "core/io/base/exif.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

[[noreturn]] void throw_jpeg_error(j_common_ptr codec) {
  const int code = codec->err->msg_code;
  if (code == JERR_FILE_WRITE) throw make_system_error();
  if (code == JWRN_JPEG_EOF) throw Error("the file is truncated: the JPEG stream has no end-of-image marker");
  std::array<char, JMSG_LENGTH_MAX> text{};
  codec->err->format_message(codec, text.data());
  throw Error("{}", text.data());
}

// libjpeg reports missing or corrupt data only as a warning, and fills it with grey. Throws for those warnings.
void throw_if_corrupt(j_common_ptr codec, int level) {
  const int code = codec->err->msg_code;
  const bool is_file = codec->client_data != nullptr;  // a DICOM frame has a known length, and may omit the EOI marker
  if (level < 0 && ((code == JWRN_JPEG_EOF && is_file) || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                    code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE)) {
    throw_jpeg_error(codec);
  }
}

template <class Codec>
struct JpegCodec : Codec {
  JpegCodec() : Codec{} {
    this->err = jpeg_std_error(&error_manager);
    error_manager.error_exit = throw_jpeg_error;
    error_manager.emit_message = throw_if_corrupt;
  }
  JpegCodec(const JpegCodec&) = delete;
  ~JpegCodec() {
    jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Codec*>(this)));
    if (file) std::fclose(file);
  }

  void open(const fs::path& path, const char* mode) {
    this->client_data = file = std::fopen(path.string().c_str(), mode);
    if (!file) throw make_system_error();
  }

  jpeg_error_mgr error_manager{};
  std::FILE* file = nullptr;
};
using JpegInput = JpegCodec<jpeg_decompress_struct>;

void read_row(JpegInput& input, void* row) {
  auto* bytes = static_cast<JSAMPLE*>(row);
  auto* samples_12 = static_cast<J12SAMPLE*>(row);
  auto* samples_16 = static_cast<J16SAMPLE*>(row);
  if (input.data_precision <= 8) jpeg_read_scanlines(&input, &bytes, 1);
  if (input.data_precision > 8 && input.data_precision <= 12) jpeg12_read_scanlines(&input, &samples_12, 1);
  if (input.data_precision > 12) jpeg16_read_scanlines(&input, &samples_16, 1);
}

constexpr std::string_view exif_signature{"Exif\0\0", 6};

// Stores the resolution and EXIF tags in `details`, and returns the EXIF orientation.
int read_metadata(const JpegInput& input, SourceDetails& details) {
  if (input.saw_JFIF_marker && input.density_unit != 0)
    details.dots_per_inch = glm::dvec2(input.X_density, input.Y_density) * (input.density_unit == 2 ? 2.54 : 1);
  TiffDirectory exif;
  for (jpeg_saved_marker_ptr marker = input.marker_list; marker; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (marker->marker != JPEG_APP0 + 1) continue;
    if (data.starts_with(exif_signature) && exif.empty()) exif = parse_exif(data.substr(exif_signature.size()));
    if (data.starts_with("http://ns.adobe.com/xap/")) details.items.push_back({"the XMP data"});
  }
  return import_exif(exif, details);
}

class JpegDecoder : public PlaneDecoder {
 public:
  JpegDecoder(fs::path path, const ReadOptions& options) : path_(std::move(path)) {
    const std::unique_ptr<JpegInput> input = open_input();
    const auto details = std::make_shared<SourceDetails>();
    orientation = read_metadata(*input, *details);
    dataset_info.header.source_details = details;
    const bool is_cmyk = input->num_components == 4;
    if (input->num_components == 2 || input->num_components > 4 || (is_cmyk && input->data_precision != 8))
      throw Error("a JPEG with {} components of {} bits is not supported", input->num_components,
                  input->data_precision);
    Header& header = dataset_info.header;
    dataset_info.format = "JPEG";
    header.size = {input->image_width, input->image_height, 1};
    header.encoding = {input->data_precision > 8 ? VoxelType::uint16 : VoxelType::uint8};
    set_grey_or_colour_channels(header, std::min(input->num_components, 3));
    stack_planes({}, options.axes);
    if (jpeg_has_multiple_scans(input.get()))
      dataset_info.buffer_bytes = sizeof(JCOEF) * input->num_components * count_voxels(header.size);
    // Huffman coding uses at least one bit for each block of 8 x 8 pixels.
    const std::uint64_t min_file_bytes = input->arith_code ? 0 : count_voxels(header.size) / 64 / 8 / 4;
    if (fs::file_size(path_) < min_file_bytes) throw make_truncation_error(fs::file_size(path_), min_file_bytes);

    JOCTET* profile = nullptr;
    unsigned length = 0;
    if (!is_cmyk && jpeg_read_icc_profile(input.get(), &profile, &length)) {
      const std::unique_ptr<JOCTET, decltype(&std::free)> owner(profile, std::free);
      header.colour_profile.assign_range(std::as_bytes(std::span(profile, length)));
    }
    if (is_cmyk) dataset_info.notices.emplace_back("CMYK values are converted to RGB");
  }

  int orientation = 1;

 private:
  std::unique_ptr<JpegInput> open_input() const {
    auto input = std::make_unique<JpegInput>();
    jpeg_create_decompress(input.get());
    input->open(path_, "rb");
    jpeg_stdio_src(input.get(), input->file);
    for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2}) jpeg_save_markers(input.get(), marker, 0xffff);
    jpeg_read_header(input.get(), TRUE);
    return input;
  }

  void read_plane(std::int64_t, int y_begin, const MutableVolumeView& destination) override {
    std::unique_ptr<JpegInput> input = std::move(input_);  // discarded if decoding throws
    if (!input || static_cast<int>(input->output_scanline) > y_begin) {
      input = open_input();
      if (glm::ivec3(input->image_width, input->image_height, 1) != dataset_info.header.size ||
          std::min(input->num_components, 3) != destination.channel_count ||
          (input->data_precision > 8) != (get_type_size(destination.encoding.type) > 1)) {
        throw Error("the JPEG changed to {} x {} with {} components of {} bits while it was open", input->image_width,
                    input->image_height, input->num_components, input->data_precision);
      }
      jpeg_start_decompress(input.get());
    }
    std::vector<std::uint8_t> cmyk_row(input->num_components == 4 ? 4 * destination.size.x : 0);
    const int inversion_mask = input->saw_Adobe_marker ? 0 : 255;  // Adobe files store inverted CMYK values
    for (auto y = static_cast<int>(input->output_scanline); y < y_begin + destination.size.y; ++y) {
      std::uint8_t* row = get_rows(destination, std::max(y - y_begin, 0), 1).get_data<std::uint8_t>();
      read_row(*input, cmyk_row.empty() ? row : cmyk_row.data());
      for (std::size_t offset = 0; offset < cmyk_row.size(); offset += 4) {
        for (int c = 0; c < 3; ++c)
          *row++ = ((cmyk_row[offset + c] ^ inversion_mask) * (cmyk_row[offset + 3] ^ inversion_mask) + 127) / 255;
      }
    }
    if (input->output_scanline < input->output_height) input_ = std::move(input);
  }

  fs::path path_;
  std::unique_ptr<JpegInput> input_;
};

class JpegEncoder : public Encoder {
 public:
  explicit JpegEncoder(const Target& target) {
    const Header& header = target.header;
    const WriteOptions& options = target.options;
    if (std::max(header.size.x, header.size.y) > JPEG_MAX_DIMENSION)
      throw Error("image size {} x {} exceeds the JPEG limit of {} pixels per side; write .png or .tif", header.size.x,
                  header.size.y, JPEG_MAX_DIMENSION);
    jpeg_create_compress(&output_);
    output_.open(target.path, "wb");
    jpeg_stdio_dest(&output_, output_.file);
    output_.image_width = header.size.x;
    output_.image_height = header.size.y;
    output_.input_components = header.channel_count;
    output_.in_color_space = header.channel_count == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&output_);
    jpeg_set_quality(&output_, options.jpeg_quality, TRUE);
    output_.comp_info[0].h_samp_factor = output_.comp_info[0].v_samp_factor = 1;  // no chroma subsampling
    if (const glm::dvec2 dpi = get_dots_per_inch(target); dpi.x >= 1 && dpi.y >= 1) {
      output_.density_unit = 1;
      output_.X_density = to_stored<std::uint16_t>(dpi.x);
      output_.Y_density = to_stored<std::uint16_t>(dpi.y);
    }
    jpeg_start_compress(&output_, TRUE);
    if (const TiffDirectory& exif = get_details(header).exif; !exif.empty()) {
      const std::string segment = std::string(exif_signature) + pack_exif(exif);
      jpeg_write_marker(&output_, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()), segment.size());
    }
    if (const auto& profile = header.colour_profile; !profile.empty())
      jpeg_write_icc_profile(&output_, reinterpret_cast<const JOCTET*>(profile.data()), profile.size());
    if (const std::string& text = options.description; !text.empty())
      jpeg_write_marker(&output_, JPEG_COM, reinterpret_cast<const JOCTET*>(text.data()),
                        std::min<std::size_t>(text.size(), 65533));
  }

  void write(int, glm::ivec3, const VolumeView& slab) override {
    for (int y = 0; y < slab.size.y; ++y) {
      auto* row = const_cast<JSAMPLE*>(get_rows(slab, y, 1).get_data<JSAMPLE>());
      jpeg_write_scanlines(&output_, &row, 1);
    }
  }

  void finish() override {
    jpeg_finish_compress(&output_);
    if (std::fclose(std::exchange(output_.file, nullptr)) != 0) throw make_system_error();
  }

 private:
  JpegCodec<jpeg_compress_struct> output_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(const fs::path& path, const ReadOptions& options) {
  auto decoder = std::make_unique<JpegDecoder>(path, options);
  const int orientation = decoder->orientation;
  return apply_exif_orientation(std::move(decoder), orientation);
}

std::unique_ptr<Encoder> make_jpeg_encoder(const Target& target) {
  check_grey_or_colour_channels(target, "JPEG", false);
  return std::make_unique<JpegEncoder>(target);
}

bool decode_jpeg_frame(std::string_view stream, bool stored_as_rgb, const MutableVolumeView& destination) {
  JpegInput input;
  jpeg_create_decompress(&input);
  jpeg_mem_src(&input, reinterpret_cast<const unsigned char*>(stream.data()), stream.size());
  jpeg_read_header(&input, TRUE);
  const std::size_t sample_bytes = input.data_precision > 8 ? 2 : 1;
  if (glm::ivec3(input.image_width, input.image_height, 1) != destination.size ||
      input.num_components != destination.channel_count || sample_bytes > get_type_size(destination.encoding.type) ||
      get_type_size(destination.encoding.type) > 2) {
    throw make_frame_mismatch_error();
  }
  const bool is_lossless = input.Se == 0 && input.Ss > 0;
  const bool has_rgb_ids = destination.channel_count == 3 && input.comp_info[0].component_id == 'R';
  const bool has_colour_marker = !is_lossless && (input.saw_JFIF_marker || input.saw_Adobe_marker);
  const bool is_rgb = has_rgb_ids || (has_colour_marker ? input.jpeg_color_space == JCS_RGB : stored_as_rgb);
  input.out_color_space = input.jpeg_color_space;
  jpeg_start_decompress(&input);
  for (int y = 0; y < destination.size.y; ++y) {
    const MutableVolumeView row = get_rows(destination, y, 1);
    read_row(input, row.data);
    if (sample_bytes == get_type_size(destination.encoding.type)) continue;
    for (std::int64_t i = row.get_sample_count(); i-- > 0;)
      row.get_data<std::uint16_t>()[i] = row.get_data<std::uint8_t>()[i];
  }
  return is_rgb;
}

}  // namespace clearslice::io
