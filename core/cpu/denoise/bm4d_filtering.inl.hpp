// Collaborative filtering of one group. It is included once for each instruction set, inside that set's namespace.
//
// The Haar transform runs with a block's voxels in the lanes, and the block transform with the group's Haar
// coefficients in the lanes, so neither moves data between lanes. A transposition lies between them.

// A vector of 4 consecutive values from `source`, then 4 from `source + stride`.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const T* source, std::ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(Tag()) <= 4) {
    return hn::LoadU(tag, source);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, hn::LoadU(half, source + stride), hn::LoadU(half, source));
  }
}

template <class Tag, class T>
HWY_INLINE void store_quads(hn::Vec<Tag> vector, Tag tag, T* destination, std::ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(Tag()) <= 4) {
    hn::StoreU(vector, tag, destination);
  } else {
    const hn::Half<Tag> half;
    hn::StoreU(hn::LowerHalf(half, vector), half, destination);
    hn::StoreU(hn::UpperHalf(half, vector), half, destination + stride);
  }
}

// Writes 4 columns of `width` rows of a matrix to `columns`.
HWY_INLINE void load_columns(const float* source, int row_stride, Floats* columns) {
  const hn::Repartition<double, FloatTag> pairs;
  hn::Vec<FloatTag> rows[4];
  CLEARSLICE_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = load_quads(floats, source + i * row_stride, 4 * row_stride);
  const auto store_pair = [&](auto first, auto second, Floats* out) HWY_ATTR {
    out[0].parts[0] =
        hn::BitCast(floats, hn::InterleaveLower(pairs, hn::BitCast(pairs, first), hn::BitCast(pairs, second)));
    out[1].parts[0] =
        hn::BitCast(floats, hn::InterleaveUpper(pairs, hn::BitCast(pairs, first), hn::BitCast(pairs, second)));
  };
  store_pair(hn::InterleaveLower(floats, rows[0], rows[1]), hn::InterleaveLower(floats, rows[2], rows[3]), columns);
  store_pair(hn::InterleaveUpper(floats, rows[0], rows[1]), hn::InterleaveUpper(floats, rows[2], rows[3]), columns + 2);
}

template <BlockShape shape, Shrinkage shrinkage>
class GroupFilter {
 public:
  GroupFilter(const GroupStep& step, glm::ivec3 strides) : step_(step), row_stride_(strides.y) {
    for (int voxel = 0; voxel < block_voxel_count; ++voxel) {
      const glm::ivec3 index = to_block_index(shape, voxel);
      voxel_offsets_[voxel] = index.x + index.y * strides.y + index.z * strides.z;
      window_[voxel] = static_cast<float>(get_window_weight(shape, voxel)) * step.fixed_point_scale;
    }
  }

  // Filters the blocks at `offsets` in the arrays of a tile. `variance` is the relative noise variance.
  void filter_group(const int* offsets, const CoefficientNoise& noise, float variance, const float* noisy,
                    const float* pilot, std::uint32_t* sums, std::uint32_t* weights) {
    transform_group(noisy, offsets, noisy_);
    if (shrinkage == Shrinkage::wiener) transform_group(pilot, offsets, pilot_);
    const int weight = compute_group_weight(shrink_group(noise, variance));
    invert_group(static_cast<float>(weight));
    for (int block = 0; block < group_size; ++block) {
      add_block(noisy_[block], sums + offsets[block]);
      weights[offsets[block] + voxel_offsets_[block_voxel_count - 1]] += weight;
    }
  }

 private:
  static constexpr int group_size = get_group_size(shrinkage);
  using GroupMatrix = float[group_size][block_voxel_count];

  template <class Tag, class T>
  HWY_INLINE hn::Vec<Tag> load_voxels(Tag tag, const T* first) const {
    return shape == BlockShape::square ? hn::LoadU(tag, first) : load_quads(tag, first, row_stride_);
  }

  HWY_NOINLINE void transform_group(const float* tile, const int* HWY_RESTRICT offsets,
                                    GroupMatrix& HWY_RESTRICT out) const {
    for (int voxel = 0; voxel < block_voxel_count; voxel += width) {
      const float* const first = tile + voxel_offsets_[voxel];
      Floats values[group_size];
      CLEARSLICE_UNROLL
      for (int block = 0; block < group_size; ++block)
        values[block].parts[0] = load_voxels(floats, first + offsets[block]);
      apply_haar<group_size>(values);
      CLEARSLICE_UNROLL
      for (int block = 0; block < group_size; ++block) values[block].store(&out[block][voxel]);
    }
  }

  HWY_NOINLINE static void transform_blocks(const float* HWY_RESTRICT rows, Floats* HWY_RESTRICT coefficients) {
    CLEARSLICE_UNROLL
    for (int voxel = 0; voxel < block_voxel_count; voxel += 4)
      load_columns(rows + voxel, block_voxel_count, coefficients + voxel);
    transform_block<shape, shrinkage, false>(coefficients);
  }

  // Writes `removed_`, and returns the remaining noise variance.
  HWY_NOINLINE float shrink_group(const CoefficientNoise& noise, float variance) {
    Floats residual(0);
    for (int first = 0; first < group_size; first += width) {
      Floats* const values = removed_[first / width];
      Floats pilot[block_voxel_count];
      transform_blocks(noisy_[first], values);
      if (shrinkage == Shrinkage::wiener) transform_blocks(pilot_[first], pilot);
      Floats is_sum;
      is_sum.parts[0] = hn::IfThenElseZero(hn::FirstN(floats, first == 0), hn::Set(floats, 1));
      residual = residual +
                 shrink_coefficients<shrinkage>(values, shrinkage == Shrinkage::wiener ? pilot : values, noise,
                                                Floats::load(step_.haar_factors + first) * Floats(variance), is_sum);
      transform_block<shape, shrinkage, true>(values);
    }
    return hn::ReduceSum(floats, residual.parts[0]);
  }

  // Writes the removed part of each block, times `weight` and the window, to `noisy_`.
  HWY_NOINLINE void invert_group(float weight) {
    for (int voxel = 0; voxel < block_voxel_count; voxel += width) {
      Floats values[group_size];
      CLEARSLICE_UNROLL
      for (int block = 0; block < group_size; block += 4)
        load_columns(reinterpret_cast<const float*>(&removed_[block / width][voxel]) + block % width, width,
                     values + block);
      invert_haar<group_size>(values, values[0] * Floats(1.0F / group_size));
      const Floats factor = Floats::load(window_ + voxel) * Floats(weight);
      CLEARSLICE_UNROLL
      for (int block = 0; block < group_size; ++block) (values[block] * factor).store(&noisy_[block][voxel]);
    }
  }

  HWY_INLINE void add_block(const float* HWY_RESTRICT values, std::uint32_t* HWY_RESTRICT sums) const {
    const hn::RebindToUnsigned<FloatTag> words;
    CLEARSLICE_UNROLL
    for (int voxel = 0; voxel < block_voxel_count; voxel += width) {
      std::uint32_t* const first = sums + voxel_offsets_[voxel];
      const auto rounded = hn::BitCast(words, hn::NearestInt(hn::LoadU(floats, values + voxel)));
      const auto sum = hn::Add(load_voxels(words, first), rounded);
      shape == BlockShape::square ? hn::StoreU(sum, words, first) : store_quads(sum, words, first, row_stride_);
    }
  }

  alignas(64) GroupMatrix noisy_;
  alignas(64) GroupMatrix pilot_;
  Floats removed_[group_size / width][block_voxel_count];
  float window_[block_voxel_count];
  std::ptrdiff_t voxel_offsets_[block_voxel_count];
  const GroupStep& step_;
  std::ptrdiff_t row_stride_;
};
