#include "core/denoise/tuning/auto_settings.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <numbers>
#include <numeric>
#include <ranges>

#include "core/base/text.hpp"
#include "core/denoise/bilateral/plan.hpp"
#include "core/denoise/bilateral/window.hpp"
#include "core/denoise/tuning/risk.hpp"
#include "core/image/boxes.hpp"
#include "core/noise/categorical.hpp"

namespace clearslice {
namespace {

// In pixels. Most of the spatial sigmas are the largest that their default radius allows.
constexpr std::array space_candidates{0.4, 0.5, 0.6, 0.7, 0.8, 1.0, 1.2, 1.6, 2.0, 2.4, 3.2, 4.0, 4.8, 6.0};
constexpr std::array guide_candidates{0.0, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.25, 1.5};
constexpr double range_step_factor = 1.22;
constexpr int max_range_steps = 8;  // in each direction
constexpr double max_tap_count = 1000;
constexpr int max_trial_count = 48;
constexpr double max_total_tap_count = 12'000;  // over all trials, which bounds their time
constexpr int max_trial_iterations = 3;

struct Sigmas {
  double space = 0;
  double range = 0;
  double guide = 0;
};

// Finds the unset sigmas of one channel group by coordinate descent on a grid of candidates.
class SigmaSearch {
 public:
  // `given` comes from get_group_settings.
  SigmaSearch(const FilterSettings& given, const Header& header, const RiskEstimator& estimator,
              const ChannelNoise& noise, int channel_count)
      : given_(given),
        header_(header),
        estimator_(estimator),
        noise_(noise),
        base_range_(given.guide.empty() ? 1.9 * std::sqrt(channel_count) : estimator.measure_guide_contrast()) {
    given_.iterations = std::min(given.iterations, max_trial_iterations);
    while (max_space_index_ + 1 < std::ssize(space_candidates) &&
           make_trial_plan({space_candidates[max_space_index_ + 1], 1}).groups[0].tap_count <= max_tap_count) {
      ++max_space_index_;
    }
  }

  Sigmas find_best(const ProgressCallbacks& progress) {
    const bool tunes_space = given_.sigma_space.empty();
    const bool tunes_range = given_.sigma_range.empty();
    std::vector<GridPoint> moves;
    if (tunes_range) moves.push_back({0, 1, 0});
    if (tunes_space) moves.push_back({1, 0, 0});
    if (given_.sigma_guide.empty()) moves.push_back({0, 0, 1});
    if (tunes_space && tunes_range) moves.push_back({1, -1, 0});
    if (given_.sigma_guide.empty()) moves.push_back({0, 1, -1});

    GridPoint current{std::min(is_filtered_along_z(given_, header_) ? 6 : 7, max_space_index_), 0, 3};
    // Weak noise in fine detail has another local minimum, with a small window and no guide.
    if (const GridPoint unguided{std::min(5, max_space_index_), -1, 0};
        tunes_space && tunes_range && given_.sigma_guide.empty() &&
        compute_cost(unguided) + 0.15 < compute_cost(current))
      current = unguided;
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (const GridPoint& move : moves) {
        for (const int sign : {1, -1}) {
          for (;;) {
            progress.report_progress(std::min(1.0, 1.0 * costs_.size() / max_trial_count));
            const GridPoint next{current[0] + sign * move[0], current[1] + sign * move[1], current[2] + sign * move[2]};
            if (!(compute_cost(current) > compute_cost(next))) break;
            current = next;
            has_moved = true;
          }
        }
      }
    }
    Sigmas sigmas = get_sigmas(current);
    constexpr double min_gain = 0.02;  // of the noise's power
    if (tunes_range && compute_cost(current) > 1 - min_gain) sigmas.range = 0;
    return sigmas;
  }

 private:
  using GridPoint = std::array<int, 3>;  // indices of the space, range and guide candidates

  FilterSettings make_settings(const Sigmas& sigmas) const {
    FilterSettings settings = given_;
    settings.sigma_space = {{sigmas.space}};
    settings.sigma_range = {sigmas.range};
    settings.sigma_guide = {{sigmas.guide}};
    settings.strength = 1;
    if (settings.radius)
      settings.radius->value = std::min(settings.radius->value, compute_default_radius(sigmas.space) + 1);
    return settings;
  }

  BilateralPlan make_trial_plan(const Sigmas& sigmas) const { return make_plan(make_settings(sigmas), header_); }

  // The fraction of the noise deviation that remains in a guide with sigma `guide`. Scaling the range sigma by it
  // makes the grid's axes nearly independent.
  double compute_guide_gain(double guide) const {
    const BilateralPlan plan = make_trial_plan({1, 1, guide});
    if (!plan.groups[0].is_guided() || !given_.guide.empty()) return 1;
    std::array<std::array<double, patch_size>, 3> responses{};  // by axis and frequency
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<double> weights = compute_guide_weights(plan, plan.groups[0], axis, 0);
      const std::int64_t radius = std::ssize(weights) / 2;
      for (int k = 0; k < patch_size; ++k) {
        for (const auto& [tap, weight] : std::views::enumerate(weights))
          responses[axis][k] += weight * std::cos(std::numbers::pi * (k + 0.5) * (tap - radius) / patch_size);
      }
    }
    glm::dvec2 power(0);
    for_each_voxel(make_box(glm::ivec3(patch_size)), [&](glm::ivec3 k) {
      const double response = responses[0][k.x] * responses[1][k.y] * responses[2][k.z];
      power += glm::dvec2(response * response, 1) *
               (noise_.spectrum[k.y * patch_size + k.x] *
                compute_slice_power(noise_.slice_correlation, (k.z + 0.5) / (2 * patch_size)));
    });
    return std::sqrt(power.x / power.y);
  }

  Sigmas get_sigmas(const GridPoint& point) const {
    Sigmas sigmas{.space = given_.sigma_space.empty() ? space_candidates[point[0]] : given_.sigma_space[0].value,
                  .guide = given_.sigma_guide.empty() ? guide_candidates[point[2]] : given_.sigma_guide[0].value};
    const double range = base_range_ * compute_guide_gain(sigmas.guide) *
                         std::pow(range_step_factor, point[1] * (given_.guide.empty() ? 1 : 2));
    sigmas.range = given_.sigma_range.empty() ? parse_number(std::format("{:.3g}", range)) : given_.sigma_range[0];
    return sigmas;
  }

  double compute_cost(const GridPoint& point) {
    if (const auto cached = costs_.find(point); cached != costs_.end()) return cached->second;
    // A narrow range finds the mode of skewed noise, which darkens sparse photons.
    const int min_range_step = noise_.photon_step > 0 ? -3 : -max_range_steps;
    const bool is_on_grid = point[0] >= 0 && point[0] <= max_space_index_ && point[1] >= min_range_step &&
                            point[1] <= max_range_steps && point[2] >= 0 && point[2] < std::ssize(guide_candidates);
    if (!is_on_grid || costs_.size() >= max_trial_count || total_tap_count_ > max_total_tap_count)
      return std::numeric_limits<double>::infinity();
    Sigmas sigmas = get_sigmas(point);
    sigmas.space = std::min(sigmas.space, space_candidates[max_space_index_]);
    total_tap_count_ += make_trial_plan(sigmas).groups[0].tap_count;
    auto [risk, removed, removed_at_edges] = estimator_.estimate_risk(make_settings(sigmas));
    // A high risk indicates fine texture, part of which is counted as noise, so removal is penalised there.
    risk += 0.3 * removed * std::pow(std::clamp(risk, 0.0, 1.0), 2);
    // A clearly negative risk means that the noise is overestimated, which would favour any amount of blur. With
    // sparse photons the risk is near 0, and its offset is too uncertain to tell.
    constexpr double min_plausible_risk = -0.1;
    if (risk < min_plausible_risk && noise_.photon_step == 0) risk = 2 * min_plausible_risk - risk;
    // What is removed at strong edges shows as structure in the removed part, so it counts more than its error.
    risk += 0.7 * removed_at_edges;
    // Near ties go to the smaller window, which is faster and removes less detail.
    return costs_[point] = risk + (0.0004 + 0.001 * std::max(risk, 0.0)) * point[0];
  }

  FilterSettings given_;
  const Header& header_;
  const RiskEstimator& estimator_;
  const ChannelNoise& noise_;
  double base_range_;
  int max_space_index_ = 0;
  double total_tap_count_ = 0;
  std::map<GridPoint, double> costs_;
};

// The entries of `given` for channel group `group`, with lengths in pixels.
FilterSettings get_group_settings(FilterSettings given, const Header& header, int group) {
  const bool is_3d = is_filtered_along_z(given, header);
  const auto select_entry = [&](auto& list) {
    if (list.size() > 1) list = {list[group]};
  };
  select_entry(given.sigma_space);
  select_entry(given.sigma_range);
  select_entry(given.sigma_guide);
  for (auto* const list : {&given.sigma_space, &given.sigma_guide}) {
    for (Length& length : *list) length = {header.geometry.to_pixels(length, is_3d)};
  }
  if (given.radius) given.radius = Length{header.geometry.to_pixels(*given.radius, is_3d)};
  if (given.sigma_guide.empty() && !(given.sigma_space.empty() && given.sigma_range.empty())) given.sigma_guide = {{0}};
  given.channels = ChannelMode::joint;
  return given;
}

}  // namespace

FilterSettings complete_settings(const FilterSettings& given, const TuningData& data,
                                 const ProgressCallbacks& progress) {
  const Header& header = data.header;
  check_settings(given, header);
  if (!needs_tuning(given)) return given;

  FilterSettings settings = given;
  const CategoricalValues categorical = detect_categorical_values(data.samples, *data.noise);
  if (header.is_label_map || categorical.is_label_map) {
    progress.report_notice(
        "this is a label map, so it is left unchanged; to filter it, set both the spatial and the range sigma");
    if (given.sigma_space.empty()) settings.sigma_space = {{0}};
    if (given.sigma_range.empty()) settings.sigma_range = {0};
    return settings;
  }
  if (given.sigma_space.empty() && given.sigma_range.empty() && !given.mask_value)
    settings.mask_value = categorical.background;

  if (given.sigma_range.empty()) settings.is_range_relative = given.guide.empty();
  const FilterSettings fixed = settings;

  const int group_size = get_channel_mode(given, header) == ChannelMode::joint ? header.count_signal_channels() : 1;
  const int group_count = header.count_signal_channels() / group_size;
  // Fewer samples keep the time of the search constant. In 3D, its windows are larger and dominate that time.
  const int group_cost = is_filtered_along_z(given, header) ? group_size : (group_size + 1) / 2;
  const double sample_fraction =
      1.0 / std::max(group_count, group_cost) / (given.iterations > 1 || given.temporal ? 4 : 1);

  for (int group = 0; group < group_count; ++group) {
    const FilterSettings group_settings = get_group_settings(fixed, header, group);
    const RiskEstimator estimator(data, group_settings, group * group_size, group_size, sample_fraction);
    Sigmas sigmas{.space = 1};
    if (estimator.has_samples()) {
      sigmas = SigmaSearch(group_settings, header, estimator, data.noise->channels[group * group_size], group_size)
                   .find_best(progress.make_subrange(1.0 * group / group_count, (group + 1.0) / group_count));
    }
    if (given.sigma_space.empty()) settings.sigma_space.push_back({sigmas.space});
    if (given.sigma_range.empty()) settings.sigma_range.push_back(sigmas.range);
    if (group_settings.sigma_guide.empty()) settings.sigma_guide.push_back({sigmas.guide});
  }
  if (given.sigma_range.empty() && std::ranges::max(settings.sigma_range) == 0) {
    progress.report_notice(std::format(
        "{}, so the data is {}",
        data.noise->compute_rms_sigma() > 0
            ? std::format(
                  "the noise, with a deviation of about {:.3g}, cannot be reduced without removing as much detail",
                  data.noise->compute_rms_sigma())
            : "no noise was found",
        given.remove_outliers ? "left unchanged but for outliers" : "left unchanged"));
    settings.mask_value = given.mask_value;
    settings.is_range_relative = false;
  }
  return settings;
}

}  // namespace clearslice
