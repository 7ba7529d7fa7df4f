#include "core/io/digest.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/io/base/file.hpp"
#include "core/io/base/source_details.hpp"

namespace clearslice {
namespace {

constexpr std::uint64_t max_hashed_bytes = 256 << 20;
constexpr std::uint64_t block_bytes = 64 << 10;

// Hashes about `fraction` of the file's blocks, always including the first and the last one.
std::string compute_file_digest(const SourceFile& source, double fraction) {
  std::string digests =
      std::format("{} {} {} ", source.path.filename().string(), source.size_bytes, source.modification_time);
  const io::File file = io::File::open(source.path);
  const std::uint64_t last_block = source.size_bytes / block_bytes;
  const auto stride = static_cast<std::uint64_t>(std::max(1.0, std::ceil(1 / fraction)));
  for (std::uint64_t block = 0; block < last_block + stride; block += stride) {
    digests += compute_digest(file.read_string(std::min(block, last_block) * block_bytes, block_bytes));
  }
  return compute_digest(digests);
}

}  // namespace

std::string compute_digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string compute_listing_digest(const std::filesystem::path& directory) {
  std::vector<std::string> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    const SourceFile file = io::stat_file(entry);
    lines.push_back(std::format("{} {} {}\n", file.path.lexically_relative(directory).string(), file.size_bytes,
                                file.modification_time));
  }
  std::ranges::sort(lines);
  return compute_digest(join(lines, ""));
}

std::string compute_source_digest(const DatasetInfo& info) {
  double total_bytes = 0;
  for (const SourceFile& source : info.sources) total_bytes += static_cast<double>(source.size_bytes);
  std::vector<std::string> digests(info.sources.size());
  parallel_for(std::ssize(digests), [&](std::int64_t index) {
    const SourceFile& source = info.sources[index];
    io::run_with_path_context(source.path,
                              [&] { digests[index] = compute_file_digest(source, max_hashed_bytes / total_bytes); });
  });
  if (!info.chunk_directory.empty()) digests.push_back(compute_listing_digest(info.chunk_directory));
  if (const auto& details = info.header.source_details) {
    for (const auto& [path, text] : details->sidecars) digests.push_back(compute_digest(text));
  }
  return compute_digest(join(digests, ""));
}

}  // namespace clearslice
