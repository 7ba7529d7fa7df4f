#include "core/denoise/stabilised_method.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "core/denoise/job_planning.hpp"
#include "core/denoise/steps/point_steps.hpp"
#include "core/image/boxes.hpp"

namespace clearslice {
namespace {

// The parts of `boxes` in which the level is less than one octave from `octave`. They may include other voxels.
std::vector<Box> select_level_boxes(std::span<const Box> boxes, const LevelGrid& grid, glm::ivec3 frame_size,
                                    int octave) {
  // Interval i of an axis lies between the centres of cells i - 1 and i.
  const auto get_start = [&](glm::ivec3 interval) {
    const glm::dvec3 centre = (glm::dvec3(interval) - 0.5) * glm::dvec3(frame_size) / glm::dvec3(grid.size);
    return glm::ivec3(glm::ceil(centre - 0.5));
  };
  std::vector<Box> runs;
  bool has_all = true;
  for_each_voxel(make_box(grid.size + 1), [&](glm::ivec3 interval) {
    glm::vec2 range(HUGE_VALF, -HUGE_VALF);
    for_each_voxel(Box{interval - 1, interval + 1}.clip_to(make_box(grid.size)), [&](glm::ivec3 cell) {
      range = {std::min(range.x, grid.get_octave(cell)), std::max(range.y, grid.get_octave(cell))};
    });
    const Box box{get_start(interval), get_start(interval + 1)};
    if (range.y <= octave - 1 || range.x >= octave + 1) {
      has_all = false;
    } else if (!runs.empty() && runs.back().end == glm::ivec3(box.begin.x, box.end.y, box.end.z)) {
      runs.back().end.x = box.end.x;
    } else {
      runs.push_back(box);
    }
  });
  if (has_all) return {boxes.begin(), boxes.end()};
  std::vector<Box> selected;
  for (const Box& run : runs) selected.append_range(clip_boxes(boxes, run));
  return selected;
}

// The covariance by which the distance between stabilised channels is measured. A camera's colour noise is weaker than
// its luminance noise, but coarser and more visible, so colour differences are never measured against less noise.
glm::dmat4 compute_distance_covariance(const NoiseModel& noise, ChannelKind kind) {
  const glm::dmat4 covariance = noise.compute_correlation_matrix();
  if (kind != ChannelKind::colour) return covariance;
  const glm::dvec4 grey = glm::dvec4(1, 1, 1, 0) / std::numbers::sqrt3;
  const double luminance_variance = glm::dot(grey, covariance * grey);
  const double colour_variance = (3 - luminance_variance) / 2;
  const glm::dmat4 colour_projection = glm::dmat4(glm::dmat3(1)) - glm::outerProduct(grey, grey);
  return covariance + std::max(0.0, luminance_variance - colour_variance) * colour_projection;
}

// The fraction of the noise's variance that the method removes in a flat region. A range of r deviations divides weak
// noise by 1 + r^2, and a typical window leaves a tenth of its variance. A guide's blur has about 0.4 of the noise.
// Sparse photons are far weaker than their effective deviation, so nearly all of their variance is removed.
double estimate_removed_fraction(const FilterSettings& settings, int channel, bool is_sparse) {
  if (is_sparse) return 0.97 * (1 - std::exp(-8 * settings.strength * settings.strength));
  if (settings.method == MethodKind::bm4d) return 0.9 * (1 - std::exp(-5 * std::pow(settings.strength, 3)));
  const bool is_guided = get_group_entry(settings.sigma_guide, channel).value > 0;
  const double range = get_group_entry(settings.sigma_range, channel) * settings.strength / (is_guided ? 0.4 : 1);
  return 0.9 * (1 - std::pow(1 + range * range, -2));
}

}  // namespace

// Runs the steps for one batch of boxes.
template <class Real>
class StabilisedMethod::BatchRunner {
 public:
  BatchRunner(const StabilisedMethod& method, FilterEngine& engine, const DenoiseJob& job, std::span<const Box> boxes)
      : method_(method),
        engine_(engine),
        job_(job),
        boxes_(boxes),
        input_boxes_(cover_expanded_boxes(boxes, method.inner_->get_halo(), get_bounds(job.source))),
        validity_(plan_validity(job.source.voxels.encoding, method.settings_.mask_value, job.statistics,
                                job.source.voxels.get_sample_count() * (1 + job.extras.adjacent_frames.size()))),
        frame_level_(method.noise_ ? method.noise_->frame_levels.evaluate(job.frame) : 1) {}

  void run(const ProgressCallbacks& progress) {
    DenoiseJob inner_job{.frame = job_.frame, .extras = {.guide = job_.extras.guide}};
    for (const auto& [index, frame] : std::views::enumerate(job_.extras.adjacent_frames)) {
      const MutableRegion stabilised =
          stabilise_input(prepare_input(frame), static_cast<ScratchSlot>(adjacent_slot + index));
      if (method_.mixing_) mix_channels(glm::inverse(*method_.mixing_), stabilised, stabilised, input_boxes_);
      inner_job.extras.adjacent_frames.emplace_back(stabilised);
    }
    const Region original = prepare_input(job_.source);
    const Region stabilised = inner_job.source = stabilise_input(original, stabilised_slot);
    if (method_.mixing_) {
      const MutableRegion whitened = reserve_scratch(whitened_slot, input_boxes_);
      mix_channels(glm::inverse(*method_.mixing_), stabilised, whitened, input_boxes_);
      inner_job.source = whitened;
    }
    inner_job.statistics = bound_statistics(inner_job);

    const MutableRegion denoised = denoise_levels(inner_job, progress);
    if (method_.mixing_) mix_channels(*method_.mixing_, denoised, denoised, boxes_);
    restore_result(original, stabilised, denoised);
  }

 private:
  static constexpr VoxelType real_type = std::is_same_v<Real, float> ? VoxelType::float32 : VoxelType::float64;

  int get_channel_count() const { return static_cast<int>(method_.sigma_curves_.size()); }
  double get_range_level() const { return is_relative_to_noise(method_.settings_) ? frame_level_ : 1; }
  bool needs_conversion(VoxelType type) const { return validity_.uses_masking || !is_kernel_type<Real>(type); }

  MutableRegion reserve_scratch(ScratchSlot slot, std::span<const Box> boxes) {
    return reserve_region(engine_, slot, boxes, get_channel_count(), {real_type});
  }

  void convert_channels(const Region& in, const MutableRegion& out, ConvertStep::Mode mode, Region source,
                        std::span<const Box> boxes) {
    source.voxels.encoding.mask_value = validity_.mask_value;
    engine_.run(
        ConvertStep{in, out, get_channel_count(), validity_.uses_masking ? mode : ConvertStep::Mode::copy, source},
        boxes);
  }

  // Returns `frame` in a kernel type, with NaN for invalid samples and without outliers.
  Region prepare_input(Region frame) {
    const Box bounds = get_bounds(frame);
    if (needs_conversion(frame.get_type())) {
      const std::vector<Box> boxes = cover_expanded_boxes(boxes_, method_.get_halo(), bounds);
      const MutableRegion converted = reserve_scratch(converted_slot, boxes);
      convert_channels(frame, converted, ConvertStep::Mode::mask, frame, boxes);
      frame = converted;
    }
    if (!method_.settings_.remove_outliers) return frame;
    const MutableRegion cleaned = reserve_scratch(cleaned_slot, input_boxes_);
    for (int c = 0; c < get_channel_count(); ++c) {
      const ChannelNoise& noise = method_.noise_->channels[c];
      if (noise.sigma == 0) {
        engine_.run(ConvertStep{frame.select_channel(c), cleaned.select_channel(c)}, input_boxes_);
        continue;
      }
      const Curve curve = noise.make_effective_curve();
      const double min_sigma = frame_level_ * std::ranges::min(curve.knots, {}, &Curve::Knot::y).y;
      engine_.run(OutlierStep<Real>{frame.select_channel(c), job_.extras.mask, cleaned.select_channel(c),
                                    get_bounds(frame), method_.get_outlier_radius().z, static_cast<Real>(min_sigma),
                                    make_stabilising_transform<Real>(curve, frame_level_)},
                  input_boxes_);
    }
    return cleaned;
  }

  MutableRegion stabilise_input(const Region& frame, ScratchSlot slot) {
    const MutableRegion stabilised = reserve_scratch(slot, input_boxes_);
    for (int c = 0; c < get_channel_count(); ++c) {
      engine_.run(StabiliseStep<Real>{frame.select_channel(c), job_.extras.mask, stabilised.select_channel(c),
                                      make_stabilising_transform<Real>(method_.sigma_curves_[c], get_range_level())},
                  input_boxes_);
    }
    return stabilised;
  }

  void mix_channels(const glm::dmat4& matrix, const Region& in, const MutableRegion& out, std::span<const Box> boxes) {
    MixStep<Real> step{in, out, {}};
    for (int i = 0; i < 16; ++i) step.matrix[i / 4][i % 4] = static_cast<Real>(matrix[i / 4][i % 4]);
    engine_.run(step, boxes);
  }

  // Statistics that are valid for the inner method's input, without reading it.
  Statistics bound_statistics(const DenoiseJob& inner_job) const {
    const double extremes[2] = {job_.statistics.min, job_.statistics.max};
    double magnitude = 1;
    for (const Curve& curve : method_.sigma_curves_) {
      double stabilised[2];
      make_stabilising_transform<double>(curve, get_range_level()).template evaluate<2>(extremes, stabilised);
      magnitude = std::max({magnitude, std::abs(stabilised[0]), std::abs(stabilised[1])});
    }
    const std::int64_t count =
        inner_job.source.voxels.get_sample_count() * (1 + inner_job.extras.adjacent_frames.size());
    return {-magnitude, magnitude, 0, validity_.has_invalid || job_.extras.mask.voxels.data ? 0 : count};
  }

  MutableRegion denoise_levels(DenoiseJob inner_job, const ProgressCallbacks& progress) {
    const MutableRegion denoised = inner_job.result = reserve_scratch(denoised_slot, boxes_);
    inner_job.boxes = boxes_;
    if (method_.levels_.is_uniform()) {
      method_.inner_->run(engine_, inner_job, progress);
      return denoised;
    }
    inner_job.result = reserve_scratch(level_slot, boxes_);
    constexpr double octave_count = LevelGrid::max_octave - LevelGrid::min_octave + 1;
    for (int index = 0; index < octave_count; ++index) {
      const int octave = LevelGrid::min_octave + index;
      const std::vector<Box> boxes = select_level_boxes(boxes_, method_.levels_, method_.header_.size, octave);
      if (boxes.empty()) continue;
      inner_job.boxes = boxes;
      method_.make_scaled_inner(std::exp2(octave))
          ->run(engine_, inner_job, progress.make_subrange(index / octave_count, (index + 1) / octave_count));
      for (int c = 0; c < get_channel_count(); ++c) {
        engine_.run(BlendStep<Real>{inner_job.result.select_channel(c), denoised.select_channel(c), octave,
                                    method_.header_.size, method_.levels_},
                    boxes);
      }
    }
    return denoised;
  }

  void restore_result(const Region& original, const Region& stabilised, const MutableRegion& denoised) {
    const bool converts_result = needs_conversion(job_.result.get_type());
    const MutableRegion out = converts_result ? denoised : job_.result;
    const FilterSettings& settings = method_.settings_;
    const auto [min_value, max_value] = get_physical_range(job_.source.voxels.encoding);
    for (int c = 0; c < get_channel_count(); ++c) {
      const double photon_step = is_relative_to_noise(settings) ? method_.noise_->channels[c].photon_step : 0;
      engine_.run(RestoreStep<Real>{original.select_channel(c), stabilised.select_channel(c),
                                    denoised.select_channel(c), out.select_channel(c),
                                    make_unbiased_inverse<Real>(method_.sigma_curves_[c], get_range_level(),
                                                                estimate_removed_fraction(settings, c, photon_step > 0),
                                                                photon_step),
                                    is_relative_to_noise(settings) ? Real(50) : std::numeric_limits<Real>::max(),
                                    static_cast<Real>(min_value), static_cast<Real>(max_value)},
                  boxes_);
    }
    if (converts_result) convert_channels(out, job_.result, ConvertStep::Mode::unmask, job_.source, boxes_);
    if (method_.header_.has_alpha())
      engine_.run(
          ConvertStep{job_.source.select_channel(get_channel_count()), job_.result.select_channel(get_channel_count())},
          boxes_);
  }

  const StabilisedMethod& method_;
  FilterEngine& engine_;
  const DenoiseJob& job_;
  std::span<const Box> boxes_;
  std::vector<Box> input_boxes_;
  Validity validity_;
  double frame_level_;
};

StabilisedMethod::StabilisedMethod(FilterSettings settings, const Header& header,
                                   std::shared_ptr<const NoiseModel> noise,
                                   std::shared_ptr<const ExtraInputSource> extra_source, Factory make_inner)
    : settings_(std::move(settings)),
      header_(header),
      noise_(std::move(noise)),
      extra_source_(std::move(extra_source)),
      make_inner_(std::move(make_inner)),
      sigma_curves_(header.count_signal_channels(), Curve{{{0, 1}}}),
      uses_double_(!is_exact_in_float(header.encoding.type) || settings_.precision == Precision::double_) {
  if (is_relative_to_noise(settings_) && noise_) {
    const double rms_sigma = noise_->compute_rms_sigma();
    // A noise-free channel is left unchanged or, if it is joint with others, counts as having a little noise.
    for (const auto& [c, channel] : std::views::enumerate(noise_->channels))
      sigma_curves_[c] =
          channel.sigma > 0 ? channel.make_effective_curve() : Curve{{{0, rms_sigma > 0 ? rms_sigma / 10 : 1}}};
    uses_double_ |= rms_sigma > 1e25 || (rms_sigma > 0 && rms_sigma < 1e-25);
    if (settings_.method == MethodKind::bilateral) adapt_range();
  }
  inner_ = make_scaled_inner(1);
}

void StabilisedMethod::adapt_range() {
  const bool is_joint = get_channel_mode(settings_, header_) == ChannelMode::joint;
  std::vector<double> ranges;
  for (const auto& [c, channel] : std::views::enumerate(noise_->channels))
    ranges.push_back(
        (is_joint ? noise_->compute_rms_sigma() : channel.sigma) > 0 ? get_group_entry(settings_.sigma_range, c) : 0);
  settings_.sigma_range = is_joint ? std::vector{ranges[0]} : ranges;
  if (is_joint && !noise_->channel_correlations.empty()) {
    const glm::dmat4 covariance = compute_distance_covariance(*noise_, header_.kind);
    const auto is_correlated = [&](int i) {
      return i / 4 != i % 4 && std::abs(covariance[i / 4][i % 4]) > 0.15 * covariance[0][0];
    };
    if (std::ranges::any_of(std::views::iota(0, 16), is_correlated)) {
      mixing_ = compute_cholesky_factor(covariance, 0.02);
    } else {
      settings_.sigma_range[0] *= std::sqrt(covariance[0][0]);
    }
  }
  levels_ = noise_->position_levels;
  const auto is_scalable = [&](const Curve& curve) {
    return curve.knots.size() == 1 && (!is_joint || curve == sigma_curves_[0]);
  };
  is_scaling_only_ = std::ranges::all_of(sigma_curves_, is_scalable) && !mixing_ && levels_.is_uniform() &&
                     !extra_source_ && !settings_.remove_outliers;
}

glm::ivec3 StabilisedMethod::get_outlier_radius() const {
  return settings_.remove_outliers ? glm::ivec3(1, 1, is_filtered_along_z(settings_, header_)) : glm::ivec3(0);
}

std::shared_ptr<const Method> StabilisedMethod::make_scaled_inner(double level) const {
  FilterSettings settings = settings_;
  settings.is_range_relative = false;
  settings.channels = get_channel_mode(settings_, header_);
  for (auto&& [c, range] : std::views::enumerate(settings.sigma_range))
    range *= level * (is_scaling_only_ ? sigma_curves_[c].knots[0].y : 1);
  if (is_scaling_only_) return make_inner_(settings, header_);
  settings.mask_value.reset();
  return make_inner_(settings, {.size = header_.size,
                                .channel_count = header_.count_signal_channels(),
                                .frame_count = header_.frame_count,
                                .encoding = {uses_double_ ? VoxelType::float64 : VoxelType::float32},
                                .kind = header_.kind,
                                .geometry = header_.geometry});
}

double StabilisedMethod::estimate_cost() const { return inner_->estimate_cost() * (levels_.is_uniform() ? 1 : 2); }

std::size_t StabilisedMethod::get_scratch_bytes(VoxelType result_type) const {
  if (is_scaling_only_) return inner_->get_scratch_bytes(result_type);
  const std::size_t region_count = 3 + settings_.remove_outliers + mixing_.has_value() + !levels_.is_uniform() +
                                   2 * get_temporal_radius(settings_, header_);
  const VoxelType type = uses_double_ ? VoxelType::float64 : VoxelType::float32;
  return inner_->get_scratch_bytes(type) + region_count * sigma_curves_.size() * get_type_size(type);
}

bool StabilisedMethod::is_identity(const Statistics& statistics) const {
  return !settings_.remove_outliers && inner_->is_identity(settings_.temporal ? Statistics{} : statistics);
}

void StabilisedMethod::run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const {
  if (is_scaling_only_) return make_scaled_inner(noise_->frame_levels.evaluate(job.frame))->run(engine, job, progress);
  const std::vector<Box> boxes = clip_boxes(job.boxes, get_bounds(job.source));
  const auto total = static_cast<double>(count_total_voxels(boxes));
  const std::int64_t batch_voxel_count =
      engine.get_batch_voxel_count() / std::max(1, 4 * get_temporal_radius(settings_, header_));
  double done_fraction = 0;
  for (const std::vector<Box>& batch : make_batches(boxes, get_halo(), batch_voxel_count)) {
    const double start_fraction = std::exchange(done_fraction, done_fraction + count_total_voxels(batch) / total);
    const ProgressCallbacks batch_progress = progress.make_subrange(start_fraction, done_fraction);
    uses_double_ ? BatchRunner<double>(*this, engine, job, batch).run(batch_progress)
                 : BatchRunner<float>(*this, engine, job, batch).run(batch_progress);
  }
}

}  // namespace clearslice
