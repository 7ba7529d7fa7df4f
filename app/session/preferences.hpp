#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace clearslice {

// User interface preferences. They do not affect computed results or saved files. The member names are JSON keys.
struct Preferences {
  double text_scale = 1;  // multiplies the display's scale factor
  bool filter_on_opening = true;
  bool desktop_dialogs = true;
  std::vector<std::string> recent;  // file paths, newest first

  void add_recent_path(const std::filesystem::path& path);
  bool operator==(const Preferences&) const = default;
};

constexpr double min_text_scale = 0.75;
constexpr double max_text_scale = 2;

// Returns the per-user configuration directory, or an empty path if the environment defines none.
std::filesystem::path get_config_directory();

// Returns the defaults if the file is missing, and throws Error if it cannot be parsed.
Preferences read_preferences(const std::filesystem::path& path);
void write_preferences(const std::filesystem::path& path, const Preferences& preferences);

}  // namespace clearslice
