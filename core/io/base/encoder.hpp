#pragma once

#include <memory>
#include <optional>

#include "core/base/progress.hpp"
#include "core/io/base/deflate.hpp"
#include "core/io/base/file.hpp"
#include "core/io/base/write_options.hpp"

namespace clearslice::io {

// The parameters of an encoder. `header.encoding` is the encoding of the slabs that it receives.
struct Target {
  fs::path path;  // the staged file or directory
  std::string_view extension;
  Header header;
  const WriteOptions& options;
  const ProgressCallbacks& progress;
  OutputFile* output = nullptr;  // for side files; null if the output is a directory
};

// The format-specific implementation of a Writer. The constructor throws if the format cannot store the image.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Slabs arrive in storage order. `begin` is the voxel index of the first voxel of `slab`.
  virtual void write(int frame, glm::ivec3 begin, const VolumeView& slab) = 0;
  virtual void finish() = 0;
  // The memory that the encoder holds, if it grows with the image.
  virtual std::size_t get_buffer_bytes() const { return 0; }
};

using MakeEncoder = std::unique_ptr<Encoder>(const Target& target);

// For formats that store one dense array after a header.
class ArrayEncoder : public Encoder {
 public:
  struct Layout {
    std::string uncompressed_header;  // precedes the compressed stream
    std::string compressed_header;    // the start of the compressed stream
    std::optional<Deflater::Wrapper> compression;
    bool channels_last = false;  // planar layout: the channel axis varies slowest
  };

  ArrayEncoder(const fs::path& path, const Header& header, const Layout& layout);

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override;
  void finish() override;

 protected:
  // Called after the array is written, to update header fields that depend on the data.
  virtual void patch_header(const File&) {}

 private:
  void append_bytes(std::span<const std::byte> bytes);

  File file_;
  std::optional<Deflater> deflater_;
  std::optional<File> spool_;  // buffers all channels but the first until `finish`
  std::uint64_t channel_bytes_ = 0;
  std::uint64_t channel_offset_ = 0;
};

// For formats that store grey or RGB, with alpha if `supports_alpha` is set. Throws if the channels of `target.header`
// do not fit, and emits a notice if their meaning changes.
void check_grey_or_colour_channels(const Target& target, std::string_view format, bool supports_alpha);

// Returns the print resolution from the options, or else from the source, or else 0.
glm::dvec2 get_dots_per_inch(const Target& target);

// Converts the geometry for a NRRD or MetaImage file: to `source_unit` if a source of the same format declared one, and
// otherwise to millimetres, because ITK ignores the declared unit and assumes millimetres.
Geometry to_file_unit(const Header& header, LengthUnit source_unit);

// Writes the array to a .raw side file, and `text` followed by that file's name to `target.path`.
std::unique_ptr<Encoder> make_detached_encoder(const Target& target, const std::string& text);

// Calls `process` for consecutive chunks of `slab`. Each chunk is a single row of voxels of at most 8 MiB.
void for_each_voxel_chunk(const VolumeView& slab, const std::function<void(const VolumeView& chunk)>& process);

inline Header make_slice_header(const Header& header, const Encoding& encoding) {
  return {.size = {header.size.x, header.size.y, 1}, .channel_count = header.channel_count, .encoding = encoding};
}

// Returns a slice's file name, such as "filtered_0012.tif" or, with multiple frames, "filtered_t0003_z0012.tif".
std::string make_slice_name(const Header& header, int frame, int z, std::string_view extension);

}  // namespace clearslice::io
