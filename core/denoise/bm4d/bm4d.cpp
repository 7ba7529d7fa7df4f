#include "core/denoise/bm4d/bm4d.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/denoise/job_planning.hpp"
#include "core/denoise/steps/point_steps.hpp"
#include "core/image/boxes.hpp"

namespace clearslice {
namespace bm4d {
namespace {

// The frames that are filtered together.
struct FrameStack {
  std::vector<Region> frames;
  int centre = 0;  // the index of the job's own frame
};

// The job repeats the first and last frame of a series. Those copies have the same noise, so they are left out.
FrameStack make_frame_stack(const DenoiseJob& job, int frame_count) {
  FrameStack stack;
  const int radius = static_cast<int>(job.extras.adjacent_frames.size() / 2);
  for (int offset = -radius; offset <= radius; ++offset) {
    if (offset != 0 && (job.frame + offset < 0 || job.frame + offset >= frame_count)) continue;
    stack.frames.push_back(offset == 0 ? job.source : job.extras.adjacent_frames[radius + offset - (offset > 0)]);
    stack.centre += offset < 0;
  }
  return stack;
}

// Disjoint boxes of grid indices that include every reference block whose group may touch `boxes`.
std::vector<Box> find_references(const GroupStep& step, std::span<const Box> boxes) {
  const auto find_first = [&](glm::ivec3 min_corner) {
    const glm::ivec3 index = divide_up(glm::clamp(min_corner, glm::ivec3(0), step.grid.last_corner), step.grid.step);
    return index + glm::ivec3(glm::greaterThan(min_corner, step.grid.last_corner));
  };
  std::vector<Box> references;
  for (const Box& box : boxes) {
    references.push_back({find_first(box.begin - get_block_size(step.shape) - step.window.offsets.end + 2),
                          find_first(box.end - step.window.offsets.begin)});
  }
  return cover_boxes(references, glm::ivec3(4));
}

// Runs the steps for one channel group.
template <class Real>
class GroupRunner {
 public:
  GroupRunner(FilterEngine& engine, const Plan& plan, const ChannelGroup& group, const DenoiseJob& job,
              FrameStack stack, glm::ivec3 stage_halo)
      : engine_(engine), plan_(plan), group_(group), job_(job), stack_(std::move(stack)), stage_halo_(stage_halo) {
    // A frame that is smaller than plan.frame_size is extended.
    for (int axis = 0; axis < 3; ++axis) {
      if (domain_.begin[axis] == 0)
        domain_.end[axis] = std::max(domain_.end[axis], std::min(plan.frame_size[axis], 2 * block_margin_[axis] + 1));
    }
    bounds_ = compute_bounding_box(job.boxes).expand_by(2 * stage_halo + block_margin_).clip_to(domain_);
    layout_ = {{bounds_.begin, bounds_.end + block_margin_}, static_cast<int>(stack_.frames.size())};
    const std::size_t byte_count = layout_.get_offset(layout_.box.begin, get_channel_count()) * sizeof(float);
    for (const auto [index, slot] : std::views::enumerate(std::array{noisy_slot, pilot_slot, sum_slot, weight_slot}))
      arrays_[index] = engine.reserve_scratch(slot, byte_count);
  }

  void run(const ProgressCallbacks& progress) {
    for (int c = 0; c < get_channel_count(); ++c) {
      for (int t = 0; t < layout_.frame_count; ++t) prepare_plane(c, t);
    }
    run_stage(Shrinkage::threshold, expand_boxes(stage_halo_), progress.make_subrange(0, 0.45));
    run_stage(Shrinkage::wiener, job_.boxes, progress.make_subrange(0.45, 1));
    for (int channel = 0; channel < get_channel_count(); ++channel) {
      UpdateStep<Real> step{make_projection(0, stack_.centre, {}),
                            job_.source.select_channel(group_.first_channel + channel),
                            job_.result.select_channel(group_.first_channel + channel)};
      for (int c = 0; c < get_channel_count(); ++c) {
        step.noisy[c] = get_plane(noisy, c, stack_.centre);
        step.estimates[c] = get_plane(pilot, c, stack_.centre);
        step.weights[c] = static_cast<float>(group_.to_channels[channel][c]);
      }
      engine_.run(step, job_.boxes);
    }
  }

 private:
  enum Array { noisy, pilot, sums, weights };

  int get_channel_count() const { return static_cast<int>(group_.planes.size()); }
  std::vector<Box> expand_boxes(glm::ivec3 margin) const { return cover_expanded_boxes(job_.boxes, margin, bounds_); }

  MutableRegion get_plane(Array array, int channel, int frame) const {
    const std::int64_t offset = layout_.get_offset(layout_.box.begin, channel, frame);
    return {{arrays_[array] + offset * sizeof(float), layout_.box.size()}, layout_.box.begin};
  }

  ProjectStep<Real> make_projection(int channel, int frame, const MutableRegion& out) const {
    ProjectStep<Real> step{stack_.frames[frame].select_channel(group_.first_channel), out, get_channel_count()};
    for (int c = 0; c < get_channel_count(); ++c) step.weights[c] = static_cast<Real>(group_.to_planes[channel][c]);
    return step;
  }

  // The passes alternate between two arrays, so that the last one writes `noisy`.
  void prepare_plane(int channel, int frame) {
    const int pass_count = plan_.shape == BlockShape::cube ? 3 : 2;
    const auto get_output = [&](int pass) {
      return get_plane((pass_count - pass) % 2 ? pilot : noisy, channel, frame);
    };
    glm::ivec3 margin = 2 * stage_halo_ + block_margin_;
    const Box source_bounds = get_bounds(job_.source);
    if (!source_bounds.contains(bounds_))
      engine_.run(ClearStep{get_output(0), std::bit_cast<std::uint32_t>(NAN)}, {&bounds_, 1});
    engine_.run(make_projection(channel, frame, get_output(0)), clip_boxes(expand_boxes(margin), source_bounds));
    for (int axis = 0; axis < pass_count; ++axis) {
      margin[axis] -= block_margin_[axis];
      engine_.run(FillStep{get_output(axis), get_output(axis + 1), bounds_, axis, block_margin_[axis]},
                  expand_boxes(margin));
    }
  }

  // Writes the stage's estimate to `pilot` inside `boxes`. The second stage needs the first one's in every frame.
  void run_stage(Shrinkage shrinkage, std::span<const Box> boxes, const ProgressCallbacks& progress) {
    const bool is_first = shrinkage == Shrinkage::threshold;
    const int first_frame = is_first ? 0 : stack_.centre;
    const int end_frame = is_first ? layout_.frame_count : stack_.centre + 1;
    const auto for_each_plane = [&](auto visit) {
      for (int c = 0; c < get_channel_count(); ++c) {
        for (int t = first_frame; t < end_frame; ++t) visit(c, t);
      }
    };
    const std::vector<Box> summed_boxes = cover_expanded_boxes(boxes, block_margin_, layout_.box);
    for_each_plane([&](int c, int t) {
      for (const Array array : {sums, weights}) engine_.run(ClearStep{get_plane(array, c, t)}, summed_boxes);
    });

    float fixed_point_scale = 0;
    // The groups of more distant frames add little to the centre frame.
    for (int t = std::max(first_frame - 1, 0); t < std::min(end_frame + 1, layout_.frame_count); ++t) {
      GroupStep step = make_group_step(plan_, group_, shrinkage, t, layout_.frame_count);
      step.layout = layout_;
      step.bounds = bounds_;
      step.noisy = reinterpret_cast<const float*>(arrays_[noisy]);
      step.pilot = reinterpret_cast<const float*>(arrays_[is_first ? noisy : pilot]);
      step.sums = reinterpret_cast<std::uint32_t*>(arrays_[sums]);
      step.weights = reinterpret_cast<std::uint32_t*>(arrays_[weights]);
      fixed_point_scale = step.fixed_point_scale;
      engine_.run(step, find_references(step, boxes),
                  progress.make_subrange(1.0 * t / layout_.frame_count, (t + 1.0) / layout_.frame_count));
    }

    for_each_plane([&](int c, int t) {
      visit_variant(plan_.shape, shrinkage, [&]<BlockShape shape, Shrinkage> {
        engine_.run(EstimateStep<shape>{get_plane(noisy, c, t), get_plane(sums, c, t), get_plane(weights, c, t),
                                        get_plane(pilot, c, t), fixed_point_scale},
                    boxes);
      });
    });
  }

  FilterEngine& engine_;
  const Plan& plan_;
  const ChannelGroup& group_;
  const DenoiseJob& job_;
  FrameStack stack_;
  glm::ivec3 stage_halo_;
  glm::ivec3 block_margin_ = get_block_size(plan_.shape) - 1;
  Box domain_ = get_bounds(job_.source);
  Box bounds_;
  PlaneLayout layout_;
  std::array<std::byte*, 4> arrays_{};
};

// The distance within which a stage's input affects its result, in any of `frame_count` frames.
glm::ivec3 compute_stage_halo(const Plan& plan, int frame_count) {
  glm::ivec3 window_size(0);
  for (int frame = 0; frame < frame_count; ++frame)
    window_size = glm::max(window_size, make_search_window(plan, frame, frame_count).offsets.size());
  return window_size + get_block_size(plan.shape) - 2;
}

void run_groups(FilterEngine& engine, const Plan& plan, const DenoiseJob& job, const FrameStack& stack,
                const ProgressCallbacks& progress) {
  const int group_size = job.source.voxels.channel_count / static_cast<int>(plan.groups.size());
  const glm::ivec3 stage_halo = compute_stage_halo(plan, static_cast<int>(stack.frames.size()));
  for (const auto& [index, group] : std::views::enumerate(plan.groups)) {
    const ProgressCallbacks group_progress =
        progress.make_subrange(1.0 * index / plan.groups.size(), (index + 1.0) / plan.groups.size());
    if (group.planes.empty()) {
      engine.run(ConvertStep{job.source.select_channel(group.first_channel),
                             job.result.select_channel(group.first_channel), group_size},
                 job.boxes);
    } else if (job.source.get_type() == VoxelType::float64) {
      GroupRunner<double>(engine, plan, group, job, stack, stage_halo).run(group_progress);
    } else {
      GroupRunner<float>(engine, plan, group, job, stack, stage_halo).run(group_progress);
    }
  }
}

// Filters the frames of a 2D series as a volume, in which blocks extend over time, and keeps the job's own frame.
void run_as_volume(FilterEngine& engine, const Plan& plan, DenoiseJob job, const FrameStack& stack, glm::ivec3 halo,
                   const ProgressCallbacks& progress) {
  const auto frame_count = static_cast<int>(stack.frames.size());
  const std::vector<Box> input_boxes = cover_expanded_boxes(job.boxes, halo, get_bounds(job.source));
  Box bounds = compute_bounding_box(input_boxes);
  bounds.end.z = frame_count;
  const int channel_count = job.source.voxels.channel_count;
  MutableRegion volume =
      reserve_region(engine, stacked_input_slot, {&bounds, 1}, channel_count, job.source.voxels.encoding);
  job.source = volume;
  for (const Region& frame : stack.frames) {
    engine.run(ConvertStep{frame, volume, channel_count}, input_boxes);
    --volume.origin.z;
  }
  std::vector<Box> boxes(job.boxes.begin(), job.boxes.end());
  for (Box& box : boxes) box.end.z = (box.begin.z = stack.centre) + 1;
  job.boxes = boxes;
  job.result.origin.z = stack.centre;
  run_groups(engine, make_stack_plan(plan, frame_count), job, {{job.source}}, progress);
}

}  // namespace
}  // namespace bm4d

Bm4dMethod::Bm4dMethod(const FilterSettings& settings, const Header& header, const NoiseModel& noise)
    : plan_(bm4d::make_plan(settings, header, noise)),
      frame_count_(header.frame_count),
      stack_frame_count_(std::min(2 * get_temporal_radius(settings, header) + 1, header.frame_count)),
      is_time_along_z_(settings.temporal && !header.is_volume()) {
  for (int count = 1; count <= stack_frame_count_; ++count) {
    stage_halo_ = glm::max(
        stage_halo_, is_time_along_z_ ? bm4d::compute_stage_halo(make_stack_plan(plan_, count), 1) * glm::ivec3(1, 1, 0)
                                      : bm4d::compute_stage_halo(plan_, count));
  }
}

double Bm4dMethod::estimate_cost() const {
  const double seconds_per_plane = plan_.shape == bm4d::BlockShape::cube ? 1e-7 : 1.5e-7;
  double cost = 0;
  for (const bm4d::ChannelGroup& group : plan_.groups)
    cost += group.planes.empty() ? 0 : seconds_per_plane * (1 + group.planes.size());
  return cost * stack_frame_count_;
}

std::size_t Bm4dMethod::get_scratch_bytes(VoxelType result_type) const {
  const auto count_planes = [](const bm4d::ChannelGroup& group) { return group.planes.size(); };
  const std::size_t plane_count = std::ranges::max(plan_.groups | std::views::transform(count_planes));
  const std::size_t stack_bytes = is_time_along_z_ ? plane_count * plan_.groups.size() * get_type_size(result_type) : 0;
  return stack_frame_count_ * (4 * sizeof(float) * plane_count + stack_bytes);
}

bool Bm4dMethod::is_identity(const Statistics& /*statistics*/) const { return estimate_cost() == 0; }

void Bm4dMethod::run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const {
  const bm4d::FrameStack stack = bm4d::make_frame_stack(job, frame_count_);
  is_time_along_z_ ? bm4d::run_as_volume(engine, plan_, job, stack, get_halo(), progress)
                   : bm4d::run_groups(engine, plan_, job, stack, progress);
}

}  // namespace clearslice
