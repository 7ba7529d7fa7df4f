#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

// File operations that the standard library lacks. As in POSIX, a failure returns a negative value and sets errno.
namespace clearslice::io::os {

enum class Access {
  read,
  create,          // creates or truncates the file
  open_or_create,  // does not follow a symlink
  temporary,       // creates a file that is deleted on close
};
int open_file(const std::filesystem::path& path, Access access);
int close_file(int descriptor);

std::int64_t get_file_size(int descriptor);
std::int64_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> destination);
std::int64_t write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes);
int reserve_space(int descriptor, std::uint64_t bytes);
int lock_file(int descriptor,
              bool is_blocking);  // held until close; fails with EWOULDBLOCK if another process holds it

// Equal for all paths and descriptors of one file.
using FileId = std::pair<std::uint64_t, std::uint64_t>;  // device and inode
std::optional<FileId> get_file_id(int descriptor);
std::optional<FileId> get_file_id(const std::filesystem::path& path);

// Returns the id of the file's group, or nullopt on a system without groups.
std::optional<unsigned> get_group(const std::filesystem::path& path);
bool set_group(const std::filesystem::path& path, unsigned group);

// Atomic renames. They return false on failure, including a lack of support in the system or file system.
bool rename_no_replace(const std::filesystem::path& source, const std::filesystem::path& destination);
bool exchange_paths(const std::filesystem::path& a, const std::filesystem::path& b);
// Whether `exchange_paths` can replace `directory` with a new sibling directory without changing its owner.
bool can_exchange(const std::filesystem::path& directory);

}  // namespace clearslice::io::os
