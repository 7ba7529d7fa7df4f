#include "app/session/file_chooser.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "app/session/process.hpp"
#include "core/base/text.hpp"

namespace clearslice {

namespace fs = std::filesystem;

std::optional<fs::path> run_desktop_dialog(const FilePrompt& prompt, const fs::path& directory,
                                           const ProgressCallbacks& progress) {
  const std::string initial_path = (directory / prompt.suggested_name).string();
  std::vector<std::string> zenity{"zenity", "--file-selection", "--title=" + prompt.title,
                                  "--filename=" + initial_path};
  std::vector<std::string> kdialog{"kdialog", "--title", prompt.title, "--getopenfilename", initial_path};
  if (prompt.kind == FilePrompt::Kind::open_directory)
    zenity.emplace_back("--directory"), kdialog[3] = "--getexistingdirectory";
  if (prompt.kind == FilePrompt::Kind::save) zenity.emplace_back("--save"), kdialog[3] = "--getsavefilename";
  if (std::getenv("KDE_FULL_SESSION")) std::swap(zenity, kdialog);

  for (const auto& arguments : {zenity, kdialog}) {
    std::optional<ProcessResult> result = run_process(arguments, progress);
    if (!result || result->exit_code > 1) continue;
    if (result->exit_code == 1) return fs::path();  // the user pressed Cancel
    if (result->output.ends_with('\n')) result->output.pop_back();
    return add_default_extension(prompt, result->output);
  }
  return std::nullopt;
}

std::vector<DirectoryEntry> list_directory(const fs::path& directory, const ProgressCallbacks& progress) {
  std::error_code error;
  const fs::directory_iterator iterator(directory, error);
  if (error) throw Error("cannot list directory {}: {}", directory.string(), error.message());
  std::vector<DirectoryEntry> entries;
  for (const fs::directory_entry& entry : iterator) {
    progress.throw_if_cancelled();
    std::string name = entry.path().filename().string();
    if (name.starts_with('.')) continue;
    entries.push_back(
        {std::move(name), entry.is_directory(error), entry.is_regular_file(error) ? entry.file_size(error) : 0});
  }
  std::ranges::sort(entries, [](const DirectoryEntry& a, const DirectoryEntry& b) {
    return a.is_directory != b.is_directory ? a.is_directory : to_lower(a.name) < to_lower(b.name);
  });
  return entries;
}

fs::path resolve_typed_path(const fs::path& directory, const std::string& text) {
  const char* const home = std::getenv(std::getenv("HOME") ? "HOME" : "USERPROFILE");
  return home && (text == "~" || text.starts_with("~/")) ? fs::path(home + text.substr(1)) : directory / text;
}

fs::path add_default_extension(const FilePrompt& prompt, fs::path path) {
  if (!prompt.extensions.empty() && path.has_filename() && !path.has_extension())
    path += "." + prompt.extensions.front();
  return path;
}

}  // namespace clearslice
