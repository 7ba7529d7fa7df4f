#pragma once

#include <string_view>

#include "core/io/base/source_details.hpp"

// Rules for the free-form metadata that is copied from a source to an output.
namespace clearslice::io {

bool contains_local_path(std::string_view text);

// Whether the entry may identify a person, an institution, a location or a machine.
bool is_identifying(std::string_view key, std::string_view value);

// Adds an item to `details` that lists `keys` as omitted from all outputs. Does nothing if `keys` is empty.
void record_withheld_keys(SourceDetails& details, const std::vector<std::string>& keys);

// Returns the entries that are not identifying, and records the others in `details`.
KeyValuePairs remove_identifying(KeyValuePairs pairs, SourceDetails& details);

}  // namespace clearslice::io
