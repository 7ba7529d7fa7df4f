// The bilateral kernel for double precision and for many joint channels, whose tiles would not fit shared memory.
//
// A thread computes a short column of outputs along y, so each neighbour that it loads through the L1 cache serves
// several taps. The channels of a voxel are distributed over adjacent lanes, which sum their range terms by shuffles.

#include <bit>

#include "core/image/boxes.hpp"
#include "cuda/denoise/float_kernels.cuh"

namespace clearslice::cuda {
namespace {

constexpr int thread_count = 128;

constexpr int get_max_lane_channels(bool uses_double, bool is_guided) { return uses_double || is_guided ? 4 : 8; }
constexpr int get_column_length(bool uses_double, bool is_guided) { return uses_double && is_guided ? 2 : 4; }

// As literals, each coefficient would take two more instructions.
__constant__ auto exp2_coefficients = FloatFormat<double>::get_exp2_coefficients();

__device__ __forceinline__ float compute_weight(float log_weight) { return compute_fast_exp2(log_weight); }
__device__ __forceinline__ double compute_weight(double log_weight) {
  return approximate_exp2<double>(log_weight, exp2_coefficients);
}

// The lanes that share one voxel.
int count_voxel_lanes(const BilateralStep& step) {
  return static_cast<int>(std::bit_ceil<unsigned>(
      divide_up(step.channel_count, get_max_lane_channels(step.uses_double, step.is_guided()))));
}

template <class Real>
struct Arguments : Operands<Real> {
  const WindowRow* columns;
  int column_count;
  unsigned channel_count;
  int lane_count;
  Real lane_share;  // of a logarithm that the lanes sum, which is exact because lane_count is a power of 2
  bool has_invalid;
  Tiles tiles;
};

// One lane's share of a column of outputs: `slot_count` channels of each.
template <class Real, int slot_count, bool is_guided>
class OutputColumn {
  using LaneTap = Tap<slot_count, is_guided, Real>;
  using Voxel = Real[LaneTap::plane_count];

 public:
  static constexpr int length = get_column_length(std::is_same_v<Real, double>, is_guided);

  __device__ __forceinline__ OutputColumn(const Arguments<Real>& args, glm::ivec3 first) : args_(args), first_(first) {
    const unsigned lane = threadIdx.x % args.lane_count;
#pragma unroll
    for (int slot = 0; slot < slot_count; ++slot) {
      // Both assignments make the lanes of a warp read different cache banks. The first takes no address arithmetic.
      bool is_used = true;
      if constexpr (slot_count % 2 == 1) {
        channels_[slot] = slot_count == 1 ? 0 : min(lane * slot_count, args.channel_count - slot_count) + slot;
        is_used = slot_count == 1 || channels_[slot] >= lane * slot_count;
      } else {
        const unsigned channel = lane + (slot + threadIdx.x / args.lane_count) % slot_count * args.lane_count;
        is_used = channel < args.channel_count;
        channels_[slot] = is_used ? channel : 0;
        asm volatile("" : "+r"(channels_[slot]));
      }
      // An unused slot repeats a channel, and adds nothing because its scale is 0.
      scales_[slot] = is_used ? args.scaling.get_scale() : 0;
      // An optimisation barrier: without it, the compiler recomputes the scale for every load.
      if constexpr (std::is_same_v<Real, float>) asm volatile("" : "+f"(scales_[slot]));
    }
    const auto load_voxel = make_voxel_loader(first);
#pragma unroll
    for (int i = 0; i < length; ++i) load_voxel(i, centres_[i]), scale_voxel<true>(centres_[i], centres_[i]);
  }

  // Adds the taps of `column`, a row of the transposed window, to the first `output_count` outputs.
  template <bool has_invalid>
  __device__ __forceinline__ void add_column(const WindowRow column, int output_count) {
    const auto load_voxel = make_voxel_loader(first_ + glm::ivec3(column.dy, 0, column.dz));
    const Real centre_log_weight = static_cast<Real>(column.log_weight) * args_.lane_share;
    const Real falloff = static_cast<Real>(column.falloff) * args_.lane_share;
    Real log_spatial[length] = {};
    Real distance;
    int row;
    Voxel next;
    const auto start_column = [&](int output) {
      distance = -column.half_width;
      row = output - column.half_width;
      load_voxel(row, next);
    };
    // Adds the next row's voxel to `count` outputs from `first`, for which log_spatial is indexed from `lag`.
    const auto add_neighbour = [&]<int count>(std::integral_constant<int, count>, int first, int lag) {
      Voxel neighbour;
      scale_voxel<has_invalid>(next, neighbour);
      load_voxel(++row, next);
#pragma unroll
      for (int i = length - 1; i > 0; --i) log_spatial[i] = log_spatial[i - 1];
      log_spatial[0] = neg_mul_add(falloff, distance * distance, centre_log_weight);
      ++distance;
      add_taps<count>(first, neighbour, log_spatial + lag);
    };
    if (output_count < length || 2 * column.half_width + 2 < length) {
#pragma unroll
      for (int i = 0; i < length; ++i) {
        if (i >= output_count) break;
        start_column(i);
#pragma unroll 1
        for (int dy = -column.half_width; dy <= column.half_width; ++dy)
          add_neighbour(std::integral_constant<int, 1>(), i, 0);
      }
      return;
    }
    // The first and last length - 1 rows are in the windows of only some outputs.
    [&]<int... i>(std::integer_sequence<int, i...>) {
      start_column(0);
      (add_neighbour(std::integral_constant<int, i + 1>(), 0, 0), ...);
#pragma unroll 1
      for (int dy = length - 1 - column.half_width; dy <= column.half_width; ++dy)
        add_neighbour(std::integral_constant<int, length>(), 0, 0);
      (add_neighbour(std::integral_constant<int, length - 1 - i>(), i + 1, i + 1), ...);
    }(std::make_integer_sequence<int, length - 1>());
  }

  // All lanes of the warp must call it, even if their `output_count` is 0.
  __device__ __forceinline__ void write_results(int output_count) const {
    const auto get_input = args_.in.template make_line_accessor<const Real, 1>(first_, 0, length);
    const auto get_output = args_.out.template make_line_accessor<Real, 1>(first_, 0, length);
#pragma unroll
    for (int i = 0; i < length; ++i) {
      int invalid_count[1] = {};
#pragma unroll
      for (int slot = 0; slot < slot_count; ++slot) invalid_count[0] += Scaling<Real>::is_invalid(centres_[i][slot]);
      sum_over_lanes(invalid_count);
      const Real inverse_weight = invalid_count[0] > 0 ? 0 : 1 / sums_[i][slot_count];
#pragma unroll
      for (int slot = 0; slot < slot_count; ++slot) {
        const int channel = channels_[slot];
        if (i < output_count && scales_[slot] != 0)
          get_output(i)[channel] = args_.scaling.compute_result(get_input(i)[channel], sums_[i][slot], inverse_weight);
      }
    }
  }

 private:
  // Returns a function that loads the stored values at an offset along y from `index`.
  __device__ __forceinline__ auto make_voxel_loader(glm::ivec3 index) const {
    constexpr int max_offset = 1 << 20;
    return [this, get_input = args_.in.template make_line_accessor<const Real, 1>(index, 0, max_offset),
            get_guide = args_.guide.template make_line_accessor<const Real, 1>(index, 0, max_offset)](int dy,
                                                                                                      Voxel& voxel) {
      const Real* const stored[] = {get_input(dy), is_guided ? get_guide(dy) : nullptr};
#pragma unroll
      for (int plane = 0; plane < LaneTap::plane_count; ++plane) {
        const int slot = plane % slot_count;
        voxel[plane] = slot_count % 2 == 1 ? (stored[plane / slot_count] + channels_[0])[slot]
                                           : stored[plane / slot_count][channels_[slot]];
      }
    };
  }

  template <bool has_invalid>
  __device__ __forceinline__ void scale_voxel(const Voxel& stored, Voxel& scaled) const {
#pragma unroll
    for (int plane = 0; plane < LaneTap::plane_count; ++plane) {
      const Real value = mul_add(stored[plane], scales_[plane % slot_count], args_.scaling.get_shift());
      scaled[plane] = has_invalid ? Scaling<Real>::clamp_to_sentinel(value) : value;
    }
  }

  template <class T, int count>
  __device__ __forceinline__ void sum_over_lanes(T (&values)[count]) const {
    const auto add_lanes = [&](int distance) {
#pragma unroll
      for (T& value : values) value += __shfl_xor_sync(all_lanes, value, distance);
    };
    // In float, there are always several lanes. In double, fewer slots occur only with one lane.
    constexpr int min_lane_count = std::is_same_v<Real, float> ? 2 : 1;
    if constexpr (min_lane_count == 2) add_lanes(1);
    if constexpr (slot_count > 2) {
#pragma unroll 1
      for (int distance = min_lane_count; distance < args_.lane_count; distance *= 2) add_lanes(distance);
    }
  }

  // Adds one tap to each of `count` outputs. Their instructions interleave, which hides the latency of the shuffles.
  template <int count>
  __device__ __forceinline__ void add_taps(int first, const Voxel& neighbour, const Real* log_spatial) {
    Real log_weights[count];
#pragma unroll
    for (int i = 0; i < count; ++i) log_weights[i] = LaneTap(centres_[first + i], neighbour, log_spatial[i]).log_weight;
    sum_over_lanes(log_weights);
#pragma unroll
    for (int i = 0; i < count; ++i)
      LaneTap(centres_[first + i], neighbour, 0).add_to_centre(compute_weight(log_weights[i]), sums_[first + i]);
  }

  const Arguments<Real>& args_;
  glm::ivec3 first_;
  unsigned channels_[slot_count];
  Real scales_[slot_count];
  Voxel centres_[length];
  Real sums_[length][slot_count + 1] = {};
};

template <class Real, int slot_count, bool is_guided>
__global__ void __launch_bounds__(thread_count, 3) filter_columns(const __grid_constant__ Arguments<Real> args) {
  using Column = OutputColumn<Real, slot_count, is_guided>;
  const Box tile = get_block_tile(args.tiles);
  const glm::ivec3 size = args.tiles.size;
  const int column_index = static_cast<int>(threadIdx.x) / args.lane_count;
  const int row = column_index / size.x * Column::length;
  const glm::ivec3 first = tile.begin + glm::ivec3(column_index % size.x, row % size.y, row / size.y);
  const bool has_outputs = first.x < tile.end.x && first.y < tile.end.y && first.z < tile.end.z;
  if (!__any_sync(all_lanes, has_outputs)) return;

  Column column(args, glm::min(first, tile.end - 1));
  const auto add_columns = [&](auto has_invalid) {
    for (int i = 0; i < args.column_count; ++i)
      column.template add_column<has_invalid>(args.columns[i], min(tile.size().y, Column::length));
  };
  args.has_invalid ? add_columns(std::true_type()) : add_columns(std::false_type());
  column.write_results(has_outputs ? tile.end.y - first.y : 0);
}

template <class Real, bool is_guided, int slot_count = get_max_lane_channels(std::is_same_v<Real, double>, is_guided)>
auto select_kernel(int lane_channel_count) {
  // In float, the tiled kernel takes the channel counts that would fill at most half of the slots.
  if constexpr (slot_count > (std::is_same_v<Real, double> ? 1 : get_max_lane_channels(false, is_guided) / 2 + 1)) {
    if (lane_channel_count < slot_count) return select_kernel<Real, is_guided, slot_count - 1>(lane_channel_count);
  }
  return filter_columns<Real, slot_count, is_guided>;
}

template <class Real>
void launch_kernel(const BilateralStep& step, const WindowRow* columns, int column_count, const Tiles& tiles) {
  const int lane_count = count_voxel_lanes(step);
  const int lane_channel_count = divide_up(step.channel_count, lane_count);
  const auto kernel =
      step.is_guided() ? select_kernel<Real, true>(lane_channel_count) : select_kernel<Real, false>(lane_channel_count);
  kernel<<<tiles.grid, thread_count, 0, tiles.stream>>>({Operands<Real>(step), columns, column_count,
                                                         static_cast<unsigned>(step.channel_count), lane_count,
                                                         1 / static_cast<Real>(lane_count), step.has_invalid, tiles});
}

}  // namespace

std::optional<glm::ivec3> compute_column_tile_size(const BilateralStep& step, glm::ivec3 box_size) {
  const int lane_count = count_voxel_lanes(step);
  if (lane_count > warp_size) return {};
  const int length = get_column_length(step.uses_double, step.is_guided());
  const auto limit_to_power_of_2 = [](int count, int limit) {
    return std::min(static_cast<int>(std::bit_ceil<unsigned>(count)), limit);
  };
  const int column_count = thread_count / lane_count;
  const int z = box_size.y > length ? 1 : limit_to_power_of_2(box_size.z, 4);
  const int x = limit_to_power_of_2(box_size.x, box_size.y > length ? std::max(column_count / 4, 4) : column_count / z);
  return glm::ivec3(x, column_count / x / z * length, z);
}

void launch_column_kernel(const BilateralStep& step, const WindowRow* columns, int column_count, const Tiles& tiles) {
  (step.uses_double ? launch_kernel<double> : launch_kernel<float>)(step, columns, column_count, tiles);
}

}  // namespace clearslice::cuda
