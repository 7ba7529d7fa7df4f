// The bilateral kernel for one channel, a small or 2D window and a large box. The tiled kernel is limited by
// exponential throughput; this one computes one exponential for both voxels of a tap, unless they are in different
// lines.
//
// Each pair of columns is processed once, by the thread of the first, which accumulates its own sums in registers and
// its partner's in shared memory. All threads of a block process the same offset at the same time, so there are no
// write conflicts and the summation order is deterministic.

#include "core/image/boxes.hpp"
#include "cuda/denoise/float_kernels.cuh"

namespace clearslice::cuda {
namespace {

struct Arguments : Operands<float> {
  PairLayout layout;
  PairLaunch launch;
  bool has_invalid;
};

// Slots hold a column's own rows, then halo rows alternating above and below, so a smaller radius reads a prefix.
__device__ constexpr int to_slot(int row) {
  return row < 0 ? column_length - 2 * row - 2 : (row < column_length ? row : 2 * row - column_length + 1);
}
__device__ constexpr int to_row(int slot) {
  return slot < column_length ? slot
                              : (slot % 2 == 0 ? (column_length - slot - 2) / 2 : (slot + column_length - 1) / 2);
}
__device__ constexpr bool is_in_column(int row) { return row >= 0 && row < column_length; }
constexpr int count_column_quads(int half_height) { return column_length / 4 + (half_height + 1) / 2; }
constexpr int sum_quad_count = 2 * column_length / 4;

// The fewest registers without significant spilling.
constexpr int get_register_count(int guide_part_count, int max_radius_y) {
  if (guide_part_count == 0) return max_radius_y <= 2 ? 80 : (max_radius_y <= 4 ? 96 : 128);
  if (guide_part_count == 1) return max_radius_y == 2 ? 96 : 128;
  return max_radius_y <= 2 ? 128 : 168;
}

template <int value>
using Constant = std::integral_constant<int, value>;

// Calls `visit` with min(`value`, `high`) as a Constant, testing the largest first. Requires `value` >= `low`.
template <int low, int high, class Visit>
__device__ __forceinline__ void visit_constant(int value, Visit visit) {
  if constexpr (high > low) {
    constexpr int middle = high - low < 8 || high == column_length - 1 ? high - 1 : (low + high) >> 1;
    value <= middle ? visit_constant<low, middle>(value, visit) : visit_constant<middle + 1, high>(value, visit);
  } else {
    visit(Constant<high>());
  }
}

// Filters one thread's column through a range of steps. `is_single_step` means that the window has a step radius of 0.
// A `max_radius_y` of 0 selects a scan of bands, whose columns need no halo rows.
template <int guide_part_count, bool is_single_step, int max_radius_y>
class ColumnFilter {
  using FloatTap = Tap<1, guide_part_count, float>;
  static constexpr bool is_guided = guide_part_count > 0;
  static constexpr bool scans_bands = max_radius_y == 0;
  static constexpr int plane_count = FloatTap::plane_count;
  static constexpr int loaded_row_count = column_length + 2 * max_radius_y;

 public:
  // Larger blocks spend fewer threads on the halo, whereas smaller blocks hide load latency better.
  static constexpr int thread_count =
      scans_bands || (!is_guided && !is_single_step && max_radius_y == max_pair_radius) ? 256 : 128;
  static constexpr int register_count = get_register_count(guide_part_count, max_radius_y);
  static constexpr int value_quad_count = plane_count * count_column_quads(max_radius_y);

  __device__ __forceinline__ ColumnFilter(const Arguments& args, float4* shared, int segment)
      : args_(args), layout_(args.layout), values_(shared), sums_(shared + thread_count * value_quad_count) {
    const int column_index = segment * (thread_count - 2 * layout_.radius.x) + static_cast<int>(threadIdx.x);
    const int line = static_cast<int>(static_cast<unsigned>(column_index) / layout_.line_length);
    x_ = layout_.box.begin.x + column_index - line * layout_.line_length - layout_.radius.x;
    line_ = scans_bands ? layout_.box.begin.z + line : layout_.box.begin.y + line * column_length;
  }

  __device__ __forceinline__ void filter_steps(int begin, int end) {
    const int radius = is_single_step ? 0 : (scans_bands ? layout_.get_step_radius() : layout_.radius.z);
    if (!is_single_step) __syncthreads();
    for (int i = 0; i < (is_single_step ? 1 : radius) * sum_quad_count; ++i) sums_[i * thread_count + threadIdx.x] = {};
    int ring = 0;  // the ring slot of the sums of `step`, which step + radius reuses
    int loaded_step = INT_MIN;
    for (int step = begin - radius; step < end; ++step) {
      // Distance 0 is first, which frees its ring slot, and 1 is last, so that it stays loaded for the next step.
      for (int pass = 0; pass <= min(radius, step - begin + radius + 1); ++pass) {
        const int distance = pass == 0 ? 0 : radius + 1 - pass;
        if (is_single_step || loaded_step != step + distance) load_step(loaded_step = step + distance);
        if (pass == 0) initialise_column();
        if (step + distance < begin) continue;
        float4* const sums = sums_ + thread_count * sum_quad_count *
                                         (ring + distance >= radius ? ring + distance - radius : ring + distance);
        if constexpr (scans_bands) {
          add_band(distance, sums);
        } else {
          add_slice(distance, sums);
        }
        if (pass == 0) gather_sums(sums);
      }
      if (step >= begin) write_results(step);
      ring = ring + 1 >= radius ? 0 : ring + 1;
    }
  }

 private:
  struct Column {
    float voxels[4 * count_column_quads(max_radius_y)][plane_count];
    float sums[column_length][2];
  };

  // These copy quads (four rows each) between registers and one thread's slots in shared memory.
  template <int row_count, int width>
  __device__ __forceinline__ static void read_shared(const float4* in, float (&out)[row_count][width],
                                                     int quad_count = row_count / 4) {
#pragma unroll
    for (int i = 0; i < quad_count * width; ++i) {
      const float4 quad = in[i * thread_count];
      const int row = i / width * 4;
      const int plane = i % width;
      out[row][plane] = quad.x, out[row + 1][plane] = quad.y, out[row + 2][plane] = quad.z,
      out[row + 3][plane] = quad.w;
    }
  }
  template <int row_count, int width>
  __device__ __forceinline__ static void write_shared(const float (&in)[row_count][width], float4* out,
                                                      int quad_count = row_count / 4) {
#pragma unroll
    for (int i = 0; i < quad_count * width; ++i) {
      const int row = i / width * 4;
      const int plane = i % width;
      out[i * thread_count] = {in[row][plane], in[row + 1][plane], in[row + 2][plane], in[row + 3][plane]};
    }
  }

  // Returns a function that maps a row of this thread's column in `step` to a pointer to its voxel.
  template <class T>
  __device__ __forceinline__ auto make_row_accessor(const KernelRegion& region, int step) const {
    if constexpr (scans_bands) {
      return [get_voxel = region.make_line_accessor<T, 1>({x_, layout_.box.begin.y, line_}, 0, INT_MAX / 2),
              first = step * column_length](int row) { return get_voxel(first + row); };
    } else {
      return region.make_column_accessor<T>({x_, line_, layout_.box.begin.z + step});
    }
  }

  template <class T>
  __device__ __forceinline__ void fetch_column(const KernelRegion& region, int step,
                                               T (&stored)[loaded_row_count]) const {
    const auto get_voxel = make_row_accessor<const T>(region, step);
#pragma unroll
    for (int slot = 0; slot < loaded_row_count; ++slot) stored[slot] = *get_voxel(to_row(slot));
  }

  // All loads are issued before the first use, so that their latencies overlap. Only the plane that determines the
  // weights is scaled: with a guide, the input values keep their stored units.
  __device__ __forceinline__ void load_step(int step) const {
    Column column{};
    visit_kernel_type<float>(args_.in.type, [&]<class T>(T) {
      T stored[loaded_row_count];
      [[maybe_unused]] std::conditional_t<guide_part_count == 2, double, float> guide[loaded_row_count];
      fetch_column(args_.in, step, stored);
      if constexpr (is_guided) fetch_column(args_.guide, step, guide);
#pragma unroll
      for (int slot = 0; slot < loaded_row_count; ++slot) {
        float* const voxel = column.voxels[slot];
        voxel[0] = to_real(stored[slot]);
        if constexpr (guide_part_count == 2) {
          const auto [leading, remainder] = split_guide_value(args_.guide_scaling, guide[slot]);
          voxel[1] = leading, voxel[2] = remainder;
        } else {
          voxel[guide_part_count] = args_.scaling.scale_finite(is_guided ? guide[slot] : voxel[0]);
        }
      }
    });
    if (!is_single_step) __syncthreads();
    if (!args_.has_invalid) return write_shared(column.voxels, values_ + threadIdx.x);
#pragma unroll
    for (int i = 0; i < loaded_row_count * plane_count; ++i) {
      float& value = column.voxels[i / plane_count][i % plane_count];
      value = Scaling<float>::clamp_to_sentinel(value);
    }
    write_shared(column.voxels, values_ + threadIdx.x);
  }

  __device__ __forceinline__ void initialise_column() {
    read_shared(values_ + threadIdx.x, own_.voxels);
#pragma unroll
    for (auto& sums : own_.sums) sums[0] = 0, sums[1] = 1;
  }

  // Adds each tap from `source` to `destination` with dy in [low, high] for which `is_selected(dy, is_paired)` is true.
  // A tap is paired if its neighbour is not in a halo row.
  template <int low, int high, class GetWeight, class Predicate>
  __device__ __forceinline__ static void add_taps(Column& source, Column& destination, GetWeight get_log_weight,
                                                  Predicate is_selected) {
#pragma unroll
    for (int dy = low; dy <= high; ++dy) {
#pragma unroll
      for (int row = 0; row < column_length; ++row) {
        if (!is_selected(dy, is_in_column(row + dy))) continue;
        const FloatTap tap(source.voxels[row], destination.voxels[to_slot(row + dy)], get_log_weight(dy));
        const float weight = compute_fast_exp2(tap.log_weight);
        tap.add_to_centre(weight, source.sums[row]);
        if (is_in_column(row + dy)) tap.add_to_neighbour(weight, destination.sums[row + dy]);
      }
    }
  }

  static constexpr auto select_paired = [](int, bool is_paired) { return is_paired; };

  // The index wraps around at the block boundary. The threads affected are in the halo and have no outputs.
  __device__ __forceinline__ static unsigned get_partner(int dx) { return (threadIdx.x + dx) % thread_count; }

  __device__ __forceinline__ void add_slice(int dz, float4* sums) {
    const auto select_unpaired = [](int, bool is_paired) { return !is_paired; };
    const auto make_weight_getter = [](const ColumnPair& pair) {
      return [&pair](int dy) { return pair.log_weight[dy < 0 ? -dy : dy]; };
    };
    if (dz == 0) {
      visit_constant<0, max_radius_y>(layout_.pairs[0].half_height, [&]<int height>(Constant<height>) {
        add_taps<-height, height>(own_, own_, make_weight_getter(layout_.pairs[0]),
                                  [](int dy, bool is_paired) { return dy > 0 || !is_paired; });
      });
    }
    for (int i = layout_.first_pair[dz]; i < layout_.first_pair[dz + 1]; ++i) {
      const ColumnPair& pair = layout_.pairs[i];
      visit_constant<0, max_radius_y>(pair.half_height, [&]<int height>(Constant<height>) {
        const auto get_log_weight = make_weight_getter(pair);
        const unsigned partner = get_partner(pair.dx);
        Column other;
        __syncthreads();
        read_shared(values_ + partner, other.voxels, count_column_quads(height));
        read_shared(sums + partner, other.sums);
        add_taps<-height, height>(own_, other, get_log_weight, select_paired);
        add_taps<-height, height>(other, own_, get_log_weight, select_unpaired);
        write_shared(other.sums, sums + partner);
        add_taps<-height, height>(own_, other, get_log_weight, select_unpaired);
      });
    }
  }

  // Adds the taps with the columns at +-pair.dx in another band, or at +pair.dx in this one. Here, dy is relative to
  // that band.
  template <int low, int high>
  __device__ __forceinline__ void add_band_pairs(const ColumnPair& pair, int distance, float4* sums) {
    constexpr int quad_count = (column_length - 1 + std::min(high, 0)) / 4 + 1;
    float log_weights[high - low + 1];
#pragma unroll
    for (int dy = low; dy <= high; ++dy)
      log_weights[dy - low] = pair.log_weight[0] + get_row_log_weight(distance * column_length + dy);
#pragma unroll 1
    for (int dx = distance == 0 ? pair.dx : -pair.dx; dx <= pair.dx; dx += max(2 * pair.dx, 1)) {
      const unsigned partner = get_partner(dx);
      Column other;
      __syncthreads();
      read_shared(values_ + partner, other.voxels, quad_count);
      read_shared(sums + partner, other.sums, quad_count);
      add_taps<low, high>(own_, other, [&](int dy) { return log_weights[dy - low]; }, select_paired);
      write_shared(other.sums, sums + partner, quad_count);
    }
  }

  __device__ __forceinline__ float get_row_log_weight(int dy) const {
    return layout_.row_log_weights[dy + column_length];
  }

  // Adds the taps with the band that is `distance` steps ahead.
  __device__ __forceinline__ void add_band(int distance, float4* sums) {
    constexpr int max_dy = column_length - 1;
    if (distance == 0) {
      visit_constant<max_pair_radius + 1, max_dy>(layout_.pairs[0].half_height, [&]<int high>(Constant<high>) {
        add_taps<1, high>(own_, own_, [&](int dy) { return get_row_log_weight(dy); }, select_paired);
      });
    }
    for (int i = distance == 0 ? 1 : 0; i < layout_.first_pair[1]; ++i) {
      const ColumnPair& pair = layout_.pairs[i];
      const int last_dy = pair.half_height - distance * column_length;
      if (last_dy < -max_dy) break;
      if (distance == 0 && last_dy < max_dy) {
        visit_constant<0, max_dy - 1>(last_dy,
                                      [&]<int high>(Constant<high>) { add_band_pairs<-high, high>(pair, 0, sums); });
      } else {
        visit_constant<-max_dy, max_dy>(
            last_dy, [&]<int high>(Constant<high>) { add_band_pairs<-max_dy, high>(pair, distance, sums); });
      }
    }
  }

  // Adds the sums that preceding columns have accumulated for this one in shared memory, and resets them.
  __device__ __forceinline__ void gather_sums(float4* sums) {
    float received[column_length][2];
    __syncthreads();
    read_shared(sums + threadIdx.x, received);
#pragma unroll
    for (int i = 0; i < 2 * column_length; ++i)
      own_.sums[i / 2][i % 2] += received[i / 2][i % 2], received[i / 2][i % 2] = 0;
    if (!is_single_step) write_shared(received, sums + threadIdx.x);
  }

  __device__ __forceinline__ void write_results(int step) const {
    const Box& box = layout_.box;
    const int lane = static_cast<int>(threadIdx.x);
    if (lane < layout_.radius.x || lane >= thread_count - layout_.radius.x || x_ < box.begin.x || x_ >= box.end.x)
      return;
    if (scans_bands && line_ >= box.end.z) return;
    const int row_count = scans_bands ? box.size().y - step * column_length : box.end.y - line_;
    float results[column_length];
#pragma unroll
    for (int i = 0; i < column_length; ++i) results[i] = own_.voxels[i][0];
    // Reloads the centre values if they were scaled or clamped.
    if (!is_guided || args_.has_invalid) {
      visit_kernel_type<float>(args_.in.type, [&]<class T>(T) {
        const auto get_voxel = make_row_accessor<const T>(args_.in, step);
#pragma unroll
        for (int i = 0; i < column_length; ++i) results[i] = to_real(*get_voxel(i));
      });
    }
#pragma unroll
    for (int i = 0; i < column_length; ++i) {
      const float sum = is_guided ? own_.sums[i][0] * args_.scaling.get_scale() : own_.sums[i][0];
      results[i] =
          args_.scaling.compute_result(results[i], sum, compute_inverse_weight<float, 1>(own_.voxels[i], own_.sums[i]));
    }
    visit_kernel_type<float>(args_.out.type, [&]<class T>(T) {
      const auto get_voxel = make_row_accessor<T>(args_.out, step);
#pragma unroll
      for (int i = 0; i < column_length; ++i) {
        T* const voxel = get_voxel(i);
        const T result = to_kernel_type<T>(results[i]);
        if (i < row_count) *voxel = result;
      }
    });
  }

  const Arguments& args_;
  const PairLayout& layout_;
  float4* values_;  // the values of one step
  float4* sums_;    // a ring buffer of sums, with one slot per step
  int x_;
  int line_;      // the z index of a slice, or the first y index of a band
  Column own_{};  // if uninitialised, ptxas 13.0 reuses some of its live registers in load_step
};

template <class Filter, bool is_single_step>
__global__ void __launch_bounds__(Filter::thread_count, (64 << 10) / Filter::register_count / Filter::thread_count)
    filter_column_pairs(const __grid_constant__ Arguments args) {
  extern __shared__ float4 shared[];
  const int scan_length = args.layout.step_count;
  const int block = static_cast<int>(blockIdx.x);
  PairWave wave = args.launch.waves[0];
#pragma unroll
  for (const PairWave& later : args.launch.waves) {
    if (block >= later.first_block) wave = later;
  }
  int step = is_single_step ? args.launch.waves[0].first_step + block
                            : wave.first_step + (block - wave.first_block) * wave.steps_per_block;
  const int end = min(step + wave.steps_per_block, args.launch.end_step);
  do {
    const int segment = scan_length == 1 ? step : step / scan_length;
    const int first = step - segment * scan_length;
    const int count = is_single_step ? 1 : min(end - step, scan_length - first);
    Filter(args, shared, segment).filter_steps(first, first + count);
    step += count;
  } while (!is_single_step && step < end);
}

struct Variant {
  void (*kernel)(Arguments);
  PairBlock block;
};

// Each y radius has its own instantiation, with a matching register limit and load count.
template <int guide_part_count, bool is_single_step, int max_radius_y = 2>
Variant make_variant(const PairLayout& layout) {
  if constexpr (max_radius_y > 0 && max_radius_y < max_pair_radius) {
    if (layout.radius.y > max_radius_y) return make_variant<guide_part_count, is_single_step, max_radius_y + 1>(layout);
  }
  using Filter = ColumnFilter<guide_part_count, is_single_step, max_radius_y>;
  const int quad_count = Filter::value_quad_count + std::max(layout.get_step_radius(), 1) * sum_quad_count;
  return {filter_column_pairs<Filter, is_single_step>,
          {Filter::thread_count, Filter::register_count, Filter::thread_count * quad_count * 16}};
}

template <int guide_part_count = 0>
Variant select_variant(const BilateralStep& step, const PairLayout& layout) {
  if constexpr (guide_part_count < 2) {
    if (step.count_guide_parts() > guide_part_count) return select_variant<guide_part_count + 1>(step, layout);
  }
  if (layout.scans_bands) return make_variant<guide_part_count, false, 0>(layout);
  return layout.radius.z == 0 ? make_variant<guide_part_count, true>(layout)
                              : make_variant<guide_part_count, false>(layout);
}

}  // namespace

PairBlock get_paired_block(const BilateralStep& step, const PairLayout& layout) {
  return select_variant(step, layout).block;
}

void launch_paired_kernel(const BilateralStep& step, const PairLayout& layout, const PairLaunch& launch,
                          cudaStream_t stream) {
  const auto [kernel, block] = select_variant(step, layout);
  allow_shared_memory(kernel, block.shared_bytes);
  kernel<<<launch.block_count, block.thread_count, block.shared_bytes, stream>>>(
      {Operands<float>(step), layout, launch, step.has_invalid});
}

}  // namespace clearslice::cuda
