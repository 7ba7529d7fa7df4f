#pragma once

#include "core/io/base/encoder.hpp"
#include "core/io/chunked/codecs.hpp"

namespace clearslice::io {

// The chunk size of an output. It depends only on the size and the channel count, so all parts of a job agree on it.
glm::ivec3 choose_chunk_size(const Header& header);

// Returns one value for each letter of `roles`, which are from "tczyx".
template <class T>
std::vector<T> list_by_role(std::string_view roles, T frame, T channel, std::type_identity_t<glm::vec<3, T>> spatial) {
  std::vector<T> values;
  for (const char role : roles) values.push_back(role == 't' ? frame : role == 'c' ? channel : spatial[role - 'x']);
  return values;
}

// Whole rows of one layer of chunks. `begin` is the voxel index of its first voxel.
struct Band {
  int frame = 0;
  glm::ivec3 begin{0};
  VolumeView voxels;
};

struct EncodedChunk {
  glm::ivec3 index;  // in the grid of chunks
  int channel = 0;
  std::vector<std::byte> bytes;  // empty if all samples are 0
};

// Encodes the chunks of `band` in parallel. Each holds one channel, and is padded with zeros.
std::vector<EncodedChunk> encode_band(const Band& band, glm::ivec3 chunk_size, std::span<const ChunkCodec> codecs);

// Base class for chunked formats. It collects slabs into bands: in memory or, if a layer of chunks exceeds
// WriteOptions::max_buffer_bytes, in a temporary file.
class ChunkedEncoder : public Encoder {
 public:
  void write(int frame, glm::ivec3 begin, const VolumeView& slab) final;
  std::size_t get_buffer_bytes() const final;

 protected:
  ChunkedEncoder(const Target& target, const fs::path& temporary_directory);

  // Bands arrive in storage order, and all but the last of a layer have `band_row_count` rows.
  virtual void write_band(const Band& band) = 0;

  const Header header;
  const glm::ivec3 chunk_size;
  const int band_row_count;  // a multiple of `chunk_size.y`

 private:
  std::size_t band_bytes_;
  std::size_t buffer_bytes_;
  Buffer buffer_;
  std::optional<File> spool_;
};

}  // namespace clearslice::io
