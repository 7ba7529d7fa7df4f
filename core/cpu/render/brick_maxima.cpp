#include "core/cpu/render/brick_maxima.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/image/boxes.hpp"
#include "core/render/interpolate.hpp"

namespace clearslice::cpu {
namespace {

template <class T>
void fill_brick_row(const VolumeView& voxels, const MutableVolumeView& bricks, int y, int z) {
  const std::int64_t samples = voxels.get_offset({0, 1, 0});
  std::vector<T> row(samples, std::numeric_limits<T>::lowest());
  T* __restrict const maxima = row.data();
  const Box box =
      Box{glm::ivec3(0, y, z) * brick_side, glm::ivec3(1, y + 1, z + 1) * brick_side}.clip_to(make_box(voxels.size));
  for (int k = box.begin.z; k < box.end.z; ++k) {
    for (int j = box.begin.y; j < box.end.y; ++j) {
      const T* const values = voxels.get_data<T>() + voxels.get_offset({0, j, k});
      for (std::int64_t i = 0; i < samples; ++i) {
        const T value = std::isnan(values[i]) ? std::numeric_limits<T>::infinity() : values[i];
        maxima[i] = value > maxima[i] ? value : maxima[i];
      }
    }
  }
  float* const destination = bricks.get_data<float>() + bricks.get_offset({0, y, z});
  std::fill_n(destination, bricks.get_offset({0, 1, 0}), std::numeric_limits<float>::lowest());
  for (int x = 0; x < voxels.size.x; ++x) {
    for (int c = 0; c < voxels.channel_count; ++c) {
      float& brick = destination[x / brick_side * voxels.channel_count + c];
      brick = std::max(brick, static_cast<float>(maxima[x * voxels.channel_count + c]));
    }
  }
}

void dilate_along_axis(const MutableVolumeView& bricks, int axis) {
  glm::ivec3 unit(0);
  unit[axis] = 1;
  const std::int64_t step = bricks.get_offset(unit);
  const std::int64_t line = step * bricks.size[axis];
  float* const values = bricks.get_data<float>();
  for (std::int64_t first = 0; first < bricks.get_sample_count(); first += line) {
    for (std::int64_t i = first; i < first + line - step; ++i) values[i] = std::max(values[i], values[i + step]);
    for (std::int64_t i = first + line - 1; i >= first + step; --i) values[i] = std::max(values[i], values[i - step]);
  }
}

}  // namespace

Image compute_brick_maxima(const VolumeView& voxels) {
  Image image({.size = divide_up(voxels.size, glm::ivec3(brick_side)),
               .channel_count = voxels.channel_count,
               .encoding = {VoxelType::float32}});
  const MutableVolumeView bricks = image.get_frame();
  parallel_for(std::int64_t{bricks.size.y} * bricks.size.z, [&](std::int64_t row) {
    visit_type(voxels.encoding.type,
               [&]<class T>(T) { fill_brick_row<T>(voxels, bricks, row % bricks.size.y, row / bricks.size.y); });
  });
  for (int axis = 0; axis < 3; ++axis) dilate_along_axis(bricks, axis);
  return image;
}

void plan_empty_space_skipping(RenderJob& job, const Encoding& encoding) {
  PaneJob& pane = job.pane;
  // Brick maxima are floats, whose precision must resolve the display range.
  const bool has_float_precision =
      is_exact_in_float(encoding.type) ||
      std::ranges::all_of(job.make_level_mappings(encoding, encoding), [](const LevelMapping& level) {
        return std::abs(level.bias[0] * level.gain[0]) < 1000 && level.gain[0] > 1e-30 && level.gain[0] < 1e30;
      });
  if (pane.projection == Projection::plane || pane.signal != Signal::level || pane.stage == Stage::removed ||
      !job.slice_positions.empty() || !has_float_precision || encoding.slope < 0) {
    return;
  }
  // One voxel of the brick side is reserved for the interpolation margin.
  const glm::vec3 step = glm::abs(pane.forward);
  pane.skip_distance = std::floor((brick_side - 1) / std::max({step.x, step.y, step.z}));
}

}  // namespace clearslice::cpu
