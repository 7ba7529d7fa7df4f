#include "pipeline/extra_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/placed_image.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {
namespace {

class FileExtraInputs final : public ExtraInputSource {
 public:
  FileExtraInputs(Reader& reader, FilterSettings settings, const OpenInput& open_input)
      : reader_(reader), settings_(std::move(settings)) {
    const auto open_path = [&](const std::filesystem::path& path) {
      std::unique_ptr<Reader> opened = open_input ? open_input(path) : nullptr;
      return opened ? std::move(opened) : open_reader(path);
    };
    if (!settings_.mask.empty()) mask_.emplace(open_path(settings_.mask), "mask", header_);
    if (settings_.guide.empty()) return;
    const int channel_count = guide_.emplace(open_path(settings_.guide), "guide", header_).get_channel_count();
    if (channel_count != 1 && channel_count != header_.count_signal_channels()) {
      throw Error("{}: the guide has {} channels; expected 1 or the data's {}", settings_.guide.string(), channel_count,
                  header_.count_signal_channels());
    }
  }

  ExtraImages read(int frame, const Box& box, const VolumeView& voxels) const override {
    ExtraImages images;
    for (int offset = -temporal_radius_; offset <= temporal_radius_; ++offset) {
      if (offset != 0)
        images.adjacent_frames.push_back(
            read_block(reader_, std::clamp(frame + offset, 0, header_.frame_count - 1), box, {}).owner);
    }
    if (!mask_ && !guide_) return images;

    const auto mask = std::make_shared<Image>(Header{.size = box.size(), .encoding = {VoxelType::uint8}});
    std::uint8_t* const is_valid = mask->get_frame().get_data<std::uint8_t>();
    std::fill_n(is_valid, box.get_voxel_count(), 1);
    if (mask_) {
      mask_->resample_box(frame, box, Interpolation::nearest, [&](std::int64_t offset, std::span<const double> values) {
        is_valid[offset] = std::ranges::any_of(values, [](double value) { return std::abs(value) > 0; });
      });
    }
    if (guide_) images.guide = read_guide(frame, box, voxels, is_valid);
    images.mask = mask;
    return images;
  }

  std::size_t get_voxel_bytes() const override {
    const std::size_t frame_bytes = header_.channel_count * get_type_size(header_.encoding.type);
    return 2 * temporal_radius_ * frame_bytes + (mask_ || guide_) +
           (guide_ ? header_.count_signal_channels() * sizeof(float) : 0);
  }

 private:
  // The kernels require the guide and the data to be invalid at the same samples, so this also updates `is_valid`.
  std::shared_ptr<const Image> read_guide(int frame, const Box& box, VolumeView voxels, std::uint8_t* is_valid) const {
    const int channel_count = header_.count_signal_channels();
    const auto guide = std::make_shared<Image>(Header{.size = box.size(), .channel_count = channel_count});
    float* const samples = guide->get_frame().get_data<float>();
    // Repeating one channel must not change the distance between joint channels.
    const bool is_repeated =
        guide_->get_channel_count() == 1 && get_channel_mode(settings_, header_) == ChannelMode::joint;
    const double scale = is_repeated ? 1 / std::sqrt(channel_count) : 1;
    if (settings_.mask_value) voxels.encoding.mask_value = voxels.encoding.to_nearest_stored(*settings_.mask_value);
    guide_->resample_box(frame, box, Interpolation::linear, [&](std::int64_t offset, std::span<const double> values) {
      is_valid[offset] &=
          std::ranges::all_of(values, [](double value) { return std::isfinite(static_cast<float>(value)); });
      const glm::ivec3 index(offset % box.size().x, offset / box.size().x % box.size().y,
                             offset / box.size().x / box.size().y);
      for (int c = 0; c < channel_count; ++c) {
        const bool is_used = is_valid[offset] && std::isfinite(voxels.get_valid_value(index, c));
        samples[offset * channel_count + c] = is_used ? static_cast<float>(scale * values[c % values.size()]) : NAN;
      }
    });
    return guide;
  }

  Reader& reader_;
  const Header& header_ = reader_.get_header();
  FilterSettings settings_;
  int temporal_radius_ = get_temporal_radius(settings_, header_);
  std::optional<PlacedImage> mask_;
  std::optional<PlacedImage> guide_;
};

}  // namespace

std::shared_ptr<const ExtraInputSource> open_extra_inputs(Reader& reader, const FilterSettings& settings,
                                                          const OpenInput& open_input) {
  if (settings.mask.empty() && settings.guide.empty() && !settings.temporal) return {};
  return std::make_shared<FileExtraInputs>(reader, settings, open_input);
}

}  // namespace clearslice
