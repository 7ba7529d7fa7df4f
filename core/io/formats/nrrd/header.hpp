#pragma once

#include <cmath>
#include <glm/mat3x3.hpp>
#include <glm/vec4.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/io/base/byte_source.hpp"
#include "core/io/base/source_details.hpp"

namespace clearslice::io {

// Missing numbers are NaN.
struct NrrdAxis {
  std::int64_t size = 0;
  std::string kind;  // as spelled in the file; empty if unknown
  std::optional<glm::dvec4> direction;
  double spacing = NAN;
  double min = NAN;
  double max = NAN;
  double thickness = NAN;
  std::string centring;  // "cell", "node" or empty
  std::string unit;
  std::string label;
  char role = 0;  // a value of Axis::role; set by the decoder
};

// The fields of the NRRD format specification, versions 1 to 5.
struct NrrdHeader {
  VoxelType type = VoxelType::uint8;
  StorageEncoding packing = StorageEncoding::plain;
  bool is_big_endian = false;
  std::vector<NrrdAxis> axes;
  std::string space;  // the long name in lower case, without "-time"
  int space_dimension = 0;
  std::vector<std::string> space_units;
  glm::dvec3 origin{0};
  std::optional<glm::dmat3> measurement_frame;
  std::string sample_units;
  KeyValuePairs pairs;

  std::vector<std::string> data_files;  // empty if the data is attached
  std::uint64_t data_offset = 0;
  std::int64_t line_skip = 0;
  std::int64_t byte_skip = 0;

  // Returns the transform from `space` to LPS, which is its own inverse, or nullopt if `space` is not anatomical.
  std::optional<glm::dmat3> get_lps_transform() const;
};

NrrdHeader read_nrrd_header(const fs::path& path);

}  // namespace clearslice::io
