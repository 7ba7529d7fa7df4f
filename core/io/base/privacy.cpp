#include "core/io/base/privacy.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/header_parsing.hpp"

namespace clearslice::io {
namespace {

// A key is compared in lower case, without its punctuation.
constexpr std::string_view identifying_substrings =
    "patient subject participant birth institution physician operator experimenter serial lotnumber owner author "
    "artist "
    "photographer creator copyright gps latitude longitude altitude accession studyid studyuid seriesuid instanceuid "
    "referenceuid uuid stationname hostname computer username email address phone filename filepath directory folder "
    "comment history note thumbnail preview";
constexpr std::string_view identifying_keys = "name user host path file id mrn dob age sex location";
// Keys that contain an identifying substring, but only describe geometry.
constexpr std::string_view exempt_substrings = "patientposition positionpatient orientationpatient patientorientation";

bool contains_any(std::string_view text, std::string_view substrings) {
  return std::ranges::any_of(split_words(substrings),
                             [&](std::string_view substring) { return text.contains(substring); });
}

// ITK copies DICOM attributes under keys such as "0010|0010". Only groups 0018 and 0028 are technical parameters.
bool is_identifying_dicom_key(std::string_view key) {
  const std::size_t separator = key.find('|');
  if (separator == key.npos || separator < 4) return false;
  const std::string_view tag = key.substr(separator - 4);
  return !(tag.starts_with("0018") || tag.starts_with("0028")) || tag.starts_with("0018|100") || tag == "0018|700a";
}

}  // namespace

bool contains_local_path(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  for (std::size_t i = 0; i + 2 < text.size(); ++i) {
    if (i > 0 && !std::string_view(" \t\n\"'=:,;([").contains(text[i - 1])) continue;
    const std::string_view token = text.substr(i, text.find(' ', i) - i);
    const bool is_posix = token.size() > 2 && token[0] == '/' && is_letter(token[1]) && token.substr(1).contains('/');
    const bool is_windows =
        token.size() > 2 && is_letter(token[0]) && token[1] == ':' && (token[2] == '\\' || token[2] == '/');
    if (is_posix || is_windows || token.starts_with("~/") || token.starts_with("\\\\") || token.starts_with("file:/"))
      return true;
  }
  return false;
}

bool is_identifying(std::string_view key, std::string_view value) {
  std::string name = to_lower(key);
  if (is_identifying_dicom_key(name) || contains_local_path(value)) return true;
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return std::ranges::contains(split_words(identifying_keys), name) ||
         (contains_any(name, identifying_substrings) && !contains_any(name, exempt_substrings));
}

void record_withheld_keys(SourceDetails& details, const std::vector<std::string>& keys) {
  constexpr std::size_t max_listed = 5;
  if (keys.empty()) return;
  details.items.push_back({to_single_line(std::format("metadata that may be identifying ({:.200}{})",
                                                      join(keys | std::views::take(max_listed), ", "),
                                                      keys.size() > max_listed ? ", ..." : ""))});
}

KeyValuePairs remove_identifying(KeyValuePairs pairs, SourceDetails& details) {
  std::vector<std::string> withheld;
  KeyValuePairs kept;
  for (auto& pair : pairs) {
    if (is_identifying(pair.first, pair.second)) {
      withheld.push_back(std::move(pair.first));
    } else {
      kept.push_back(std::move(pair));
    }
  }
  record_withheld_keys(details, withheld);
  return kept;
}

}  // namespace clearslice::io
