#include "app/session/preferences.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/io/base/output_file.hpp"

namespace clearslice {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Preferences, text_scale, filter_on_opening, desktop_dialogs, recent)

void Preferences::add_recent_path(const std::filesystem::path& path) {
  constexpr std::size_t max_recent_count = 10;
  std::erase(recent, path.string());
  recent.insert(recent.begin(), path.string());
  recent.resize(std::min(recent.size(), max_recent_count));
}

std::filesystem::path get_config_directory() {
  constexpr std::pair<const char*, const char*> candidates[] = {
      {"XDG_CONFIG_HOME", "clearslice"}, {"APPDATA", "Clearslice"}, {"HOME", ".config/clearslice"}};
  for (const auto& [variable, subdirectory] : candidates) {
    if (const char* base = std::getenv(variable); base && *base) return std::filesystem::path(base) / subdirectory;
  }
  return {};
}

Preferences read_preferences(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) return {};
  try {
    auto preferences = nlohmann::json::parse(file).get<Preferences>();
    preferences.text_scale = std::clamp(preferences.text_scale, min_text_scale, max_text_scale);
    return preferences;
  } catch (const std::exception&) {
    throw Error("{} is damaged (expected a JSON object of preferences), so the default preferences are used",
                path.string());
  }
}

void write_preferences(const std::filesystem::path& path, const Preferences& preferences) {
  std::filesystem::create_directories(path.parent_path());
  const std::string text = nlohmann::json(preferences).dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  write_whole_file(path, text + "\n", {.overwrite = true});
}

}  // namespace clearslice
