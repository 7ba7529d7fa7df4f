#include "core/io/base/staging.hpp"

#include <format>
#include <set>

#include "core/io/base/system.hpp"

namespace clearslice::io {
namespace {

// Slots have predictable names, so that stale ones are found without listing a potentially large directory.
constexpr int cleanup_slot_count = 16;
constexpr int max_slot_count = 10'000;

// Returns nullopt if another job owns `slot`. On a file system without locks, it succeeds only if `is_new` is set.
std::optional<File> lock_slot(const fs::path& slot, bool is_new) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(slot, ignored))) return {};
  const int descriptor = os::open_file(slot / "lock", os::Access::open_or_create);
  if (descriptor < 0 && (!is_new || errno == ENOENT)) return {};
  File lock(descriptor);
  if (os::lock_file(descriptor, false) != 0 && (errno == EWOULDBLOCK || !is_new)) return {};
  if (os::get_file_id(slot / "lock") != os::get_file_id(descriptor)) return {};
  return lock;
}

void clear_slot(const fs::path& slot, std::optional<File>& lock) {
  std::error_code ignored;
  fs::remove_all(slot / "files", ignored);
  fs::remove(slot / "lock", ignored);
  lock.reset();
  fs::remove(slot, ignored);
}

OutputExistsError make_exists_error() {
  return OutputExistsError({Remedy::Kind::allow_overwrite}, "the output already exists");
}

}  // namespace

Staging::Staging(const fs::path& parent, const fs::path& name, const PermissionLimit& limit) {
  if (!fs::is_directory(parent)) throw Error("directory {} does not exist", parent.string());
  const auto get_slot_path = [&](int slot) {
    return parent / std::format(".{}.partial-{}", name.string().substr(0, 200), slot);
  };
  for (int slot = 0; slot < cleanup_slot_count; ++slot) {
    if (auto lock = lock_slot(get_slot_path(slot), false)) clear_slot(get_slot_path(slot), lock);
  }
  for (int slot = 0; slot < max_slot_count; ++slot) {
    const fs::path slot_path = get_slot_path(slot);
    std::error_code error;
    const bool is_new = fs::create_directory(slot_path, error);
    if (error && error != std::errc::file_exists) throw Error("{}", error.message());
    if (auto lock = lock_slot(slot_path, is_new)) {
      directory_ = slot_path / "files";
      fs::remove_all(directory_, error);
      if (fs::create_directory(directory_, error)) {
        limit.apply(directory_);
        lock_.emplace(std::move(*lock));
        return;
      }
      clear_slot(slot_path, lock);
      throw Error("{}", error.message());
    }
  }
  throw Error("the number of jobs that write this output exceeds the limit of {}", max_slot_count);
}

Staging::~Staging() { clear_slot(directory_.parent_path(), lock_); }

fs::path resolve_destination(const fs::path& path) {
  fs::path destination = fs::weakly_canonical(fs::absolute(path));
  if (!destination.has_filename()) destination = destination.parent_path();
  return destination;
}

void check_writable(const fs::path& destination, const OutputRules& rules) {
  const fs::file_status status = fs::symlink_status(destination);
  if (!fs::exists(status)) return;
  check_not_inputs({&destination, 1}, rules);
  if (fs::is_directory(status)) throw Error("the path is a directory, not a file");
  if (!fs::is_regular_file(status) && !fs::is_symlink(status)) throw Error("the path is not a regular file");
  if (!rules.overwrite) throw make_exists_error();
}

void move_to_destination(const fs::path& staged, const fs::path& destination, bool overwrite,
                         const PermissionLimit& limit) {
  limit.apply(staged);
  if (os::rename_no_replace(staged, destination)) return;
  if (const fs::file_status old_status = fs::symlink_status(destination); fs::exists(old_status)) {
    if (!overwrite) throw make_exists_error();
    // Copy the replaced file's permissions, so that overwriting grants no new read access.
    std::error_code ignored;
    if (fs::is_regular_file(old_status)) fs::permissions(staged, old_status.permissions(), ignored);
    limit.apply(staged);
  }
  fs::rename(staged, destination);
}

}  // namespace clearslice::io

namespace clearslice {

void check_not_inputs(std::span<const std::filesystem::path> paths, const OutputRules& rules) {
  std::set<std::optional<io::os::FileId>> existing;
  for (const std::filesystem::path& path : paths) existing.insert(io::os::get_file_id(path));
  existing.erase(std::nullopt);
  if (existing.empty()) return;
  for (const std::filesystem::path& input : rules.inputs) {
    if (existing.contains(io::os::get_file_id(input)))
      throw Error("this would write over the input {}", input.string());
  }
}

}  // namespace clearslice
