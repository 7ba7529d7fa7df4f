// The CPU kernel of the guide blur. It is included once for each instruction set, inside that set's namespace.

// out[x] = sum over i of weights[i] * rows(i)[x]
template <class Real, class Rows>
HWY_FLATTEN void sum_weighted_rows(const std::vector<Real>& weights, Rows rows, int count, Real* out) {
  using Vector = Lanes<Real, 4>;
  for (int x = 0; x < count; x += Vector::width) {
    Vector sum(0);
    for (std::size_t i = 0; i < weights.size(); ++i) sum = mul_add(Vector(weights[i]), Vector::load(rows(i) + x), sum);
    sum.store(out + x);
  }
}

// Blurs across rows. Each of the `ring_count` ring buffers holds the rows that its next output row depends on.
template <class Real>
class RowRingBuffers {
 public:
  RowRingBuffers(const std::vector<double>& weights, int ring_count, int length)
      : weights_(weights.begin(), weights.end()),
        rows_(weights.size()),
        length_(length),
        memory_(allocate_zeroed<Real>(weights.size() * ring_count * length)) {}

  Real* get_row(int ring, int index) const { return &memory_[(ring * rows_.size() + index % rows_.size()) * length_]; }

  // Writes to `out` the weighted sum of the rows of `ring` that start at index `first`.
  void blur_ring(int ring, int first, Real* out) {
    for (int i = 0; i < std::ssize(rows_); ++i) rows_[i] = get_row(ring, first + i);
    sum_weighted_rows(weights_, [rows = rows_.data()](std::size_t i) { return rows[i]; }, length_, out);
  }

 private:
  std::vector<Real> weights_;
  std::vector<const Real*> rows_;
  int length_;
  hwy::AlignedFreeUniquePtr<Real[]> memory_;
};

// Masks the input rows and normalises the output rows of a blur over data with invalid voxels.
template <class Real, int channel_count>
class ValidityMask {
 public:
  ValidityMask(const BlurStep& step, int axis, int pitch)
      : step_(step), axis_(axis), pitch_(pitch), memory_(allocate_zeroed<Real>(2 * pitch)) {}

  void mask_rows(glm::ivec3 first, int count, Real* rows) {
    if (step_.input == BlurStep::Input::values) return;
    const Real* const invalid = read_invalid_mask(first, count);
    const bool as_presence = step_.input == BlurStep::Input::validity_mask;
    for (Real* row = rows; row != rows + channel_count * pitch_; row += pitch_) {
      CLEARSLICE_NO_OVERLAP
      for (int x = 0; x < pitch_; ++x) {
        const Real value = row[x];
        row[x] = invalid[x] == 0 ? (as_presence ? 1 : value) : 0;
      }
    }
  }

  void normalise_rows(glm::ivec3 first, int count, Real* rows) {
    if (!step_.normalization_weights.voxels.data) return;
    const Real* const invalid = read_invalid_mask(first, count);
    read_row<1>(step_.normalization_weights, first, axis_, count, get_scratch_row(), pitch_);
    prefetch_next_row(step_.normalization_weights, first, axis_, count);
    const Real* const weights = get_scratch_row();
    for (Real* row = rows; row != rows + channel_count * pitch_; row += pitch_) {
      CLEARSLICE_NO_OVERLAP
      for (int x = 0; x < pitch_; ++x) row[x] = row[x] / weights[x] + invalid[x];
    }
  }

 private:
  Real* get_scratch_row() const { return &memory_[pitch_]; }

  // Returns a row that is NaN at invalid voxels and 0 elsewhere.
  const Real* read_invalid_mask(glm::ivec3 first, int count) {
    Real* const invalid = memory_.get();
    const Real* const values = get_scratch_row();
    std::fill_n(invalid, pitch_, Real{0});
    for (int c = 0; c < step_.joint_channels; ++c) {
      read_row<1>(step_.original.select_channel(c), first, axis_, count, get_scratch_row(), pitch_);
      CLEARSLICE_NO_OVERLAP
      for (int x = 0; x < pitch_; ++x) invalid[x] += 0 * values[x];
    }
    return invalid;
  }

  const BlurStep& step_;
  int axis_;
  int pitch_;
  hwy::AlignedFreeUniquePtr<Real[]> memory_;
};

// Each row is read once, and blurred along y, x and z while it is cached. The local x axis is the volume axis `axis`.
template <class Real, int channel_count>
void blur_rows(const BlurStep& step, const Box& tile, int axis) {
  const glm::ivec3 size = to_row_axes(axis, tile.size());
  const glm::ivec3 radius = to_row_axes(axis, step.get_radius());
  const int pitch = round_up(size.x + 2 * radius.x, Lanes<Real, 4>::width);
  const int length = channel_count * pitch;
  const std::vector<Real> along_x(step.weights[axis].begin(), step.weights[axis].end());
  RowRingBuffers<Real> along_y(step.weights[1 - axis], 1, length);
  RowRingBuffers<Real> along_z(step.weights[2], radius.z > 0 ? size.y : 1, length);
  const auto scratch = allocate_zeroed<Real>(length + 2 * radius.x);
  ValidityMask<Real, channel_count> validity(step, axis, pitch);

  for (int z = 0; z < size.z + 2 * radius.z; ++z) {
    for (int y = -2 * radius.y; y < size.y; ++y) {
      const glm::ivec3 first_read = tile.begin + to_row_axes(axis, {-radius.x, y + radius.y, z - radius.z});
      Real* const newest = along_y.get_row(0, y + 2 * radius.y);
      read_row<channel_count>(step.in, first_read, axis, size.x + 2 * radius.x, newest, pitch);
      prefetch_next_row(step.in, first_read, axis, size.x + 2 * radius.x);
      validity.mask_rows(first_read, size.x + 2 * radius.x, newest);
      if (y < 0) continue;
      along_y.blur_ring(0, y, scratch.get());
      Real* result = along_z.get_row(radius.z > 0 ? y : 0, z);
      sum_weighted_rows(along_x, [row = scratch.get()](std::size_t i) { return row + i; }, length, result);
      if (z < 2 * radius.z) continue;
      if (radius.z > 0) along_z.blur_ring(y, z - 2 * radius.z, result = scratch.get());
      const glm::ivec3 first = tile.begin + to_row_axes(axis, {0, y, z - 2 * radius.z});
      validity.normalise_rows(first, size.x, result);
      write_row<channel_count>(step.out, first, axis, size.x, result, pitch);
      prefetch_next_row(step.out, first, axis, size.x);
    }
  }
}
