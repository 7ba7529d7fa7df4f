#include "core/noise/patches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>

#include "core/base/parallel.hpp"

namespace clearslice::noise_estimation {
namespace {

constexpr int max_patch_count = 12'000;  // for all channels together
constexpr int min_channel_patch_count = 400;

// Unlike noise, padding and clipping produce runs of equal values, and a mask produces a repeated outlier.
bool is_masked_or_clipped(PatchValues patch) {
  if (std::ranges::any_of(patch, [](double value) { return !std::isfinite(value); })) return true;
  if (std::inner_product(patch.begin() + 1, patch.end(), patch.begin(), 0, std::plus(), std::equal_to()) > 36)
    return true;
  std::ranges::sort(patch);
  const auto min_count = std::ranges::count(patch, patch.front());
  const auto max_count = std::ranges::count(patch, patch.back());
  if (std::max(min_count, max_count) > 24) return true;
  const double outlier_gap = 0.75 * (patch.back() - patch.front());
  return (min_count > 1 && patch[min_count] - patch.front() > outlier_gap) ||
         (max_count > 1 && patch.back() - patch.rbegin()[max_count] > outlier_gap);
}

// Noise does not fall steeply as the signal rises. So a patch has no signal if its noise is comparable to the contrast
// of the frame, and is many times that of patches which are at least as bright, as outside the object in a phase map.
void mark_in_frame(std::vector<Patch*> patches, double sigma) {
  const auto get_deviation = [&](const Patch& patch) {
    return sigma * std::sqrt((patch.noise_power[0] + patch.noise_power[1]) / 2);
  };
  std::ranges::sort(patches, std::greater(), &Patch::mean);
  const double contrast = patches[patches.size() / 50]->mean - patches.rbegin()[patches.size() / 50]->mean;
  const std::size_t quiet_count = std::max<std::size_t>(8, patches.size() / 200);
  std::priority_queue<double> lowest;
  std::vector<double> quiet_deviations;  // among the first i + 1 patches
  for (const Patch* patch : patches) {
    lowest.push(get_deviation(*patch));
    if (lowest.size() > quiet_count) lowest.pop();
    quiet_deviations.push_back(lowest.top());
  }
  for (Patch* patch : patches) {
    const double deviation = get_deviation(*patch);
    const auto end = std::ranges::upper_bound(patches, patch->mean - deviation / 2, std::greater(), &Patch::mean);
    patch->is_signal_free = deviation > contrast / 8 && deviation > 6 * quiet_deviations[end - patches.begin() - 1];
  }
}

}  // namespace

double compute_median(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + (std::ssize(values) - 1) / 2);
  return values[(values.size() - 1) / 2];
}

PatchValues read_patch(const Patch& patch) {
  const VolumeView& voxels = patch.sample->voxels;
  const Encoding& encoding = voxels.encoding;
  const glm::ivec3 corner = patch.corner - patch.sample->box.begin;
  PatchValues values;
  visit_type(encoding.type, [&]<class T>(T) {
    for (int y = 0; y < patch_size; ++y) {
      const T* voxel = voxels.get_data<T>() + voxels.get_offset(corner + glm::ivec3(0, y, 0));
      for (int x = 0; x < patch_size; ++x, voxel += voxels.channel_count) {
        values[y * patch_size + x] = encoding.is_valid(voxel, voxels.channel_count, patch.channel)
                                         ? encoding.to_physical(static_cast<double>(voxel[patch.channel]))
                                         : NAN;
      }
    }
  });
  return values;
}

std::vector<std::vector<Patch>> sample_patches(std::span<const DataSample> samples, int channel_count) {
  const glm::ivec3 size = samples.front().box.size();
  if (std::min(size.x, size.y) < patch_size) return {};
  const std::int64_t count = std::min<std::int64_t>(std::max(max_patch_count / channel_count, min_channel_patch_count),
                                                    count_voxels(size) * std::ssize(samples) / 12);
  std::vector channels(channel_count, std::vector<Patch>(count));
  parallel_for_ranges(count * channel_count, 256, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const auto [sample, box] = pick_sample_box(samples, static_cast<int>(i % count), {patch_size, patch_size, 1});
      Patch& patch = channels[i / count][i % count] = {&sample, box.begin, static_cast<int>(i / count)};
      const PatchValues values = read_patch(patch);
      patch.mean = std::reduce(values.begin(), values.end()) / coefficient_count;
      patch.is_valid = std::isfinite(patch.mean) && !is_masked_or_clipped(values);
    }
  });
  return channels;
}

void mark_signal_free(std::span<Patch> patches, double sigma) {
  std::map<int, std::vector<Patch*>> frames;
  for (Patch& patch : patches) {
    if (patch.is_valid) frames[patch.sample->frame].push_back(&patch);
  }
  for (auto& [frame, frame_patches] : frames) mark_in_frame(std::move(frame_patches), sigma);
}

void visit_flattest(const PatchGroup& group, double fraction, std::size_t min_count,
                    const std::function<void(const Patch&, int measured_parity, int tier)>& visit) {
  if (group.empty()) return;
  const std::size_t tier_size = std::max<std::size_t>(fraction * group.size(), min_count);
  for (const int parity : {0, 1}) {
    PatchGroup sorted = group;
    std::ranges::stable_sort(sorted, {}, [&](const Patch* patch) { return patch->texture_power[parity]; });
    // An edge through the centre of a patch has coefficients of one parity only, so the selection cannot see it.
    const float max_power = 8 * sorted[std::min(2 * tier_size, sorted.size()) - 1]->texture_power[parity];
    const auto has_edge = [&](const Patch* patch) { return patch->texture_power[1 - parity] > max_power; };
    if (!std::ranges::all_of(sorted, has_edge)) std::erase_if(sorted, has_edge);
    const std::size_t count = std::min(tier_size, sorted.size());
    for (std::size_t i = 0; i < count; ++i) {
      visit(*sorted[i], 1 - parity, 0);
      visit(*sorted[std::min(count, sorted.size() - count) + i], 1 - parity, 1);
    }
  }
}

FlatPower measure_flattest(const PatchGroup& group, double fraction, std::size_t min_count) {
  FlatPower power;
  double texture = 0;
  double next_noise = 0;
  visit_flattest(group, fraction, min_count, [&](const Patch& patch, int parity, int tier) {
    if (tier > 0) {
      next_noise += patch.noise_power[parity];
      return;
    }
    power.noise += patch.noise_power[parity];
    texture += patch.texture_power[parity];
    power.count += 0.5;
  });
  power.texture_excess = power.noise > 0 && texture > 0 ? std::log(texture / power.noise) : 0;
  power.heterogeneity = power.noise > 0 && next_noise > 0 ? std::log(next_noise / power.noise) : 0;
  power.noise /= 2 * power.count;
  return power;
}

}  // namespace clearslice::noise_estimation
