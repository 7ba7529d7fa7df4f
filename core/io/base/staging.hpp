#pragma once

#include <optional>

#include "core/io/base/file.hpp"
#include "core/io/base/output_file.hpp"
#include "core/io/base/permissions.hpp"

namespace clearslice::io {

// A hidden directory in `parent` for the incomplete output `name`. The owning process holds a lock on it, so that the
// next job for `name` can remove the directories of terminated processes, and only those.
class Staging {
 public:
  Staging(const fs::path& parent, const fs::path& name, const PermissionLimit& limit);
  ~Staging();

  const fs::path& get_directory() const { return directory_; }

 private:
  fs::path directory_;
  std::optional<File> lock_;
};

// Returns the absolute path with symlinks resolved. The last component need not exist.
fs::path resolve_destination(const fs::path& path);

// Throws if `destination` is an input, is not a file, or exists while `rules.overwrite` is false.
void check_writable(const fs::path& destination, const OutputRules& rules);

void move_to_destination(const fs::path& staged, const fs::path& destination, bool overwrite,
                         const PermissionLimit& limit);

}  // namespace clearslice::io
