#pragma once

#include <functional>
#include <memory>

#include "core/io/base/byte_source.hpp"
#include "core/io/base/dataset_info.hpp"

namespace clearslice::io {

// The format-specific implementation of a Reader. Its error messages omit the path, which the Reader adds.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // `box` must span whole rows, unless the dataset is chunked. Not thread-safe.
  virtual void read(int frame, const Box& box, const MutableVolumeView& destination) = 0;

  // See Reader. `info` describes the level.
  virtual void set_cache_limit(std::size_t /*bytes*/) {}
  virtual std::unique_ptr<Decoder> open_level(std::size_t /*index*/, const DatasetInfo& /*info*/) const {
    return nullptr;
  }

  DatasetInfo dataset_info;
};

// An axis of a stored array. `Axes` lists the fastest-varying axis first.
struct Axis {
  char role;  // 'x', 'y', 'z', 'c' or 't'
  std::int64_t size;
};
using Axes = std::vector<Axis>;

// Assigns the roles in `letters`, unless it is empty, to `axes`, and sets the size, channel count and frame count of
// `header`. `letters` may reassign x and y only if `can_move_xy` is set. Throws if a size exceeds its limit.
void apply_axes(Header& header, Axes& axes, std::string_view letters, bool can_move_xy = false);

// For files that do not declare the meaning of their channels. Sets `header.kind` to colour for three or four channels
// of a typical colour type, and otherwise to `fallback`. No channel is treated as alpha.
void guess_channel_kind(Header& header, ChannelKind fallback);
// Interprets a `channels` count of 1 to 4 as grey, grey with alpha, RGB or RGBA.
void set_grey_or_colour_channels(Header& header, int channels);

// Adds the notice that the images are read as frames instead of slices. `reason` is, for example, "are not numbered".
void add_independent_frames_notice(DatasetInfo& info, std::string_view reason);

// Stores `series`, sorted largest first, and the selection `options.series` in `info`. Returns the selected index.
std::size_t select_series(DatasetInfo& info, std::vector<Series> series, const ReadOptions& options);

struct ArrayLayout {
  Axes axes;
  bool is_big_endian = false;
  bool is_float16 = false;  // stored as float16, decoded to float32
};

// For formats that store one dense array. The shape in `info.header` must match `layout.axes`.
std::unique_ptr<Decoder> make_array_decoder(DatasetInfo info, ArrayLayout layout, std::unique_ptr<ByteSource> source);

// Multiplies each three-channel voxel by `matrix`, and converts the values to floating point.
std::unique_ptr<Decoder> transform_vectors(std::unique_ptr<Decoder> decoder, const glm::dmat3& matrix);

// Rotates and mirrors the slices according to an EXIF or TIFF `orientation` from 1 to 8.
std::unique_ptr<Decoder> apply_exif_orientation(std::unique_ptr<Decoder> decoder, int orientation);

// Base class for formats that store separate 2D planes. It decodes the planes in parallel.
class PlaneDecoder : public Decoder {
 public:
  void read(int frame, const Box& box, const MutableVolumeView& destination) override;

 protected:
  // `stack` lists the axes that index the planes. The header's size and channel count must describe one plane on entry,
  // and describe the whole image on return.
  void stack_planes(const Axes& stack, std::string_view letters);
  // `group` is the plane's index along the channel axis.
  std::int64_t get_plane_index(int frame, int z, int group) const;

  // Fills `destination` with whole rows from `y_begin` on. Called concurrently for different planes.
  virtual void read_plane(std::int64_t plane, int y_begin, const MutableVolumeView& destination) = 0;

 private:
  Axes stack_;
  int plane_channels_ = 1;
};

// Serves row ranges of an image that can only be decoded whole. It caches the image on the first partial read.
class WholeImageCache {
 public:
  void read(int height, int y_begin, const MutableVolumeView& destination,
            const std::function<void(const MutableVolumeView&)>& decode);

 private:
  Buffer cache_;
};

}  // namespace clearslice::io
