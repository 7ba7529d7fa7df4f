#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "app/session/session.hpp"
#include "core/io/base/output_file.hpp"

// Saves run as background jobs, are never superseded, and end with a notice that gives the output path.
namespace clearslice {

// Runs on a job's thread. Returns the path of the written file, or of the first one if there are several.
using WriteFile =
    std::function<std::filesystem::path(const std::filesystem::path&, const OutputRules&, const ProgressCallbacks&)>;

// Asks for confirmation before replacing a file, and never overwrites a source file of an open document. `on_saved`
// runs on the UI thread after a successful save.
void save_file(Session& session, const std::filesystem::path& path, const WriteFile& write,
               const std::function<void()>& on_saved = {}, bool overwrite = false);

void notify_saved(Notices& notices, const std::filesystem::path& path);

// Prompts for a path, suggesting `stem` with the first of `extensions`, and saves to it.
void prompt_and_save(Session& session, std::string title, const std::string& stem, std::vector<std::string> extensions,
                     WriteFile write, std::function<void()> on_saved = {});

// Returns the base name for derived files: "scan" for "scan.nii.gz".
std::string get_document_stem(const Document& document);
// Returns a name such as "scan-filtered.nii.gz", in a format that can represent the data.
std::string make_filtered_name(const Document& document);

// Prompts for a path, then filters and saves the active document, or its crop.
void save_filtered_data(Session& session);
// Prompts for a path, then saves the threshold's mask. With `uses_as_mask`, that file becomes the filter's mask.
void save_threshold_mask(Session& session, bool uses_as_mask);

enum class Table { measurements, profile, histogram, region_histogram, time_course, labels };
void copy_table(Session& session, Table table);
void save_table(Session& session, Table table);

}  // namespace clearslice
