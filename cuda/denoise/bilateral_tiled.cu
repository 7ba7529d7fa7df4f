// The float32 bilateral kernel for any window and box, with up to max_tile_planes planes and one exponential per tap.

#include "cuda/denoise/tile_formats.cuh"

namespace clearslice::cuda {
namespace {

struct Arguments : Operands<float> {
  TileLayout layout;
  Tiles tiles;
};

// One thread's run of consecutive output voxels, held in registers.
template <class Format>
struct OutputRun {
  static constexpr int plane_count = Format::plane_count;
  static constexpr int length = get_run_length(plane_count, Format::input_plane_count < Format::channel_count);
  static constexpr int sum_count = length * (Format::channel_count + 1);

  const char* tile;  // shared memory, offset to this thread's first voxel
  int plane_bytes;
  Format format;
  float centre[length][plane_count];
  float sums[length][Format::channel_count + 1];

  // Calls `visit(sum, number)` for each of the sums.
  template <class Visit>
  __device__ __forceinline__ void for_each_sum(Visit visit) {
#pragma unroll
    for (int i = 0; i < sum_count; ++i) visit(sums[i % length][i / length], i);
  }

  template <int count>
  __device__ __forceinline__ void read_voxels(int offset, float (&voxels)[count][plane_count]) const {
#pragma unroll
    for (int plane = 0; plane < plane_count; ++plane) {
#pragma unroll
      for (int i = 0; i < count; i += 4) {
        const float4 quad = *reinterpret_cast<const float4*>(tile + offset + plane * plane_bytes + i * sizeof(float));
        voxels[i][plane] = quad.x, voxels[i + 1][plane] = quad.y, voxels[i + 2][plane] = quad.z,
        voxels[i + 3][plane] = quad.w;
      }
    }
  }

  // Adds the taps with dx in [first, last], relative to the byte `offset` in the tile.
  template <int first, int last>
  __device__ __forceinline__ void add_taps(int offset, const TapRun& tap_run) {
    constexpr int left_halo = first < 0 ? tap_run_radius : 0;
    float voxels[left_halo + length + (last > 0 ? tap_run_radius : 0)][plane_count];
    read_voxels(offset - left_halo * static_cast<int>(sizeof(float)), voxels);
#pragma unroll
    for (int dx = first; dx <= last; ++dx) {
#pragma unroll
      for (int i = 0; i < length; ++i) {
        format.add_tap(centre[i], voxels[left_halo + i + dx],
                       dx == 0 ? tap_run.centre_log_weight : tap_run.outer_log_weight[dx < 0 ? -dx - 1 : dx - 1],
                       sums[i]);
      }
    }
  }

  template <int kind = 0>
  __device__ __forceinline__ void add_stage(int next_kind, const TapRun* __restrict__ next) {
    while (next_kind == kind) {
      const TapRun tap_run = *next++;
      if constexpr (kind <= tap_run_radius) {
        add_taps<-kind, kind>(tap_run.right, tap_run);
      } else {
        add_taps<tap_run_radius - kind, -1>(tap_run.left, tap_run);
        add_taps<1, kind - tap_run_radius>(tap_run.right, tap_run);
      }
      next_kind = tap_run.next_kind;
    }
    if constexpr (kind + 1 < tap_run_kind_count) add_stage<kind + 1>(next_kind, next);
  }
};

// Fills shared memory. The guide and the input are loaded together, so that their latencies overlap.
template <class Format, class T>
__device__ __forceinline__ void load_tile(const Arguments& args, glm::ivec3 corner, float* planes) {
  const TileLayout& layout = args.layout;
  const unsigned quad_count = static_cast<unsigned>(layout.shared_size.x) / 4;
  const unsigned count = quad_count * layout.shared_size.y * layout.shared_size.z;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < count; i += tile_thread_count) {
    const unsigned row = __umulhi(i, layout.inverse_quad_count);
    const unsigned z = __umulhi(row, layout.inverse_row_count);
    const unsigned x = 4 * (i - row * quad_count);
    const glm::ivec3 first = corner + glm::ivec3(x, row - z * layout.shared_size.y, z);
    const auto store_plane = [&](int plane, float4 quad) {
      *reinterpret_cast<float4*>(planes + plane * layout.plane_pitch + row * layout.pitch + x) = quad;
    };
    const auto stored = args.in.load_quad<T, Format::channel_count>(first);
    if constexpr (Format::guide_part_count == 1) {
      const auto guide = args.guide.load_quad<float, Format::channel_count>(first);
#pragma unroll
      for (int c = 0; c < Format::channel_count; ++c)
        store_plane(Format::input_plane_count + c, scale_channel(args.scaling, guide, c));
    } else if constexpr (Format::guide_part_count == 2) {
      const auto guide = args.guide.load_quad<double, 1>(first);
      const auto get_part = [&](int voxel, int part) {
        return Scaling<float>::clamp_to_sentinel(split_guide_value(args.guide_scaling, guide[voxel])[part]);
      };
#pragma unroll
      for (int part = 0; part < 2; ++part)
        store_plane(1 + part, {get_part(0, part), get_part(1, part), get_part(2, part), get_part(3, part)});
    }
#pragma unroll
    for (int plane = 0; plane < Format::input_plane_count; ++plane)
      store_plane(plane, Format::to_shared(args.scaling, stored, plane));
  }
}

template <class Format>
__device__ __forceinline__ void write_results(const Arguments& args, const OutputRun<Format>& run, glm::ivec3 first,
                                              int count) {
  constexpr int length = OutputRun<Format>::length;
  constexpr int channel_count = Format::channel_count;
  float results[length][channel_count];
  Format::compute_results(args, first, run.centre, run.sums, results);
  Format::visit_stored_type(args.out.type, [&]<class T>(T) {
    std::array<Quad<T, channel_count>, length / 4> quads;
#pragma unroll
    for (int i = 0; i < length * channel_count; ++i) {
      quads[i / (4 * channel_count)].sample[i % (4 * channel_count)] =
          Format::template to_output<T>(results[i / channel_count][i % channel_count]);
    }
    args.out.store_quads(first, quads, count);
  });
}

template <class Format>
__global__ void __launch_bounds__(tile_thread_count, Format::resident_block_count)
    filter_tiles(const __grid_constant__ Arguments args) {
  extern __shared__ float4 shared[];
  float* const planes = reinterpret_cast<float*>(shared);
  const TileLayout& layout = args.layout;
  const Box tile = get_block_tile(args.tiles);
  OutputRun<Format> run{.format = Format(args.scaling)};

  // Consecutive threads alternate between two rows, whose pitch maps their 16-byte loads to different banks.
  const unsigned row_pair = threadIdx.x >> (1 + layout.thread_bits.x);
  const glm::ivec3 offset(((threadIdx.x >> 1) - (row_pair << layout.thread_bits.x)) * run.length,
                          (2 * row_pair + threadIdx.x % 2) & (layout.tile_size.y - 1),
                          row_pair >> (layout.thread_bits.y - 1));
  const glm::ivec3 first = tile.begin + offset;
  const bool has_outputs = first.x < tile.end.x && first.y < tile.end.y && first.z < tile.end.z;
  run.tile = reinterpret_cast<const char*>(planes + (offset.z * layout.shared_size.y + offset.y) * layout.pitch +
                                           layout.halo + offset.x);
  run.plane_bytes = layout.plane_pitch * sizeof(float);

  // Each stage sums from 0, since one long float32 sum would lose the small weights. The optimisation barrier keeps the
  // totals of the earlier stages in local memory, out of the registers.
  float total_storage[run.sum_count];
  float* totals = total_storage;
  asm volatile("" : "+l"(totals));
  Stage stage = layout.first_stage;
  for (int stage_index = 0;;) {
    const glm::ivec3 corner = tile.begin + glm::ivec3(-layout.halo, stage.dy, stage.dz);
    Format::visit_stored_type(args.in.type, [&]<class T>(T) { load_tile<Format, T>(args, corner, planes); });
    __syncthreads();
    if (stage_index == 0) {
      run.read_voxels(layout.centre_offset, run.centre);
#pragma unroll
      for (int i = 0; i < run.length; ++i) Format::initialise_sums(run.centre[i], run.sums[i]);
    }
    if (has_outputs) run.add_stage(stage.first_kind, layout.tap_runs + stage.first_tap_run);
    if (stage_index > 0) run.for_each_sum([&](float& sum, int number) { sum += totals[number]; });
    if (++stage_index == layout.stage_count) break;
    run.for_each_sum([&](float& sum, int number) { totals[number] = sum, sum = 0; });
    stage = layout.stages[stage_index];
    __syncthreads();
  }
  if (has_outputs) write_results(args, run, first, tile.end.x - first.x);
}

template <int guide_part_count, int channel_count = 1>
auto select_scaled_kernel(const BilateralStep& step) {
  using Format = ScaledFormat<channel_count, guide_part_count>;
  if constexpr (Format::plane_count < max_tile_planes) {
    if (step.channel_count > channel_count) return select_scaled_kernel<guide_part_count, channel_count + 1>(step);
  }
  return filter_tiles<Format>;
}

auto select_kernel(const BilateralStep& step, bool is_packed) {
  if (is_packed) return step.is_guided() ? filter_tiles<PackedFormat<1>> : filter_tiles<PackedFormat<0>>;
  if (step.count_guide_parts() == 2) return filter_tiles<ScaledFormat<1, 2>>;
  return step.is_guided() ? select_scaled_kernel<1>(step) : select_scaled_kernel<0>(step);
}

}  // namespace

void launch_tiled_kernel(const BilateralStep& step, const TileLayout& layout, const Tiles& tiles) {
  const auto kernel = select_kernel(step, layout.is_packed);
  const std::size_t shared_bytes = sizeof(float) * layout.plane_pitch * count_tile_planes(step, layout.is_packed);
  allow_shared_memory(kernel, shared_bytes);
  kernel<<<tiles.grid, tile_thread_count, shared_bytes, tiles.stream>>>({Operands<float>(step), layout, tiles});
}

}  // namespace clearslice::cuda
