#pragma once

#include <span>
#include <string>

#include "core/io/base/decoder.hpp"

// Conventions of the formats that store n-dimensional arrays: NumPy, Zarr and HDF5. Axes are listed slowest first.
namespace clearslice::io {

struct SampleFormat {
  VoxelType type = VoxelType::uint8;
  bool is_big_endian = false;
  bool is_float16 = false;  // `type` is float32

  std::size_t get_stored_bytes() const { return is_float16 ? 2 : get_type_size(type); }
  // Converts stored samples at the start of `samples`, in place, to as many of `type` as fill it.
  void convert_to_host(std::span<std::byte> samples) const;
};

// Parses a NumPy type string such as "<u2". Throws Error unless it is a Boolean, integer or real type.
SampleFormat parse_numpy_type(std::string_view text);
std::string format_numpy_type(VoxelType type);

// Returns the role of each axis. It uses `names`, such as "z" or "time", if they identify all axes, and otherwise
// `shape`. Throws Error if there are too many axes.
std::string guess_axis_roles(std::span<const std::int64_t> shape, std::span<const std::string> names = {});

// Sets `header.kind` for an array without a declaration: up to four interleaved channels are colour or vectors.
void guess_array_channel_kind(Header& header, bool is_interleaved);

// Returns the canonical path of `name`, which a dataset's metadata gives relative to `directory`. Throws Error if it is
// outside `root`.
fs::path resolve_inner_path(const fs::path& root, const fs::path& directory, const std::string& name);

}  // namespace clearslice::io
