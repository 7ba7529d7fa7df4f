#include "core/io/formats/dicom/character_set.hpp"

#include <iconv.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace clearslice::io {
namespace {

// A character set of DICOM PS3.3 C.12.1.1.2.
struct CharacterSet {
  std::string_view term;    // the defined term without "ISO_IR " or "ISO 2022 IR "
  std::string_view escape;  // the bytes after ESC that designate it
  const char* iconv_name;
};
constexpr CharacterSet character_sets[] = {{"192", "%G", "UTF-8"},
                                           {"6", "(B", "UTF-8"},
                                           {"100", "-A", "ISO-8859-1"},
                                           {"101", "-B", "ISO-8859-2"},
                                           {"109", "-C", "ISO-8859-3"},
                                           {"110", "-D", "ISO-8859-4"},
                                           {"144", "-L", "ISO-8859-5"},
                                           {"127", "-G", "ISO-8859-6"},
                                           {"126", "-F", "ISO-8859-7"},
                                           {"138", "-H", "ISO-8859-8"},
                                           {"148", "-M", "ISO-8859-9"},
                                           {"203", "-b", "ISO-8859-15"},
                                           {"166", "-T", "TIS-620"},
                                           {"13", ")I", "SHIFT_JIS"},
                                           {"14", "(J", "SHIFT_JIS"},
                                           {"87", "$B", "ISO-2022-JP-1"},
                                           {"159", "$(D", "ISO-2022-JP-1"},
                                           {"149", "$)C", "EUC-KR"},
                                           {"58", "$)A", "GB2312"},
                                           {"GB18030", "", "GB18030"},
                                           {"GBK", "", "GBK"}};

std::string convert_to_utf8(std::string input, const char* iconv_name) {
  const iconv_t converter = iconv_open("UTF-8", iconv_name);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return input;
  std::string output(4 * input.size(), '\0');
  char* source = input.data();
  char* target = output.data();
  std::size_t source_bytes = input.size();
  std::size_t target_bytes = output.size();
  iconv(converter, &source, &source_bytes, &target, &target_bytes);
  iconv_close(converter);
  return output.substr(0, output.size() - target_bytes) + input.substr(input.size() - source_bytes);
}

}  // namespace

std::string decode_dicom_text(std::string_view bytes, std::string_view character_set) {
  const std::string_view first_term = trim(character_set.substr(0, character_set.find('\\')));
  const CharacterSet* current =
      std::ranges::find(character_sets, first_term.substr(first_term.find_last_of(" _") + 1), &CharacterSet::term);
  if (current == std::end(character_sets)) current = character_sets;
  std::string text;
  while (!bytes.empty()) {
    std::string segment(bytes.substr(0, bytes.find('\x1b', 1)));
    bytes.remove_prefix(segment.size());
    const auto* const designated = std::ranges::find_if(character_sets, [&](const CharacterSet& set) {
      return !set.escape.empty() && segment.starts_with('\x1b') && segment.substr(1).starts_with(set.escape);
    });
    // The Japanese sets replace ASCII until the next escape sequence. iconv parses their escape sequences itself.
    if (designated != std::end(character_sets) && std::string_view(designated->iconv_name).starts_with("ISO-2022")) {
      text += convert_to_utf8(segment, designated->iconv_name);
      continue;
    }
    if (designated != std::end(character_sets)) {
      segment.erase(0, 1 + designated->escape.size());
      if (designated->term != "6") current = designated;  // ASCII leaves the set for bytes above 127 unchanged
    }
    text += convert_to_utf8(segment, current->iconv_name);
  }
  return text;
}

}  // namespace clearslice::io
