#pragma once

#include <filesystem>
#include <glm/vec2.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/image/header.hpp"
#include "core/io/base/tiff_directory.hpp"

namespace clearslice {

namespace io {
struct DicomSeries;
struct ExrSource;
struct NrrdHeader;
}  // namespace io

using KeyValuePairs = std::vector<std::pair<std::string, std::string>>;

// Source metadata that a Header cannot express, for encoders of the same format. Except for DICOM, decoders have
// removed the entries that identify a person or a machine.
struct SourceDetails {
  // Describes one group of metadata, for the notice that an output format does not preserve it.
  struct Item {
    std::string description;
    std::string_view kept_by;  // extensions of the formats that preserve it, separated by spaces
  };
  std::vector<Item> items;

  // The geometry as decoded. If the header's geometry still equals it, an encoder copies the source's fields, which
  // express more than a Geometry can: NIfTI has two transforms, and MRC a crystallographic unit cell.
  Geometry geometry;
  LengthUnit file_unit = LengthUnit::none;  // the unit that a NRRD or MetaImage header declares
  bool has_file_axes = true;                // false if the user has relabelled the axes

  std::string nifti_header;
  std::vector<std::pair<std::filesystem::path, std::string>> sidecars;  // path and contents
  std::string mrc_header;                                               // in the host's byte order
  std::string mrc_extended_header;
  KeyValuePairs metaimage_fields;
  std::shared_ptr<const io::NrrdHeader> nrrd;
  std::shared_ptr<const io::ExrSource> exr;
  std::shared_ptr<const io::DicomSeries> dicom;

  io::TiffDirectory exif;
  glm::dvec2 dots_per_inch{0};
  KeyValuePairs png_chunks;     // type and data
  io::TiffDirectory tiff_tags;  // from the first page
  std::int64_t tiff_page_count = 0;
  bool has_tiff_bands = false;  // the channels are one page's samples, and no description redefines them
  KeyValuePairs imagej_fields;
  std::string ome_xml;

  // For an image sequence: the details of each slice, indexed across all frames.
  std::vector<std::shared_ptr<const SourceDetails>> slices;
};

// Returns `header.source_details`, or an empty instance if it is null.
inline const SourceDetails& get_details(const Header& header) {
  static const SourceDetails empty;
  return header.source_details ? *header.source_details : empty;
}

}  // namespace clearslice
