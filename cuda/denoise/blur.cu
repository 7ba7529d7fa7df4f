// The Gaussian blur of the guide, in one pass over memory. Each thread owns one channel of a short column along y, and
// scans along z. It blurs along y while loading, along z in registers, and along x through shared memory.
//
// For a blur along z only, y and z are exchanged: columns are parallel to z, and the scan is along y.

#include <algorithm>

#include "core/image/boxes.hpp"
#include "cuda/denoise/tile_access.cuh"

namespace clearslice::cuda {
namespace {

constexpr int max_thread_count = 256;
constexpr int column_bytes = 32;

template <class Real>
struct alignas(16) Column {
  static constexpr int length = column_bytes / sizeof(Real);
  Real row[length];

  __device__ __forceinline__ void add_weighted(Real weight, const Real* values) {
#pragma unroll
    for (int i = 0; i < length; ++i) row[i] += weight * values[i];
  }
};

// The blur weights along one axis, padded with zeros.
template <class Real>
struct Weights {
  explicit Weights(std::span<const double> values) : radius(static_cast<int>(values.size() / 2)) {
    std::ranges::copy(values, taps);
  }

  int radius;
  Real taps[2 * max_guide_radius + Column<Real>::length] = {};
};

template <class Real>
struct Arguments {
  KernelRegion in;
  KernelRegion out;
  KernelRegion normalization_weights;
  KernelRegion original;
  Tiles tiles;
  int channel_count;
  int joint_channel_count;
  BlurStep::Input input;
  bool normalises;
  Weights<Real> along_x;
  Weights<Real> along_column;
  Weights<Real> along_scan;
};

// Data with invalid voxels has a floating-point type.
template <class Real, class Visit>
__device__ __forceinline__ void visit_float_type(VoxelType type, Visit visit) {
  std::is_same_v<Real, float> || type == VoxelType::float32 ? visit(float{}) : visit(Real{});
}

// Returns a mask whose bit i is set if the voxel in row `first` + i is invalid, for i < `count`.
template <int axis, int count, class Real>
__device__ __forceinline__ unsigned find_invalid_rows(const Arguments<Real>& args, glm::ivec3 index, int first,
                                                      int last) {
  unsigned invalid_bits = 0;
#pragma unroll 1
  for (int channel = 0; channel < args.joint_channel_count; ++channel) {
    visit_float_type<Real>(args.original.type, [&]<class T>(T) {
      const auto get_voxel = args.original.template make_line_accessor<T, axis>(index, channel, last);
#pragma unroll
      for (int i = 0; i < count; ++i) invalid_bits |= isfinite(__ldg(get_voxel(first + i))) ? 0 : 1U << i;
    });
  }
  return invalid_bits;
}

// Processes `length` taps per iteration. Rows beyond the last tap have weight 0, and are clamped to a finite row.
template <class T, int axis, bool uses_validity_mask, class Real>
__device__ __forceinline__ Column<Real> blur_column(const Arguments<Real>& args, glm::ivec3 index, int channel,
                                                    int row_count) {
  constexpr int length = Column<Real>::length;
  constexpr int count = 2 * length - 1;
  const Weights<Real>& weights = args.along_column;
  const int last = row_count - 1 + weights.radius;
  const auto get_voxel = args.in.template make_line_accessor<T, axis>(index, channel, last);
  Column<Real> sums{};
  int first = 0;
#pragma unroll 1
  do {
    Real values[count];
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] = to_real(__ldg(get_voxel(first + i - weights.radius)));
    if (uses_validity_mask && args.input != BlurStep::Input::values) {
      const unsigned invalid_bits = find_invalid_rows<axis, count>(args, index, first - weights.radius, last);
#pragma unroll
      for (int i = 0; i < count; ++i)
        values[i] = invalid_bits >> i & 1U ? 0 : (args.input == BlurStep::Input::validity_mask ? 1 : values[i]);
    }
#pragma unroll
    for (int tap = 0; tap < length; ++tap) sums.add_weighted(weights.taps[first + tap], values + tap);
  } while ((first += length) <= 2 * weights.radius);
  return sums;
}

template <int axis, class Real>
__device__ __forceinline__ void normalise_column(const Arguments<Real>& args, glm::ivec3 index, int row_count,
                                                 Column<Real>& sums) {
  const auto get_weight = args.normalization_weights.template make_line_accessor<Real, axis>(index, 0, row_count - 1);
#pragma unroll
  for (int i = 0; i < sums.length; ++i) sums.row[i] /= __ldg(get_weight(i));
  const unsigned invalid_bits = find_invalid_rows<axis, Column<Real>::length>(args, index, 0, row_count - 1);
#pragma unroll
  for (int i = 0; i < sums.length; ++i) sums.row[i] = invalid_bits >> i & 1U ? NAN : sums.row[i];
}

// The fewest registers that hold a thread's partial sums, which maximises occupancy to hide memory latency.
constexpr int get_register_limit(int max_radius, bool uses_validity_mask) {
  return (max_radius == 0 ? 40 : (max_radius <= 3 ? 80 : 128)) * (uses_validity_mask ? 8 : 5) / 5;
}

// Columns are parallel to `axis`. `max_radius` bounds the blur radius along the scan axis.
template <class Real, int axis, int max_radius, bool uses_validity_mask>
__global__ void __maxnreg__(get_register_limit(max_radius, uses_validity_mask))
    blur_tiles(const __grid_constant__ Arguments<Real> args) {
  using Rows = Column<Real>;
  __shared__ float4 shared[2][2][max_thread_count];  // double-buffered half columns, so each step needs one barrier
  const Box tile = get_block_tile(args.tiles);
  const glm::ivec3 size = tile.size();
  const int row_count = size[axis];
  const int step_count = size[3 - axis];
  const int x = static_cast<int>(threadIdx.x) / args.channel_count;
  const int channel = static_cast<int>(threadIdx.x) - x * args.channel_count;
  const auto to_index = [&](int column, int step) {
    return tile.begin + (axis == 2 ? glm::ivec3(column, step, 0) : glm::ivec3(column, 0, step));
  };

  Rows partial_sums[2 * max_radius + 1] = {};  // element i belongs to step + i
#pragma unroll 1
  for (int step = -2 * args.along_scan.radius; step < step_count; ++step) {
    const glm::ivec3 index = to_index(min(x - args.along_x.radius, size.x - 1 + args.along_x.radius),  //
                                      step + args.along_scan.radius);
    Rows loaded;
    const auto load_column = [&]<class T>(T) {
      loaded = blur_column<T, axis, uses_validity_mask>(args, index, channel, row_count);
    };
    uses_validity_mask ? visit_float_type<Real>(args.in.type, load_column)
                       : visit_input_type<Real>(args.in.type, load_column);
#pragma unroll
    for (int i = 0; i <= 2 * max_radius; ++i) {
      partial_sums[i] = i < 2 * max_radius ? partial_sums[i + 1] : Rows{};
      partial_sums[i].add_weighted(args.along_scan.taps[i], loaded.row);
    }
    if (step < 0) continue;

    auto& halves = shared[step % 2];
    halves[0][threadIdx.x] = reinterpret_cast<const float4*>(partial_sums)[0];
    halves[1][threadIdx.x] = reinterpret_cast<const float4*>(partial_sums)[1];
    __syncthreads();
    if (x >= size.x) continue;
    Rows sums{};
    const float4* other = halves[0] + threadIdx.x;
    const auto add_tap = [&](int tap) {
      const float4 column[] = {other[0], other[max_thread_count]};
      sums.add_weighted(args.along_x.taps[tap], reinterpret_cast<const Real*>(column));
      other += args.channel_count;
    };
    add_tap(0);
#pragma unroll 1
    for (int tap = 1; tap < 2 * args.along_x.radius; tap += 2) add_tap(tap), add_tap(tap + 1);
    if (uses_validity_mask && args.normalises) normalise_column<axis>(args, to_index(x, step), row_count, sums);
    const auto get_voxel = args.out.template make_line_accessor<Real, axis>(to_index(x, step), channel, row_count - 1);
#pragma unroll
    for (int i = 0; i < Rows::length; ++i) {
      Real* const voxel = get_voxel(i);
      if (i < row_count) *voxel = sums.row[i];
    }
  }
}

int get_column_axis(const BlurStep& step) {
  return step.get_radius().z > 0 && step.get_radius().x + step.get_radius().y == 0 ? 2 : 1;
}

template <class Real, bool uses_validity_mask>
auto select_kernel(int axis, int radius) {
  if (axis == 2) return blur_tiles<Real, 2, 0, uses_validity_mask>;
  if (radius == 0) return blur_tiles<Real, 1, 0, uses_validity_mask>;
  return radius <= 3 ? blur_tiles<Real, 1, 3, uses_validity_mask>
                     : blur_tiles<Real, 1, BlurStep::max_fused_radius, uses_validity_mask>;
}

template <class Real>
void launch_typed_blur(const BlurStep& step, const Tiles& tiles) {
  const int axis = get_column_axis(step);
  const int radius = step.get_radius()[3 - axis];
  const auto kernel =
      step.uses_validity_mask() ? select_kernel<Real, true>(axis, radius) : select_kernel<Real, false>(axis, radius);
  const int thread_count = round_up((tiles.size.x + 2 * step.get_radius().x) * step.channels, 32);
  kernel<<<tiles.grid, thread_count, 0, tiles.stream>>>({{step.in, 1},
                                                         {step.out, 1},
                                                         {step.normalization_weights, 1},
                                                         {step.original, 1},
                                                         tiles,
                                                         step.channels,
                                                         step.joint_channels,
                                                         step.input,
                                                         step.normalization_weights.voxels.data != nullptr,
                                                         Weights<Real>(step.weights[0]),
                                                         Weights<Real>(step.weights[axis]),
                                                         Weights<Real>(step.weights[3 - axis])});
}

}  // namespace

glm::ivec3 compute_blur_tile_size(const BlurStep& step, std::span<const Box> boxes, int multiprocessor_count) {
  glm::ivec3 max_size(1);
  for (const Box& box : boxes) max_size = glm::max(max_size, box.size());
  const int axis = get_column_axis(step);
  glm::ivec3 size = balance_tile_size(max_size, {max_thread_count / step.channels - 2 * step.get_radius().x, 1, 1});
  size[axis] = column_bytes / static_cast<int>(get_type_size(step.out.get_type()));
  // Each scan has 2 * radius warm-up steps, so scans are as long as possible with several blocks per multiprocessor.
  const std::int64_t step_count = count_total_voxels(boxes) / count_voxels(size) / (8 * multiprocessor_count);
  const int max_step_count =
      static_cast<int>(std::clamp<std::int64_t>(step_count, 2 + 2 * step.get_radius()[3 - axis], 32));
  size[3 - axis] = balance_tile_size(max_size, glm::ivec3(max_step_count))[3 - axis];
  return size;
}

void launch_blur(const BlurStep& step, const Tiles& tiles) {
  step.out.get_type() == VoxelType::float64 ? launch_typed_blur<double>(step, tiles)
                                            : launch_typed_blur<float>(step, tiles);
}

}  // namespace clearslice::cuda
