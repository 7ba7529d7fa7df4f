#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/session/prompt_state.hpp"

// The non-graphical parts of the file dialog.
namespace clearslice {

// Runs zenity or kdialog until it exits. Returns nullopt if neither works, and an empty path if the user cancels.
std::optional<std::filesystem::path> run_desktop_dialog(const FilePrompt& prompt,
                                                        const std::filesystem::path& directory,
                                                        const ProgressCallbacks& progress);

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;
  std::uintmax_t bytes = 0;
};

// Returns the entries that are not hidden: directories first, then sorted by name.
std::vector<DirectoryEntry> list_directory(const std::filesystem::path& directory, const ProgressCallbacks& progress);

// Resolves `text`, which is a path relative to `directory`, an absolute path, or a path that starts with "~".
std::filesystem::path resolve_typed_path(const std::filesystem::path& directory, const std::string& text);

// Appends the first of `prompt.extensions` if `path` has no extension and does not end in a slash.
std::filesystem::path add_default_extension(const FilePrompt& prompt, std::filesystem::path path);

}  // namespace clearslice
