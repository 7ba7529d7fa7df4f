#include "core/cpu/render/aligned_plane.hpp"

#include <algorithm>
#include <span>

#include "core/render/projection.hpp"

namespace clearslice::cpu {
namespace {

constexpr int padding_count = 8;

std::optional<int> find_single_axis(const glm::vec3& step) {
  if ((step.x != 0) + (step.y != 0) + (step.z != 0) != 1) return {};
  return step.x != 0 ? 0 : step.y != 0 ? 1 : 2;
}

// A one-dimensional Grid whose offsets equal the clamped indices.
struct LineGrid {
  using Offset = int;
  int get_offset(int /*axis*/, float index) const {
    return static_cast<int>(clamp(index, 0, static_cast<float>(last)));
  }
  int last;
};

using Tap = std::pair<int, float>;  // a voxel index and its weight

template <Interpolation Mode>
void append_taps(const LineGrid& line, float position, std::vector<Tap>& taps) {
  const AxisTaps<Mode, float, LineGrid> axis_taps(line, 0, position);
  for (int tap = 0; tap < axis_taps.count; ++tap) {
    float impulse[axis_taps.count]{};
    impulse[tap] = 1;
    if (const float weight = axis_taps.blend_taps(impulse); weight != 0)
      taps.emplace_back(axis_taps.offsets[tap], weight);
  }
}

// The weights that average `footprint` samples around each of `count` positions, ignoring samples outside the volume.
AxisWeights compute_axis_weights(const RenderJob& job, glm::ivec3 size, int axis, float step, int first, int count,
                                 int footprint) {
  const PaneJob& pane = job.pane;
  const LineGrid line{size[axis] - 1};
  AxisWeights result{.axis = axis, .count = count, .padded_count = count + padding_count};
  std::vector<Tap> taps;
  std::vector<std::size_t> ends;
  for (int index = 0; index < result.padded_count; ++index) {
    const std::size_t begin = taps.size();
    const float centre = pane.origin[axis] + static_cast<float>(first + std::min(index, count - 1)) * step;
    int inside_count = 0;
    for (int i = 0; i < footprint; ++i) {
      float position = centre + get_footprint_offset(i, footprint) * step;
      if (position < pane.low[axis] || position > pane.high[axis]) continue;
      ++inside_count;
      if (axis == 2 && !job.slice_positions.empty())
        position = find_uneven_slice_index(job.slice_positions.data(), size.z, position);
      switch (pane.interpolation) {
        case Interpolation::nearest: taps.emplace_back(line.get_offset(0, position + 0.5f), 1); break;
        case Interpolation::linear: append_taps<Interpolation::linear>(line, position, taps); break;
        case Interpolation::cubic: append_taps<Interpolation::cubic>(line, position, taps); break;
      }
    }
    if (inside_count == 0) taps.emplace_back(line.get_offset(0, centre < pane.low[axis] ? 0 : 2e9f), 0);
    const std::span position_taps = std::span(taps).subspan(begin);
    for (Tap& tap : position_taps) tap.second /= static_cast<float>(std::max(1, inside_count));
    const auto [low, high] = std::ranges::minmax(position_taps);
    result.first_voxels.push_back(low.first);
    result.length = std::max(result.length, high.first - low.first + 1);
    ends.push_back(taps.size());
  }
  result.weights.resize(std::size_t{1} * result.length * result.padded_count);
  // Zero-weight padding stays within the sampled voxels, because a filter may be writing the others concurrently.
  const int end = std::ranges::max(taps).first + 1;
  for (std::size_t index = 0, i = 0; index < ends.size(); ++index) {
    const int begin = result.first_voxels[index] = std::min(result.first_voxels[index], end - result.length);
    for (; i < ends[index]; ++i)
      result.weights[(taps[i].first - begin) * result.padded_count + index] += taps[i].second;
  }
  return result;
}

}  // namespace

std::optional<AlignedPlane> make_aligned_plane(const RenderJob& job, glm::ivec3 size) {
  constexpr float max_step = 64;  // in voxels; with larger steps, samples skip most voxels
  const PaneJob& pane = job.pane;
  const std::optional<int> column_axis = find_single_axis(pane.right);
  const std::optional<int> row_axis = find_single_axis(pane.down);
  if (pane.projection != Projection::plane || !job.rows.empty() || pane.outline_width > 0 || !column_axis ||
      !row_axis || std::abs(pane.right[*column_axis]) > max_step || std::abs(pane.down[*row_axis]) > 4 * max_step) {
    return {};
  }
  // Only linear operations are separable.
  const int depth_axis = 3 - *column_axis - *row_axis;
  const bool has_multiple_samples = pane.footprint > 1 || pane.depth_count > 1;
  const bool selects_extremum = pane.depth_count > 1 && pane.combine != CombineMode::mean;
  if ((has_multiple_samples && pane.signal != Signal::level) ||
      (selects_extremum && (pane.footprint > 1 || pane.stage == Stage::removed)) ||
      (pane.depth_count > 1 && find_single_axis(pane.forward) != depth_axis)) {
    return {};
  }

  glm::vec3 midpoint = (pane.low + pane.high) / 2.0f;
  midpoint[depth_axis] = pane.origin[depth_axis];
  const DepthRange<float> inside(pane, {midpoint.x, midpoint.y, midpoint.z});
  if (inside.first > inside.last) return {};
  const Rect cells = pane.get_cells();
  AlignedPlane plane{
      compute_axis_weights(job, size, *column_axis, pane.right[*column_axis], cells.begin.x, cells.size().x,
                           pane.footprint),
      compute_axis_weights(job, size, *row_axis, pane.down[*row_axis], cells.begin.y, cells.size().y, pane.footprint),
      compute_axis_weights(job, size, depth_axis, pane.forward[depth_axis], static_cast<int>(inside.first),
                           static_cast<int>(inside.last - inside.first) + 1, 1),
      pane};
  // Positions outside the volume read the edge voxel. If all are outside, that voxel is not in the sampled boxes, and a
  // filter may be writing it concurrently.
  const auto is_outside_volume = [](const AxisWeights& axis) {
    return std::ranges::count(axis.weights, 0.0f) == std::ssize(axis.weights);
  };
  if (is_outside_volume(plane.columns) || is_outside_volume(plane.rows)) return {};
  plane.colour_job.origin += pane.forward * inside.first;
  plane.colour_job.forward = {};
  plane.colour_job.depth_count = plane.colour_job.footprint = 1;
  return plane;
}

}  // namespace clearslice::cpu
