#include <algorithm>

#include "core/io/base/codecs.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/dicom/file.hpp"

namespace clearslice::io {
namespace {

using Codec = DicomFile::Codec;

bool has_subsampled_chroma(const DicomFile& file) { return file.samples == 3 && file.photometric.ends_with("_422"); }

std::uint64_t count_frame_bits(const DicomFile& file) {
  return std::uint64_t{1} * file.rows * file.columns * (has_subsampled_chroma(file) ? 2 : file.samples) *
         file.bits_allocated;
}

std::vector<DicomFrame::Fragment> list_fragments(const File& stream, std::uint64_t offset) {
  constexpr std::uint32_t item = 0xe000fffe, sequence_end = 0xe0ddfffe;
  std::vector<DicomFrame::Fragment> fragments;
  for (const std::uint64_t size = stream.size();;) {
    if (offset + 8 > size) throw make_truncation_error(size, offset + 8);
    std::string item_header(8, '\0');
    stream.read(offset, to_writable_bytes(item_header));
    if (load_scalar<std::uint32_t>(item_header, 0) == sequence_end) break;
    if (load_scalar<std::uint32_t>(item_header, 0) != item)
      throw Error("the compressed pixel data is corrupt: no item tag at offset {}", offset);
    fragments.push_back({offset + 8, load_scalar<std::uint32_t>(item_header, 4)});
    offset += 8 + std::uint64_t{fragments.back().bytes};
  }
  if (!fragments.empty()) fragments.erase(fragments.begin());  // the Basic Offset Table, which may be empty
  return fragments;
}

void read_uncompressed_frame(const DicomFile& file, int frame, const MutableVolumeView& destination) {
  const std::uint64_t first_bit = count_frame_bits(file) * frame;
  const bool is_direct = file.bits_allocated > 1 && !has_subsampled_chroma(file) && !(file.planar && file.samples > 1);
  std::vector<std::byte> scratch(is_direct ? 0 : (first_bit % 8 + count_frame_bits(file) + 7) / 8);
  const std::span<std::byte> stored = is_direct ? to_byte_span(destination) : scratch;
  if (file.pixels.empty()) {
    File::open(file.source.path).read(file.pixels_offset + first_bit / 8, stored);
  } else {
    std::memcpy(stored.data(), &file.pixels[first_bit / 8], stored.size());
  }
  const std::size_t bytes = get_type_size(destination.encoding.type);
  if (file.big_endian) swap_bytes(stored, bytes);
  if (is_direct) return;
  if (file.bits_allocated == 1) {
    for (std::int64_t i = 0; i < destination.get_sample_count(); ++i) {
      const std::uint64_t bit = first_bit % 8 + i;
      destination.data[i] = (stored[bit / 8] >> bit % 8 & std::byte{1}) == std::byte{0} ? std::byte{0} : std::byte{255};
    }
  } else if (has_subsampled_chroma(file)) {  // each pixel pair is stored as Y Y Cb Cr
    for (std::int64_t i = 0; i < count_voxels(destination.size); ++i) {
      std::memcpy(destination.data + 3 * i * bytes, &stored[(i / 2 * 4 + i % 2) * bytes], bytes);
      std::memcpy(destination.data + (3 * i + 1) * bytes, &stored[(i / 2 * 4 + 2) * bytes], 2 * bytes);
    }
  } else {
    for (int channel = 0; channel < 3; ++channel)
      scatter_channel(&stored[channel * stored.size() / 3], destination, channel);
  }
}

// Returns true if the decoded colour samples are YCbCr.
bool read_compressed_frame(const DicomFile& file, int frame, const MutableVolumeView& destination) {
  const bool use_all_threads =
      count_voxels(destination.size) >= 1 << 20;  // images this large are rarely decoded concurrently
  const File source = File::open(file.source.path);
  std::string stream;
  for (const auto& [offset, bytes] : file.frames[frame].fragments) stream += source.read_string(offset, bytes);
  const bool is_ycbcr = file.photometric.starts_with("YBR_FULL");
  if (file.codec == Codec::jpeg) return !decode_jpeg_frame(stream, !is_ycbcr, destination);
  if (file.codec == Codec::jpeg_2000) decode_jpeg_2000_frame(stream, use_all_threads, destination);
  if (file.codec == Codec::jpeg_ls) decode_jpeg_ls_frame(stream, destination);
  if (file.codec == Codec::rle) decode_rle_frame(stream, destination);
  return is_ycbcr;
}

// Keeps the `bits` bits that end at `high_bit`. The other bits may hold arbitrary data, such as an overlay.
template <class T>
void keep_stored_bits(std::span<T> values, int bits, int high_bit) {
  const int left_shift = 8 * sizeof(T) - 1 - high_bit;
  const int right_shift = 8 * sizeof(T) - bits;
  for (T& value : values) value = static_cast<T>(value << left_shift) >> right_shift;
}

template <class T>
void to_rgb(std::span<T> values, int bits) {
  const auto middle = static_cast<float>(std::ldexp(1, bits - 1));
  const auto round_to_sample = [max_value = 2 * middle - 1](float value) {
    return static_cast<T>(std::clamp(value + 0.5F, 0.0F, max_value));
  };
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const float y = values[i], blue = values[i + 1] - middle, red = values[i + 2] - middle;
    values[i] = round_to_sample(y + 1.402F * red);
    values[i + 1] = round_to_sample(y - 0.344136F * blue - 0.714136F * red);
    values[i + 2] = round_to_sample(y + 1.772F * blue);
  }
}

void decode_samples(const DicomFile& file, int frame, const MutableVolumeView& destination) {
  const bool is_uncompressed = file.codec == Codec::none;
  if (is_uncompressed) read_uncompressed_frame(file, frame, destination);
  const bool is_ycbcr =
      is_uncompressed ? file.photometric.starts_with("YBR_FULL") : read_compressed_frame(file, frame, destination);
  visit_type(destination.encoding.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) {
      const std::span values(destination.get_data<T>(), destination.get_sample_count());
      if (file.bits_stored < file.bits_allocated)
        keep_stored_bits(values, file.bits_stored, is_uncompressed ? file.high_bit : file.bits_stored - 1);
    }
    if constexpr (std::is_unsigned_v<T> && sizeof(T) <= 2) {
      if (is_ycbcr && file.samples == 3)
        to_rgb(std::span(destination.get_data<T>(), destination.get_sample_count()), file.bits_stored);
    }
  });
}

}  // namespace

void locate_frames(DicomFile& file, std::uint64_t length) {
  if (length != undefined_length) {
    file.codec = Codec::none;
    if (has_subsampled_chroma(file) &&
        (file.columns % 2 != 0 || length * 8 >= count_frame_bits(file) / 2 * 3 * file.count_stored_frames()))
      file.photometric = "YBR_FULL";
    const std::uint64_t required_bytes = (count_frame_bits(file) * file.count_stored_frames() + 7) / 8;
    if (length < required_bytes)
      throw Error("pixel data length {} is less than the {} bytes that the header requires", length, required_bytes);
    if (file.pixels.empty() && file.source.size_bytes < file.pixels_offset + required_bytes)
      throw make_truncation_error(file.source.size_bytes, file.pixels_offset + required_bytes);
    return;
  }
  if (file.codec == Codec::none)
    throw Error("the pixel data is encapsulated, but the transfer syntax specifies no supported codec");
  const File stream = File::open(file.source.path);
  const std::vector<DicomFrame::Fragment> fragments = list_fragments(stream, file.pixels_offset);
  std::size_t frame_count = 0;
  for (const DicomFrame::Fragment& fragment : fragments) {
    // If frames span multiple fragments, each frame starts with the codec's start marker.
    const auto has_start_marker = [&] {
      return stream.read_string(fragment.offset, 3) == stream.read_string(fragments[0].offset, 3);
    };
    if (frame_count == 0 || fragments.size() == file.count_stored_frames() ||
        (frame_count < file.count_stored_frames() && has_start_marker()))
      ++frame_count;
    file.frames[frame_count - 1].fragments.push_back(fragment);
  }
  if (frame_count < file.count_stored_frames())
    throw Error("the pixel data has {} frames, but the header declares {}", frame_count, file.count_stored_frames());
}

void decode_frame(const DicomFile& file, int frame, const MutableVolumeView& destination) {
  if (file.tables.empty()) return decode_samples(file, frame, destination);
  Image indices({.size = destination.size, .encoding = {file.frames[frame].encoding.type}});
  decode_samples(file, frame, indices.get_frame());
  visit_type(indices.get_header().encoding.type, [&]<class T>(T) {
    for (std::int64_t i = 0; i < count_voxels(destination.size); ++i) {
      const auto index = static_cast<std::int64_t>(indices.get_frame().get_data<T>()[i]);
      for (std::int64_t sample = i * destination.channel_count; const auto& [first_index, entries] : file.tables) {
        const float entry = entries[std::clamp<std::int64_t>(index - first_index, 0, std::ssize(entries) - 1)];
        if (destination.encoding.type == VoxelType::uint8)
          destination.get_data<std::uint8_t>()[sample] = static_cast<std::uint8_t>(entry);
        if (destination.encoding.type == VoxelType::uint16)
          destination.get_data<std::uint16_t>()[sample] = static_cast<std::uint16_t>(entry);
        if (destination.encoding.type == VoxelType::float32) destination.get_data<float>()[sample] = entry;
        ++sample;
      }
    }
  });
}

}  // namespace clearslice::io
