#include "core/io/base/system.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#ifndef _WIN32
#include <sys/file.h>
#include <unistd.h>

namespace clearslice::io::os {

int open_file(const std::filesystem::path& path, Access access) {
  // O_NONBLOCK prevents blocking on a named pipe, and has no effect on a regular file.
  const int flags = access == Access::read ? O_RDONLY | O_NONBLOCK
                                           : O_RDWR | O_CREAT | (access == Access::create ? O_TRUNC : O_NOFOLLOW);
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor >= 0 && access == Access::temporary) unlink(path.c_str());
  return descriptor;
}

int close_file(int descriptor) { return ::close(descriptor); }

std::int64_t get_file_size(int descriptor) { return lseek(descriptor, 0, SEEK_END); }

std::int64_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> destination) {
  return pread(descriptor, destination.data(), destination.size(), offset);
}

std::int64_t write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
  return pwrite(descriptor, bytes.data(), bytes.size(), offset);
}

int lock_file(int descriptor, bool is_blocking) { return flock(descriptor, LOCK_EX | (is_blocking ? 0 : LOCK_NB)); }

std::optional<FileId> get_file_id(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? std::optional(FileId(status.st_dev, status.st_ino)) : std::nullopt;
}

std::optional<FileId> get_file_id(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(FileId(status.st_dev, status.st_ino)) : std::nullopt;
}

std::optional<unsigned> get_group(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional<unsigned>(status.st_gid) : std::nullopt;
}

bool set_group(const std::filesystem::path& path, unsigned group) {
  return chown(path.c_str(), static_cast<uid_t>(-1), group) == 0;
}

}  // namespace clearslice::io::os

#else
#include <io.h>
#include <windows.h>

namespace clearslice::io::os {
namespace {

constexpr std::size_t max_transfer_bytes = 1 << 30;

HANDLE get_handle(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

OVERLAPPED make_overlapped(std::uint64_t offset) {
  OVERLAPPED overlapped{};
  overlapped.Offset = static_cast<DWORD>(offset);
  overlapped.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return overlapped;
}

int translate_last_error() {
  const DWORD code = GetLastError();
  errno = code == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : std::system_category().default_error_condition(code).value();
  return -1;
}

}  // namespace

int open_file(const std::filesystem::path& path, Access access) {
  const bool is_read_only = access == Access::read;
  const HANDLE handle =
      CreateFileW(path.c_str(), GENERIC_READ | (is_read_only ? 0 : GENERIC_WRITE),
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                  is_read_only ? OPEN_EXISTING : (access == Access::open_or_create ? OPEN_ALWAYS : CREATE_ALWAYS),
                  access == Access::temporary ? FILE_FLAG_DELETE_ON_CLOSE : FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return handle == INVALID_HANDLE_VALUE ? translate_last_error()
                                        : _open_osfhandle(reinterpret_cast<std::intptr_t>(handle), 0);
}

int close_file(int descriptor) { return _close(descriptor); }

std::int64_t get_file_size(int descriptor) { return _filelengthi64(descriptor); }

std::int64_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> destination) {
  OVERLAPPED overlapped = make_overlapped(offset);
  DWORD count = 0;
  const bool has_succeeded = ReadFile(get_handle(descriptor), destination.data(),
                                      std::min(destination.size(), max_transfer_bytes), &count, &overlapped);
  return has_succeeded || GetLastError() == ERROR_HANDLE_EOF ? std::int64_t{count} : translate_last_error();
}

std::int64_t write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
  OVERLAPPED overlapped = make_overlapped(offset);
  DWORD count = 0;
  return WriteFile(get_handle(descriptor), bytes.data(), std::min(bytes.size(), max_transfer_bytes), &count,
                   &overlapped)
             ? std::int64_t{count}
             : translate_last_error();
}

int lock_file(int descriptor, bool is_blocking) {
  OVERLAPPED overlapped = make_overlapped(1 << 30);  // beyond the contents, which remain readable
  return LockFileEx(get_handle(descriptor), LOCKFILE_EXCLUSIVE_LOCK | (is_blocking ? 0 : LOCKFILE_FAIL_IMMEDIATELY), 0,
                    1, 0, &overlapped)
             ? 0
             : translate_last_error();
}

std::optional<FileId> get_file_id(int descriptor) {
  BY_HANDLE_FILE_INFORMATION information{};
  if (!GetFileInformationByHandle(get_handle(descriptor), &information)) return {};
  return FileId(information.dwVolumeSerialNumber,
                std::uint64_t{information.nFileIndexHigh} << 32 | information.nFileIndexLow);
}

std::optional<FileId> get_file_id(const std::filesystem::path& path) {
  const int descriptor = open_file(path, Access::read);
  if (descriptor < 0) return {};
  const std::optional<FileId> identity = get_file_id(descriptor);
  close_file(descriptor);
  return identity;
}

std::optional<unsigned> get_group(const std::filesystem::path&) { return {}; }
bool set_group(const std::filesystem::path&, unsigned) { return false; }

}  // namespace clearslice::io::os
#endif

namespace clearslice::io::os {

#ifdef __linux__
int reserve_space(int descriptor, std::uint64_t bytes) { return fallocate(descriptor, 0, 0, bytes); }

bool rename_no_replace(const std::filesystem::path& source, const std::filesystem::path& destination) {
  return renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, destination.c_str(), RENAME_NOREPLACE) == 0;
}

bool exchange_paths(const std::filesystem::path& a, const std::filesystem::path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

bool can_exchange(const std::filesystem::path& directory) {
  struct stat status{};
  struct stat parent{};
  return stat(directory.c_str(), &status) == 0 && stat(directory.parent_path().c_str(), &parent) == 0 &&
         status.st_dev == parent.st_dev && status.st_uid == geteuid() &&
         access(directory.parent_path().c_str(), W_OK) == 0;
}
#else
int reserve_space(int, std::uint64_t) { return 0; }
bool rename_no_replace(const std::filesystem::path&, const std::filesystem::path&) { return false; }
bool exchange_paths(const std::filesystem::path&, const std::filesystem::path&) { return false; }
bool can_exchange(const std::filesystem::path&) { return false; }
#endif

}  // namespace clearslice::io::os
