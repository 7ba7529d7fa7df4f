#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace clearslice {

// Describes one member of `Settings` and its text form. Command-line options, help, widget labels, tooltips and stored
// files are all generated from tables of these fields.
template <class Settings>
struct SettingField {
  const char* key;  // the option name without leading dashes
  const char* label;
  const char* syntax;  // the value's syntax in help; empty for a boolean, whose text is "true" or "false"
  const char* help;
  void (*parse)(Settings&, std::string_view text);  // throws UsageError
  std::string (*print)(const Settings&);            // the inverse of `parse`; empty if the member is unset
};

template <class Field>
const Field& find_field(std::span<const Field> fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key, &Field::key);
  if (found == fields.end()) throw UsageError("unknown setting '{}'", key);
  return *found;
}

}  // namespace clearslice
