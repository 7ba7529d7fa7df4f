#pragma once

#include <optional>

#include "core/io/chunked/decoder.hpp"
#include "core/io/formats/hdf5/library.hpp"

namespace clearslice::io {

// Returns nullopt unless `dataset` holds Boolean, integer or real values.
std::optional<VoxelType> get_dataset_type(hid_t dataset);

// Chunks with common filters are decompressed outside the library, and so in parallel. A dataset without chunks is
// read in blocks of rows. Throws Error if a filter is missing.
std::shared_ptr<ChunkedArray> open_hdf5_array(Hdf5Id dataset);

// Opens the resolution levels of an Imaris file as one pyramid.
std::unique_ptr<Decoder> open_imaris(const std::shared_ptr<Hdf5File>& file, const ReadOptions& options);

}  // namespace clearslice::io
