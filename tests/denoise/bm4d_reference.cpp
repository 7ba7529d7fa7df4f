#include "tests/denoise/bm4d_reference.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "core/denoise/bm4d/plan.hpp"
#include "core/image/boxes.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {
namespace {

using bm4d::Shrinkage;
using Matrix = std::vector<std::vector<double>>;

// A rotation or reflection, or a pair of biorthogonal bases. Each row is a basis function.
struct Transform {
  Matrix analysis;
  Matrix synthesis = analysis;
};

Matrix make_dct_matrix(int length) {
  Matrix rows(length, std::vector<double>(length));
  for (int u = 0; u < length; ++u) {
    for (int x = 0; x < length; ++x)
      rows[u][x] = std::sqrt((u == 0 ? 1.0 : 2.0) / length) * std::cos(std::numbers::pi * u * (x + 0.5) / length);
  }
  return rows;
}

Matrix make_haar_matrix(int length) {
  Matrix rows{std::vector(length, 1 / std::sqrt(length))};
  for (int width = length; width > 1; width /= 2) {
    for (int start = 0; start < length; start += width) {
      std::vector<double>& row = rows.emplace_back(length);
      for (int x = 0; x < width; ++x) row[start + x] = (2 * x < width ? 1 : -1) / std::sqrt(width);
    }
  }
  return rows;
}

// Lifting adds multiples of the finest Haar wavelets, rows 4 to 7, to the coarser analysis functions.
Transform make_spline_wavelet() {
  const Matrix haar = make_haar_matrix(8);
  Transform wavelet{haar};
  for (int coarse = 0; coarse < 4; ++coarse) {
    for (int pair = 0; pair < 4; ++pair) {
      const auto get_tap = [&](int index) { return index < 0 || index > 3 ? 0 : haar[coarse][2 * index]; };
      const double factor = 22.0 / 128 * std::numbers::sqrt2 * (get_tap(pair - 1) - get_tap(pair + 1));
      for (int x = 0; x < 8; ++x) {
        wavelet.analysis[coarse][x] += factor * haar[4 + pair][x];
        wavelet.synthesis[4 + pair][x] -= factor * haar[coarse][x];
      }
    }
  }
  return wavelet;
}

// Transforms each line of `values` whose elements are `stride` apart.
void transform_axis(std::vector<double>& values, const Transform& transform, int stride, bool is_inverse) {
  const auto length = static_cast<int>(transform.analysis.size());
  const std::vector<double> input = values;
  for (int i = 0; i < std::ssize(values); ++i) {
    const int u = i / stride % length;
    values[i] = 0;
    for (int x = 0; x < length; ++x)
      values[i] += (is_inverse ? transform.synthesis[x][u] : transform.analysis[u][x]) * input[i + (x - u) * stride];
  }
}

// One channel in several frames, indexed by x, y, z and frame. Outside, it is NaN.
struct Plane {
  glm::ivec4 size;
  std::vector<double> values = std::vector<double>(count_voxels(size) * size.w);

  std::size_t get_offset(glm::ivec4 i) const { return ((i.w * size.z + i.z) * size.y + i.y) * size.x + i.x; }
  double& operator[](glm::ivec4 index) { return values.at(get_offset(index)); }
  double get_value(glm::ivec4 index) const {
    return index == glm::clamp(index, glm::ivec4(0), size - 1) ? values[get_offset(index)] : NAN;
  }
  template <class Visit>
  void for_each_index(Visit visit) const {
    for (int t = 0; t < size.w; ++t)
      for_each_voxel(make_box(size), [&](glm::ivec3 index) { visit(glm::ivec4(index, t)); });
  }
};

void fill_invalid(Plane& plane, glm::ivec3 block_size) {
  for (int axis = 0; axis < 3; ++axis) {
    const Plane input = plane;
    input.for_each_index([&](glm::ivec4 index) {
      if (!std::isnan(plane[index])) return;
      glm::dvec2 sums(0);
      for (int offset = 1 - block_size[axis]; offset < block_size[axis]; ++offset) {
        glm::ivec4 neighbour = index;
        neighbour[axis] += offset;
        if (const double value = input.get_value(neighbour); !std::isnan(value))
          sums += glm::dvec2(value, 1) * (1.0 * block_size[axis] - std::abs(offset));
      }
      plane[index] = sums.x / sums.y;
    });
  }
}

class ReferenceStage {
 public:
  ReferenceStage(const bm4d::Plan& plan, Shrinkage shrinkage, const std::vector<Plane>& noisy,
                 const std::vector<Plane>& pilot)
      : plan_(plan), shrinkage_(shrinkage), noisy_(noisy), pilot_(pilot) {}

  // Filters the groups of the reference blocks in `frame`.
  void add_frame(int frame) {
    const bm4d::GroupStep step = make_group_step(plan_, {.planes = {{}}}, shrinkage_, frame, noisy_[0].size.w);
    for_each_voxel(make_box(divide_up(step.grid.last_corner, step.grid.step) + 1), [&](glm::ivec3 index) {
      const glm::ivec4 reference(glm::min(index * step.grid.step, step.grid.last_corner), frame);
      const std::vector<glm::ivec4> group = find_group(step.window, reference);
      const double level = plan_.levels.get_level(glm::ivec3(reference) + block_size_ / 2, plan_.frame_size);
      for (std::size_t c = 0; c < noisy_.size() && !group.empty(); ++c) filter_group(group, c, level * level);
    });
  }

  std::vector<Plane> compute_estimates() const {
    std::vector<Plane> estimates = sums_;
    for (std::size_t c = 0; c < sums_.size(); ++c)
      std::ranges::transform(sums_[c].values, weights_[c].values, estimates[c].values.begin(), std::divides());
    // A voxel without a group keeps its value.
    for (std::size_t c = 0; c < sums_.size(); ++c) {
      estimates[c].for_each_index([&](glm::ivec4 index) {
        if (std::isnan(estimates[c][index])) estimates[c][index] = noisy_[c].get_value(index);
      });
    }
    return estimates;
  }

 private:
  std::vector<double> read_blocks(const Plane& plane, std::span<const glm::ivec4> corners) const {
    std::vector<double> values;
    for (const glm::ivec4 corner : corners)
      for_each_voxel(make_box(block_size_),
                     [&](glm::ivec3 i) { values.push_back(plane.get_value(corner + glm::ivec4(i, 0))); });
    return values;
  }

  // Distances are compared in 14 bits, and ties go to the earlier candidate. The reference block fills a short group.
  std::vector<glm::ivec4> find_group(const bm4d::SearchWindow& window, glm::ivec4 reference) const {
    const std::vector<double> block = read_blocks(pilot_[0], {&reference, 1});
    std::vector<std::pair<std::uint32_t, glm::ivec4>> candidates;
    for (int n = 0; n < bm4d::candidate_count; ++n) {
      const glm::ivec4 corner = window.runs[n / 8] + glm::ivec4(glm::ivec3(reference), 0) + glm::ivec4(n % 8, 0, 0, 0);
      const std::vector<double> other = read_blocks(pilot_[0], {&corner, 1});
      double distance = window.bias[n];
      for (int i = 0; i < 64; ++i) distance += (block[i] - other[i]) * (block[i] - other[i]);
      if (!std::isnan(distance))
        candidates.emplace_back(std::bit_cast<std::uint32_t>(static_cast<float>(distance)) >> 9U, corner);
    }
    std::ranges::stable_sort(candidates, {}, [](const auto& candidate) { return candidate.first; });
    std::vector<glm::ivec4> group(candidates.empty() ? 0 : haar_.analysis.size(), reference);
    for (std::size_t i = 0; i < std::min(group.size(), candidates.size()); ++i) group[i] = candidates[i].second;
    return group;
  }

  std::vector<double> transform_group(std::vector<double> values, bool is_inverse = false) const {
    for (int stride = 1; stride < 64; stride *= block_size_.x) transform_axis(values, line_, stride, is_inverse);
    transform_axis(values, haar_, 64, is_inverse);
    return values;
  }

  void filter_group(std::span<const glm::ivec4> group, std::size_t c, double noise_variance) {
    std::vector<double> values = transform_group(read_blocks(noisy_[c], group));
    const std::vector<double> pilot = transform_group(read_blocks(pilot_[c], group));
    double residual = 0;
    for (int i = 0; i < std::ssize(values); ++i) {
      double variance = 1;
      for (int stride = 1; stride < 64; stride *= block_size_.x) {
        const std::vector<double>& function = line_.analysis[i / stride % block_size_.x];
        variance *= std::inner_product(function.begin(), function.end(), function.begin(), 0.0);
      }
      const double power = pilot[i] * pilot[i] / (noise_variance * std::pow(variance, 1.1) * (i < 64 ? 0.85 : 1));
      const double gain = i == 0 ? 1 : is_wiener_ ? power / (power + 0.65) : power > 3.05 * 3.05;
      values[i] *= gain;
      residual += gain * gain * variance;
    }
    values = transform_group(values, true);
    const std::vector<double> taper =
        block_size_.z == 1 ? std::vector{4.0, 6.0, 8.0, 9.0, 9.0, 8.0, 6.0, 4.0} : std::vector{1.0, 2.0, 2.0, 1.0};
    auto value = values.begin();
    for (const glm::ivec4 corner : group) {
      for_each_voxel(make_box(block_size_), [&](glm::ivec3 i) {
        const double weight = std::floor(2 + 759 / (residual + 3)) * taper[i.x] * taper[i.y] * taper[i.z];
        sums_[c][corner + glm::ivec4(i, 0)] += weight * *value++;
        weights_[c][corner + glm::ivec4(i, 0)] += weight;
      });
    }
  }

  const bm4d::Plan& plan_;
  Shrinkage shrinkage_;
  const std::vector<Plane>& noisy_;
  const std::vector<Plane>& pilot_;
  bool is_wiener_ = shrinkage_ == Shrinkage::wiener;
  glm::ivec3 block_size_ = get_block_size(plan_.shape);
  Transform line_ =
      block_size_.z == 1 && !is_wiener_ ? make_spline_wavelet() : Transform{make_dct_matrix(block_size_.x)};
  Transform haar_{make_haar_matrix(is_wiener_ ? 32 : 16)};
  std::vector<Plane> sums_{noisy_.size(), Plane{noisy_[0].size}};
  std::vector<Plane> weights_ = sums_;
};

std::vector<Plane> denoise_planes(const bm4d::Plan& plan, std::vector<Plane> noisy, int frame) {
  for (Plane& plane : noisy) fill_invalid(plane, get_block_size(plan.shape));
  ReferenceStage first(plan, Shrinkage::threshold, noisy, noisy);
  for (int t = 0; t < noisy[0].size.w; ++t) first.add_frame(t);
  const std::vector<Plane> pilot = first.compute_estimates();
  ReferenceStage second(plan, Shrinkage::wiener, noisy, pilot);
  for (int t = std::max(frame - 1, 0); t < std::min(frame + 2, noisy[0].size.w); ++t) second.add_frame(t);
  return second.compute_estimates();
}

}  // namespace

std::vector<double> compute_bm4d_reference(const Image& image, const FilterSettings& settings, const NoiseModel& noise,
                                           int frame) {
  const Header& header = image.get_header();
  const int radius = !settings.temporal ? 0 : header.is_volume() ? 2 : 6;
  const int first_frame = std::max(frame - radius, 0);
  const int frame_count = std::min(frame + radius + 1, header.frame_count) - first_frame;
  const int time_axis = radius == 6 ? 2 : 3;
  bm4d::Plan plan = bm4d::make_plan(settings, header, noise);
  if (time_axis == 2) plan = make_stack_plan(plan, frame_count);
  const auto to_plane_index = [&](glm::ivec3 voxel, int t) {
    glm::ivec4 index(voxel, 0);
    index[time_axis] = t - first_frame;
    return index;
  };

  const bool is_joint = get_channel_mode(settings, header) == ChannelMode::joint && header.count_signal_channels() <= 4;
  const int count = is_joint ? header.count_signal_channels() : 1;
  const Transform colours{make_dct_matrix(count)};
  const double sigma = settings.strength * noise.channels[0].sigma;
  std::vector<double> result = get_physical_values(image.get_frame(frame));
  for (int first = 0; first < header.count_signal_channels(); first += count) {
    const auto read_voxel = [&](glm::ivec3 index, int t) {
      std::vector<double> values(count);
      for (int c = 0; c < count; ++c) values[c] = image.get_frame(t).get_valid_value(index, first + c) / sigma;
      transform_axis(values, colours, 1, false);
      return std::isfinite(values[0]) ? values : std::vector<double>(count, NAN);
    };
    std::vector planes(count, Plane{glm::ivec4(plan.frame_size, time_axis == 2 ? 1 : frame_count)});
    for (int c = 0; c < count; ++c) {
      std::ranges::fill(planes[c].values, NAN);
      for (int t = first_frame; t < first_frame + frame_count; ++t)
        for_each_voxel(make_box(header.size),
                       [&](glm::ivec3 index) { planes[c][to_plane_index(index, t)] = read_voxel(index, t)[c]; });
    }
    planes = denoise_planes(plan, planes, to_plane_index({}, frame).w);
    for_each_voxel(make_box(header.size), [&](glm::ivec3 index) {
      std::vector<double> values = read_voxel(index, frame);
      if (std::isnan(values[0])) return;
      for (int c = 0; c < count; ++c) values[c] = sigma * planes[c][to_plane_index(index, frame)];
      transform_axis(values, colours, 1, true);
      std::ranges::copy(values, result.begin() + image.get_frame().get_offset(index) + first);
    });
  }
  return result;
}

}  // namespace clearslice::test
