#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "core/base/progress.hpp"
#include "core/image/image.hpp"
#include "core/io/base/write_options.hpp"

namespace clearslice {

// Writes an image slab by slab. The output appears at its path only in `finish`, and a Writer that is destroyed before
// that removes its temporary files. Error messages start with the path.
class Writer {
 public:
  // The extension of `path` selects the format; a path without one, or with a trailing slash, is a directory of slices,
  // unless it ends in .zarr.
  // Throws if `options.rules` forbid the output or the format cannot store it. Reports lost metadata to `progress`.
  Writer(const std::filesystem::path& path, const Header& header, const WriteOptions& options,
         const ProgressCallbacks& progress = {});
  Writer(Writer&&) noexcept;
  ~Writer();

  // Slabs in this encoding are written unchanged. `append` converts others, and throws if a value is out of range.
  const Encoding& get_encoding() const;
  // The memory that the writer holds, besides one converted slice.
  std::size_t get_buffer_bytes() const;
  // `slab` holds the next whole slices of one frame, or the next whole rows of one slice.
  void append(const VolumeView& slab);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A partition of this output must begin at a multiple of this slice index in its frame.
int get_partition_depth(const std::filesystem::path& path, const Header& header, const WriteOptions& options);

void write_image(const std::filesystem::path& path, const Image& image, const WriteOptions& options = {},
                 const ProgressCallbacks& progress = {});

struct OutputFormat {
  std::string_view extension;  // without the dot
  std::string_view name;
};
std::span<const OutputFormat> get_output_formats();
// Returns the canonical extension of the output format that `path` denotes, or an empty string.
std::string_view get_output_extension(const std::filesystem::path& path);

}  // namespace clearslice
