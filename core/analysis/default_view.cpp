#include "core/analysis/default_view.hpp"

#include <algorithm>
#include <cmath>

#include "core/analysis/distribution.hpp"
#include "core/image/statistics.hpp"
#include "core/render/navigation.hpp"

namespace clearslice {
namespace {

constexpr int initial_visible_channel_count = 4;

// The conventional value range of a photograph or a colour image, if there is one.
std::optional<ValueRange> find_nominal_range(const Header& header, const VolumeView& frame) {
  if (header.is_linear_light) return ValueRange{0, 1};
  const bool is_photograph =
      header.kind == ChannelKind::grey && !header.is_volume() && !header.geometry.is_patient_space;
  if (!header.encoding.is_unscaled() || (header.kind != ChannelKind::colour && !is_photograph)) return {};
  if (header.encoding.type == VoxelType::uint8) return ValueRange{0, 255};
  if (header.kind != ChannelKind::colour) return {};
  // Colour images with more than 8 bits often use only a small part of their type's range.
  const double high_percentile = compute_percentiles(sample_distribution(header, frame, {}), 0, 99.8).high;
  if (header.encoding.type == VoxelType::uint16 && high_percentile > 16383) return ValueRange{0, 65535};
  if (high_percentile > 0.25 && high_percentile <= 1) return ValueRange{0, 1};
  return {};
}

std::vector<ChannelView> make_default_channels(const Header& header, const VolumeView& frame) {
  // Green and magenta come first because colour-blind readers can distinguish them.
  constexpr std::array<Rgba, 6> colours{
      {{0, 255, 0}, {255, 0, 255}, {0, 160, 255}, {255, 200, 0}, {255, 48, 0}, {255, 255, 255}}};
  std::vector<ChannelView> channels;
  for (int c = 0; c < header.count_signal_channels(); ++c) {
    // Each automatic range costs a pass over the sampled voxels, so only the first 16 channels have their own.
    const ValueRange range = c < 16 ? compute_automatic_range(header, frame, c) : channels.front().range;
    const ChannelStyle style = header.channel_styles.empty() ? ChannelStyle{} : header.channel_styles[c];
    const Rgba colour =
        style.colour ? Rgba{(*style.colour)[0], (*style.colour)[1], (*style.colour)[2]} : colours[c % colours.size()];
    channels.push_back({c < initial_visible_channel_count, colour, style.range.value_or(range)});
  }
  return channels;
}

std::vector<OpacityPoint> make_default_opacity(const Header& header, const ValueRange& range) {
  if (header.is_hounsfield && range.high > 300) return {{150, 0}, {500, 0.8}};  // bone, in Hounsfield units
  return {{std::lerp(range.low, range.high, 0.3), 0}, {range.high, 0.6}};
}

}  // namespace

View make_default_view(const Header& header, const VolumeView& frame) {
  View view;
  view.layout = header.is_volume() ? Layout::grid : Layout::single;
  view.crosshair = header.geometry.to_world(header.size / 2);
  view.axes = get_default_axes(header);
  fit_panes(view, header);

  const std::optional<ValueRange> nominal = find_nominal_range(header, frame);
  view.range = nominal ? *nominal : compute_automatic_range(header, frame, {});
  view.opacity = make_default_opacity(header, view.range);
  if (header.display_range && header.display_range->low < header.display_range->high)
    view.range = *header.display_range;
  view.invert = header.display_inverted;
  if (header.is_linear_light) view.gamma = 2.2;
  view.maps_tones = header.is_linear_light;
  if (header.kind == ChannelKind::separate) view.channels = make_default_channels(header, frame);
  if (header.kind == ChannelKind::vector) {
    view.colour_map = ColourMap::viridis;
    view.nan_colour = {128, 128, 128};  // the default purple resembles the low end of viridis
  }
  if (header.encoding.padding.is_set()) view.nan_colour = view.background;  // padding lies outside the image
  return view;
}

ValueRange compute_automatic_range(const Header& header, const VolumeView& frame, std::optional<int> channel) {
  const Distribution values = sample_distribution(header, frame, channel);
  ValueRange range = compute_percentiles(values, 0.5, 99.8);
  if (header.is_hounsfield && range.high > 0) range.low = std::max(range.low, -1024.0);  // lower values are padding
  if (range.low == range.high) range = compute_percentiles(values, 0, 100);
  if (range.low == range.high && values.voxels_per_value > 1 && header.channel_count == 1) {
    const Statistics frame_statistics = compute_statistics(frame);  // the sample may have missed a few differing voxels
    range = {frame_statistics.min, frame_statistics.max};
  }
  if (header.kind == ChannelKind::vector && !channel) range.low = 0;
  if (range.low < range.high) return range;
  return range.low == 0 ? ValueRange{0, 1} : ValueRange{std::min(0.0, 2 * range.low), std::max(0.0, 2 * range.low)};
}

}  // namespace clearslice
