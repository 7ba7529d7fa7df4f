#include "core/denoise/bilateral/bilateral.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/denoise/bilateral/blur_step.hpp"
#include "core/denoise/engine.hpp"
#include "core/image/boxes.hpp"

namespace clearslice {
namespace {

constexpr int temporal_radius = default_temporal_radius;
constexpr int stacked_frame_count = 2 * temporal_radius + 1;

// Whether the kernels read and write `type` without a conversion step.
bool is_kernel_type(const BilateralPlan& plan, const ChannelGroup& group, VoxelType type) {
  if (plan.validity.uses_masking) return false;
  if (plan.uses_double) return is_kernel_type<double>(type);
  return group.channels > max_tiled_channels ? type == VoxelType::float32 : is_kernel_type<float>(type);
}

// Whether one step blurs along all axes, which saves a pass over memory.
bool is_single_step_blur(const BilateralPlan& plan, const ChannelGroup& group) {
  const glm::ivec3 reach = group.guide_radius_voxels;
  return plan.slice_positions.empty() && std::max({reach.x, reach.y, reach.z}) <= BlurStep::max_fused_radius;
}

// Runs the steps for one channel group inside `boxes`. Each pass also computes the halo that later passes read.
class GroupFilter {
 public:
  GroupFilter(FilterEngine& engine, const BilateralPlan& plan, const ChannelGroup& group, std::span<const Box> boxes,
              const Box& bounds)
      : engine_(engine), plan_(plan), group_(group), boxes_(boxes), bounds_(bounds) {}

  // The extra inputs start at the group's first channel, and their invalid samples are NaN.
  void run(Region in, const BasicExtraInputs<Region>& extras, const MutableRegion& result,
           const ProgressCallbacks& progress) {
    if (group_.is_identity()) return engine_.run(ConvertStep{in, result, group_.channels}, boxes_);

    Region source = in;
    source.voxels.encoding.mask_value = plan_.validity.mask_value;
    in = convert_input(source, pong_slot);
    const Region guide_image = plan_.has_guide_image ? convert_input(extras.guide, guide_input_slot) : Region{};
    const bool writes_result = is_kernel_type(plan_, group_, result.get_type());
    for (int pass = 0; pass < plan_.iterations; ++pass) {
      const int remaining_count = plan_.iterations - 1 - pass;
      const glm::ivec3 margin = get_pass_radius() * remaining_count;
      const std::vector<Box> boxes = expand_boxes(margin);
      const MutableRegion out = remaining_count == 0 && writes_result
                                    ? result
                                    : make_scratch_region(pass % 2 ? pong_slot : ping_slot, boxes, group_.channels, {});
      BilateralStep step{in,
                         guide_image,
                         out,
                         group_.channels,
                         group_.range_scale,
                         plan_.uses_double,
                         plan_.validity.has_invalid || group_.may_overflow};
      const ProgressCallbacks pass_progress =
          progress.make_subrange(1.0 * pass / plan_.iterations, (pass + 1.0) / plan_.iterations);
      if (plan_.is_temporal && pass == 0) {
        run_temporal_pass(step, extras.adjacent_frames, margin, pass_progress);
      } else {
        if (group_.is_guided())
          step.guide = make_guide(plan_.has_guide_image ? guide_image : in, margin + group_.radius_voxels);
        run_pass(step, boxes, 0, pass_progress);
      }
      in = out;
    }
    using enum ConvertStep::Mode;
    if (!writes_result)
      engine_.run(ConvertStep{in, result, group_.channels, plan_.validity.uses_masking ? unmask : copy, source},
                  boxes_);
  }

 private:
  glm::ivec3 get_pass_radius() const { return group_.radius_voxels + group_.guide_radius_voxels; }
  std::vector<Box> expand_boxes(glm::ivec3 margin) const { return cover_expanded_boxes(boxes_, margin, bounds_); }

  // A region that spans `boxes`, with the slope and intercept of `scaling`.
  MutableRegion make_scratch_region(ScratchSlot slot, std::span<const Box> boxes, int channels,
                                    const Encoding& scaling) {
    const bool is_guide =
        slot == guide_slot || slot == stacked_guide_slot || slot == z_blurred_slot || slot == mask_weight_slot;
    const VoxelType type =
        plan_.uses_double || (is_guide && group_.has_double_guide) ? VoxelType::float64 : VoxelType::float32;
    return reserve_region(engine_, slot, boxes, channels, {type, scaling.slope, scaling.intercept});
  }

  Region convert_input(const Region& input, ScratchSlot slot) {
    if (is_kernel_type(plan_, group_, input.get_type())) return input;
    const std::vector<Box> boxes = expand_boxes(get_pass_radius() * plan_.iterations);
    const MutableRegion converted = make_scratch_region(slot, boxes, group_.channels, input.voxels.encoding);
    using enum ConvertStep::Mode;
    engine_.run(ConvertStep{input, converted, group_.channels, plan_.validity.uses_masking ? mask : copy, input},
                boxes);
    return converted;
  }

  // The kernels have three axes, so the frames are interleaved along z: slice z of frame t becomes slice
  // z * stacked_frame_count + t. The slices beyond the bounds are written out, since clamping would mix the frames.
  void run_temporal_pass(BilateralStep step, std::span<const Region> adjacent_frames, glm::ivec3 margin,
                         const ProgressCallbacks& progress) {
    std::vector<Box> input_boxes = expand_boxes(margin + group_.radius_voxels);
    for (Box& box : input_boxes) {
      if (box.begin.z == bounds_.begin.z) box.begin.z -= group_.radius_voxels.z;
      if (box.end.z == bounds_.end.z) box.end.z += group_.radius_voxels.z;
    }
    const Box extent = compute_bounding_box(input_boxes);
    const glm::ivec3 scale(1, 1, stacked_frame_count);
    const auto make_stack = [&](ScratchSlot slot) {
      return make_scratch_region(slot, std::array{Box{extent.begin * scale, extent.end * scale}}, group_.channels, {});
    };
    // The same memory with taller slices, in which the rows of frame `t` have that frame's indices.
    const auto select_frame = [&](MutableRegion stack, int t) {
      stack.voxels.size = extent.size() * glm::ivec3(1, stacked_frame_count, 1);
      stack.origin = extent.begin - glm::ivec3(0, t * extent.size().y, 0);
      return stack;
    };

    const MutableRegion inputs = make_stack(stacked_input_slot);
    const MutableRegion guides = group_.is_guided() ? make_stack(stacked_guide_slot) : MutableRegion{};
    for (int t = 0; t < stacked_frame_count; ++t) {
      const Region frame =
          t == temporal_radius ? step.in : convert_input(adjacent_frames[t - (t > temporal_radius)], guide_input_slot);
      engine_.run(ConvertStep{frame, select_frame(inputs, t), group_.channels}, input_boxes);
      if (!group_.is_guided()) continue;
      engine_.run(
          ConvertStep{make_guide(frame, margin + group_.radius_voxels), select_frame(guides, t), group_.channels},
          input_boxes);
    }
    const MutableRegion out = std::exchange(step.out, make_stack(stacked_output_slot));
    step.in = inputs;
    step.guide = guides;
    const std::vector<Box> boxes = expand_boxes(margin);
    run_pass(step, boxes, temporal_radius, progress);
    engine_.run(ConvertStep{select_frame(step.out, temporal_radius), out, group_.channels}, boxes);
  }

  // Calls `visit(boxes, z)` once, or for each slice if slices are uneven, since each then has its own weights.
  template <class Visit>
  void for_each_slice_group(std::span<const Box> boxes, Visit visit) const {
    if (plan_.slice_positions.empty()) return visit(boxes, 0);
    const Box bounds = compute_bounding_box(boxes);
    for (const Box& slice : split_into_tiles({&bounds, 1}, {bounds.size().x, bounds.size().y, 1})) {
      const std::vector<Box> slice_boxes = clip_boxes(boxes, slice);
      if (!slice_boxes.empty()) visit(slice_boxes, slice.begin.z);
    }
  }

  void run_pass(const BilateralStep& step, std::span<const Box> boxes, int frame_radius,
                const ProgressCallbacks& progress) {
    const auto total = static_cast<double>(count_total_voxels(boxes));
    double done_fraction = 0;
    for_each_slice_group(boxes, [&](std::span<const Box> slice_boxes, int z) {
      const double start_fraction =
          std::exchange(done_fraction, done_fraction + count_total_voxels(slice_boxes) / total);
      std::vector<Box> stacked_boxes;
      if (frame_radius > 0) stacked_boxes = split_into_tiles(slice_boxes, {bounds_.size().x, bounds_.size().y, 1});
      for (Box& box : stacked_boxes) box.end.z = (box.begin.z = box.begin.z * stacked_frame_count + frame_radius) + 1;
      engine_.run(step, Window(plan_, group_, z, frame_radius), frame_radius > 0 ? stacked_boxes : slice_boxes,
                  progress.make_subrange(start_fraction, done_fraction));
    });
  }

  // Splits `full_step` into steps within the engines' limits on channel count and radius.
  void run_blur(const BlurStep& full_step, glm::ivec3 margin) {
    const std::vector<Box> boxes = expand_boxes(margin);
    const bool is_single_step = is_single_step_blur(plan_, group_);
    const int step_channel_count = is_single_step ? max_tiled_channels : 1;
    for (int channel = 0; channel < full_step.channels; channel += step_channel_count) {
      BlurStep step = full_step;
      step.in = full_step.in.select_channel(channel);
      step.out = full_step.out.select_channel(channel);
      step.channels = std::min(step_channel_count, full_step.channels - channel);
      if (!is_single_step && group_.guide_radius_voxels.z > 0) {
        const std::vector<Box> expanded_boxes = expand_boxes(margin + group_.guide_radius_voxels * glm::ivec3(1, 1, 0));
        BlurStep z_step = step;
        z_step.out = make_scratch_region(z_blurred_slot, expanded_boxes, 1, {});
        z_step.normalization_weights = {};
        for_each_slice_group(expanded_boxes, [&](std::span<const Box> slice_boxes, int z) {
          z_step.weights = {{{1}, {1}, compute_guide_weights(plan_, group_, 2, z)}};
          engine_.run(z_step, slice_boxes);
        });
        step.in = z_step.out;
        step.input = BlurStep::Input::values;
        step.weights[2] = {1};
      }
      engine_.run(step, boxes);
    }
  }

  Region make_guide(const Region& in, glm::ivec3 margin) {
    const std::vector<Box> boxes = expand_boxes(margin);
    BlurStep step{.in = in, .original = in, .joint_channels = group_.channels};
    for (int axis = 0; axis < 3; ++axis) step.weights[axis] = compute_guide_weights(plan_, group_, axis, 0);
    if (plan_.validity.has_invalid) {
      step.out = make_scratch_region(mask_weight_slot, boxes, 1, {});
      step.input = BlurStep::Input::validity_mask;
      run_blur(step, margin);
      step.normalization_weights = step.out;
      step.input = BlurStep::Input::valid_values;
    }
    step.out = make_scratch_region(guide_slot, boxes, group_.channels, in.voxels.encoding);
    step.channels = group_.channels;
    run_blur(step, margin);
    return step.out;
  }

  FilterEngine& engine_;
  const BilateralPlan& plan_;
  const ChannelGroup& group_;
  std::span<const Box> boxes_;
  Box bounds_;
};

std::size_t count_scratch_bytes(const BilateralPlan& plan, VoxelType source_type, VoxelType result_type) {
  int value_count = 0;
  for (const ChannelGroup& group : plan.groups) {
    if (group.is_identity()) continue;
    const int block_count =
        plan.iterations - 1 + !is_kernel_type(plan, group, source_type) + !is_kernel_type(plan, group, result_type);
    const int extra_count = plan.is_temporal ? 3 * stacked_frame_count + 1 : plan.has_guide_image;
    const int guide_count =
        group.is_guided() ? group.channels + plan.validity.has_invalid + !is_single_step_blur(plan, group) : 0;
    const int widening_count =
        group.has_double_guide && !plan.uses_double ? guide_count + plan.is_temporal * stacked_frame_count : 0;
    value_count =
        std::max(value_count, (std::min(block_count, 2) + extra_count) * group.channels + guide_count + widening_count);
  }
  return value_count * (plan.uses_double ? sizeof(double) : sizeof(float));
}

double count_taps_per_pass(const BilateralPlan& plan) {
  return std::ranges::fold_left(plan.groups | std::views::transform(&ChannelGroup::tap_count), 0.0, std::plus());
}

}  // namespace

glm::ivec3 BilateralMethod::get_halo() const {
  glm::ivec3 halo(0);
  for (const ChannelGroup& group : plan_.groups) halo = glm::max(halo, group.radius_voxels + group.guide_radius_voxels);
  return halo * plan_.iterations;
}

glm::ivec3 BilateralMethod::get_recomputed_margin() const {
  return get_halo() * (plan_.iterations - 1) / plan_.iterations;
}

double BilateralMethod::estimate_cost() const {
  constexpr double taps_per_second = 4e9;
  return count_taps_per_pass(plan_) * (plan_.iterations + (plan_.is_temporal ? 3 : 0)) / taps_per_second;
}

// The precision depends on the values, so the bound assumes the full range of the source's type.
std::size_t BilateralMethod::get_scratch_bytes(VoxelType result_type) const {
  const auto [min_value, max_value] = get_physical_range(encoding_);
  const Statistics full_range{min_value, max_value};
  return count_scratch_bytes(specialize_plan(plan_, encoding_, full_range, 1), encoding_.type, result_type);
}

bool BilateralMethod::is_identity(const Statistics& statistics) const {
  return std::ranges::all_of(specialize_plan(plan_, encoding_, statistics, 1).groups, &ChannelGroup::is_identity);
}

bool BilateralMethod::has_same_steps(const Statistics& a, const Statistics& b, std::int64_t sample_count) const {
  return specialize_plan(plan_, encoding_, a, sample_count) == specialize_plan(plan_, encoding_, b, sample_count);
}

void BilateralMethod::run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const {
  const Box bounds = get_bounds(job.source);
  const std::vector<Box> boxes = clip_boxes(job.boxes, bounds);
  if (boxes.empty()) return;
  const BilateralPlan plan = specialize_plan(
      plan_, encoding_, job.statistics, job.source.voxels.get_sample_count() * (1 + job.extras.adjacent_frames.size()));
  const bool uses_scratch = count_scratch_bytes(plan, job.source.get_type(), job.result.get_type()) > 0;
  const double total = count_total_voxels(boxes) * (count_taps_per_pass(plan) + plan.groups.size());
  double done_fraction = 0;
  for (const std::vector<Box>& batch : uses_scratch ? make_batches(boxes, get_halo(), engine.get_batch_voxel_count())
                                                    : std::vector<std::vector<Box>>{boxes}) {
    for (const ChannelGroup& group : plan.groups) {
      progress.report_progress(done_fraction);
      const double start_fraction = std::exchange(
          done_fraction, std::min(1.0, done_fraction + count_total_voxels(batch) * (group.tap_count + 1) / total));
      GroupFilter(engine, plan, group, batch, bounds)
          .run(job.source.select_channel(group.first_channel),
               job.extras.transform([&](const Region& region) { return region.select_channel(group.first_channel); }),
               job.result.select_channel(group.first_channel), progress.make_subrange(start_fraction, done_fraction));
    }
  }
  if (progress.on_progress) progress.on_progress(1);
}

}  // namespace clearslice
