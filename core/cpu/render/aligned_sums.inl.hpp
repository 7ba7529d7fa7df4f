// Evaluates the separable sums of an AlignedPlane. Highway includes this file once per instruction set.
#if defined(CLEARSLICE_RENDER_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEARSLICE_RENDER_SUMS_INL
#undef CLEARSLICE_RENDER_SUMS_INL
#else
#define CLEARSLICE_RENDER_SUMS_INL
#endif

#include <algorithm>

#include "core/cpu/render/aligned_plane.hpp"
#include "core/cpu/render/lanes.inl.hpp"
#include "core/render/interpolate.hpp"

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE::rendering {

// Computes and stores the levels of one tile of cells of an AlignedPlane.
class TileSums {
 public:
  TileSums(const AlignedPlane& plane, const Rect& tile)
      : plane_(plane),
        first_(tile.begin - plane.colour_job.get_cells().begin),
        width_((tile.size().x + lanes - 1) / lanes * lanes),
        height_(tile.size().y),
        columns_(get_voxel_range(plane.columns, first_.x, width_)),
        rows_(get_voxel_range(plane.rows, first_.y, height_)),
        // The pass that leaves less data for the other pass runs first.
        rows_first_(rows_.y - rows_.x > height_) {}

  int get_width() const { return width_; }
  // The values of level `index` for all cells of the tile, in row-major order.
  const float* get_levels(int volume_index, int index) const {
    return &levels_[volume_index][index * width_ * height_];
  }

  // Returns false if a level is NaN or infinite, in which case the result depends on the summation order.
  bool compute_levels(const VolumeView& voxels, std::span<const LevelMapping> levels, int volume_index) {
    const int cells = width_ * height_;
    const CombineMode combine = plane_.colour_job.combine;
    std::vector<float>& accumulated = levels_[volume_index];
    accumulated.resize(levels.size() * cells);
    std::vector<float> next(plane_.depths.count > 1 ? accumulated.size() : 0);
    // Up to 4 interleaved channels are summed as one row, unless differing biases would lose precision in float.
    is_interleaved_ =
        plane_.columns.axis == 0 && voxels.channel_count <= 4 &&
        (get_type_size(voxels.encoding.type) <= 2 || std::ranges::all_of(levels, [&](const LevelMapping& level) {
           return level.bias[volume_index] == levels[0].bias[volume_index];
         }));
    const std::size_t group_size = is_interleaved_ ? levels.size() : 1;
    Floats finite_check = 0.0f;
    for (int depth = 0; depth < plane_.depths.count; ++depth) {
      float* const destination = depth == 0 ? accumulated.data() : next.data();
      for (std::size_t i = 0; i < levels.size(); i += group_size)
        sum_depth_plane(voxels, levels.subspan(i, group_size), volume_index, depth, destination + i * cells);
      for (std::size_t i = 0; i < accumulated.size(); i += lanes) {
        const Floats level = load(destination + i);
        finite_check = finite_check + level * 0.0f;
        if (depth > 0) store(combine_samples(combine, level, load(&accumulated[i])), &accumulated[i]);
      }
    }
    if (combine == CombineMode::mean && plane_.depths.count > 1) {
      for (float& level : accumulated) level /= static_cast<float>(plane_.depths.count);
    }
    return !is_any_set(is_nan(finite_check));
  }

 private:
  // The half-open range of voxel indices that `count` positions starting at `first` read.
  static glm::ivec2 get_voxel_range(const AxisWeights& axis, int first, int count) {
    const auto [low, high] = std::ranges::minmax(std::span(axis.first_voxels).subspan(first, count));
    return {low, high + axis.length};
  }

  void sum_depth_plane(const VolumeView& voxels, std::span<const LevelMapping> levels, int volume_index, int depth,
                       float* destination) {
    const int channels = is_interleaved_ ? voxels.channel_count : 1;
    const int lines = rows_first_ ? height_ : rows_.y - rows_.x;
    const double bias = levels[0].bias[volume_index];
    const double gain = levels[0].gain[volume_index];
    lines_.resize(levels.size() * lines * width_);
    float* const summed = rows_first_ ? destination : lines_.data();
    for (int line = 0; line < lines; ++line) {
      line_.assign(std::size_t{1} * (columns_.y - columns_.x) * channels, 0);
      glm::ivec3 voxel;
      voxel[plane_.columns.axis] = columns_.x;
      for (int k = 0; k < plane_.depths.length; ++k) {
        voxel[plane_.depths.axis] = plane_.depths.first_voxels[depth] + k;
        for (int j = 0; j < (rows_first_ ? plane_.rows.length : 1); ++j) {
          voxel[plane_.rows.axis] = rows_first_ ? plane_.rows.first_voxels[first_.y + line] + j : rows_.x + line;
          const float weight =
              plane_.depths.get_weight(depth, k) * (rows_first_ ? plane_.rows.get_weight(first_.y + line, j) : 1);
          if (weight != 0)
            add_row(voxels, voxel, is_interleaved_ ? std::nullopt : std::optional(levels[0].channel), bias,
                    gain * weight);
        }
      }
      for (std::size_t i = 0; i < levels.size(); ++i) {
        const LevelMapping& level = levels[i];
        sum_columns(line_.data() + (is_interleaved_ ? level.channel : 0), channels,
                    static_cast<float>(level.gain[volume_index] / gain),
                    static_cast<float>((bias - level.bias[volume_index]) * level.gain[volume_index]),
                    summed + (i * lines + line) * width_);
      }
    }
    for (std::size_t i = 0; i < levels.size() && !rows_first_; ++i)
      sum_rows(summed + i * lines * width_, destination + i * height_ * width_);
  }

  // Accumulates a row of `channel`, or of all channels if it is unset, into `line_`.
  void add_row(const VolumeView& voxels, glm::ivec3 voxel, std::optional<int> channel, double bias, double gain) {
    glm::ivec3 unit(0);
    unit[plane_.columns.axis] = 1;
    const std::int64_t first = voxels.get_offset(voxel) + channel.value_or(0);
    const std::int64_t stride = channel ? voxels.get_offset(unit) : 1;
    visit_type(voxels.encoding.type,
               [&]<class T>(T) { add_row(voxels.get_data<T>() + first, stride, bias, gain, voxels.encoding.padding); });
  }

  template <class T>
  HWY_NOINLINE void add_row(const T* values, std::int64_t stride, double bias, double gain, const Padding padding) {
    float* const sums = line_.data();
    const std::int64_t count = std::ssize(line_);
    std::int64_t i = 0;
    if constexpr (sizeof(T) <= 2 || std::is_same_v<T, float>) {
      const Floats bias_vector = static_cast<float>(bias);
      const Floats weight = static_cast<float>(gain);
      for (; stride == 1 && i + lanes <= count; i += lanes)
        store(load(sums + i) + (mask_padding(load(values + i), padding) - bias_vector) * weight, sums + i);
    }
    for (; i < count; ++i) {
      const auto stored = static_cast<double>(values[i * stride]);
      sums[i] += padding.contains(stored) ? not_a_number : static_cast<float>((stored - bias) * gain);
    }
  }

  void sum_columns(const float* line, int channels, float scale, float shift, float* destination) const {
    const AxisWeights& axis = plane_.columns;
    for (int x = 0; x < width_; x += lanes) {
      const auto first_voxels =
          hn::Sub(hn::LoadU(IntTag(), &axis.first_voxels[first_.x + x]), hn::Set(IntTag(), columns_.x));
      const auto samples = hn::Mul(first_voxels, hn::Set(IntTag(), channels));
      Floats sum = 0.0f;
      for (int i = 0; i < axis.length; ++i) {
        sum = sum + load(&axis.weights[i * axis.padded_count + first_.x + x]) *
                        hn::GatherIndex(FloatTag(), line + i * channels, samples);
      }
      store(sum * scale + shift, destination + x);
    }
  }

  void sum_rows(const float* lines, float* destination) const {
    const AxisWeights& axis = plane_.rows;
    for (int y = 0; y < height_; ++y) {
      const float* const first = lines + (axis.first_voxels[first_.y + y] - rows_.x) * width_;
      for (int x = 0; x < width_; x += lanes) {
        Floats sum = 0.0f;
        for (int j = 0; j < axis.length; ++j)
          sum = sum + load(first + j * width_ + x) * axis.get_weight(first_.y + y, j);
        store(sum, destination + y * width_ + x);
      }
    }
  }

  const AlignedPlane& plane_;
  glm::ivec2 first_;  // the tile's first column and row in the plane
  int width_;
  int height_;
  glm::ivec2 columns_;  // half-open ranges of voxel indices
  glm::ivec2 rows_;
  bool rows_first_;
  bool is_interleaved_ = false;
  std::vector<float> line_;   // one row of voxel levels, summed over depth, and over rows if `rows_first_`
  std::vector<float> lines_;  // the column sums, indexed by level, then by voxel row
  std::vector<float> levels_[2];
};

}  // namespace clearslice::cpu::HWY_NAMESPACE::rendering
HWY_AFTER_NAMESPACE();

#endif
