#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "core/image/image.hpp"

namespace clearslice {

// Returns "head" for the path "sample:head", and std::nullopt for a path without that prefix.
std::optional<std::string> parse_sample_name(const std::filesystem::path& path);

// The names of the deterministic built-in samples. The suffix "-clean" selects the noise-free version of a sample.
std::span<const std::string_view> get_sample_names();

// `name` excludes the "sample:" prefix. For an unknown name, throws a UsageError that lists the valid names.
Image make_sample(std::string_view name);

}  // namespace clearslice
