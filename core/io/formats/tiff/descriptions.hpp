#pragma once

#include "core/io/base/encoder.hpp"

// The ImageDescription tag of an output's first page, which describes the whole stack. Each slice consists of
// `pages_per_slice` pages.
namespace clearslice::io {

std::string format_imagej_description(const Target& target, int pages_per_slice);
std::string format_ome_description(const Target& target, int pages_per_slice);

}  // namespace clearslice::io
