#pragma once

#include "core/io/base/dataset_info.hpp"

namespace clearslice {

struct MetadataEntry {
  std::string group;  // a DICOM tag, or the name of a format
  std::string name;
  std::string value;  // one line of UTF-8
};

// The metadata that the source stores beside its voxels and geometry. For DICOM, it reads the first slice's file.
std::vector<MetadataEntry> list_metadata(const DatasetInfo& info);

}  // namespace clearslice
