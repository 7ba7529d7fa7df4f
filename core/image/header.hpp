#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/image/geometry.hpp"
#include "core/image/volume_view.hpp"

namespace clearslice {

// The interpretation of the channels other than alpha.
enum class ChannelKind {
  grey,      // one channel
  colour,    // red, green, blue; without alpha, a fourth channel may follow, such as near infrared
  vector,    // vector components; LPS in patient space
  separate,  // independent signals, as in fluorescence microscopy
};
constexpr auto get_names(ChannelKind) {
  return std::to_array<std::string_view>({"grey", "colour", "vector", "separate"});
}

// An interval of physical values.
struct ValueRange {
  double low = 0;
  double high = 1;

  bool operator==(const ValueRange&) const = default;
};

// The display settings that a file stores for one channel.
struct ChannelStyle {
  std::optional<std::array<std::uint8_t, 3>> colour;  // sRGB
  std::optional<ValueRange> range;

  bool operator==(const ChannelStyle&) const = default;
};

// Format-specific metadata, such as DICOM attributes, for writers of the source format only. Defined in core/io.
struct SourceDetails;

// The dimensions, encoding, geometry and other metadata of an image.
struct Header {
  glm::ivec3 size{1};
  int channel_count = 1;  // includes alpha
  int frame_count = 1;
  Encoding encoding;
  ChannelKind kind = ChannelKind::grey;
  Geometry geometry;

  double seconds_per_frame = 0;              // 0 if the file does not specify it
  std::vector<std::string> channel_names;    // empty, or one for each channel
  std::vector<ChannelStyle> channel_styles;  // empty, or one for each channel
  std::optional<ValueRange> display_range;   // the display window stored in the file
  bool display_inverted = false;             // low values are displayed as white
  bool is_linear_light = false;              // an HDR image, which needs a display gamma
  bool is_hounsfield = false;                // the file declares CT data
  bool is_label_map = false;                 // the file declares that its values are categories
  std::vector<std::byte> colour_profile;     // an ICC profile
  std::shared_ptr<const SourceDetails> source_details;

  bool has_alpha() const { return encoding.has_alpha(); }
  int count_signal_channels() const { return channel_count - (has_alpha() ? 1 : 0); }
  bool is_volume() const { return size.z > 1; }
  std::size_t get_frame_bytes() const { return VolumeView{nullptr, size, channel_count, encoding}.get_byte_size(); }
};

}  // namespace clearslice
