#pragma once

#include <filesystem>
#include <optional>
#include <span>

namespace clearslice::io {

// Restricts an output's permissions so that only users who can read all of its inputs can read it.
class PermissionLimit {
 public:
  PermissionLimit() = default;
  // Directories that contain both an input and `output` restrict both equally, and are not considered.
  PermissionLimit(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output);

  // Removes permissions from a file or directory, and never adds any.
  void apply(const std::filesystem::path& path) const;

 private:
  void add_restriction(const std::filesystem::path& path);

  bool allows_others_ = true;
  bool allows_group_ = true;
  std::optional<unsigned> group_;  // the only group that may have access, if `allows_others_` is false
};

}  // namespace clearslice::io
