#include "core/io/base/file.hpp"

#include <cerrno>
#include <random>
#include <system_error>

#include "core/io/base/samples.hpp"
#include "core/io/base/system.hpp"

namespace clearslice::io {

void rethrow_with_path(const fs::path& path) {
  try {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (Error& error) {
    error.add_context(path.string());
    throw;
  } catch (const std::system_error& error) {
    throw Error("{}: {}", path.string(), error.code().message());
  } catch (const std::bad_alloc&) {
    throw Error("{}: there is not enough memory", path.string());
  } catch (const std::exception& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

Error make_system_error() { return Error("{}", std::generic_category().message(errno)); }

Error make_truncation_error(std::uint64_t actual_bytes, std::uint64_t required_bytes) {
  return Error("the file is truncated: it has {} bytes of the {} required", actual_bytes, required_bytes);
}

SourceFile stat_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw Error("{}", error.message());
  if (!fs::is_regular_file(status)) throw Error("the path is not a regular file");
  return {path, fs::file_size(path), fs::last_write_time(path).time_since_epoch().count()};
}

bool is_within_directory(const fs::path& path, const fs::path& directory) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

void check_unchanged(const SourceFile& source) {
  if (!fs::exists(source.path)) throw Error("the file was removed while it was open");
  if (stat_file(source.path) != source) throw Error("the file was changed while it was open");
}

File File::open(const fs::path& path) { return File(os::open_file(path, os::Access::read)); }

File File::create(const fs::path& path) { return File(os::open_file(path, os::Access::create)); }

File File::create_temporary(const fs::path& directory) {
  return File(os::open_file(directory / (".scratch-" + std::to_string(std::random_device()())), os::Access::temporary));
}

File::File(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) throw make_system_error();
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), appended_bytes_(other.appended_bytes_) {}

File::~File() {
  if (descriptor_ >= 0) os::close_file(descriptor_);
}

std::uint64_t File::size() const {
  const std::int64_t bytes = os::get_file_size(descriptor_);
  if (bytes < 0) throw make_system_error();
  return bytes;
}

std::size_t File::read_some(std::uint64_t offset, std::span<std::byte> destination) const {
  std::size_t transferred_bytes = 0;
  while (transferred_bytes < destination.size()) {
    const std::int64_t count =
        os::read_at(descriptor_, offset + transferred_bytes, destination.subspan(transferred_bytes));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw make_system_error();
    transferred_bytes += std::max<std::int64_t>(count, 0);
  }
  return transferred_bytes;
}

void File::read(std::uint64_t offset, std::span<std::byte> destination) const {
  if (read_some(offset, destination) < destination.size())
    throw make_truncation_error(size(), offset + destination.size());
}

std::string File::read_string(std::uint64_t offset, std::size_t max_bytes) const {
  const std::uint64_t end = size();
  std::string text(std::min<std::uint64_t>(max_bytes, end - std::min(offset, end)), '\0');
  if (!text.empty()) read(offset, to_writable_bytes(text));
  return text;
}

void File::read_all(const std::function<void(std::span<const std::byte>)>& consume) const {
  std::vector<std::byte> chunk(std::min<std::uint64_t>(size(), 8 << 20));
  for (std::uint64_t offset = 0; offset < size(); offset += chunk.size()) {
    consume(std::span(chunk).first(read_some(offset, chunk)));
  }
}

void File::reserve(std::uint64_t bytes) const {
  const bool has_failed = os::reserve_space(descriptor_, bytes) != 0;
  if (has_failed && errno != EOPNOTSUPP && errno != ENOSYS && errno != EINVAL && errno != EINTR)
    throw make_system_error();
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t transferred_bytes = 0; transferred_bytes < bytes.size();) {
    const std::int64_t count = os::write_at(descriptor_, offset + transferred_bytes, bytes.subspan(transferred_bytes));
    if (count < 0 && errno != EINTR) throw make_system_error();
    transferred_bytes += std::max<std::int64_t>(count, 0);
  }
}

void File::append(std::span<const std::byte> bytes) {
  write(appended_bytes_, bytes);
  appended_bytes_ += bytes.size();
}

void File::close() {
  if (os::close_file(std::exchange(descriptor_, -1)) != 0) throw make_system_error();
}

}  // namespace clearslice::io
