#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "app/session/session.hpp"
#include "app/workspace/view_request.hpp"

// Files are loaded by background jobs. A failed load does not affect the open documents.
namespace clearslice {

constexpr const char* default_sample = "sample:head";

struct OpenRequest {
  std::filesystem::path path;  // a dataset or a workspace
  ReadOptions read;
  // Missing sigmas are chosen automatically. If empty, the workspace or the preferences decide whether to filter.
  std::optional<FilterSettings> filter;
  ViewRequest view;
  std::filesystem::path reference;
  std::filesystem::path moved_data_path;  // overrides the data path stored in the workspace
  std::weak_ptr<Document> replaced_document;
  // If set, it derives the filter from that of a workspace, which `filter` would otherwise replace.
  std::function<FilterSettings(FilterSettings)> override_filter;
};

// Loads `requests` sequentially, and activates the first document that loads successfully.
void open_documents(Session& session, std::vector<OpenRequest> requests);
void open_path(Session& session, const std::filesystem::path& path);
// Opens dropped `paths`. A single exported PNG instead applies its embedded settings to the active document.
void open_dropped_paths(Session& session, const std::vector<std::filesystem::path>& paths);

void add_layers(Services& services, const std::shared_ptr<Document>& document,
                const std::vector<std::filesystem::path>& paths);

// For a paged `document`, starts a job that reads an overview of the current frame, unless one was already requested.
void request_overview(Services& services, const std::shared_ptr<Document>& document);

void prompt_and_open(Session& session, FilePrompt::Kind kind);
// These functions apply to the active document.
void prompt_for_layer(Session& session);
void prompt_for_read_options(Session& session);
void prompt_for_reference(Session& session);

}  // namespace clearslice
