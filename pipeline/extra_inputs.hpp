#pragma once

#include "core/denoise/extra_inputs.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/io/reader.hpp"

namespace clearslice {

// Opens the mask or the guide that a path names. If it is empty or returns null, the path is a file.
using OpenInput = std::function<std::unique_ptr<Reader>(const std::filesystem::path&)>;

// Reads the adjacent frames from `reader`, which must outlive it, and resamples the mask and the guide onto its grid.
// It is null if `settings` use none of them. Throws Error if an image cannot be read, or does not fit the data.
std::shared_ptr<const ExtraInputSource> open_extra_inputs(Reader& reader, const FilterSettings& settings,
                                                          const OpenInput& open_input = {});

}  // namespace clearslice
