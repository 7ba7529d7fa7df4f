#pragma once

#include <glm/mat4x4.hpp>
#include <vector>

#include "core/denoise/bm4d/plane_noise.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/denoise/steps/group_step.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice::bm4d {

// Channels that share their matches. They are filtered as planes, which are linear combinations of them.
struct ChannelGroup {
  int first_channel = 0;
  glm::dmat4 to_planes{1};  // row first
  glm::dmat4 to_channels{1};
  std::vector<PlaneNoise> planes;  // empty if the channel is left unchanged
};

// The parameters that follow from the settings, the header and the noise model.
struct Plan {
  BlockShape shape = BlockShape::square;
  glm::ivec3 frame_size{1};  // at least a few blocks fit it; voxels beyond the data are invalid
  glm::dvec3 spacing{1};     // relative to the finest axis
  int max_slice_offset = 0;
  LevelGrid levels;
  std::vector<ChannelGroup> groups;
};

// The method's input is stabilised, so only the spectra, correlations and position levels of `noise` matter.
Plan make_plan(const FilterSettings& settings, const Header& header, const NoiseModel& noise);

// The plan for `frame_count` frames of a 2D series that are stacked along z.
Plan make_stack_plan(Plan plan, int frame_count);

// The runs that are nearest to a reference block in `frame` of `frame_count` consecutive frames, without their bias.
SearchWindow make_search_window(const Plan& plan, int frame = 0, int frame_count = 1);

// Sets the members other than the layout, the bounds and the pointers.
GroupStep make_group_step(const Plan& plan, const ChannelGroup& group, Shrinkage shrinkage, int frame, int frame_count);

}  // namespace clearslice::bm4d
