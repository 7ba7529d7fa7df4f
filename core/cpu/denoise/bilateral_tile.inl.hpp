// The CPU bilateral kernel. It is included once for each instruction set, inside that set's namespace.
//
// The rows of a tile are processed in storage order. Each weight between two rows of the tile is computed once and
// added to the sums of both; rows outside the tile get no sums. Values and sums are kept in cache-sized ring buffers.

// Flushes denormals to zero in its scope. Tiny weights are denormal, which is up to 100 times slower on some CPUs.
class FlushDenormals {
#if HWY_ARCH_X86
 public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

// A `fixed_channel_count` of 0 takes the count from the job.
template <class Real, int fixed_channel_count, int guide_part_count>
class TileFilter {
 public:
  explicit TileFilter(const TileJob& job)
      : job_(job),
        scaling_(job.step.make_scaling<Real>()),
        size_(job.to_tile_axes(job.tile.size())),
        radius_(job.radius),
        halo_(round_up(radius_.x, Vector::vector_width)),
        padded_row_count_(size_.y + 2 * radius_.y),
        is_small_(is_small_tile()),
        pitch_(is_small_ ? round_up(size_.x, Vector::vector_width) + 2 * halo_ + Vector::vector_width
                         : round_up(size_.x + 2 * halo_ + Vector::width, 32) + 16),
        value_ring_size_(is_small_ ? count_padded_rows() : 2 * (radius_.z * padded_row_count_ + radius_.y) + 1),
        sum_ring_size_(is_small_ ? 1
                                 : std::min(radius_.z, size_.z - 1) * size_.y + std::min(radius_.y, size_.y - 1) + 1),
        memory_(allocate_zeroed<Real>(
            pitch_ * std::size_t(value_ring_size_ * count_value_planes() +
                                 (sum_ring_size_ + 3 + (job.is_staged ? batch_row_count : 0)) * count_sum_planes()))) {}

  void run() {
    if (is_small_) return filter_small_tile();
    int loaded_count = 0;
    for (int z = 0; z < size_.z; ++z) {
      for (int y = 0; y < size_.y; ++y) {
        job_.progress.throw_if_cancelled();
        for (; loaded_count <= get_padded_index(y + radius_.y, z + radius_.z); ++loaded_count) load_row(loaded_count);
        accumulate_row(y, z);
        write_results(y, z);
      }
    }
  }

 private:
  using Vector = Lanes<Real, fixed_channel_count == 1 ? 2 : 1>;               // as many vectors as fit in registers
  static constexpr int row_channel_count = std::max(fixed_channel_count, 1);  // copied by one call of read_row
  static constexpr int max_small_width = 48;
  static constexpr int max_small_row_count = 256;

  int count_channels() const { return fixed_channel_count > 0 ? fixed_channel_count : job_.step.channel_count; }
  int count_scaled_planes() const { return (1 + guide_part_count) * count_channels(); }
  int count_value_planes() const { return count_scaled_planes() + count_channels(); }  // scaled, then stored values
  int count_padded_rows() const { return padded_row_count_ * (size_.z + 2 * radius_.z); }
  bool is_small_tile() const {
    return fixed_channel_count > 0 && !job_.is_staged && count_padded_rows() <= max_small_row_count &&
           size_.x <= max_small_width && size_.y <= 2 * radius_.y + 2 && size_.z <= 2 * radius_.z + 2;
  }
  int count_sum_planes() const { return count_channels() + 1; }

  struct Neighbour {
    const Real* values;
    Real* sums;
    Real log_spatial;
  };

  // Row pointers address the tile's first column, which is preceded by `halo_` elements.
  Real* get_row(int plane) const { return memory_.get() + std::int64_t{plane} * pitch_ + halo_; }
  Real* get_sum_row(int slot) const {
    return get_row(value_ring_size_ * count_value_planes() + slot * count_sum_planes());
  }
  int get_padded_index(int y, int z) const { return (z + radius_.z) * padded_row_count_ + y + radius_.y; }
  Real* get_values(int y, int z) const {
    return get_row(get_padded_index(y, z) % value_ring_size_ * count_value_planes());
  }
  Real* get_sums(int y, int z) const { return get_sum_row((z * size_.y + y) % sum_ring_size_); }
  Real* get_centre_sums() const { return get_sum_row(sum_ring_size_); }
  Real* get_result_row() const { return get_sum_row(sum_ring_size_ + 1); }
  Real* get_stage_sums(int row) const { return get_sum_row(sum_ring_size_ + 3 + row); }
  glm::ivec3 to_volume_index(int x, int y, int z) const { return job_.tile.begin + job_.to_tile_axes({x, y, z}); }

  void load_row(int padded_index) {
    const int y = padded_index % padded_row_count_ - radius_.y;
    const int z = padded_index / padded_row_count_ - radius_.z;
    Real* const first = get_values(y, z) - radius_.x;
    const int count = size_.x + 2 * radius_.x;
    read_scaled_row(job_.step.in, to_volume_index(-radius_.x, y, z), count, first + count_scaled_planes() * pitch_,
                    first);
    Real* const guide = first + count_channels() * pitch_;
    if (guide_part_count == 1) read_scaled_row(job_.step.guide, to_volume_index(-radius_.x, y, z), count, guide, guide);
    if constexpr (guide_part_count == 2) read_split_guide(to_volume_index(-radius_.x, y, z), count, guide);
  }

  void read_split_guide(glm::ivec3 first, int count, float* parts) const {
    double* const stored = double_row_.get();
    read_row<1>(job_.step.guide, first, job_.axis, count, stored, pitch_);
    if (!is_small_) prefetch_next_row(job_.step.guide, first, job_.axis, count);
    const Scaling<double> scaling = job_.step.make_scaling<double>();
    const std::int64_t length = round_up(count, Vector::vector_width);
    float* const remainders = parts + pitch_;
    CLEARSLICE_NO_OVERLAP
    for (std::int64_t x = 0; x < length; ++x) {
      const auto [leading, remainder] = split_guide_value(scaling, stored[x]);
      parts[x] = Scaling<float>::clamp_to_sentinel(leading);
      remainders[x] = Scaling<float>::clamp_to_sentinel(remainder);
    }
  }

  void read_scaled_row(const Region& region, glm::ivec3 first, int count, Real* stored, Real* scaled) const {
    for (int c = 0; c < count_channels(); c += row_channel_count)
      read_row<row_channel_count>(region.select_channel(c), first, job_.axis, count, stored + c * pitch_, pitch_);
    if (!is_small_) prefetch_next_row(region, first, job_.axis, count);
    const Scaling<Real> scaling = scaling_;
    const std::int64_t length = round_up(count, Vector::vector_width);
    for (int c = 0; c < count_channels(); ++c, stored += pitch_, scaled += pitch_) {
      CLEARSLICE_NO_OVERLAP
      for (std::int64_t x = 0; x < length; ++x) scaled[x] = scaling.scale_value(stored[x]);
    }
  }

  bool contains_row(int y, int z) const { return y >= 0 && y < size_.y && z >= 0 && z < size_.z; }

  // Adds the taps between row (y, z) and the later rows of the tile to the sums of both.
  void accumulate_inner_rows(int y, int z) {
    std::array<const WindowRow*, batch_row_count> rows;
    std::array<Neighbour, batch_row_count> neighbours;
    int count = 0;
    const auto accumulate_batch = [&] {
      const int row_count = count;
      // `rows` is sorted widest first, so the rows that contain dx are a prefix. The centre row uses only dx > 0.
      for (int distance = 0; count > 0; ++distance) {
        while (count > 0 && rows[count - 1]->half_width < distance) --count;
        for (int dx = distance; dx >= -distance; dx -= std::max(1, 2 * distance)) {
          std::array<Neighbour, batch_row_count> active;
          int size = 0;
          for (int i = 0; i < count; ++i) {
            if (dx <= 0 && rows[i]->dy == 0 && rows[i]->dz == 0) continue;
            active[size++] = {neighbours[i].values, job_.is_staged ? get_stage_sums(i) : neighbours[i].sums,
                              static_cast<Real>(rows[i]->get_log_weight(dx))};
          }
          if (size > 0) accumulate_taps<true>(get_values(y, z), std::span(active).first(size), dx);
        }
      }
      if (!job_.is_staged) return;
      move_sums(get_centre_sums(), get_sums(y, z));
      for (int i = 0; i < row_count; ++i) move_sums(get_stage_sums(i), neighbours[i].sums);
    };
    for (const WindowRow& offset : job_.rows) {
      if (!contains_row(y + offset.dy, z + offset.dz) || offset.dz < 0 || (offset.dz == 0 && offset.dy < 0)) continue;
      rows[count] = &offset;
      neighbours[count++] = {get_values(y + offset.dy, z + offset.dz), get_sums(y + offset.dy, z + offset.dz)};
      if (count == batch_row_count) accumulate_batch();
    }
    accumulate_batch();
  }

  // Adds the taps in rows outside the tile to the sums of row (y, z). They are most of the taps of a thin tile.
  void accumulate_outer_rows(int y, int z) {
    constexpr int max_tap_count = fixed_channel_count > 0 ? 64 : batch_row_count;
    std::array<Neighbour, max_tap_count> taps;
    std::size_t count = 0;
    const auto accumulate_batch = [&] {
      accumulate_taps<false>(get_values(y, z), std::span(taps).first(std::exchange(count, 0)), 0);
      if (job_.is_staged) move_sums(get_centre_sums(), get_sums(y, z));
    };
    for (const WindowRow& offset : job_.rows) {
      if (contains_row(y + offset.dy, z + offset.dz)) continue;
      const Real* const values = get_values(y + offset.dy, z + offset.dz);
      for (int dx = -offset.half_width; dx <= offset.half_width; ++dx) {
        taps[count++] = {values + dx, nullptr, static_cast<Real>(offset.get_log_weight(dx))};
        if (count == taps.size()) accumulate_batch();
      }
    }
    if (count > 0) accumulate_batch();
  }

  void accumulate_row(int y, int z) {
    [[maybe_unused]] const FlushDenormals flush;
    accumulate_inner_rows(y, z);
    accumulate_outer_rows(y, z);
  }

  // In a short row, pairing wastes most lanes, and listing the taps takes as long as adding them. So all rows are
  // loaded first, and share one list of unpaired taps.
  void filter_small_tile() {
    job_.progress.throw_if_cancelled();
    prefetch_box(job_.step.in, job_.tile.expand_by(job_.to_tile_axes(radius_)));
    std::array<bool, max_small_row_count> is_needed{};
    std::vector<Neighbour> taps;
    taps.reserve(job_.rows.size() * (2 * radius_.x + 1));
    for (const WindowRow& offset : job_.rows) {
      for (int z = 0; z < size_.z; ++z)
        std::fill_n(&is_needed[get_padded_index(offset.dy, z + offset.dz)], size_.y, true);
      const Real* const values = get_values(offset.dy, offset.dz);
      for (int dx = -offset.half_width; dx <= offset.half_width; ++dx) {
        if (dx != 0 || offset.dy != 0 || offset.dz != 0)
          taps.push_back({values + dx, nullptr, static_cast<Real>(offset.get_log_weight(dx))});
      }
    }
    for (int index = 0; index < value_ring_size_; ++index) {
      if (is_needed[index]) load_row(index);
    }
    const auto accumulate_row_at = [&](const Real* row) HWY_ATTR {
      [[maybe_unused]] const FlushDenormals flush;
      accumulate_taps<false>(row, taps, 0, row - get_values(0, 0));
    };
    for (int z = 0; z < size_.z; ++z) {
      for (int y = 0; y < size_.y; ++y) {
        accumulate_row_at(get_values(y, z));
        write_results(y, z);
      }
    }
  }

  void move_sums(Real* source, Real* destination) const {
    const std::int64_t length = round_up(size_.x, Vector::vector_width);
    for (int plane = 0; plane < count_sum_planes(); ++plane, source += pitch_, destination += pitch_) {
      CLEARSLICE_NO_OVERLAP
      for (std::int64_t x = 0; x < length; ++x) destination[x] += std::exchange(source[x], 0);
    }
  }

  // Covers every column where the centre or its neighbour is in the tile. `x` is the neighbours' column, so that their
  // loads and stores are aligned, and only the less frequent ones of the centre are unaligned. `shift` is added to the
  // neighbours' addresses.
  template <bool is_paired>
  HWY_NOINLINE HWY_FLATTEN void accumulate_taps(const Real* centre_row, std::span<const Neighbour> neighbours, int dx,
                                                std::int64_t shift = 0) {
    const std::int64_t pitch = pitch_;
    const int channel_count = count_channels();
    centre_row -= dx + shift;
    Real* const centre_sum_row = get_centre_sums() - dx - shift;
    const std::int64_t end = shift + size_.x + std::max(dx, 0);
    for (std::int64_t x = shift - round_up(std::max(-dx, 0), Vector::vector_width); x < end; x += Vector::width) {
      if constexpr (fixed_channel_count > 0) {
        if (Vector::width > Vector::vector_width && x + Vector::vector_width >= end)
          return accumulate_by_neighbour<is_paired, Lanes<Real, 1>>(centre_row, centre_sum_row, neighbours, x, pitch);
        accumulate_by_neighbour<is_paired, Vector>(centre_row, centre_sum_row, neighbours, x, pitch);
      } else {
        accumulate_by_channel<is_paired>(centre_row, centre_sum_row, neighbours, x, pitch, channel_count);
      }
    }
  }

  // Keeps all channels of the centre in registers.
  template <bool is_paired, class Part>
  HWY_INLINE static void accumulate_by_neighbour(const Real* centre_row, Real* centre_sum_row,
                                                 std::span<const Neighbour> neighbours, std::int64_t x,
                                                 std::int64_t pitch) {
    using PartTap = Tap<fixed_channel_count, guide_part_count, Part>;
    Part centre_sums[fixed_channel_count + 1];
    load_planes(centre_sum_row + x, pitch, centre_sums);
    Part centre[PartTap::plane_count];
    load_planes(centre_row + x, pitch, centre);
    for (const Neighbour& neighbour : neighbours) {
      Part other[PartTap::plane_count];
      load_planes(neighbour.values + x, pitch, other);
      const PartTap tap(centre, other, Part(neighbour.log_spatial));
      const Part weight = approximate_exp2<Real>(tap.log_weight);
      tap.add_to_centre(weight, centre_sums);
      if constexpr (!is_paired) continue;
      Part other_sums[fixed_channel_count + 1];
      load_planes(neighbour.sums + x, pitch, other_sums);
      tap.add_to_neighbour(weight, other_sums);
      store_planes(other_sums, neighbour.sums + x, pitch);
    }
    store_planes(centre_sums, centre_sum_row + x, pitch);
  }

  // Keeps the weights of all neighbours in registers, and passes over the channels twice.
  template <bool is_paired>
  HWY_INLINE static void accumulate_by_channel(const Real* centre_row, Real* centre_sum_row,
                                               std::span<const Neighbour> neighbours, std::int64_t x,
                                               std::int64_t pitch, int channel_count) {
    Vector weights[batch_row_count]{};
    const auto for_each_neighbour = [&](auto visit) HWY_ATTR {
      CLEARSLICE_UNROLL
      for (std::size_t i = 0; i < batch_row_count; ++i) {
        if (i < neighbours.size()) visit(neighbours[i], weights[i]);
      }
    };
    for_each_neighbour([&](const Neighbour& neighbour, Vector& weight)
                           HWY_ATTR { weight = Vector(neighbour.log_spatial); });
    for (int c = 0; c < channel_count; ++c) {
      const std::int64_t offset = (guide_part_count * channel_count + c) * pitch + x;
      const Vector centre = Vector::load(centre_row + offset);
      for_each_neighbour([&](const Neighbour& neighbour, Vector& weight) HWY_ATTR {
        weight = apply_range_term(weight, Vector::load(neighbour.values + offset) - centre);
      });
    }
    const std::int64_t weight_offset = channel_count * pitch + x;
    Vector weight_sum = Vector::load(centre_sum_row + weight_offset);
    for_each_neighbour([&](const Neighbour& neighbour, Vector& weight) HWY_ATTR {
      weight = approximate_exp2<Real>(weight);
      weight_sum = weight_sum + weight;
      if (is_paired) (Vector::load(neighbour.sums + weight_offset) + weight).store(neighbour.sums + weight_offset);
    });
    weight_sum.store(centre_sum_row + weight_offset);
    for (std::int64_t offset = x; offset < weight_offset; offset += pitch) {
      const Vector centre = Vector::load(centre_row + offset);
      Vector sum = Vector::load(centre_sum_row + offset);
      for_each_neighbour([&](const Neighbour& neighbour, const Vector& weight) HWY_ATTR {
        const Vector difference = Vector::load(neighbour.values + offset) - centre;
        sum = mul_add(weight, difference, sum);
        if (is_paired)
          neg_mul_add(weight, difference, Vector::load(neighbour.sums + offset)).store(neighbour.sums + offset);
      });
      sum.store(centre_sum_row + offset);
    }
  }

  template <class Part, int count>
  HWY_INLINE static void load_planes(const Real* source, std::int64_t pitch, Part (&destination)[count]) {
    CLEARSLICE_UNROLL
    for (int plane = 0; plane < count; ++plane) destination[plane] = Part::load(source + plane * pitch);
  }

  template <class Part, int count>
  HWY_INLINE static void store_planes(const Part (&source)[count], Real* destination, std::int64_t pitch) {
    CLEARSLICE_UNROLL
    for (int plane = 0; plane < count; ++plane) source[plane].store(destination + plane * pitch);
  }

  // Also resets the sums to zero for the row that reuses the ring slot. Sums in the halo are never read.
  HWY_NOINLINE HWY_FLATTEN void write_results(int y, int z) {
    const int channel_count = count_channels();
    const int plane_count = count_scaled_planes();
    Real* const result = get_result_row();
    const Real* const centre = get_values(y, z);
    Real* const neighbour_sums = get_sums(y, z);
    Real* const centre_sums = get_centre_sums();
    const Scaling<Real> scaling = scaling_;
    const std::int64_t pitch = pitch_;
    const std::int64_t length = round_up(size_.x, Vector::vector_width);
    const auto take_sum = [&](int plane, std::int64_t x) HWY_ATTR {
      return std::exchange(centre_sums[plane * pitch + x], 0) + std::exchange(neighbour_sums[plane * pitch + x], 0);
    };
    const auto compute_inverse_weight = [&](Real max_magnitude, std::int64_t x) HWY_ATTR {
      // 0 for an invalid voxel, otherwise 1. A comparison would compile to a branch and prevent vectorisation.
      const Real validity = clearslice::minimum(FloatFormat<Real>::invalid_sentinel - max_magnitude, Real{1});
      return validity / (take_sum(channel_count, x) + 1);
    };
    const auto store_result = [&](int c, std::int64_t x, Real inverse_weight) HWY_ATTR {
      result[c * pitch + x] =
          scaling.compute_result(centre[(plane_count + c) * pitch + x], take_sum(c, x), inverse_weight);
    };
    const auto for_each_column = [&](auto visit) HWY_ATTR {
      CLEARSLICE_NO_OVERLAP
      for (std::int64_t x = 0; x < length; ++x) visit(x);
    };
    if constexpr (fixed_channel_count > 0) {
      for_each_column([&](std::int64_t x) HWY_ATTR {
        Real max_magnitude = 0;
        CLEARSLICE_UNROLL
        for (int c = 0; c < fixed_channel_count; ++c)
          max_magnitude = clearslice::maximum(std::abs(centre[c * pitch + x]), max_magnitude);
        const Real inverse_weight = compute_inverse_weight(max_magnitude, x);
        CLEARSLICE_UNROLL
        for (int c = 0; c < fixed_channel_count; ++c) store_result(c, x, inverse_weight);
      });
    } else {
      // Only an innermost loop over the columns vectorises. `scratch` holds the magnitudes, and then the weights.
      Real* const scratch = result + channel_count * pitch;
      std::fill_n(scratch, length, Real{0});
      for (int c = 0; c < channel_count; ++c)
        for_each_column([&](std::int64_t x) HWY_ATTR {
          scratch[x] = clearslice::maximum(std::abs(centre[c * pitch + x]), scratch[x]);
        });
      for_each_column([&](std::int64_t x) HWY_ATTR { scratch[x] = compute_inverse_weight(scratch[x], x); });
      for (int c = 0; c < channel_count; ++c)
        for_each_column([&](std::int64_t x) HWY_ATTR { store_result(c, x, scratch[x]); });
    }
    for (int c = 0; c < channel_count; c += row_channel_count) {
      write_row<row_channel_count>(job_.step.out.select_channel(c), to_volume_index(0, y, z), job_.axis, size_.x,
                                   result + c * pitch_, pitch_);
    }
    prefetch_next_row(job_.step.out, to_volume_index(0, y, z), job_.axis, size_.x);
  }

  const TileJob& job_;
  Scaling<Real> scaling_;
  glm::ivec3 size_;  // this and the members below use the tile's axes, in which rows are parallel to x
  glm::ivec3 radius_;
  int halo_;
  int padded_row_count_;
  bool is_small_;  // see filter_small_tile
  int pitch_;
  int value_ring_size_;
  int sum_ring_size_;
  hwy::AlignedFreeUniquePtr<Real[]> memory_;
  hwy::AlignedFreeUniquePtr<double[]> double_row_ = guide_part_count == 2 ? allocate_zeroed<double>(pitch_) : nullptr;
};
