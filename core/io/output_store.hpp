#pragma once

#include "core/io/base/staging.hpp"
#include "core/io/base/write_options.hpp"

namespace clearslice::io {

// A Zarr store that is committed only when it is complete. The parts of a partitioned job add their shards to the
// destination, and the last part to finish adds the metadata, without which no program takes it for a store.
class OutputStore {
 public:
  // `slice_count` is that of the whole job, across all frames.
  OutputStore(const fs::path& path, const WriteOptions& options, std::int64_t slice_count);

  const fs::path& get_staged_path() const { return staging_->get_directory(); }
  void commit();

 private:
  void check_replaceable() const;
  File lock_job_marker() const;
  void claim_for_job() const;
  void commit_part() const;

  fs::path destination_;
  const WriteOptions& options_;
  std::int64_t slice_count_;
  PermissionLimit permission_limit_;
  std::optional<Staging> staging_;
};

// Throws an Error that names the missing slices if `directory` is the output of an unfinished partitioned job.
void check_store_finished(const fs::path& directory);

}  // namespace clearslice::io
