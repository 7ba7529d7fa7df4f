#pragma once

#include "core/io/base/decoder.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/tiff/file.hpp"

namespace clearslice::io {

// The pages that form one image, and the metadata from its ImageDescription.
struct TiffStack {
  struct Plane {
    TiffFile* file = nullptr;  // null for a plane that an OME-TIFF does not store
    TiffPage page;
  };

  std::vector<std::unique_ptr<TiffFile>> files;  // the first is the file that the caller opened
  std::vector<Plane> planes;
  Axes axes;         // the order of `planes`, fastest axis first
  DatasetInfo info;  // `info.header` describes a single plane
  SourceDetails details;
  HeaderFields fields;  // the key/value pairs in the ImageDescription
};

// Fills `stack` from the OME-XML of `stack.files[0]`. Returns false if that file has no OME-XML with an Image element.
bool read_ome_stack(TiffStack& stack, const ReadOptions& options);

// Whether `page` can be a level of a pyramid whose full resolution is `first`.
bool is_reduced_page(const TiffPage& page, const TiffPage& first);
// Whether make_tile_decoder can read `stack`.
bool has_uniform_tiles(const TiffStack& stack);
// Reads a stack by boxes, and its pyramid. `info` describes the whole stack.
std::unique_ptr<Decoder> make_tile_decoder(const std::shared_ptr<const TiffStack>& stack, DatasetInfo info,
                                           const ReadOptions& options);

}  // namespace clearslice::io
