#include <array>

#include "core/image/boxes.hpp"
#include "core/render/projection.hpp"
#include "cuda/render/kernels.cuh"
#include "cuda/runtime/handles.cuh"

namespace clearslice::cuda {
namespace {

// Types that do not fit in float are interpolated in double, and converted after the bias is subtracted.
__device__ __noinline__ float interpolate_level_in_software(const VolumeView& voxels, const LevelMapping& level,
                                                            int volume_index, Interpolation mode,
                                                            Point<float> position) {
  if (is_exact_in_float(voxels.encoding.type)) {
    return (interpolate_stored(voxels, level.channel, mode, position) - level.float_bias[volume_index]) *
           level.float_gain[volume_index];
  }
  const double stored = interpolate_stored<double>(voxels, level.channel, mode, {position.x, position.y, position.z});
  return static_cast<float>((stored - level.bias[volume_index]) * level.gain[volume_index]);
}

class DeviceSource {
 public:
  __device__ DeviceSource(const DrawInputs& inputs, Interpolation mode) : inputs_(inputs), mode_(mode) {}

  __device__ float get_level(int volume_index, int index, Point<float> position) const {
    const LevelMapping& level = inputs_.levels[index];
    if (inputs_.slice_positions)
      position.z = find_uneven_slice_index(inputs_.slice_positions, inputs_.voxels[0].size.z, position.z);
    if (inputs_.textures[volume_index]) {
      const float4 texel =
          tex3D<float4>(inputs_.textures[volume_index], position.x + 0.5f, position.y + 0.5f, position.z + 0.5f);
      const float value =
          level.channel < 2 ? (level.channel == 0 ? texel.x : texel.y) : (level.channel == 2 ? texel.z : texel.w);
      // The texture unit propagates a NaN with zero weight, so non-finite values fall back to software interpolation.
      if (isfinite(value))
        return (value * inputs_.full_scales[volume_index] - level.float_bias[volume_index]) *
               level.float_gain[volume_index];
    }
    return interpolate_level_in_software(inputs_.voxels[volume_index], level, volume_index, mode_, position);
  }
  __device__ static float get_brick_maximum(int /*index*/, Point<float> /*position*/) { return INFINITY; }
  __device__ glm::vec3 get_tint(int index) const { return inputs_.levels[index].tint; }
  __device__ Point<float> get_colour(float entry) const {
    const float4 row = tex1Dfetch<float4>(inputs_.table, static_cast<int>(entry));
    return {row.x, row.y, row.z};
  }
  __device__ float get_opacity(float entry) const {
    return tex1Dfetch<float4>(inputs_.table, static_cast<int>(entry)).w;
  }

 private:
  const DrawInputs& inputs_;
  Interpolation mode_;
};

__device__ Colour<float> read_pixel(const RenderTarget& target, glm::ivec2 position) {
  const std::int64_t pixel = std::int64_t{position.y} * target.size.x + position.x;
  const auto to_colour = [](auto rgba) {
    return Colour<float>{{1.0f * rgba.x, 1.0f * rgba.y, 1.0f * rgba.z}, 1.0f * rgba.w};
  };
  return target.format == PixelFormat::rgba8 ? to_colour(reinterpret_cast<const uchar4*>(target.pixels)[pixel])
                                             : to_colour(reinterpret_cast<const ushort4*>(target.pixels)[pixel]);
}

template <CellKind Kind, bool IsStraightened = false>
__global__ void draw_cells(const __grid_constant__ PaneJob job, Rect cells, const __grid_constant__ DrawInputs inputs,
                           RenderTarget target, glm::ivec2 corner) {
  const glm::ivec2 cell =
      cells.begin + glm::ivec2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
  if (cell.x >= cells.end.x || cell.y >= cells.end.y) return;
  const bool is_8_bit = target.format == PixelFormat::rgba8;
  const float max_value = is_8_bit ? 255 : 65535;
  const DeviceSource source(inputs, job.interpolation);
  const glm::vec2 position = cell;
  Colour<float> colour;
  if constexpr (IsStraightened) {
    colour = compute_cell_colour<Kind>(job.place_row(inputs.rows[cell.y], cell.y), source, position.x, position.y);
  } else {
    colour = compute_cell_colour<Kind>(job, source, position.x, position.y);
  }
  if (job.blend != Blend::replace) {
    if (colour.alpha == 0) return;
    colour = blend_with_pixel(job, colour, read_pixel(target, job.get_cell_pixels(cell).begin - corner), max_value);
  }
  colour = composite_over_background(job, colour, max_value);
  const ushort4 rgba = make_ushort4(colour.rgb.x, colour.rgb.y, colour.rgb.z, colour.alpha);
  const Rect pixels = job.get_cell_pixels(cell);
  for (std::int64_t y = pixels.begin.y; y < pixels.end.y; ++y) {
    for (int x = pixels.begin.x; x < pixels.end.x; ++x) {
      const std::int64_t pixel = (y - corner.y) * target.size.x + x - corner.x;
      if (is_8_bit) {
        reinterpret_cast<uchar4*>(target.pixels)[pixel] = make_uchar4(rgba.x, rgba.y, rgba.z, rgba.w);
      } else {
        reinterpret_cast<ushort4*>(target.pixels)[pixel] = rgba;
      }
    }
  }
}

__global__ void read_values(const __grid_constant__ VolumeView source, const __grid_constant__ VolumeView result,
                            clearslice::Stage stage, Interpolation interpolation, const glm::dvec3* indices,
                            std::int64_t samples, double* values) {
  const std::int64_t sample = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (sample >= samples) return;
  values[sample] = sample_exact_value(source, result, stage, sample % source.channel_count, interpolation,
                                      indices[sample / source.channel_count]);
}

// An integer Word copies the stored bits. A float Word converts the value, and replaces padding with NaN.
template <class Word>
__global__ void stage_texels(VolumeView voxels, Box box, cudaPitchedPtr destination) {
  const glm::ivec3 index(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y, blockIdx.z);
  if (index.x >= box.size().x) return;
  Word* const row = reinterpret_cast<Word*>(static_cast<std::byte*>(destination.ptr) +
                                            (index.z * destination.ysize + index.y) * destination.pitch);
  const int channels = get_texel_channel_count(voxels);
  for (int c = 0; c < channels; ++c) {
    Word texel = 0;
    if constexpr (std::is_same_v<Word, float>) {
      if (c < voxels.channel_count) texel = VoxelGrid<float>(voxels, c).load(voxels.get_offset(box.begin + index));
    } else {
      if (c < voxels.channel_count) texel = voxels.get_data<Word>()[voxels.get_offset(box.begin + index) + c];
    }
    row[index.x * channels + c] = texel;
  }
}

}  // namespace

void launch_draw(const PaneJob& job, const Rect& cells, const DrawInputs& inputs, const RenderTarget& target,
                 glm::ivec2 corner, cudaStream_t stream) {
  // A warp covers 8 x 4 cells, for locality of its reads.
  const dim3 block(8, 16);
  const dim3 grid(divide_up<int>(cells.size().x, block.x), divide_up<int>(cells.size().y, block.y));
  using enum CellKind;
  const std::array kernels{inputs.rows ? draw_cells<projected, true> : draw_cells<projected>,
                           inputs.rows ? draw_cells<projected_layer, true> : draw_cells<projected_layer>,
                           draw_cells<shaded>};
  const auto kernel = kernels[static_cast<int>(get_cell_kind(job))];
  kernel<<<grid, block, 0, stream>>>(job, cells, inputs, target, corner);
  check_status(cudaGetLastError(), "drawing");
}

void launch_read(const VolumeView& source, const VolumeView& result, clearslice::Stage stage,
                 Interpolation interpolation, const glm::dvec3* indices, std::int64_t count, double* values,
                 cudaStream_t stream) {
  const std::int64_t samples = count * source.channel_count;
  read_values<<<divide_up<std::int64_t>(samples, 128), 128, 0, stream>>>(source, result, stage, interpolation, indices,
                                                                         samples, values);
  check_status(cudaGetLastError(), "reading values");
}

void launch_stage_texels(const VolumeView& voxels, const Box& box, const cudaPitchedPtr& destination,
                         cudaStream_t stream) {
  const std::size_t bytes = get_type_size(voxels.encoding.type);
  const auto kernel = voxels.encoding.padding.is_set() ? stage_texels<float>
                      : bytes == 1                     ? stage_texels<std::uint8_t>
                      : bytes == 2                     ? stage_texels<std::uint16_t>
                                                       : stage_texels<std::uint32_t>;
  kernel<<<dim3(divide_up(box.size().x, 256), box.size().y, box.size().z), 256, 0, stream>>>(voxels, box, destination);
  check_status(cudaGetLastError(), "filling a texture");
}

}  // namespace clearslice::cuda
