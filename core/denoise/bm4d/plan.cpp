#include "core/denoise/bm4d/plan.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <numeric>
#include <ranges>

#include "core/image/boxes.hpp"

namespace clearslice::bm4d {
namespace {

// An orthonormal basis whose first row follows the brightness of the stabilised channels. For three channels with equal
// noise, it is the opponent colour transform.
glm::dmat4 make_channel_basis(std::span<const ChannelNoise> channels) {
  const auto count = static_cast<int>(channels.size());
  const double max_sigma = std::ranges::max(channels, {}, &ChannelNoise::sigma).sigma;
  glm::dmat4 basis(1);
  for (int row = 0; row < count; ++row) {
    for (int c = 0; c < count; ++c)
      basis[row][c] =
          std::cos(std::numbers::pi * row * (c + 0.5) / count) / std::max(channels[c].sigma / max_sigma, 0.1);
    for (int previous = 0; previous < row; ++previous)
      basis[row] -= glm::dot(basis[row], basis[previous]) * basis[previous];
    basis[row] = glm::normalize(basis[row]);
  }
  return basis;
}

// The spectrum of the linear combination of `channels` with `weights`.
Spectrum combine_spectra(std::span<const ChannelNoise> channels, std::span<const Spectrum> correlations,
                         glm::dvec4 weights) {
  constexpr double min_fraction = 0.02;  // of the power without correlation, which bounds the effect of its error
  Spectrum spectrum;
  for (int k = 0; k < coefficient_count; ++k) {
    double independent = 0;
    double correlated = 0;
    for (int a = 0, pair = 0; a < std::ssize(channels); ++a) {
      independent += weights[a] * weights[a] * channels[a].spectrum[k];
      for (int b = 0; b < a && !correlations.empty(); ++b, ++pair)
        correlated += 2 * weights[a] * weights[b] * correlations[pair][k] *
                      std::sqrt(channels[a].spectrum[k] * channels[b].spectrum[k]);
    }
    spectrum[k] = static_cast<float>(std::max(independent + correlated, min_fraction * independent));
  }
  return spectrum;
}

// A camera's colour noise is coarser than a patch, and so is underestimated. With `is_colour`, no plane counts as
// having less noise than the first.
ChannelGroup make_channel_group(const NoiseModel& noise, int first_channel, int count, bool is_colour,
                                double strength) {
  const auto channels = std::span(noise.channels).subspan(first_channel, count);
  ChannelGroup group{first_channel};
  if (std::ranges::max(channels, {}, &ChannelNoise::sigma).sigma == 0) return group;
  const glm::dmat4 basis = make_channel_basis(channels);
  const Spectrum brightness = combine_spectra(channels, noise.channel_correlations, basis[0]);
  for (int row = 0; row < count; ++row) {
    PlaneNoise& plane = group.planes.emplace_back(combine_spectra(channels, noise.channel_correlations, basis[row]));
    for (int c = 0; c < count; ++c)
      plane.slice_correlation += std::pow(basis[row][c], 2) * channels[c].slice_correlation;
    if (is_colour) std::ranges::transform(plane.spectrum, brightness, plane.spectrum.begin(), std::ranges::max);
    const double variance = std::reduce(plane.spectrum.begin(), plane.spectrum.end(), 0.0) / coefficient_count;
    for (float& power : plane.spectrum) power /= variance;
    const double deviation = strength * std::sqrt(variance);
    group.to_planes[row] = basis[row] / deviation;
    for (int c = 0; c < count; ++c) group.to_channels[c][row] = basis[row][c] * deviation;
  }
  return group;
}

// Blocks with correlated noise seem more similar than they are, and averaging them removes less noise. In the first
// stage, the bias restores the part of the expected distance that the correlation hides. The second stage's estimate
// has a fraction of that noise, and is smooth, which favours overlapping blocks too.
void set_bias(GroupStep& step, const PlaneNoise& plane) {
  for (int candidate = 0; candidate < candidate_count; ++candidate) {
    const glm::ivec4 run = step.window.runs[candidate / run_length];
    const glm::ivec3 lag = glm::ivec3(run) + glm::ivec3(candidate % run_length, 0, 0);
    double penalty = 0;
    if (run.w == step.frame) {
      penalty = std::max(compute_autocorrelation(plane, lag), 0.0);
      if (step.shrinkage == Shrinkage::wiener)
        penalty = 0.2 * penalty + 0.02 * std::exp(-glm::dot(glm::dvec3(lag), glm::dvec3(lag)) / 8);
    }
    const bool is_reference = run.w == step.frame && lag == glm::ivec3(0);
    step.window.bias[candidate] = is_reference ? 0 : static_cast<float>(1e-3 + 2 * block_voxel_count * penalty);
  }
}

// Cubes need nearly isotropic voxels. Otherwise the blocks are squares, which are also matched in adjacent slices.
void set_geometry(Plan& plan, glm::ivec3 size, bool is_3d) {
  constexpr double max_cube_aspect = 2.5;
  const bool is_cube =
      is_3d && size.z >= 4 && plan.spacing.z <= max_cube_aspect * std::max(plan.spacing.x, plan.spacing.y);
  plan.shape = is_cube ? BlockShape::cube : BlockShape::square;
  plan.max_slice_offset = is_3d ? size.z - get_block_size(plan.shape).z : 0;
  plan.frame_size = glm::max(size, get_block_size(plan.shape) + glm::ivec3(3, 3, 0));
}

}  // namespace

Plan make_plan(const FilterSettings& settings, const Header& header, const NoiseModel& noise) {
  Plan plan{.spacing = header.geometry.spacing / header.geometry.get_min_spacing(is_filtered_along_z(settings, header)),
            .levels = noise.position_levels.is_uniform() ? LevelGrid{} : noise.position_levels};
  set_geometry(plan, header.size, is_filtered_along_z(settings, header));

  const int channel_count = header.count_signal_channels();
  const bool is_joint = get_channel_mode(settings, header) == ChannelMode::joint && channel_count <= max_joint_channels;
  const int group_size = is_joint ? channel_count : 1;
  for (int channel = 0; channel < channel_count; channel += group_size)
    plan.groups.push_back(
        make_channel_group(noise, channel, group_size, header.kind == ChannelKind::colour, settings.strength));
  return plan;
}

Plan make_stack_plan(Plan plan, int frame_count) {
  plan.spacing = glm::dvec3(1);
  set_geometry(plan, {plan.frame_size.x, plan.frame_size.y, frame_count}, true);
  return plan;
}

SearchWindow make_search_window(const Plan& plan, int frame, int frame_count) {
  // The limits for several frames keep a window's voxels within the shared memory of every supported GPU.
  glm::ivec3 radius(1, 14, std::min(plan.max_slice_offset, 5));
  if (frame_count > 1 && plan.shape == BlockShape::square) radius.z = 0;
  if (frame_count > 2 && plan.shape == BlockShape::cube && radius.z >= 2) radius = {0, 2, 2};
  const glm::dvec4 scale(glm::min(plan.spacing, 6.0), 1.5);  // an adjacent slice is searched however thick it is
  std::vector<std::pair<double, glm::ivec4>> runs;
  for (int t = 0; t < frame_count; ++t) {
    for_each_voxel(Box{-radius, radius + 1}, [&](glm::ivec3 index) {
      // The maximum norm makes the window a box, whose rows map to distinct banks of shared memory.
      const glm::dvec4 distance =
          glm::abs(glm::dvec4(index.x * run_length, index.y + 0.1, index.z + 0.1, t - frame)) * scale;
      runs.emplace_back(std::max({distance.x, distance.y, distance.z, distance.w}) + 1e-3 * glm::length(distance),
                        glm::ivec4(index.x * run_length - run_length / 2, index.y, index.z, t));
    });
  }
  std::ranges::stable_sort(runs, {}, [](const auto& run) { return run.first; });
  runs.resize(run_count);
  std::ranges::sort(runs, {},
                    [](const auto& run) { return std::tie(run.second.w, run.second.z, run.second.x, run.second.y); });
  SearchWindow window{.offsets = make_box(glm::ivec3(1))};
  for (int i = 0; i < run_count; ++i) {
    const glm::ivec3 first = window.runs[i] = runs[i].second;
    window.offsets = compute_bounding_box(std::array{window.offsets, Box{first, first + glm::ivec3(run_length, 1, 1)}});
  }
  return window;
}

GroupStep make_group_step(const Plan& plan, const ChannelGroup& group, Shrinkage shrinkage, int frame,
                          int frame_count) {
  const bool is_cube = plan.shape == BlockShape::cube;
  const int square_step = shrinkage == Shrinkage::threshold ? 3 : 4;
  // A block adds at most 2^17 to a sum for each deviation that it removes.
  const float fixed_point_scale = (is_cube ? 64.0F : 8.0F) / (plan.levels.is_uniform() ? 1 : 2);
  GroupStep step{.shape = plan.shape,
                 .shrinkage = shrinkage,
                 .grid = {is_cube ? glm::ivec3(3) : glm::ivec3(square_step, square_step, 1),
                          plan.frame_size - get_block_size(plan.shape)},
                 .frame = frame,
                 .window = make_search_window(plan, frame, frame_count),
                 .channel_count = static_cast<int>(group.planes.size()),
                 .levels = plan.levels,
                 .frame_size = plan.frame_size,
                 .fixed_point_scale = fixed_point_scale};
  set_bias(step, group.planes[0]);
  for (int c = 0; c < step.channel_count; ++c)
    step.noise[c] = compute_coefficient_noise(group.planes[c], plan.shape, shrinkage);
  // Each factor is the squared norm of a Haar function. Signal concentrates in the sum, and so does correlated noise.
  const double sum_factor = 0.85 * std::sqrt(compute_correlation_volume(group.planes[0], plan.shape));
  for (int j = 0; j < get_group_size(shrinkage); ++j)
    step.haar_factors[j] = static_cast<float>(j == 0 ? sum_factor * get_group_size(shrinkage) : 2 * (j & -j));
  return step;
}

}  // namespace clearslice::bm4d
