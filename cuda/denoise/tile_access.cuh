#pragma once

// Tile lookup and global memory access for the filter's kernels. At small radii these are a fifth of all instructions,
// so voxels are transferred four at a time, and the host precomputes the addressing constants in a KernelRegion.

#include "cuda/denoise/kernels.cuh"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {

template <class Kernel>
void allow_shared_memory(Kernel kernel, std::size_t bytes) {
  if (bytes <= 48 << 10) return;
  // Always sets the maximum, because all host threads share this attribute.
  check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
               "reserving shared memory");
}

__device__ inline Box get_block_tile(const Tiles& tiles) {
  if (tiles.list) [[unlikely]] {
    return tiles.list[blockIdx.x];
  }
  const glm::ivec3 begin = tiles.box.begin + tiles.size * glm::ivec3(blockIdx.x, blockIdx.y, blockIdx.z);
  return {begin, glm::min(begin + tiles.size, tiles.box.end)};
}

// Adds an integer to a float's mantissa, because the conversion instruction shares the exponential unit.
template <class T>
__device__ __forceinline__ auto to_real(T stored) {
  constexpr float rounding_bias = FloatFormat<float>::rounding_bias;
  if constexpr (std::is_integral_v<T>) {
    return __int_as_float(__float_as_int(rounding_bias) + stored) - rounding_bias;
  } else {
    return stored;
  }
}

// Four consecutive voxels along x.
template <class T, int channel_count>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Quad {
  T sample[4 * channel_count];
};

// The samples of a Quad, packed into 32-bit registers.
template <class T, int channel_count>
struct alignas(Quad<T, channel_count>) StoredQuad {
  using Word = std::conditional_t<std::is_integral_v<T>, std::uint32_t, T>;
  static constexpr int samples_per_word = std::is_integral_v<T> ? 4 / sizeof(T) : 1;

  Word word[4 * channel_count / samples_per_word];

  // Requires that `word` was zero-initialised.
  __device__ void set_sample(int sample, T value) {
    if constexpr (std::is_integral_v<T>) {
      word[sample / samples_per_word] |= Word{static_cast<std::make_unsigned_t<T>>(value)}
                                         << (8 * sizeof(T) * (sample % samples_per_word));
    } else {
      word[sample] = value;
    }
  }

  // Equivalent to to_real, but one byte permutation both extracts the integer and inserts it into the mantissa.
  __device__ auto operator[](int sample) const {
    if constexpr (std::is_integral_v<T>) {
      const int lane = sample % samples_per_word;
      const Word bits = __byte_perm(word[sample / samples_per_word] ^ (std::is_signed_v<T> ? 0x80008000U : 0),
                                    0x4b000000U, sizeof(T) == 1 ? 0x7440 + lane : 0x7410 + 0x22 * lane);
      return __uint_as_float(bits) - (0x1p23F + (std::is_signed_v<T> ? 0x8000 : 0));
    } else {
      return word[sample];
    }
  }
};

// Whether a Quad takes fewer instructions as unaligned words than as samples.
template <class T, int channel_count>
constexpr bool has_subword_samples = sizeof(T) < 4 && channel_count > 1;

// Reads the aligned words around `source`, which include up to 3 bytes before the data and 4 after it.
template <int count>
__device__ __forceinline__ void load_unaligned_words(const std::byte* source, std::uint32_t (&words)[count]) {
  const unsigned offset = reinterpret_cast<std::uintptr_t>(source) % 4;
  const auto* const aligned = reinterpret_cast<const std::uint32_t*>(source - offset);
#pragma unroll
  for (int i = 0; i < count; ++i) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * offset);
}

template <int count>
__device__ __forceinline__ void store_unaligned_words(const std::uint32_t (&words)[count], std::byte* destination) {
  const auto store = []<class T>(T value, std::byte* address) { *reinterpret_cast<T*>(address) = value; };
  // The bytes before the first aligned word, and those after the last.
  const unsigned head = -reinterpret_cast<std::uintptr_t>(destination) % 4;
  const unsigned tail = -head % 4;
  if (head & 1U) store(static_cast<std::uint8_t>(words[0]), destination);
  if (head & 2U) store(static_cast<std::uint16_t>(words[0] >> 8 * (head & 1U)), destination + (head & 1U));
  destination += head;
#pragma unroll
  for (int i = 0; i + 1 < count; ++i, destination += 4)
    store(__funnelshift_r(words[i], words[i + 1], 8 * head), destination);
  const std::uint32_t last = words[count - 1] >> 8 * head;
  if (tail == 0) store(last, destination);
  if (tail & 2U) store(static_cast<std::uint16_t>(last), destination);
  if (tail & 1U) store(static_cast<std::uint8_t>(last >> 8 * (tail & 2U)), destination + (tail & 2U));
}

// A Region with precomputed strides for the kernels. Indices outside it are clamped to the edge.
class KernelRegion {
 public:
  KernelRegion(const Region& region, int channel_count)
      : type(region.get_type()),
        first_(const_cast<std::byte*>(region.voxels.data) + region.first_channel * get_type_size(type)),
        origin_(region.origin),
        last_(region.voxels.size - 1),
        voxel_bytes_(region.voxels.channel_count * get_type_size(type)),
        row_bytes_(voxel_bytes_ * region.voxels.size.x),
        row_count_(region.voxels.size.y) {
    const std::size_t alignment = std::min<std::size_t>(4 * get_type_size(type), 16);
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(first_) % alignment == 0 && row_bytes_ % alignment == 0;
    contiguous_quads_end_ = channel_count == region.voxels.channel_count ? std::max(last_.x - 2, 0) : 0;
    aligned_quads_end_ = is_aligned ? contiguous_quads_end_ : 0;
  }

  VoxelType type;

  template <class T, int channel_count>
  __device__ __forceinline__ StoredQuad<T, channel_count> load_quad(glm::ivec3 first) const {
    const int x = first.x - origin_.x;
    const std::byte* const row =
        get_row(max(min(first.y - origin_.y, last_.y), 0), max(min(first.z - origin_.z, last_.z), 0));
    if (is_aligned_quad(x)) return *get_voxel<StoredQuad<T, channel_count>>(row, x);
    StoredQuad<T, channel_count> quad{};
    if constexpr (has_subword_samples<T, channel_count>) {
      if (x >= 2 && static_cast<unsigned>(x) + 2 < contiguous_quads_end_) {
        load_unaligned_words(get_voxel<std::byte>(row, x), quad.word);
        return quad;
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const T* const voxel = get_voxel<T>(row, max(min(x + i, last_.x), 0));
#pragma unroll
      for (int c = 0; c < channel_count; ++c) quad.set_sample(i * channel_count + c, voxel[c]);
    }
    return quad;
  }

  // Stores the first `count` voxels of `quads`, which must be inside the region.
  template <class T, int channel_count, std::size_t quad_count>
  __device__ __forceinline__ void store_quads(glm::ivec3 first,
                                              const std::array<Quad<T, channel_count>, quad_count>& quads,
                                              int count) const {
    const int x = first.x - origin_.x;
    const std::byte* const row = get_row(first.y - origin_.y, first.z - origin_.z);
    if (count >= static_cast<int>(4 * quad_count)) {
      if (is_aligned_quad(x)) {
        *get_voxel<std::array<Quad<T, channel_count>, quad_count>>(row, x) = quads;
        return;
      }
      if constexpr (has_subword_samples<T, channel_count>) {
        if (contiguous_quads_end_ > 0)
          return store_unaligned_words(std::bit_cast<StoredQuad<T, channel_count * quad_count>>(quads).word,
                                       get_voxel<std::byte>(row, x));
      }
    }
#pragma unroll
    for (int i = 0; i < static_cast<int>(4 * quad_count); ++i) {
#pragma unroll
      for (int c = 0; c < channel_count; ++c) {
        if (i < count) get_voxel<T>(row, x + i)[c] = quads[i / 4].sample[i % 4 * channel_count + c];
      }
    }
  }

  // Returns a function that maps an offset dy to a pointer to the voxel at `index` + (0, dy, 0). `index.y` must not be
  // less than the first row.
  template <class T>
  __device__ __forceinline__ auto make_column_accessor(glm::ivec3 index) const {
    index = glm::max(glm::min(index - origin_, last_), 0);
    std::byte* start = get_voxel<std::byte>(get_row(index.y, index.z), index.x);
    // An optimisation barrier: without it, the compiler keeps every row's address in registers or recomputes each one.
    asm volatile("" : "+l"(start), "+r"(index.y));
    return [start, above = -index.y, below = last_.y - index.y, stride = static_cast<int>(row_bytes_)](int dy) {
      T* const voxel = reinterpret_cast<T*>(start + std::int64_t{dy < 0 ? max(dy, above) : min(dy, below)} * stride);
      __builtin_assume(__isGlobal(voxel));
      return voxel;
    };
  }

  // Returns a function that maps a run-time offset from `index` along `axis` (y or z) to a pointer to `channel`.
  // Offsets are clamped to at most `last_offset`.
  template <class T, int axis>
  __device__ __forceinline__ auto make_line_accessor(glm::ivec3 index, int channel, int last_offset) const {
    index = glm::max(glm::min(index - origin_, last_), 0);
    int start = index[axis];
    index[axis] = 0;
    std::byte* first = get_voxel<std::byte>(get_row(index.y, index.z), index.x) + channel * sizeof(T);
    asm volatile("" : "+l"(first), "+r"(start));
    const int last = min(start + last_offset, last_[axis]);
    return [=, rows = axis == 2 ? row_count_ : 1, stride = row_bytes_](int offset) {
      const unsigned row = __viaddmin_s32_relu(start, offset, last) * rows;
      T* const voxel = reinterpret_cast<T*>(first + std::uint64_t{row} * stride);
      __builtin_assume(__isGlobal(voxel));
      return voxel;
    };
  }

 private:
  __device__ const std::byte* get_row(unsigned y, unsigned z) const {
    return first_ + std::uint64_t{z * row_count_ + y} * row_bytes_;
  }
  template <class T>
  __device__ T* get_voxel(const std::byte* row, unsigned x) const {
    return reinterpret_cast<T*>(const_cast<std::byte*>(row) + std::uint64_t{x} * voxel_bytes_);
  }
  __device__ bool is_aligned_quad(unsigned x) const { return (x % 4 == 0) & (x < aligned_quads_end_); }

  std::byte* first_;
  glm::ivec3 origin_;
  glm::ivec3 last_;
  unsigned voxel_bytes_;
  unsigned row_bytes_;
  unsigned row_count_;
  unsigned contiguous_quads_end_;
  unsigned aligned_quads_end_;
};

}  // namespace clearslice::cuda
