#pragma once

#include <optional>

#include "core/io/chunked/decoder.hpp"
#include "core/io/formats/zarr/json.hpp"

namespace clearslice::io {

// The metadata of a group or an array of Zarr version 2 or 3.
struct ZarrNode {
  fs::path directory;
  fs::path metadata_path;
  int version = 3;
  Json array;  // null for a group
  Json attributes;
};

// Returns nullopt if `directory` has no Zarr metadata.
std::optional<ZarrNode> read_zarr_node(const fs::path& directory);

// Throws Error if `value` is not a list of non-negative integers. `field_name` identifies it in the message.
Shape parse_zarr_shape(const Json& value, std::string_view field_name);

// Throws Error if the metadata of `node` is invalid or needs a missing codec. Errors of a chunk give its path relative
// to `root`.
std::shared_ptr<ChunkedArray> open_zarr_array(const ZarrNode& node, const fs::path& root);

// A chunk that is not stored has this offset in its shard's index.
constexpr std::uint64_t missing_chunk_offset = ~std::uint64_t{0};

}  // namespace clearslice::io
