#include "core/base/parallel.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

class ImageSequenceEncoder : public Encoder {
 public:
  ImageSequenceEncoder(const Target& target, MakeEncoder* make_slice_encoder)
      : target_(target), make_slice_encoder_(make_slice_encoder) {
    // Create and discard an encoder for the first slice, so that an unsupported image fails before any work is done.
    open_slice(0, 0, target.progress);
    fs::remove(target.path / make_slice_name(target.header, 0, 0, target.extension));
  }

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    const int height = target_.header.size.y;
    if (slab.size.y < height) {
      if (begin.y == 0) partial_slice_ = open_slice(frame, begin.z, no_callbacks_);
      partial_slice_->write(0, {0, begin.y, 0}, slab);
      if (begin.y + slab.size.y == height) partial_slice_->finish();
      return;
    }
    parallel_for(slab.size.z, [&](std::int64_t z) {
      const auto slice = open_slice(frame, begin.z + static_cast<int>(z), no_callbacks_);
      slice->write(0, glm::ivec3(0), slab.get_slab(static_cast<int>(z), 1));
      slice->finish();
    });
  }

  void finish() override {}

 private:
  std::unique_ptr<Encoder> open_slice(int frame, int z, const ProgressCallbacks& progress) const {
    Header header = target_.header;
    if (const auto& slices = get_details(target_.header).slices;
        std::ssize(slices) == std::int64_t{header.size.z} * header.frame_count)
      header.source_details = slices[std::int64_t{frame} * header.size.z + z];
    header.size.z = header.frame_count = 1;
    header.geometry.origin += header.geometry.direction[2] * (z * header.geometry.spacing.z);
    return make_slice_encoder_({target_.path / make_slice_name(target_.header, frame, z, target_.extension),
                                target_.extension, header, target_.options, progress});
  }

  Target target_;
  MakeEncoder* make_slice_encoder_;
  ProgressCallbacks no_callbacks_;
  std::unique_ptr<Encoder> partial_slice_;
};

}  // namespace

std::unique_ptr<Encoder> make_image_sequence_encoder(const Target& target, MakeEncoder* make_slice_encoder) {
  return std::make_unique<ImageSequenceEncoder>(target, make_slice_encoder);
}

}  // namespace clearslice::io
