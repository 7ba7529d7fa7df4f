#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "core/image/volume_view.hpp"
#include "core/io/base/dataset_info.hpp"

namespace clearslice::io {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "the formats are written for a little-endian host");

// Rethrows the current exception with `path` prefixed to its message, unless it is Cancelled. An Error keeps its type
// and remedy; other exceptions become an Error.
[[noreturn]] void rethrow_with_path(const fs::path& path);

auto run_with_path_context(const fs::path& path, const auto& work) {
  try {
    return work();
  } catch (...) {
    rethrow_with_path(path);
  }
}

// Returns an Error with the system's message for errno.
Error make_system_error();
Error make_truncation_error(std::uint64_t actual_bytes, std::uint64_t required_bytes);

// Returns the size and modification time. Throws unless `path` is a regular file.
SourceFile stat_file(const fs::path& path);
void check_unchanged(const SourceFile& source);

// Whether `path` is `directory` or lies below it. Both must be canonical.
bool is_within_directory(const fs::path& path, const fs::path& directory);

// Owns a file descriptor. The methods that take an offset are thread-safe. Error messages omit the path.
class File {
 public:
  static File open(const fs::path& path);
  static File create(const fs::path& path);
  static File create_temporary(const fs::path& directory);  // unnamed, and deleted on close
  explicit File(int descriptor);                            // throws if `descriptor` is negative
  File(File&& other) noexcept;
  ~File();

  int get_descriptor() const { return descriptor_; }
  std::uint64_t size() const;

  std::size_t read_some(std::uint64_t offset, std::span<std::byte> destination) const;  // short only at end of file
  void read(std::uint64_t offset, std::span<std::byte> destination) const;
  std::string read_string(std::uint64_t offset, std::size_t max_bytes) const;
  void read_all(const std::function<void(std::span<const std::byte> chunk)>& consume) const;

  void reserve(std::uint64_t bytes) const;  // preallocates, to detect a full disk early
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void append(std::span<const std::byte> bytes);
  void close();  // network file systems report a full disk only on close

 private:
  int descriptor_;
  std::uint64_t appended_bytes_ = 0;
};

inline std::span<const std::byte> to_byte_span(std::string_view text) { return std::as_bytes(std::span(text)); }

template <class Byte>
std::span<Byte> to_byte_span(const BasicVolumeView<Byte>& voxels) {
  return {voxels.data, voxels.get_byte_size()};
}

}  // namespace clearslice::io
