#pragma once

#include <string>
#include <string_view>

#include "core/io/reader.hpp"

// 128-bit XXH3 digests in hexadecimal, which are independent of the build and the machine.
namespace clearslice {

std::string compute_digest(std::string_view bytes);

// Covers the relative path, size and modification time of each file below `directory`.
std::string compute_listing_digest(const std::filesystem::path& directory);

// Covers the name, size, modification time and contents of each source file, the sidecar files, and the listing of the
// chunk directory. Above 256 MiB in
// total, the contents are sampled at evenly spaced offsets. It excludes directory names, which may differ among the
// nodes of a cluster.
std::string compute_source_digest(const DatasetInfo& info);

}  // namespace clearslice
