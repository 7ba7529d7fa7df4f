#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/progress.hpp"
#include "core/image/image.hpp"
#include "core/image/length.hpp"

// The options for opening an input, and the description of an opened one.
namespace clearslice {

constexpr int max_channels = 1024;

enum class ByteOrder { little, big };
constexpr auto get_names(ByteOrder) { return std::to_array<std::string_view>({"little", "big"}); }

// The layout of a file that has no header.
struct RawLayout {
  std::vector<int> size;  // fastest axis first: x, y, z and time, unless ReadOptions::axes is set
  std::optional<VoxelType> type;
  ByteOrder byte_order = ByteOrder::little;
  std::uint64_t offset = 0;  // bytes before the first voxel

  bool operator==(const RawLayout&) const = default;
};

// User overrides for properties that a file omits, or stores ambiguously or incorrectly.
struct ReadOptions {
  std::string series;                          // a Series' number, name or id; empty selects the largest
  std::string axes;                            // letters from "tzyxc", slowest axis first
  std::vector<double> spacing;                 // one value for all axes, or x and y, or x, y and z
  LengthUnit spacing_unit = LengthUnit::none;  // `none` keeps the file's unit
  bool spacing_is_ambiguous = false;           // two integers and a comma, which may be a decimal separator: "4,5um"
  RawLayout raw;                               // if set, the file is read as raw voxels regardless of its format

  bool operator==(const ReadOptions&) const = default;
};

// The file has no header, and ReadOptions::raw does not describe it. The remedy is describe_raw_layout.
class RawLayoutRequiredError : public UsageError {
 public:
  using UsageError::UsageError;
};

// One of the images in a directory or in a multi-image file.
struct Series {
  int number = 1;           // 1-based, in descending order of size
  std::string id;           // stable when other series are added or removed
  std::string name;         // assigned by the scanner, so not unique across patients; may be empty
  std::string description;  // one line for display, such as "CT Head 2.5mm, 512 x 512, 120 images"
};

// The state of an input file when it was opened, for detecting later changes.
struct SourceFile {
  std::filesystem::path path;
  std::uint64_t size_bytes = 0;
  std::int64_t modification_time = 0;  // in ticks of the file clock

  bool operator==(const SourceFile&) const = default;
};

// A reduced resolution that a file stores. Its voxel i is at index `offset + scale * i` of the full resolution.
struct ReducedLevel {
  glm::ivec3 size;
  glm::dvec3 scale;
  glm::dvec3 offset;
};

// The metadata of an opened file or directory.
struct DatasetInfo {
  Header header;
  std::string format;               // the display name, such as "NIfTI-1"
  std::vector<SourceFile> sources;  // all files that hold the data
  std::vector<Series> series;       // empty unless there are at least two
  int selected_series_number = 1;
  ReadOptions options;              // as passed to open_reader
  std::vector<Diagnostic> notices;  // the data that is not read, and the assumptions made

  std::size_t buffer_bytes = 0;         // the decoder's own memory, for data that it can only decode whole
  bool has_interleaved_slices = false;  // reading any box takes about as long as reading a whole frame
  bool is_sequential = false;           // a backward seek decompresses the stream from its start

  glm::ivec3 chunk_size{0};                        // of the boxes that are decoded whole; 0 if rows are decoded
  std::size_t chunk_bytes = 0;                     // of one decoded chunk
  std::filesystem::path chunk_directory;           // has data files that are too many for `sources`
  std::vector<ReducedLevel> levels;                // in descending order of size
  std::vector<std::filesystem::path> label_paths;  // the segmentations that are stored with the image

  bool is_chunked() const { return chunk_bytes > 0; }
  const Series* get_selected_series() const { return series.empty() ? nullptr : &series[selected_series_number - 1]; }
};

}  // namespace clearslice
