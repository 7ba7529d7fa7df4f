#pragma once

#include <nlohmann/json.hpp>

#include "core/io/base/file.hpp"

namespace clearslice::io {

using Json = nlohmann::json;

// Also accepts the NaN and Infinity that Python writes, as null. Error messages start with the file's name.
Json read_json_file(const fs::path& path);

// Returns the member `key` of `object`, or null if either is missing.
const Json& get_member(const Json& object, std::string_view key);

// These return `fallback`, or an empty string, if `value` has another type.
double get_json_number(const Json& value, double fallback);
std::string get_json_text(const Json& value);

// The elements of `value`, or none if it is not an array.
std::span<const Json> get_elements(const Json& value);

}  // namespace clearslice::io
