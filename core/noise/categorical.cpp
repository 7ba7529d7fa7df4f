#include "core/noise/categorical.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/parallel.hpp"

namespace clearslice {
namespace {

constexpr int max_sample_count = 60'000;

// Whether the voxels at `a` and `b` are equal in all channels except alpha.
bool are_equal(const VolumeView& frame, glm::ivec3 a, glm::ivec3 b) {
  for (int channel = 0; channel < frame.channel_count - frame.encoding.has_alpha(); ++channel) {
    if (frame.at(a, channel) != frame.at(b, channel)) return false;
  }
  return true;
}

// Counts a voxel's axis-aligned neighbours, and those that are equal to it.
struct Neighbourhood {
  int count = 0;
  int equal_count = 0;
};

Neighbourhood compare_neighbours(const VolumeView& frame, glm::ivec3 index, int axis_count) {
  Neighbourhood neighbourhood;
  for (int side = 0; side < 2 * axis_count; ++side) {
    glm::ivec3 neighbour = index;
    neighbour[side / 2] += side % 2 == 0 ? -1 : 1;
    if (!make_box(frame.size).contains({neighbour, neighbour + 1})) continue;
    ++neighbourhood.count;
    neighbourhood.equal_count += are_equal(frame, index, neighbour);
  }
  return neighbourhood;
}

// The number of distinct values among the 2 x 2 pixels that begin at `index`.
int count_corner_values(const VolumeView& frame, glm::ivec3 index) {
  const auto get_corner = [&](int i) { return glm::min(index + glm::ivec3(i % 2, i / 2, 0), frame.size - 1); };
  int count = 0;
  for (int i = 0; i < 4; ++i) {
    bool is_new = true;
    for (int j = 0; j < i; ++j) is_new = is_new && !are_equal(frame, get_corner(i), get_corner(j));
    count += is_new;
  }
  return count;
}

// A voxel's value and its comparison with its neighbours.
struct Sample {
  double value = 0;  // the physical value of channel 0
  double diagonal_step = 0;
  Neighbourhood in_plane;
  int corner_value_count = 0;
  bool is_isolated = false;  // no neighbour along any axis is equal
  bool is_grey = true;
};

Sample read_sample(const VolumeView& frame, glm::ivec3 index) {
  Sample sample{.value = frame.get_valid_value(index), .in_plane = compare_neighbours(frame, index, 2)};
  sample.diagonal_step = frame.at(glm::min(index + glm::ivec3(1, 1, 0), frame.size - 1)) - sample.value;
  sample.corner_value_count = count_corner_values(frame, index);
  sample.is_isolated = sample.in_plane.equal_count == 0 && compare_neighbours(frame, index, 3).equal_count == 0;
  for (int c = 1; c < frame.channel_count - frame.encoding.has_alpha(); ++c)
    sample.is_grey = sample.is_grey && frame.at(index, c) == sample.value;
  return sample;
}

bool is_label_map(const VolumeView& frame, const std::vector<Sample>& samples) {
  std::unordered_map<double, int> histogram(samples.size());
  for (const Sample& sample : samples) ++histogram[sample.value];
  if (histogram.size() < 2) return false;
  if (histogram.size() == 2 && frame.channel_count == 1 && histogram.contains(0)) return true;

  // The mode is excluded: it is either a background, or the mean of noise that is weaker than one quantisation step.
  const auto get_rank = [](const auto& bin) { return std::pair(bin.second, -bin.first); };
  const double mode = std::ranges::max_element(histogram, {}, get_rank)->first;
  double sample_count = 0, isolated_count = 0, neighbour_count = 0, equal_count = 0, edge_count = 0, four_way_count = 0,
         unit_step_count = 0;
  for (const Sample& sample : samples) {
    if (sample.value == mode) continue;
    ++sample_count;
    isolated_count += sample.is_isolated;
    neighbour_count += sample.in_plane.count;
    equal_count += sample.in_plane.equal_count;
    edge_count += sample.corner_value_count > 1;
    four_way_count += sample.corner_value_count == 4;
    unit_step_count +=
        sample.diagonal_step != 0 && std::abs(sample.diagonal_step) < 2.5 * std::abs(frame.encoding.slope);
  }
  const bool is_piecewise_constant = equal_count >= 0.5 * neighbour_count && isolated_count <= 0.02 * sample_count;
  // Label regions form three-way junctions, whereas nearest-neighbour upsampling forms four-way junctions.
  const bool is_upsampled = four_way_count > 0.06 * edge_count;
  // A quantised smooth image has many distinct values, and adjacent regions differ by one or two steps.
  const bool is_quantised = histogram.size() > 32 && unit_step_count > 0.4 * edge_count;
  return is_piecewise_constant && !is_upsampled && !is_quantised;
}

std::optional<double> find_constant_background(const std::vector<Sample>& samples) {
  struct Counts {
    int total = 0;
    int interior = 0;  // samples whose in-plane neighbours are all equal to them
  };
  std::unordered_map<double, Counts> histogram;
  for (const Sample& sample : samples) {
    if (!sample.is_grey || sample.in_plane.equal_count == 0) continue;
    Counts& counts = histogram[sample.value];
    ++counts.total;
    counts.interior += sample.in_plane.equal_count == sample.in_plane.count;
  }
  if (histogram.empty()) return {};
  const auto get_rank = [](const auto& bin) { return std::pair(bin.second.interior, -bin.first); };
  const auto& [value, counts] = *std::ranges::max_element(histogram, {}, get_rank);
  // Clipped noise and sparse photon counts also repeat a value, but not in contiguous regions.
  const bool is_background = counts.interior >= 0.005 * samples.size() && counts.interior >= 0.8 * counts.total;
  return is_background ? std::optional(value) : std::nullopt;
}

}  // namespace

CategoricalValues detect_categorical_values(std::span<const DataSample> data, const NoiseModel& noise) {
  const VolumeView& frame = data.front().voxels;
  std::vector<Sample> samples(std::min<std::int64_t>(max_sample_count, 2 * count_voxels(frame.size) * data.size()));
  parallel_for_ranges(std::ssize(samples), 1024, [&](std::int64_t begin, std::int64_t end) {
    for (auto n = begin; n < end; ++n) {
      const auto [block, voxel] = pick_sample_box(data, static_cast<int>(n), glm::ivec3(1));
      samples[n] = read_sample(block.voxels, voxel.begin - block.box.begin);
    }
  });
  std::erase_if(samples, [](const Sample& sample) { return !std::isfinite(sample.value); });
  const bool has_sparse_photons =
      std::ranges::any_of(noise.channels, [](const ChannelNoise& channel) { return channel.photon_step > 0; });
  return {is_label_map(frame, samples), has_sparse_photons ? std::nullopt : find_constant_background(samples)};
}

}  // namespace clearslice
