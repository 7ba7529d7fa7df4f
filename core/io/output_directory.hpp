#pragma once

#include "core/io/base/staging.hpp"
#include "core/io/base/write_options.hpp"

namespace clearslice::io {

// A directory of slices that is committed only when it is complete. `commit` removes older slices, and keeps files
// whose names make_slice_name cannot produce. A partitioned job replaces only its own slices and those of earlier jobs.
class OutputDirectory {
 public:
  OutputDirectory(const fs::path& path, const WriteOptions& options);

  const fs::path& get_staged_path() const { return staging_->get_directory(); }
  void commit();

 private:
  std::vector<fs::path> list_slices() const;
  bool can_swap() const;
  void claim_for_job() const;

  fs::path destination_;
  const WriteOptions& options_;
  PermissionLimit permission_limit_;
  bool is_staged_as_sibling_ = false;
  std::optional<Staging> staging_;
};

}  // namespace clearslice::io
