#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/image/image.hpp"
#include "core/io/base/output_file.hpp"

namespace clearslice {

// The range of slices, indexed across all frames, that one process of a partitioned job writes to a shared directory.
struct SlicePartition {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::string job_id;  // equal in all partitions of the job, and unique to that job
};

struct WriteOptions {
  OutputRules rules;
  std::optional<VoxelType> type;  // if set, values are stored in this type, without slope or intercept
  std::string format;             // an extension without the dot; default: the path's, or dcm or tif for a directory
  std::string description;        // one line of provenance, stored if the format has a field for it
  std::string attachment;         // PNG only: any UTF-8 text, returned by read_attachment
  double dpi = 0;                 // PNG, JPEG and TIFF: the print resolution of an image that has no spacing
  std::optional<double> opaque_alpha;  // default: get_opaque_alpha of the header's type
  int jpeg_quality = 95;
  std::size_t max_buffer_bytes = 1 << 30;  // chunked formats: a larger layer of chunks goes to a temporary file
  std::optional<SlicePartition> partition;
  std::function<void(const std::filesystem::path& staged)> before_commit;  // receives the complete file or directory
  std::optional<VoxelType> preferred_type;  // the default for `type`, if the format holds it
};

}  // namespace clearslice
