#pragma once

#include "core/render/pane_job.hpp"
#include "core/render/view.hpp"

namespace clearslice {

struct BlendedChannel {
  int channel = 0;
  ValueRange range;
  Rgba colour{255, 255, 255};
};

// The channels that a view displays, and how they are blended. `channels` is never empty.
struct ChannelBlend {
  std::vector<BlendedChannel> channels;
  Signal signal = Signal::level;
  bool is_scalar = false;  // one value per voxel, displayed through the colour map
};

ChannelBlend make_channel_blend(const View& view, const Header& header);

}  // namespace clearslice
