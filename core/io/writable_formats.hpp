#pragma once

#include "core/io/formats/factories.hpp"
#include "core/io/writer.hpp"

// The capabilities of the output formats, and the selection of an output's format and encoding.
namespace clearslice::io {

// Bit flags for what a format can store.
enum FormatCapabilities : unsigned {
  stacks = 1,  // multiple slices and frames
  scaling = 2,
  spacing = 4,
  world_transform = 8,
  time_step = 16,
  channel_names = 32,
  colour_profile = 64,
  padding = 128,
  label_map = 256,
  channel_colours = 512,
  alpha = 1024,
};
struct WritableFormat {
  OutputFormat id;
  std::string_view alternative_extension;
  MakeEncoder* make_encoder;
  unsigned type_mask;     // bit i is set if VoxelType i is supported
  unsigned capabilities;  // FormatCapabilities

  bool supports_type(VoxelType type) const { return (type_mask & (1U << static_cast<unsigned>(type))) != 0; }
};

// Returns the format whose extension `name` ends with, or null.
const WritableFormat* find_format(std::string_view name);
// Whether the output is a Zarr store: a directory that is one image.
bool is_store_output(const fs::path& path, const WriteOptions& options);
// select_format and select_encoding throw an Error that suggests an alternative if the request is unsupported.
const WritableFormat& select_format(const fs::path& path, bool is_directory, const Header& header,
                                    const WriteOptions& options);
Encoding select_encoding(const WritableFormat& format, const Header& header, std::optional<VoxelType> requested_type);
// Describes each property of `header` that `format` cannot store.
std::vector<std::string> list_lost_metadata(const WritableFormat& format, const Header& header);

// Resamples unevenly spaced slices. `make_encoder` receives a copy of `target` with uniform spacing.
std::unique_ptr<Encoder> make_resampling_encoder(
    const Target& target, const std::function<std::unique_ptr<Encoder>(const Target&)>& make_encoder);

}  // namespace clearslice::io
