#pragma once

#include "core/io/base/encoder.hpp"
#include "core/io/base/source_details.hpp"

// BIDS sidecars: the .bval, .bvec and .json files with the same directory and stem as a NIfTI image.
namespace clearslice::io {

void read_sidecars(const fs::path& image_path, SourceDetails& details);
void write_sidecars(const Target& target);

}  // namespace clearslice::io
