#pragma once

#include <span>
#include <vector>

#include "core/io/base/file.hpp"

// The compressors, filters and checksums of chunked formats. All functions are thread-safe.
namespace clearslice::io {

enum class ChunkCodec {
  zlib,
  gzip,
  zstd,
  bzip2,
  blosc,
  lzf,
  lz4,            // one block
  numcodecs_lz4,  // one block after its decoded size
  hdf5_lz4,       // several blocks
  shuffle,        // groups the bytes of the samples by significance
  crc32c,
  fletcher32,
};

// Reverses `codecs`, which are in the order of encoding. Throws Error unless the result fills `destination` exactly.
void decode_chunk(std::span<const ChunkCodec> codecs, std::size_t sample_bytes, std::span<const std::byte> stored,
                  std::span<std::byte> destination);

// Supports zlib, blosc (with LZ4 and shuffling), shuffle and crc32c, at their fastest compression levels.
std::vector<std::byte> encode_chunk(std::span<const ChunkCodec> codecs, std::size_t sample_bytes,
                                    std::span<const std::byte> samples);

}  // namespace clearslice::io
