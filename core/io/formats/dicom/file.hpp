#pragma once

#include <array>
#include <glm/mat2x3.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/io/base/file.hpp"

namespace clearslice::io {

constexpr std::uint32_t undefined_length = 0xffffffff;

// The attributes that distinguish frames at the same position. A missing attribute is 0.
struct FrameKeys {
  // Frames with different components are different images: magnitude and phase, water and fat, or two echoes.
  std::string component;
  // Acquisition parameters, such as the echo time and the b-value. Each has a fixed index, and is only compared.
  std::array<double, 16> parameters{};
  double temporal_index = 0;
  // The following three times are in seconds.
  double acquisition_time = 0;
  double reference_time = 0;
  double trigger_time = 0;
  bool is_gated = false;  // the file declares that the trigger time is a phase of the cardiac cycle

  static constexpr std::size_t echo_time_index = 0;
};

struct DicomFrame {
  std::optional<glm::dvec3> position;
  std::optional<glm::dmat2x3> orientation;  // the row and column direction cosines
  std::optional<glm::dvec2> spacing;        // x and y, in mm
  std::optional<double> slice_index;        // orders slices that have no position
  Encoding encoding;
  FrameKeys keys;

  // The unit normal of the slice. `orientation` must be set.
  glm::dvec3 compute_normal() const { return glm::normalize(glm::cross((*orientation)[0], (*orientation)[1])); }

  struct Fragment {
    std::uint64_t offset;
    std::uint32_t bytes;
  };
  std::vector<Fragment> fragments;  // the encapsulated pixel data
};

struct DicomTable {
  int first_index = 0;
  std::vector<float> entries;
};

// The image description parsed from one file's attributes.
struct DicomFile {
  enum class Codec { none, jpeg, jpeg_ls, jpeg_2000, rle };

  SourceFile source;
  std::string error_message;  // why the pixels cannot be decoded; reported only if the file's series is selected
  std::string series_uid;
  std::string instance_uid;
  std::string modality;
  std::string description;
  double instance_number = 0;
  double acquisition_number = 0;

  int columns = 0;
  int rows = 0;
  glm::ivec2 mosaic_grid{1};  // tile columns and rows; a mosaic's frames are the tiles of one stored image
  int samples = 1;
  int bits_allocated = 0;
  int bits_stored = 0;
  int high_bit = 0;
  bool planar = false;
  std::string photometric;
  std::vector<DicomTable> tables;  // indexed by stored value: three for a palette, or one for modality values

  Encoding table_encoding;          // the encoding of the entries of `tables`
  bool uses_value_mapping = false;  // the physical values come from a Real World Value Mapping
  Codec codec = Codec::none;
  std::string lossy_method;  // the Lossy Image Compression Method, if the transfer syntax may be lossy
  bool is_always_lossy = false;
  bool big_endian = false;
  std::uint64_t pixels_offset = 0;
  std::string pixels;  // used instead of `pixels_offset` if GDCM has read the pixels: float or deflated data

  std::vector<DicomFrame> frames;
  bool cine = false;
  bool has_slices = false;        // frames without positions are sections of a volume
  double pixel_aspect_ratio = 1;  // height / width
  double slice_step = 0;          // for slices without positions; 0 if unspecified
  std::optional<ValueRange> window;
  std::vector<std::byte> colour_profile;

  int get_channel_count() const { return tables.empty() ? samples : static_cast<int>(tables.size()); }
  bool is_mosaic() const { return mosaic_grid != glm::ivec2(1); }
  std::size_t count_stored_frames() const { return is_mosaic() ? 1 : frames.size(); }
  glm::ivec3 get_stored_size() const { return {columns, rows, 1}; }
  glm::ivec3 get_frame_size() const { return get_stored_size() / glm::ivec3(mosaic_grid, 1); }
  // Returns the pixel box of frame index `frame` in a mosaic.
  Box get_tile(int frame) const {
    const glm::ivec3 begin = get_frame_size() * glm::ivec3(frame % mosaic_grid.x, frame / mosaic_grid.x, 0);
    return {begin, begin + get_frame_size()};
  }
  // Returns the encoding of the output of decode_frame.
  Encoding get_decoded_encoding(const DicomFrame& frame) const {
    return tables.empty() ? frame.encoding : table_encoding;
  }
};

// Returns nullopt for a DICOM file without an image, such as a report or a DICOMDIR.
std::optional<DicomFile> scan_dicom(const fs::path& path);

// Validates the pixel data of `length` bytes at `file.pixels_offset`, and assigns its fragments to the frames.
void locate_frames(DicomFile& file, std::uint64_t length);

// `frame` is a stored frame index. `destination` must have the stored size and encoding. Colour is converted to RGB.
void decode_frame(const DicomFile& file, int frame, const MutableVolumeView& destination);

}  // namespace clearslice::io
