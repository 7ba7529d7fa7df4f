#include "core/io/chunked/codecs.hpp"

#include <blosc.h>
#include <bzlib.h>
#include <isa-l/crc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzf.h>
#include <zstd.h>

#include <memory>
#include <optional>
#include <ranges>

#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

constexpr auto codec_names = std::to_array<std::string_view>(
    {"zlib", "gzip", "zstd", "bzip2", "blosc", "LZF", "LZ4", "LZ4", "LZ4", "shuffle", "CRC-32C", "Fletcher-32"});

std::string_view to_chars(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

bool is_checksum(ChunkCodec codec) { return codec == ChunkCodec::crc32c || codec == ChunkCodec::fletcher32; }

std::uint32_t compute_crc32c(Bytes bytes) {
  // ISA-L does not write to the buffer.
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

// HDF5 sums big-endian 16-bit words, and stores 0xffff for a non-zero sum that is congruent to 0.
bool matches_fletcher32(Bytes bytes, std::uint32_t checksum) {
  constexpr std::uint64_t modulus = 0xffff;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    low +=
        std::to_integer<unsigned>(bytes[i]) << 8 | (i + 1 < bytes.size() ? std::to_integer<unsigned>(bytes[i + 1]) : 0);
    high += low;
    if (i % 65536 == 0) std::tie(low, high) = std::pair(low % modulus, high % modulus);
  }
  return low % modulus == (checksum & modulus) % modulus && high % modulus == (checksum >> 16) % modulus;
}

std::optional<Bytes> strip_checksum(ChunkCodec codec, Bytes stored) {
  if (stored.size() < 4) return {};
  const Bytes payload = stored.first(stored.size() - 4);
  const auto checksum = load_scalar<std::uint32_t>(to_chars(stored), payload.size());
  const bool is_valid =
      codec == ChunkCodec::crc32c ? compute_crc32c(payload) == checksum : matches_fletcher32(payload, checksum);
  return is_valid ? std::optional(payload) : std::nullopt;
}

template <std::size_t sample_bytes, bool is_inverse>
void transpose_bytes(const std::byte* __restrict source, std::byte* __restrict destination, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < sample_bytes; ++byte) {
      const std::size_t interleaved = i * sample_bytes + byte;
      const std::size_t planar = byte * count + i;
      destination[is_inverse ? interleaved : planar] = source[is_inverse ? planar : interleaved];
    }
  }
}

template <bool is_inverse>
void shuffle_bytes(Bytes source, std::size_t sample_bytes, std::byte* destination) {
  const std::size_t count = sample_bytes > 1 ? source.size() / sample_bytes : 0;
  if (sample_bytes == 2) transpose_bytes<2, is_inverse>(source.data(), destination, count);
  if (sample_bytes == 4) transpose_bytes<4, is_inverse>(source.data(), destination, count);
  if (sample_bytes == 8) transpose_bytes<8, is_inverse>(source.data(), destination, count);
  std::ranges::copy(source.subspan(count * sample_bytes), destination + count * sample_bytes);
}

std::int64_t decode_lz4(Bytes stored, MutableBytes destination) {
  return LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()), reinterpret_cast<char*>(destination.data()),
                             static_cast<int>(stored.size()), static_cast<int>(destination.size()));
}

// The total size and the block size precede the blocks. A block that does not shrink is stored as it is.
std::int64_t decode_hdf5_lz4(Bytes stored, MutableBytes destination) {
  if (stored.size() < 12) return -1;
  const auto total_bytes = load_scalar<std::uint64_t>(to_chars(stored), 0, true);
  const std::uint64_t block_bytes = load_scalar<std::uint32_t>(to_chars(stored), 8, true);
  if (total_bytes > destination.size() || block_bytes == 0) return -1;
  stored = stored.subspan(12);
  for (std::uint64_t offset = 0; offset < total_bytes; offset += block_bytes) {
    if (stored.size() < 4) return -1;
    const std::size_t length = load_scalar<std::uint32_t>(to_chars(stored), 0, true);
    if (length > stored.size() - 4) return -1;
    const MutableBytes block = destination.subspan(offset, std::min(block_bytes, total_bytes - offset));
    if (length == block.size()) {
      std::ranges::copy(stored.subspan(4, length), block.begin());
    } else if (decode_lz4(stored.subspan(4, length), block) != std::ssize(block)) {
      return -1;
    }
    stored = stored.subspan(4 + length);
  }
  return static_cast<std::int64_t>(total_bytes);
}

// Returns the decoded size, or a negative value if `stored` is invalid or `destination` is too small.
std::int64_t decode_step(ChunkCodec codec, std::size_t sample_bytes, Bytes stored, MutableBytes destination) {
  using enum ChunkCodec;
  std::size_t size = 0;
  switch (codec) {
    case zlib:
    case gzip: {
      const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
          libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
      if (!decompressor) throw std::bad_alloc();
      const auto result = (codec == zlib ? libdeflate_zlib_decompress : libdeflate_gzip_decompress)(
          decompressor.get(), stored.data(), stored.size(), destination.data(), destination.size(), &size);
      return result == LIBDEFLATE_SUCCESS ? static_cast<std::int64_t>(size) : -1;
    }
    case zstd:
      size = ZSTD_decompress(destination.data(), destination.size(), stored.data(), stored.size());
      return ZSTD_isError(size) ? -1 : static_cast<std::int64_t>(size);
    case bzip2: {
      auto length = static_cast<unsigned>(destination.size());
      const int result = BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(destination.data()), &length,
                                                    const_cast<char*>(to_chars(stored).data()), stored.size(), 0, 0);
      return result == BZ_OK ? std::int64_t{length} : -1;
    }
    case blosc:
      if (blosc_cbuffer_validate(stored.data(), stored.size(), &size) != 0) return -1;
      return blosc_decompress_ctx(stored.data(), destination.data(), destination.size(), 1);
    case lzf:
      size = stored.empty() ? 0 : lzf_decompress(stored.data(), stored.size(), destination.data(), destination.size());
      return size == 0 ? -1 : static_cast<std::int64_t>(size);
    case lz4: return decode_lz4(stored, destination);
    case numcodecs_lz4: return stored.size() < 4 ? -1 : decode_lz4(stored.subspan(4), destination);
    case hdf5_lz4: return decode_hdf5_lz4(stored, destination);
    case shuffle:
      if (stored.size() > destination.size()) return -1;
      shuffle_bytes<true>(stored, sample_bytes, destination.data());
      return std::ssize(stored);
    default: std::unreachable();
  }
}

std::vector<std::byte> encode_step(ChunkCodec codec, std::size_t sample_bytes, Bytes source) {
  std::vector<std::byte> encoded;
  if (codec == ChunkCodec::zlib) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(1), libdeflate_free_compressor);
    if (!compressor) throw std::bad_alloc();
    encoded.resize(libdeflate_zlib_compress_bound(compressor.get(), source.size()));
    encoded.resize(
        libdeflate_zlib_compress(compressor.get(), source.data(), source.size(), encoded.data(), encoded.size()));
  } else if (codec == ChunkCodec::blosc) {
    encoded.resize(source.size() + BLOSC_MAX_OVERHEAD);
    const int size = blosc_compress_ctx(1, BLOSC_SHUFFLE, sample_bytes, source.size(), source.data(), encoded.data(),
                                        encoded.size(), "lz4", 0, 1);
    if (size <= 0) throw Error("blosc failed with code {} on a chunk of {} bytes", size, source.size());
    encoded.resize(size);
  } else if (codec == ChunkCodec::shuffle) {
    encoded.resize(source.size());
    shuffle_bytes<false>(source, sample_bytes, encoded.data());
  } else {
    encoded.assign_range(source);
    encoded.append_range(std::bit_cast<std::array<std::byte, 4>>(compute_crc32c(source)));
  }
  return encoded;
}

}  // namespace

void decode_chunk(std::span<const ChunkCodec> codecs, std::size_t sample_bytes, Bytes stored,
                  MutableBytes destination) {
  // An intermediate result may be compressed data that has grown.
  const std::size_t scratch_bytes = destination.size() + destination.size() / 64 + 1024;
  std::unique_ptr<std::byte[]> previous;
  for (const auto [index, codec] : codecs | std::views::enumerate | std::views::reverse) {
    const std::string_view name = codec_names[std::to_underlying(codec)];
    if (is_checksum(codec)) {
      const std::optional<Bytes> payload = strip_checksum(codec, stored);
      if (!payload) throw Error("the {} checksum is wrong, so the data is corrupt or truncated", name);
      stored = *payload;
      continue;
    }
    auto scratch = index == 0 ? nullptr : std::make_unique_for_overwrite<std::byte[]>(scratch_bytes);
    const MutableBytes output = index == 0 ? destination : MutableBytes(scratch.get(), scratch_bytes);
    const std::int64_t size = decode_step(codec, sample_bytes, stored, output);
    if (size < 0) throw Error("the {} data of {} bytes is corrupt or truncated", name, stored.size());
    stored = output.first(size);
    previous = std::move(scratch);
  }
  if (stored.size() != destination.size())
    throw Error("the data has {} bytes, but the metadata requires {}", stored.size(), destination.size());
  if (stored.data() != destination.data()) std::ranges::copy(stored, destination.begin());
}

std::vector<std::byte> encode_chunk(std::span<const ChunkCodec> codecs, std::size_t sample_bytes, Bytes samples) {
  std::vector<std::byte> encoded = encode_step(codecs.front(), sample_bytes, samples);
  for (const ChunkCodec codec : codecs.subspan(1)) encoded = encode_step(codec, sample_bytes, encoded);
  return encoded;
}

}  // namespace clearslice::io
