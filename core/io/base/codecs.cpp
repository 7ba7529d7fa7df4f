#include "core/io/base/codecs.hpp"

#include <charls/charls.h>
#include <openjpeg.h>

#include <memory>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

Error make_corrupt_frame_error(std::string_view codec) { return Error("the {} pixel data is corrupt", codec); }

struct MemoryStream {
  std::string_view bytes;
  std::size_t position = 0;

  static OPJ_SIZE_T read_bytes(void* destination, OPJ_SIZE_T count, void* self) {
    auto& stream = *static_cast<MemoryStream*>(self);
    if (stream.position >= stream.bytes.size()) return -1;
    count = stream.bytes.copy(static_cast<char*>(destination), count, stream.position);
    stream.position += count;
    return count;
  }
  static OPJ_OFF_T skip_bytes(OPJ_OFF_T count, void* self) {
    static_cast<MemoryStream*>(self)->position += count;
    return count;
  }
  static OPJ_BOOL seek_to(OPJ_OFF_T offset, void* self) {
    static_cast<MemoryStream*>(self)->position = offset;
    return OPJ_TRUE;
  }
};

}  // namespace

void decode_jpeg_ls_frame(std::string_view stream, const MutableVolumeView& destination) {
  try {
    const charls::jpegls_decoder decoder(stream.data(), stream.size(), true);
    const charls::frame_info& frame = decoder.frame_info();
    const std::size_t bytes = frame.bits_per_sample > 8 ? 2 : 1;
    const std::size_t destination_bytes = get_type_size(destination.encoding.type);
    if (glm::ivec3(frame.width, frame.height, 1) != destination.size ||
        frame.component_count != destination.channel_count || bytes > destination_bytes)
      throw make_frame_mismatch_error();
    const bool is_planar = destination.channel_count > 1 && decoder.interleave_mode() == charls::interleave_mode::none;
    if (!is_planar && bytes == destination_bytes) return decoder.decode(destination.data, destination.get_byte_size());
    std::vector<std::byte> stored(destination.get_sample_count() * bytes);
    decoder.decode(stored.data(), stored.size());
    std::memset(destination.data, 0, destination.get_byte_size());
    const int plane_count = is_planar ? destination.channel_count : 1;
    for (int plane = 0; plane < plane_count; ++plane) {
      copy_strided(&stored[plane * stored.size() / plane_count], bytes, destination.data + plane * destination_bytes,
                   plane_count * destination_bytes, destination.get_sample_count() / plane_count, bytes);
    }
  } catch (const charls::jpegls_error&) {
    throw make_corrupt_frame_error("JPEG-LS");
  }
}

void decode_jpeg_2000_frame(std::string_view bytes, bool use_all_threads, const MutableVolumeView& destination) {
  MemoryStream memory{bytes};
  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(opj_stream_create(1 << 16, OPJ_TRUE),
                                                                            opj_stream_destroy);
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
      opj_create_decompress(bytes.starts_with("\xff\x4f") ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec);
  if (!stream || !codec) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &memory, nullptr);
  opj_stream_set_user_data_length(stream.get(), bytes.size());
  opj_stream_set_read_function(stream.get(), MemoryStream::read_bytes);
  opj_stream_set_skip_function(stream.get(), MemoryStream::skip_bytes);
  opj_stream_set_seek_function(stream.get(), MemoryStream::seek_to);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_setup_decoder(codec.get(), &parameters);
  if (use_all_threads) opj_codec_set_threads(codec.get(), get_thread_count());

  opj_image_t* raw_image = nullptr;
  const bool has_header = opj_read_header(stream.get(), codec.get(), &raw_image);
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(raw_image, opj_image_destroy);
  if (!has_header) throw make_corrupt_frame_error("JPEG 2000");
  const std::size_t sample_bytes = get_type_size(destination.encoding.type);
  const auto check_shape = [&] {
    const auto matches_destination = [&](const opj_image_comp_t& component) {
      return glm::ivec3(component.w, component.h, 1) == destination.size && component.prec <= 8 * sample_bytes;
    };
    if (static_cast<int>(image->numcomps) != destination.channel_count ||
        !std::all_of(image->comps, image->comps + destination.channel_count, matches_destination))
      throw make_frame_mismatch_error();
  };
  check_shape();
  if (!opj_decode(codec.get(), stream.get(), image.get())) throw make_corrupt_frame_error("JPEG 2000");
  check_shape();
  for (int channel = 0; channel < destination.channel_count; ++channel) {
    if (!image->comps[channel].data || sample_bytes > 4) throw make_corrupt_frame_error("JPEG 2000");
    copy_strided(reinterpret_cast<const std::byte*>(image->comps[channel].data), 4,
                 destination.data + channel * sample_bytes, destination.channel_count * sample_bytes,
                 count_voxels(destination.size), sample_bytes);
  }
}

// DICOM RLE is PackBits with one segment for each byte of a pixel, the most significant byte first.
void decode_rle_frame(std::string_view stream, const MutableVolumeView& destination) {
  const std::size_t sample_bytes = get_type_size(destination.encoding.type);
  const std::size_t segment_count = destination.channel_count * sample_bytes;
  if (stream.size() < 64 || segment_count > 15 || load_scalar<std::uint32_t>(stream, 0) != segment_count)
    throw make_frame_mismatch_error();
  const auto pixel_count = static_cast<std::size_t>(count_voxels(destination.size));
  std::string plane;
  for (std::size_t segment = 0; segment < segment_count; ++segment) {
    plane.clear();
    for (std::size_t position = load_scalar<std::uint32_t>(stream, 4 + 4 * segment); plane.size() < pixel_count;) {
      if (position + 1 >= stream.size()) throw make_corrupt_frame_error("RLE");
      const int code = load_scalar<std::uint8_t>(stream, position++);
      if (code < 128) plane.append(stream.substr(std::exchange(position, position + code + 1), code + 1));
      if (code > 128) plane.append(257 - code, stream[position++]);
    }
    const std::size_t byte = segment / sample_bytes * sample_bytes + sample_bytes - 1 - segment % sample_bytes;
    copy_strided(reinterpret_cast<const std::byte*>(plane.data()), 1, destination.data + byte, segment_count,
                 pixel_count, 1);
  }
}

}  // namespace clearslice::io
