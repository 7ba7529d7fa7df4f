#pragma once

#include <array>
#include <vector>

#include "core/image/encoding.hpp"
#include "core/render/pane_job.hpp"

namespace clearslice {

// Maps the physical values of one channel to levels: level = (value - zero) / span.
struct ChannelMapping {
  int channel = 0;
  double zero = 0;
  double span = 1;
  glm::vec3 tint{1};
};

// A PaneJob with the tables that it reads, in host memory.
struct RenderJob {
  PaneJob pane;
  bool uses_pinned = false;  // see Pane::uses_pinned
  std::vector<ChannelMapping> channels;
  std::array<glm::vec4, table_size> table{};  // xyz: the colour map; w: the opacity of one ray step
  std::vector<float> slice_positions;         // empty when slices are evenly spaced
  std::vector<RowPlacement> rows;             // by cell row; empty unless the slice is straightened

  std::vector<LevelMapping> make_level_mappings(const Encoding& source, const Encoding& result) const;
};

}  // namespace clearslice
