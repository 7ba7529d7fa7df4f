#pragma once

#include <memory>
#include <vector>

#include "core/io/base/file.hpp"

namespace clearslice::io {

// Provides the decompressed bytes of a stored array.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Declares that the array is `bytes` long, and throws if the file is too short for that. A compressed stream verifies
  // its checksum after that many bytes have been read.
  virtual void set_required_size(std::uint64_t bytes) = 0;
  virtual void read(std::uint64_t offset, std::span<std::byte> destination) = 0;
  // Whether `read` is thread-safe and equally fast at any offset.
  virtual bool has_random_access() const { return false; }
  virtual std::size_t get_buffer_bytes() const { return 0; }
};

enum class StorageEncoding { plain, deflate, bzip2, text };  // `deflate` is gzip or zlib

// The location and encoding of an array, or of one of its equally sized segments.
struct Storage {
  fs::path path;
  StorageEncoding encoding = StorageEncoding::plain;
  std::uint64_t offset = 0;     // in bytes from the start of the file
  std::int64_t skip_bytes = 0;  // decompressed bytes before the array; -1: the array ends an uncompressed file
  VoxelType text_type = VoxelType::uint8;
};

// Describes the whole file at `path`, detecting gzip and bzip2 compression from its signature.
Storage detect_storage(const fs::path& path);

std::unique_ptr<ByteSource> open_source(const Storage& storage);
std::unique_ptr<ByteSource> make_inflate_source(const Storage& storage);
void check_deflate_capacity(std::uint64_t file_bytes, std::uint64_t bytes);
// Concatenates the data files of a detached header, opening one at a time. Errors include the data file's name.
std::unique_ptr<ByteSource> make_detached_source(std::vector<Storage> segments);

}  // namespace clearslice::io
