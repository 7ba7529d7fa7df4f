#include <algorithm>

#include "core/render/view.hpp"

#include "core/base/error.hpp"
#include "core/image/crop.hpp"

namespace clearslice {

void check_frame(int frame, const Header& header) {
  if (frame >= header.frame_count)
    throw UsageError("there is no frame {}: frame indices range from 0 to {}", frame, header.frame_count - 1);
}

void check_view(const View& view, const Header& header) {
  check_frame(view.frame, header);
  if (view.channel && *view.channel >= header.channel_count) {
    throw UsageError("there is no channel {}: channel indices range from 0 to {}", *view.channel,
                     header.channel_count - 1);
  }
  if (header.kind == ChannelKind::separate && std::ssize(view.channels) != header.count_signal_channels()) {
    throw UsageError("view channel count {} differs from image channel count {}", view.channels.size(),
                     header.count_signal_channels());
  }
  if (view.threshold_channel >= header.count_signal_channels()) {
    throw UsageError("there is no threshold channel {}: channel indices range from 0 to {}", view.threshold_channel,
                     header.count_signal_channels() - 1);
  }
  header.geometry.to_pixels(view.slab, true);
  resolve_crop(view.crop, header.size);
}

std::optional<std::size_t> find_compared_layer(const View& view) {
  const auto top = std::ranges::find_last(view.layers, true, &LayerView::is_visible);
  if (top.empty() || view.layer_comparison == LayerComparison::overlay) return {};
  return top.begin() - view.layers.begin();
}

std::vector<int> list_split_channels(const View& view) {
  std::vector<int> channels;
  for (int c = 0; view.splits_channels && !view.channel && c < std::ssize(view.channels) && channels.size() < 8; ++c) {
    if (view.channels[c].is_visible) channels.push_back(c);
  }
  return channels.size() > 1 ? channels : std::vector<int>{};
}

void set_overlays_visible(View& view, bool is_visible) {
  view.show_crosshair = view.show_letters = view.show_scale_bar = view.show_colour_bar = is_visible;
  view.show_labels = view.show_measurements = view.show_values = view.show_arrows = is_visible;
}

bool has_overlays(const View& view) {
  View without_overlays = view;
  set_overlays_visible(without_overlays, false);
  return without_overlays != view;
}

std::span<const RangePreset> get_ct_presets() {
  static constexpr std::array<RangePreset, 6> presets{{{"brain", {0, 80}},
                                                       {"soft-tissue", {-160, 240}},
                                                       {"liver", {-15, 135}},
                                                       {"vessels", {-100, 600}},
                                                       {"lung", {-1350, 150}},
                                                       {"bone", {-500, 1300}}}};
  return presets;
}

}  // namespace clearslice
