#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/progress.hpp"
#include "core/image/image.hpp"
#include "core/io/formats/detection.hpp"
#include "core/io/read_options.hpp"

namespace clearslice {

namespace io {
class Decoder;
}

// An open file or directory, of which only the metadata is in memory. Error messages start with its path.
class Reader {
 public:
  Reader(std::filesystem::path path, std::unique_ptr<io::Decoder> decoder);
  ~Reader();

  const std::filesystem::path& get_path() const { return path_; }
  const DatasetInfo& get_dataset_info() const;
  const Header& get_header() const { return get_dataset_info().header; }

  // Fills `destination`, which must have the size of `box` and the header's channels and encoding. Whole slices or rows
  // in ascending order are fastest, because backward seeks in compressed streams are slow. A mutex serializes calls.
  void read(int frame, const Box& box, const MutableVolumeView& destination);
  // Reads whole slices, starting at `z_begin`.
  void read_slab(int frame, int z_begin, const MutableVolumeView& destination) {
    read(frame, {{0, 0, z_begin}, {destination.size.x, destination.size.y, z_begin + destination.size.z}}, destination);
  }

  // Limits the memory for decoded chunks, which the reader shares with its levels. The default is 32 MiB.
  void set_cache_limit(std::size_t bytes);
  // Returns a reader for the entry `index` of DatasetInfo::levels, at the same world position.
  std::unique_ptr<Reader> open_level(std::size_t index) const;
  // The least depth of at least `slice_count` that is a whole number of chunks.
  int round_up_to_chunks(int slice_count) const;

 private:
  void read_cropped(int frame, const Box& box, const MutableVolumeView& destination);

  std::filesystem::path path_;
  std::unique_ptr<io::Decoder> decoder_;
  std::mutex mutex_;
};

// Opens a file, a directory or a "sample:" name, and sends notices to `progress`. Throws Error, UsageError if `options`
// do not fit the file, or RawLayoutRequiredError.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, const ReadOptions& options = {},
                                    const ProgressCallbacks& progress = {});
// Wraps an in-memory image. `sources` are the files that it was read from, which outputs must not overwrite.
std::unique_ptr<Reader> open_reader(std::shared_ptr<const Image> image, std::vector<SourceFile> sources = {});

// Resets the fields of `header` that contradict each other, and throws if the geometry or the scaling is invalid.
void normalize_header(Header& header);

// Reads every frame.
Image read_image(Reader& reader, const ProgressCallbacks& progress = {});
Image read_image(const std::filesystem::path& path, const ReadOptions& options = {},
                 const ProgressCallbacks& progress = {});

// Returns the WriteOptions::attachment of a PNG file, or an empty string if it has none or is not a PNG file.
std::string read_attachment(const std::filesystem::path& path);

// Reports a notice that names the series, if the input of `reader` has several.
void report_series(const Reader& reader, const ProgressCallbacks& progress);

}  // namespace clearslice
