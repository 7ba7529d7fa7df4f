#include "core/render/channel_blending.hpp"

#include <algorithm>

namespace clearslice {

ChannelBlend make_channel_blend(const View& view, const Header& header) {
  constexpr std::array<Rgba, 3> primaries{{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}}};
  const int count = header.count_signal_channels();
  if (view.channel || header.kind == ChannelKind::grey) {
    return {{{std::min(view.channel.value_or(0), header.channel_count - 1), view.range}}, Signal::level, true};
  }
  ChannelBlend blend;
  if (header.kind == ChannelKind::separate) {
    for (int c = 0; c < std::min<int>(count, std::ssize(view.channels)); ++c) {
      if (view.channels[c].is_visible) blend.channels.push_back({c, view.channels[c].range, view.channels[c].colour});
    }
    if (blend.channels.empty()) blend.channels.push_back({.colour = {}});
  } else if (header.kind == ChannelKind::vector && view.vector_mode == VectorMode::magnitude) {
    blend = {.signal = Signal::magnitude, .is_scalar = true};
    for (int c = 0; c < count; ++c) blend.channels.push_back({c, view.range});
  } else {
    if (header.kind == ChannelKind::vector) blend.signal = Signal::absolute;
    for (int c = 0; c < std::min(count, 3); ++c) blend.channels.push_back({c, view.range, primaries[c]});
  }
  return blend;
}

}  // namespace clearslice
