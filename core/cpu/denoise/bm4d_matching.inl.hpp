// Block matching. It is included once for each instruction set, inside that set's namespace.

// Writes the key of each candidate for the block at `reference`. `run_offsets` are relative to that block.
template <BlockShape shape>
void compute_keys(const float* reference, glm::ivec3 strides, const int* run_offsets, const float* bias,
                  std::int32_t* HWY_RESTRICT keys) {
  constexpr int batch_size = 8;  // vectors that share each broadcast of a reference voxel
  constexpr glm::ivec3 size = get_block_size(shape);
  for (int first = 0; first < candidate_count; first += batch_size * width) {
    const float* candidates[batch_size];
    hn::Vec<FloatTag> sums[batch_size];
    CLEARSLICE_UNROLL
    for (int i = 0; i < batch_size; ++i) {
      const int candidate = first + i * width;
      candidates[i] = reference + run_offsets[candidate / run_length] + candidate % run_length;
      sums[i] = hn::LoadU(floats, bias + candidate);
    }
    for (int z = 0; z < size.z; ++z) {
      std::ptrdiff_t row = z * strides.z;
      for (int y = 0; y < size.y; ++y, row += strides.y) {
        CLEARSLICE_UNROLL
        for (int x = 0; x < size.x; ++x) {
          const auto value = hn::Set(floats, reference[row + x]);
          CLEARSLICE_UNROLL
          for (int i = 0; i < batch_size; ++i) {
            const auto difference = hn::Sub(value, hn::LoadU(floats, candidates[i] + row + x));
            sums[i] = hn::MulAdd(difference, difference, sums[i]);
          }
        }
      }
    }
    CLEARSLICE_UNROLL
    for (int i = 0; i < batch_size; ++i) {
      const auto key = hn::OrAnd(hn::Iota(integers, first + i * width), hn::BitCast(integers, sums[i]),
                                 hn::Set(integers, key_distance_mask));
      hn::StoreU(key, integers, keys + first + i * width);
    }
  }
}

// Sorts `count` distinct keys by counting the smaller ones, which needs no branch. `keys` must be readable up
// to the next multiple of 4 vectors.
inline void sort_by_rank(const std::int32_t* HWY_RESTRICT keys, int count, std::int32_t* HWY_RESTRICT sorted) {
  constexpr int batch_size = 4;
  for (int first = 0; first < count; first += batch_size * width) {
    hn::Vec<IntegerTag> values[batch_size], ranks[batch_size];
    CLEARSLICE_UNROLL
    for (int i = 0; i < batch_size; ++i) {
      values[i] = hn::LoadU(integers, keys + first + i * width);
      ranks[i] = hn::Zero(integers);
    }
    for (int other = 0; other < count; ++other) {
      const auto key = hn::Set(integers, keys[other]);
      CLEARSLICE_UNROLL
      for (int i = 0; i < batch_size; ++i)
        ranks[i] = hn::Sub(ranks[i], hn::VecFromMask(integers, hn::Lt(key, values[i])));
    }
    std::int32_t positions[batch_size * width];
    CLEARSLICE_UNROLL
    for (int i = 0; i < batch_size; ++i) hn::StoreU(ranks[i], integers, positions + i * width);
    for (int i = 0; i < std::min(batch_size * width, count - first); ++i) sorted[positions[i]] = keys[first + i];
  }
}

// Writes the `group_size` smallest of candidate_count `keys` to the start of `best`, in ascending order.
template <int group_size>
void select_best(const std::int32_t* HWY_RESTRICT keys, std::int32_t* HWY_RESTRICT best) {
  // The minima of disjoint subsets give an upper bound that few other keys are below.
  constexpr int subset_count = 2 * group_size;
  std::int32_t selected[candidate_count + 4 * width];
  for (int subset = 0; subset < subset_count; subset += width) {
    auto minima = hn::LoadU(integers, keys + subset);
    CLEARSLICE_UNROLL
    for (int i = subset_count; i < candidate_count; i += subset_count)
      minima = hn::Min(minima, hn::LoadU(integers, keys + subset + i));
    hn::StoreU(minima, integers, selected + subset);
  }
  sort_by_rank(selected, subset_count, best);
  const auto bound = hn::Set(integers, best[group_size - 1]);
  int count = 0;
  for (int i = 0; i < candidate_count; i += width) {
    const auto values = hn::LoadU(integers, keys + i);
    count += static_cast<int>(hn::CompressStore(values, hn::Le(values, bound), integers, selected + count));
  }
  sort_by_rank(selected, count, best);
}
