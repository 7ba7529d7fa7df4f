#pragma once

// The voxel formats of the tiled kernel: the `plane_count` words that a voxel has in shared memory, and its sums.

#include "cuda/denoise/float_kernels.cuh"

namespace clearslice::cuda {

template <class T, int channel_count>
__device__ __forceinline__ float4 scale_channel(const Scaling<float>& scaling,
                                                const StoredQuad<T, channel_count>& stored, int channel) {
  const auto scale_voxel = [&](int voxel) {
    const float value = stored[voxel * channel_count + channel];
    return std::is_integral_v<T> ? scaling.scale_finite(value) : scaling.scale_value(value);
  };
  return {scale_voxel(0), scale_voxel(1), scale_voxel(2), scale_voxel(3)};
}

// Stores range-scaled floats for any input type, and uses the same Tap as the CPU kernel.
template <int joint_count, int part_count>
struct ScaledFormat {
  using FloatTap = Tap<joint_count, part_count, float>;
  static constexpr int channel_count = joint_count;
  static constexpr int guide_part_count = part_count;
  static constexpr int input_plane_count = channel_count;
  static constexpr int plane_count = FloatTap::plane_count;
  static constexpr int resident_block_count = channel_count > 6 ? 3 : get_resident_block_count(plane_count);

  __device__ explicit ScaledFormat(const Scaling<float>&) {}

  template <class Visit>
  __device__ __forceinline__ static void visit_stored_type(VoxelType type, Visit visit) {
    if constexpr (channel_count > max_tiled_channels) {
      visit(float{});
    } else {
      visit_kernel_type<float>(type, visit);
    }
  }

  template <class T>
  __device__ __forceinline__ static float4 to_shared(const Scaling<float>& scaling,
                                                     const StoredQuad<T, channel_count>& stored, int plane) {
    return scale_channel(scaling, stored, plane);
  }

  // Initialises `sums` with the centre voxel's own tap.
  __device__ __forceinline__ static void initialise_sums(const float*, float* sums) {
#pragma unroll
    for (int c = 0; c <= channel_count; ++c) sums[c] = c == channel_count ? 1 : 0;
  }

  __device__ __forceinline__ void add_tap(const float* centre, const float* neighbour, float log_spatial,
                                          float* sums) const {
    const FloatTap tap(centre, neighbour, log_spatial);
    tap.add_to_centre(compute_fast_exp2(tap.log_weight), sums);
  }

  template <class T>
  __device__ __forceinline__ static T to_output(float result) {
    return to_kernel_type<T>(result);
  }

  // Reloads the centre values, because scaling has rounded those in `centre`.
  template <int length>
  __device__ __forceinline__ static void compute_results(const Operands<float>& args, glm::ivec3 first,
                                                         const float (&centre)[length][plane_count],
                                                         const float (&sums)[length][channel_count + 1],
                                                         float (&results)[length][channel_count]) {
    visit_stored_type(args.in.type, [&]<class T>(T) {
      StoredQuad<T, channel_count> stored[length / 4];
#pragma unroll
      for (int i = 0; i < length; i += 4)
        stored[i / 4] = args.in.load_quad<T, channel_count>(first + glm::ivec3(i, 0, 0));
#pragma unroll
      for (int i = 0; i < length; ++i) {
        const float inverse = compute_inverse_weight<T, channel_count>(centre[i], sums[i]);
#pragma unroll
        for (int c = 0; c < channel_count; ++c) {
          results[i][c] = args.scaling.compute_result(stored[i / 4][i % 4 * channel_count + c], sums[i][c], inverse);
        }
      }
    });
  }
};

// Packs 8-bit RGB into one word, so a colour distance takes four instructions instead of six, and the sums need no
// differences. The output must have the encoding of the input.
template <int part_count>
class PackedFormat {
 public:
  static constexpr int channel_count = 3;
  static constexpr int guide_part_count = part_count;
  static constexpr int input_plane_count = 1;
  static constexpr int plane_count = 1 + guide_part_count * channel_count;
  static constexpr int resident_block_count = guide_part_count > 0 ? get_resident_block_count(plane_count) : 6;

  __device__ explicit PackedFormat(const Scaling<float>& scaling)
      : falloff_(scaling.get_scale() * scaling.get_scale()) {}

  template <class Visit>
  __device__ __forceinline__ static void visit_stored_type(VoxelType, Visit visit) {
    visit(std::uint8_t{});
  }

  __device__ __forceinline__ static float4 to_shared(const Scaling<float>&, const StoredQuad<std::uint8_t, 3>& stored,
                                                     int) {
    const auto extract_colour = [](unsigned low, unsigned high, int bits) {
      return __uint_as_float(__funnelshift_r(low, high, bits) & 0xffffffU);
    };
    const auto& [first, second, third] = stored.word;
    return {extract_colour(first, 0, 0), extract_colour(first, second, 24), extract_colour(second, third, 16),
            extract_colour(third, 0, 8)};
  }

  __device__ __forceinline__ static void initialise_sums(const float* centre, float* sums) {
#pragma unroll
    for (int c = 0; c <= channel_count; ++c)
      sums[c] = (1 << weight_exponent) * (c == channel_count ? 1 : extract_channel(*centre, c));
  }

  __device__ __forceinline__ void add_tap(const float* centre, const float* neighbour, float log_spatial,
                                          float* sums) const {
    float log_weight = log_spatial + weight_exponent;
    if constexpr (guide_part_count > 0) {
      log_weight = Tap<channel_count, 0, float>(centre + 1, neighbour + 1, log_weight).log_weight;
    } else {
      const unsigned differences = __vabsdiffu4(__float_as_uint(*centre), __float_as_uint(*neighbour));
      log_weight = neg_mul_add(falloff_, static_cast<float>(__dp4a(differences, differences, 0U)), log_weight);
    }
    const float weight = compute_fast_exp2(log_weight);
#pragma unroll
    for (int c = 0; c < channel_count; ++c) sums[c] += weight * extract_channel(*neighbour, c);
    sums[channel_count] += weight;
  }

  // A weighted mean of 8-bit values needs no clamping.
  template <class T>
  __device__ __forceinline__ static T to_output(float result) {
    return static_cast<T>(__float_as_uint(result + FloatFormat<float>::rounding_bias));
  }

  template <int length>
  __device__ __forceinline__ static void compute_results(const Operands<float>&, glm::ivec3,
                                                         const float (&centre)[length][plane_count],
                                                         const float (&sums)[length][channel_count + 1],
                                                         float (&results)[length][channel_count]) {
#pragma unroll
    for (int i = 0; i < length; ++i) {
      const float inverse = compute_inverse_weight<std::uint8_t, channel_count>(centre[i], sums[i]) * 0x1p66F * 0x1p67F;
#pragma unroll
      for (int c = 0; c < channel_count; ++c) results[i][c] = sums[i][c] * inverse;
    }
  }

 private:
  // A channel moved to a float's third byte equals its value times 2^-133, with no conversion instruction. Weights are
  // scaled by 2^weight_exponent, so that the products are not denormal.
  static constexpr int weight_exponent = 15;
  __device__ __forceinline__ static float extract_channel(float colour, int channel) {
    return __uint_as_float(__byte_perm(__float_as_uint(colour), 0, 0x4044 + 0x100 * channel));
  }

  float falloff_;
};

}  // namespace clearslice::cuda
