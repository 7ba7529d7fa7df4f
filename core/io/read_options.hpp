#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/setting_field.hpp"
#include "core/io/base/dataset_info.hpp"

namespace clearslice {

using ReadField = SettingField<ReadOptions>;  // parsing an empty string unsets the option

std::span<const ReadField> get_read_fields();
const ReadField& get_read_field(std::string_view key);

// Returns the unquoted command-line arguments that reproduce `options`.
std::vector<std::string> to_arguments(const ReadOptions& options);

}  // namespace clearslice
