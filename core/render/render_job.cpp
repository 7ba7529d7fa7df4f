#include "core/render/render_job.hpp"

#include <algorithm>

namespace clearslice {

std::vector<LevelMapping> RenderJob::make_level_mappings(const Encoding& source, const Encoding& result) const {
  const auto to_float = [](double value) {
    constexpr double max_float = std::numeric_limits<float>::max();
    return static_cast<float>(std::clamp(value, -max_float, max_float));
  };
  std::vector<LevelMapping> mappings;
  for (const ChannelMapping& channel : channels) {
    LevelMapping& level = mappings.emplace_back(LevelMapping{.channel = channel.channel, .tint = channel.tint});
    for (int volume_index = 0; volume_index < 2; ++volume_index) {
      const Encoding& encoding = volume_index == 0 ? source : result;
      level.bias[volume_index] = (channel.zero - encoding.intercept) / encoding.slope;
      level.gain[volume_index] = encoding.slope / channel.span;
      level.float_bias[volume_index] = to_float(level.bias[volume_index]);
      level.float_gain[volume_index] = to_float(level.gain[volume_index]);
    }
  }
  return mappings;
}

}  // namespace clearslice
