#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "app/session/document_list.hpp"
#include "app/tasks/jobs.hpp"
#include "app/workspace/workspace.hpp"

namespace clearslice {

class Session;

// Stores the workspace of each open document in a file. The files are removed only when the user quits, so they
// survive a crash and a termination signal.
class Recovery {
 public:
  explicit Recovery(const std::filesystem::path& config_directory);  // an empty path disables recovery
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;
  ~Recovery();

  const std::filesystem::path& get_directory() const { return directory_; }
  // Adds a notice that offers to restore the workspaces of viewer processes that are no longer running.
  void offer_restore(Session& session);
  // Stores the workspaces one second after a change. Returns the time at which it must be called again.
  std::optional<Clock::time_point> update(const DocumentList& documents, Jobs& jobs, Clock::time_point now);
  // Makes the destructor store the current workspaces instead of removing the files, if the user has changed any.
  void keep_files_on_exit(const DocumentList& documents);

 private:
  struct Snapshot {
    std::filesystem::path path;
    Settings settings;

    bool operator==(const Snapshot&) const = default;
  };

  std::filesystem::path directory_;
  bool is_writable_ = !directory_.empty();
  std::vector<Snapshot> stored_;
  std::optional<Clock::time_point> deadline_;
  std::vector<std::filesystem::path> offered_files_;
  std::optional<std::vector<Workspace>> final_workspaces_;
};

}  // namespace clearslice
