#pragma once

#include "core/image/header.hpp"

// Headers for outputs to which some of the source's metadata no longer applies. A Writer reports that as lost.
namespace clearslice {

// Like crop_header, without the metadata that refers to the source's pixels, pages or slices.
Header make_cropped_output_header(const Header& header, const Box& box);

// For values that have another meaning than the source's.
Header make_remapped_output_header(Header header, const Encoding& encoding);

}  // namespace clearslice
