// Interpolates voxels at a vector of points. Highway includes this file once per instruction set.
#if defined(CLEARSLICE_RENDER_READER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEARSLICE_RENDER_READER_INL
#undef CLEARSLICE_RENDER_READER_INL
#else
#define CLEARSLICE_RENDER_READER_INL
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/cpu/render/lanes.inl.hpp"
#include "core/render/gradient.hpp"
#include "core/render/interpolate.hpp"
#include "core/render/pane_job.hpp"

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE::rendering {

// Replaces padding with NaN.
inline Floats mask_padding(const Floats& stored, const Padding& padding) {
  if (!padding.is_set()) [[likely]]
    return stored;
  return select_lanes(stored >= static_cast<float>(padding.min) && stored <= static_cast<float>(padding.max),
                      Floats(not_a_number), stored);
}

// A gather loads 32 bits per lane, and takes the same time however many of those bits are used.
enum class GatherMode {
  floats,
  aligned,  // the aligned word that contains an 8-bit or 16-bit sample; up to 2^32 samples
  pairs,    // the word that starts at a sample and contains its x neighbour; up to 2^31 bytes
};

// The SIMD Grid of one channel. Offsets are in samples, modulo 2^32.
template <GatherMode Mode>
class LaneGrid {
 public:
  using Offset = Ints;

  LaneGrid(const VolumeView& voxels, int channel)
      : last_(voxels.size - 1),
        strides_(voxels.channel_count, voxels.get_offset({0, 1, 0}), voxels.get_offset({0, 0, 1})),
        sample_bytes_(static_cast<int>(get_type_size(voxels.encoding.type))),
        last_word_(static_cast<int>(voxels.get_byte_size() - 4)),
        padding_(voxels.encoding.padding) {
    const auto misalignment =
        Mode == GatherMode::pairs ? 0 : static_cast<int>(std::bit_cast<std::uintptr_t>(voxels.data) % 4);
    words_ = reinterpret_cast<const std::int32_t*>(voxels.data - misalignment);
    first_ = channel + misalignment / sample_bytes_;
    const bool is_signed = voxels.encoding.type == VoxelType::int8 || voxels.encoding.type == VoxelType::int16;
    mask_ = is_signed || sample_bytes_ == 4 ? -1 : (1 << 8 * sample_bytes_) - 1;
  }

  Ints get_offset(int axis, const Floats& index) const {
    const auto integer_index = hn::Min(truncate_to_int(clamp(index, 0, 2e9f)), broadcast(last_[axis]));
    return {hn::MulAdd(integer_index, broadcast(strides_[axis]), broadcast(axis == 0 ? first_ : 0))};
  }

  Floats load(const Ints& sample) const {
    if constexpr (Mode == GatherMode::floats)
      return mask_padding(hn::BitCast(FloatTag(), hn::GatherIndex(IntTag(), words_, sample.v)), padding_);
    const hn::RebindToUnsigned<IntTag> tag;
    const auto word = hn::BitCast(IntTag(), hn::ShiftRightSame(hn::BitCast(tag, sample.v), 3 - sample_bytes_));
    return extract_sample(hn::GatherIndex(IntTag(), words_, word), hn::And(to_byte_offset(sample), broadcast(3)));
  }

  void prefetch(const Point<Floats>& position) const {
    const Ints sample = get_offset(0, position.x) + get_offset(1, position.y) + get_offset(2, position.z);
    for (const std::uint32_t lane_offset : std::bit_cast<std::array<std::uint32_t, lanes>>(sample)) {
      hwy::Prefetch(reinterpret_cast<const std::byte*>(words_) + std::size_t{lane_offset} * sample_bytes_);
    }
  }

  void load_pair(const Ints& first, const Ints& second, Floats (&values)[2]) const
    requires(Mode == GatherMode::pairs)
  {
    const auto begin = hn::Min(to_byte_offset(first), broadcast(last_word_));
    const auto word = hn::GatherOffset(IntTag(), words_, begin);
    values[0] = extract_sample(word, hn::Sub(to_byte_offset(first), begin));
    values[1] = extract_sample(word, hn::Sub(to_byte_offset(second), begin));
  }

 private:
  using Vector = hn::Vec<IntTag>;

  static Vector broadcast(int value) { return hn::Set(IntTag(), value); }
  Vector to_byte_offset(const Ints& sample) const { return hn::Shl(sample.v, broadcast(sample_bytes_ - 1)); }
  Floats extract_sample(Vector word, Vector byte) const {
    const auto left_aligned = hn::Shl(word, hn::ShiftLeft<3>(hn::Sub(broadcast(4 - sample_bytes_), byte)));
    return mask_padding(
        hn::ConvertTo(FloatTag(), hn::And(hn::Shr(left_aligned, broadcast(32 - 8 * sample_bytes_)), broadcast(mask_))),
        padding_);
  }

  glm::ivec3 last_;
  glm::ivec3 strides_;
  int sample_bytes_;
  int last_word_;
  Padding padding_;
  const std::int32_t* words_;
  int first_;
  int mask_;
};

// A Grid of levels for any voxel type and volume size. Voxels are mapped to levels in double and interpolated in float.
class WideGrid {
 public:
  struct Offset {
    std::array<std::int64_t, lanes> samples;

    Offset operator+(Offset other) const {
      for (int i = 0; i < lanes; ++i) other.samples[i] += samples[i];
      return other;
    }
  };

  WideGrid(const VolumeView& voxels, const LevelMapping& level, int volume_index)
      : grid_(voxels, level.channel), bias_(level.bias[volume_index]), gain_(level.gain[volume_index]) {}

  Offset get_offset(int axis, const Floats& index) const {
    const auto integer_index = hn::Min(truncate_to_int(clamp(index, 0, 2e9f)), hn::Set(IntTag(), grid_.last[axis]));
    const auto indices = std::bit_cast<std::array<std::int32_t, lanes>>(integer_index);
    Offset result{};
    for (int i = 0; i < lanes; ++i) result.samples[i] = indices[i] * grid_.strides[axis];
    return result;
  }

  HWY_NOINLINE Floats load(const Offset& position) const {
    std::array<float, lanes> levels{};
    visit_type(grid_.type, [&]<class T>(T) {
      for (int i = 0; i < lanes; ++i) {
        const auto stored = static_cast<double>(reinterpret_cast<const T*>(grid_.data)[position.samples[i]]);
        levels[i] = grid_.padding.contains(stored)
                        ? not_a_number
                        : static_cast<float>(std::clamp((stored - bias_) * gain_, -1e30, 1e30));
      }
    });
    return rendering::load(levels.data());
  }

 private:
  VoxelGrid<float> grid_;
  double bias_;
  double gain_;
};

// Reads one level of the source or the result with the fastest Grid that supports its type and size.
class LevelReader {
 public:
  LevelReader(const VolumeView& voxels, const LevelMapping& level, int volume_index, Interpolation mode)
      : level_(level),
        volume_index_(volume_index),
        mode_(mode),
        floats_(voxels, level.channel),
        aligned_(voxels, level.channel),
        pairs_(voxels, level.channel),
        wide_(voxels, level, volume_index) {
    constexpr std::int64_t max_int32 = std::numeric_limits<std::int32_t>::max();
    const bool is_small_integer = is_integer(voxels.encoding.type);
    if (!is_exact_in_float(voxels.encoding.type) ||
        voxels.get_sample_count() > (is_small_integer ? 2 * max_int32 - 2 : max_int32))
      return;
    switch (mode) {
      case Interpolation::nearest: read_ = select_gather<Interpolation::nearest>(is_small_integer); break;
      case Interpolation::linear: read_ = select_gather<Interpolation::linear>(is_small_integer); break;
      case Interpolation::cubic: read_ = select_gather<Interpolation::cubic>(is_small_integer); break;
    }
    if (mode != Interpolation::linear) return;
    read_differences_ =
        is_small_integer ? gather_differences<&LevelReader::aligned_> : gather_differences<&LevelReader::floats_>;
    if ((voxels.channel_count + 1) * get_type_size(voxels.encoding.type) <= 4 && voxels.get_byte_size() >= 4 &&
        voxels.get_byte_size() <= max_int32) {
      read_ = gather_level<Interpolation::linear, &LevelReader::pairs_>;
      read_differences_ = gather_differences<&LevelReader::pairs_>;
    }
  }

  Floats operator()(const Point<Floats>& position) const { return read_(*this, position); }
  // Returns NaN if the Grid or the interpolation has no fast form.
  Point<Floats> read_differences(const Point<Floats>& position) const {
    return read_differences_ ? read_differences_(*this, position) : Point<Floats>{not_a_number, 0.0f, 0.0f};
  }
  void prefetch(const Point<Floats>& position) const {
    aligned_.prefetch(position);
    if (mode_ != Interpolation::nearest) aligned_.prefetch({position.x, position.y + 1.0f, position.z + 1.0f});
  }

 private:
  using Read = Floats (*)(const LevelReader&, const Point<Floats>&);

  template <Interpolation Mode>
  static Read select_gather(bool is_small_integer) {
    return is_small_integer ? gather_level<Mode, &LevelReader::aligned_> : gather_level<Mode, &LevelReader::floats_>;
  }

  template <Interpolation Mode, auto Grid>
  HWY_FLATTEN static Floats gather_level(const LevelReader& self, const Point<Floats>& position) {
    return (interpolate<Mode>(self.*Grid, position) - self.level_.float_bias[self.volume_index_]) *
           self.level_.float_gain[self.volume_index_];
  }

  template <auto Grid>
  HWY_FLATTEN static Point<Floats> gather_differences(const LevelReader& self, const Point<Floats>& position) {
    const Point<Floats> stored = interpolate_differences(self.*Grid, position);
    const float gain = self.level_.float_gain[self.volume_index_];
    return {stored.x * gain, stored.y * gain, stored.z * gain};
  }

  HWY_FLATTEN static Floats read_wide(const LevelReader& self, const Point<Floats>& position) {
    return interpolate(self.mode_, self.wide_, position);
  }

  LevelMapping level_;
  int volume_index_;
  Interpolation mode_;
  LaneGrid<GatherMode::floats> floats_;
  LaneGrid<GatherMode::aligned> aligned_;
  LaneGrid<GatherMode::pairs> pairs_;
  WideGrid wide_;
  Read read_ = read_wide;
  Point<Floats> (*read_differences_)(const LevelReader&, const Point<Floats>&) = nullptr;
};

}  // namespace clearslice::cpu::HWY_NAMESPACE::rendering
HWY_AFTER_NAMESPACE();

#endif
