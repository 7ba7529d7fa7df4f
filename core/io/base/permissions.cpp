#include "core/io/base/permissions.hpp"

#include <set>

#include "core/io/base/system.hpp"

namespace clearslice::io {

namespace fs = std::filesystem;

PermissionLimit::PermissionLimit(std::span<const fs::path> inputs, const fs::path& output) {
  std::set<fs::path> visited;
  for (fs::path parent = output.parent_path(); visited.insert(parent).second;) parent = parent.parent_path();
  for (const fs::path& input : inputs) {
    std::error_code error;
    for (fs::path path = fs::canonical(input, error); !error && visited.insert(path).second; path = path.parent_path())
      add_restriction(path);
  }
}

void PermissionLimit::add_restriction(const fs::path& path) {
  using enum fs::perms;
  const fs::file_status status = fs::status(path);
  const auto has_permission = [&](fs::perms bit) { return (status.permissions() & bit) != none; };
  if (!has_permission(fs::is_directory(status) ? group_exec : group_read)) allows_group_ = false;
  if (has_permission(fs::is_directory(status) ? others_exec : others_read)) return;
  const std::optional<unsigned> group = os::get_group(path);
  if (!allows_others_ && group != group_) allows_group_ = false;
  allows_others_ = false;
  group_ = group;
}

void PermissionLimit::apply(const fs::path& path) const {
  using enum fs::perms;
  const bool keeps_group = allows_group_ && (!group_ || os::get_group(path) == group_ || os::set_group(path, *group_));
  const fs::perms removed = (keeps_group ? none : group_all) | (allows_others_ ? none : others_all);
  std::error_code ignored;  // some file systems, such as FAT, have no permissions
  if (removed != none) fs::permissions(path, removed, fs::perm_options::remove, ignored);
}

}  // namespace clearslice::io
