#include "core/cpu/denoise/bm4d.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/denoise/bilateral/formulas.hpp"
#include "core/image/boxes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/denoise/bm4d.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE {
namespace {

using namespace bm4d;

#include "core/cpu/denoise/lanes.inl.hpp"

using Floats = Lanes<float, 1, run_length>;
using FloatTag = Floats::Tag;
using IntegerTag = hn::RebindToSigned<FloatTag>;
constexpr FloatTag floats;
constexpr IntegerTag integers;
constexpr int width = Floats::width;

// clang-format off
#include "core/denoise/bm4d/formulas.inl.hpp"
#include "core/cpu/denoise/bm4d_matching.inl.hpp"
#include "core/cpu/denoise/bm4d_filtering.inl.hpp"
// clang-format on

// A copy of the step's arrays in the voxels that some reference blocks reach. It fits the cache, and needs no lock.
class Tile {
 public:
  Tile(const GroupStep& step, const Box& references)
      : step_(step),
        layout_{step.get_extent(references), step.layout.frame_count},
        noisy_(layout_.get_offset(layout_.box.begin, step.channel_count), NAN),
        pilot_(step.pilot == step.noisy ? 0 : noisy_.size(), NAN),
        sums_(noisy_.size()),
        weights_(noisy_.size()) {
    for_each_row([&](std::int64_t offset, std::int64_t step_offset, int length) {
      std::copy_n(step.noisy + step_offset, length, &noisy_[offset]);
      if (!pilot_.empty()) std::copy_n(step.pilot + step_offset, length, &pilot_[offset]);
    });
  }

  template <BlockShape shape, Shrinkage shrinkage>
  void filter_groups(const Box& references, const ProgressCallbacks& progress) {
    constexpr int group_size = get_group_size(shrinkage);
    const glm::ivec3 strides(1, layout_.box.size().x, layout_.box.size().x * layout_.box.size().y);
    int run_offsets[run_count];
    for (int run = 0; run < run_count; ++run) {
      const glm::ivec4 offset = step_.window.runs[run];
      run_offsets[run] =
          static_cast<int>(layout_.get_offset(layout_.box.begin + glm::ivec3(offset), 0, offset.w - step_.frame));
    }
    const float* const pilot = pilot_.empty() ? noisy_.data() : pilot_.data();
    GroupFilter<shape, shrinkage> filter(step_, strides);
    for_each_voxel(references, [&](glm::ivec3 index) HWY_ATTR {
      if (index.x == references.begin.x) progress.throw_if_cancelled();
      const glm::ivec3 corner = step_.grid.get_corner(index);
      const std::int64_t reference = layout_.get_offset(corner, 0, step_.frame);
      if (std::isnan(pilot[reference])) return;
      std::int32_t keys[candidate_count], best[candidate_count];
      compute_keys<shape>(pilot + reference, strides, run_offsets, step_.window.bias, keys);
      select_best<group_size>(keys, best);
      if (best[0] >= min_invalid_key) return;
      int offsets[group_size];
      for (int i = 0; i < group_size; ++i) {
        const int candidate = best[i] & (candidate_count - 1);
        offsets[i] = best[i] < min_invalid_key ? run_offsets[candidate / run_length] + candidate % run_length : 0;
      }
      const float variance = step_.get_variance(corner);
      for (int c = 0; c < step_.channel_count; ++c) {
        const std::int64_t first = layout_.get_offset(corner, c, step_.frame);
        filter.filter_group(offsets, step_.noise[c], variance, &noisy_[first], pilot + first, &sums_[first],
                            &weights_[first]);
      }
    });
  }

  void add_sums() const {
    for_each_row([&](std::int64_t offset, std::int64_t step_offset, int length) HWY_ATTR {
      const auto add_row = [&](const std::uint32_t* HWY_RESTRICT row, std::uint32_t* HWY_RESTRICT totals) HWY_ATTR {
        for (int x = 0; x < length; ++x) totals[x] += row[x];
      };
      add_row(&sums_[offset], step_.sums + step_offset);
      add_row(&weights_[offset], step_.weights + step_offset);
    });
  }

 private:
  // Calls `visit` with the offsets here and in the step's arrays, and the length, of each row within the step's bounds.
  template <class Visit>
  void for_each_row(Visit visit) const {
    const Box box = layout_.box.clip_to(step_.bounds);
    if (box.empty()) return;
    for (int plane = 0; plane < step_.channel_count * layout_.frame_count; ++plane) {
      for_each_voxel({box.begin, {box.begin.x + 1, box.end.y, box.end.z}}, [&](glm::ivec3 index) HWY_ATTR {
        visit(layout_.get_offset(index, 0, plane), step_.layout.get_offset(index, 0, plane), box.size().x);
      });
    }
  }

  const GroupStep& step_;
  PlaneLayout layout_;
  std::vector<float> noisy_;
  std::vector<float> pilot_;  // empty in the first stage
  std::vector<std::uint32_t> sums_;
  std::vector<std::uint32_t> weights_;
};

void filter_groups_simd(const GroupStep& step, const Box& references, std::mutex& sum_mutex,
                        const ProgressCallbacks& progress) {
  Tile tile(step, references);
  visit_variant(step.shape, step.shrinkage, [&]<BlockShape shape, Shrinkage shrinkage>() HWY_ATTR {
    tile.filter_groups<shape, shrinkage>(references, progress);
  });
  const std::scoped_lock lock(sum_mutex);
  tile.add_sums();
}

}  // namespace
}  // namespace clearslice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clearslice::cpu {

HWY_EXPORT(filter_groups_simd);

void filter_groups(const bm4d::GroupStep& step, const Box& references, std::mutex& sum_mutex,
                   const ProgressCallbacks& progress) {
  HWY_DYNAMIC_DISPATCH(filter_groups_simd)(step, references, sum_mutex, progress);
}

}  // namespace clearslice::cpu
#endif
