#pragma once

#include <clearslice/clearslice.hpp>

#include "core/base/progress.hpp"
#include "core/base/setting_field.hpp"

namespace clearslice::api {

// Runs `work` as a call of the public API: it delivers progress and notices on this thread, and translates exceptions.
void run_call(const Callbacks& callbacks, const std::function<void(const ProgressCallbacks&)>& work);

std::string to_option_key(std::string name);  // replaces underscores with dashes

template <class Value>
Value parse_settings(const Settings& settings, std::span<const SettingField<Value>> fields) {
  Value value;
  for (const auto& [name, text] : settings) {
    try {
      find_field(fields, to_option_key(name)).parse(value, text);
    } catch (UsageError& error) {
      error.add_context(name);
      throw;
    }
  }
  return value;
}

}  // namespace clearslice::api
