#pragma once

#include <span>
#include <vector>

#include "core/io/base/decoder.hpp"

namespace clearslice::io {

// Sizes or indices along the axes of an array, slowest axis first.
using Shape = std::vector<std::int64_t>;

// An array that is divided into equal chunks, each of which is decoded on its own.
class ChunkedArray {
 public:
  virtual ~ChunkedArray() = default;

  // Fills `destination` with the whole chunk at `index` of the grid, in the host's byte order. Samples beyond `shape`
  // may have any value. Thread-safe.
  virtual void read_chunk(const Shape& index, std::span<std::byte> destination) = 0;

  // Throws if a chunk is empty or exceeds the limit.
  std::size_t count_chunk_bytes() const;

  Shape shape;
  Shape chunk_shape;
  std::vector<int> storage_order;  // the axes as a chunk stores them, slowest first; empty means ascending
  VoxelType type = VoxelType::uint8;
};

// One resolution of a pyramid. `scale` and `offset` are as in ReducedLevel. A `scale` of 0 is derived from the sizes,
// for a level that covers the same extent as the first.
struct ChunkedLevel {
  std::shared_ptr<ChunkedArray> array;
  glm::dvec3 scale{0};
  glm::dvec3 offset{0};
};

// Decodes the chunks of a box in parallel, and keeps the most recently used ones. `roles` has a letter of "tczyx" for
// each axis, which `letters` overrides as in apply_axes. It sets the shape and the voxel type of `info.header`.
std::unique_ptr<Decoder> make_chunked_decoder(DatasetInfo info, std::string_view roles, std::string_view letters,
                                              std::span<const ChunkedLevel> levels);

}  // namespace clearslice::io
