#pragma once

#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>

#include <string>
#include <vector>

#include "core/io/base/dataset_info.hpp"

namespace clearslice::io {

constexpr const char* exr_labels_attribute = "clearslice";

struct ExrSource {
  SourceFile file;
  Imf::Header header;                        // without identifying attributes
  std::vector<std::string> channel_names;    // the channels that are read, in order
  std::vector<std::string> copied_channels;  // not read; an OpenEXR output copies them from `file`
};

void start_exr_threads();
Imf::InputFile open_exr_file(const std::filesystem::path& path);

Imf::PixelType get_exr_pixel_type(const Encoding& encoding);
// Describes one `channel` of `rows`, whose first pixel is at `origin` in data window coordinates.
Imf::Slice make_exr_slice(const VolumeView& rows, std::size_t channel, const Imath::V2i& origin);

}  // namespace clearslice::io
