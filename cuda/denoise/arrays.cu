#include <algorithm>

#include "cuda/denoise/arrays.cuh"

namespace clearslice::cuda {
namespace {

constexpr int thread_count = 256;

template <class T>
__global__ void copy_rows(const CopyStep step) {
  const int x = blockIdx.x * thread_count + threadIdx.x;
  for (std::int64_t row = blockIdx.y; x < step.size.x && row < std::int64_t{step.size.y} * step.size.z;
       row += gridDim.y)
    step.copy_voxel<T>(glm::ivec3(x, row % step.size.y, row / step.size.y));
}

struct PartialSums {
  double min;
  double max;
  double sum;  // scaled by sum_scale
  std::int64_t count;
};

constexpr double sum_scale = 0x1p-40;  // prevents overflow

template <class T>
__global__ void reduce_statistics(const VolumeView voxels, Statistics* parts) {
  const T* const samples = voxels.get_data<T>();
  const bool has_rules = voxels.encoding.has_validity_rules();
  const std::int64_t sample_count = voxels.get_sample_count();
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::lowest();
  double sum = 0;
  std::int64_t count = 0;
#pragma unroll 4
  for (std::int64_t i = blockIdx.x * thread_count + threadIdx.x; i < sample_count; i += gridDim.x * thread_count) {
    const T value = samples[i];
    bool is_valid = true;
    if constexpr (std::is_floating_point_v<T>) is_valid = fabs(value) <= std::numeric_limits<T>::max();
    if (has_rules) {
      const int channel = static_cast<int>(i % voxels.channel_count);
      is_valid &= voxels.encoding.is_valid(samples + i - channel, voxels.channel_count, channel);
    }
    low = is_valid && value < low ? value : low;
    high = is_valid && value > high ? value : high;
    sum += is_valid ? static_cast<double>(value) * sum_scale : 0;
    count += is_valid;
  }

  __shared__ PartialSums sums[thread_count];
  PartialSums& own = sums[threadIdx.x] = {static_cast<double>(low), static_cast<double>(high), sum, count};
  for (unsigned distance = thread_count / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (threadIdx.x >= distance) continue;
    const PartialSums& other = sums[threadIdx.x + distance];
    own = {fmin(own.min, other.min), fmax(own.max, other.max), own.sum + other.sum, own.count + other.count};
  }
  if (threadIdx.x == 0)
    parts[blockIdx.x] = {own.min, own.max, own.count > 0 ? own.sum / (own.count * sum_scale) : 0, own.count};
}

}  // namespace

void launch_copy(const CopyStep& step, cudaStream_t stream) {
  const dim3 grid((step.size.x + thread_count - 1) / thread_count,
                  std::min<std::int64_t>(std::int64_t{step.size.y} * step.size.z, 65535));
  visit_type(step.type, [&]<class T>(T) { copy_rows<T><<<grid, thread_count, 0, stream>>>(step); });
}

void launch_statistics(const VolumeView& voxels, Statistics* parts, int part_count, cudaStream_t stream) {
  visit_type(voxels.encoding.type,
             [&]<class T>(T) { reduce_statistics<T><<<part_count, thread_count, 0, stream>>>(voxels, parts); });
}

}  // namespace clearslice::cuda
