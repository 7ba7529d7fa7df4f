#include "app/session/recovery.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <ranges>

#include "app/session/document_loader.hpp"
#include "app/session/process.hpp"
#include "app/session/session.hpp"
#include "app/session/workspace_actions.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;

fs::path get_file_path(const fs::path& directory, std::size_t index) {
  return directory / std::format("{}{}.json", get_process_id(), index == 0 ? "" : std::format("-{}", index));
}

// Selects all documents except unmodified samples.
auto select_recoverable_documents(const DocumentList& documents) {
  return documents.get_all() | std::views::filter([](const auto& document) {
           return !document->is_sample() || document->history.can_undo() || document->has_unsaved_markup();
         });
}

std::vector<Workspace> collect_workspaces(const DocumentList& documents) {
  std::vector<Workspace> workspaces;
  for (const auto& document : select_recoverable_documents(documents)) workspaces.push_back(make_workspace(*document));
  return workspaces;
}

// Replaces the recovery files of this process. Returns false if `directory` cannot be written.
bool store_workspaces(const fs::path& directory, const std::vector<Workspace>& workspaces) {
  std::error_code error;
  std::size_t count = 0;
  for (const Workspace& workspace : workspaces) {
    fs::create_directories(directory, error);
    try {
      save_workspace(workspace, get_file_path(directory, count), {.overwrite = true});
      ++count;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the other documents are still stored
    }
  }
  for (std::size_t index = count; fs::remove(get_file_path(directory, index), error);) ++index;
  return count > 0 || workspaces.empty();
}

}  // namespace

Recovery::Recovery(const fs::path& config_directory)
    : directory_(config_directory.empty() ? config_directory : config_directory / "recovery") {}

Recovery::~Recovery() {
  if (directory_.empty()) return;
  store_workspaces(directory_, final_workspaces_.value_or(std::vector<Workspace>{}));
  if (final_workspaces_) return;
  std::error_code ignored;
  for (const fs::path& file : offered_files_) fs::remove(file, ignored);
}

void Recovery::offer_restore(Session& session) {
  std::error_code error;
  std::vector<fs::path> files(fs::directory_iterator(directory_, error), {});
  std::ranges::sort(files, {}, [](const fs::path& file) { return file.stem(); });
  for (fs::path& file : files) {
    const auto process_id = static_cast<int>(std::strtol(file.filename().string().c_str(), nullptr, 10));
    if (process_id <= 0 || (process_id != get_process_id() && is_process_running(process_id))) continue;
    // Claim the file by renaming it with this process ID. If this process crashes, the next one offers it again.
    fs::path claimed;
    for (int n = 0; claimed.empty() || fs::exists(claimed, error); ++n)
      claimed = directory_ / std::format("{}-offered-{:03}.json", get_process_id(), n);
    fs::rename(file, claimed, error);
    if (!error) offered_files_.push_back(claimed);
  }
  if (offered_files_.empty()) return;
  const auto restore_workspaces = [&session, files = offered_files_] {
    std::vector<OpenRequest> requests;
    requests.reserve(files.size());
    for (const fs::path& file : files) requests.push_back({file});
    open_documents(session, std::move(requests));
  };
  session.services.notices.add_offer(std::format("Clearslice ended unexpectedly last time. Your {} kept.",
                                                 offered_files_.size() == 1 ? "workspace was" : "workspaces were"),
                                     "Restore", restore_workspaces);
}

std::optional<Clock::time_point> Recovery::update(const DocumentList& documents, Jobs& jobs, Clock::time_point now) {
  std::vector<Snapshot> current;
  for (const auto& document : select_recoverable_documents(documents))
    current.push_back({document->path, document->settings});
  if (!is_writable_ || current == stored_) return deadline_ = std::nullopt;
  if (!deadline_) deadline_ = now + std::chrono::seconds(1);
  if (now < deadline_) return deadline_;
  stored_ = std::move(current);
  std::vector<fs::path> superseded_files;
  for (const auto& document : documents.get_all()) {
    if (std::erase(offered_files_, document->recovery_file) > 0) superseded_files.push_back(document->recovery_file);
  }
  const auto run_job = [this, superseded_files,
                        workspaces = collect_workspaces(documents)](const ProgressCallbacks&) -> Job::Completion {
    // Disable recovery after a failure, so that a read-only directory is not retried after every change.
    if (!store_workspaces(directory_, workspaces)) return [this] { is_writable_ = false; };
    std::error_code ignored;
    for (const fs::path& file : superseded_files) fs::remove(file, ignored);
    return {};
  };
  jobs.start({.slot = "recovery", .work = run_job});
  return deadline_ = std::nullopt;
}

void Recovery::keep_files_on_exit(const DocumentList& documents) {
  const bool has_work = std::ranges::any_of(documents.get_all(), &Document::has_user_edits);
  final_workspaces_ = has_work ? collect_workspaces(documents) : std::vector<Workspace>{};
}

}  // namespace clearslice
