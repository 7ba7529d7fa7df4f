#include "core/cpu/render/renderer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/cpu/render/brick_maxima.hpp"
#include "core/render/projection.hpp"
#include "core/render/render_job.hpp"

// Rendering is memory-bound, so one wide instruction set is sufficient.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/render/renderer.cpp"
#include <hwy/foreach_target.h>
#include <utility>

#include "core/cpu/render/aligned_sums.inl.hpp"
#include "core/cpu/render/sampler.inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE {
namespace rendering {
namespace {

// The inputs that all tiles of a job share.
struct Inputs {
  const RenderJob& job;
  std::array<VolumeView, 2> voxels;  // the source and the result
  std::vector<LevelMapping> levels;
  std::vector<LevelReader> readers;       // indexed by level, then by volume
  std::vector<LevelReader> brick_maxima;  // indexed by level
  std::optional<AlignedPlane> aligned;
  std::optional<glm::vec3> prefetch_offset;  // from a sample to the position to prefetch
};

// The first three values of each lane's row, in a table whose rows have four. Loading and transposing the rows takes a
// quarter of the instructions of three gathers.
inline Point<Floats> load_triples(const float* table, hn::Vec<IntTag> row_indices) {
  const FloatTag tag;
  const auto indices = std::bit_cast<std::array<std::uint32_t, lanes>>(row_indices);
  const auto load_rows = [&](int lane) HWY_ATTR {
    return hn::IfThenElse(hn::FirstN(tag, 4), hn::LoadDup128(tag, table + 4 * indices[lane]),
                          hn::LoadDup128(tag, table + 4 * indices[(lane + 4) % lanes]));
  };
  const hn::Vec<FloatTag> rows[] = {load_rows(0), load_rows(1), load_rows(2), load_rows(3)};
  const auto even_xy = hn::InterleaveLower(tag, rows[0], rows[2]);
  const auto odd_xy = hn::InterleaveLower(tag, rows[1], rows[3]);
  return {
      hn::InterleaveLower(tag, even_xy, odd_xy), hn::InterleaveUpper(tag, even_xy, odd_xy),
      hn::InterleaveLower(tag, hn::InterleaveUpper(tag, rows[0], rows[2]), hn::InterleaveUpper(tag, rows[1], rows[3]))};
}

class LaneSource {
 public:
  explicit LaneSource(const Inputs& inputs) : inputs_(inputs), job_(inputs.job) {}

  // Makes get_level ignore its position and return the levels in `sums` for the vector of cells starting at `cell`.
  void use_sums(const TileSums& sums, glm::ivec2 cell) {
    sums_ = &sums;
    first_sum_ = cell.y * sums.get_width() + cell.x;
  }

  Floats get_level(int volume_index, int index, const Point<Floats>& position) const {
    if (sums_) return load(sums_->get_levels(volume_index, index) + first_sum_);
    const LevelReader& reader = inputs_.readers[2 * index + volume_index];
    if (inputs_.prefetch_offset && index == 0) reader.prefetch(position.add_scaled(*inputs_.prefetch_offset, 1.0f));
    return job_.slice_positions.empty() ? reader(position)
                                        : reader({position.x, position.y, compute_slice_indices(position.z)});
  }
  Point<Floats> get_level_differences(int volume_index, const Point<Floats>& position) const {
    if (!job_.slice_positions.empty()) return {not_a_number, 0.0f, 0.0f};
    return inputs_.readers[volume_index].read_differences(position);
  }
  Floats get_brick_maximum(int index, const Point<Floats>& position) const {
    constexpr float scale = 1.0f / brick_side;
    return inputs_.brick_maxima[index](
        {position.x * scale - 0.5f, position.y * scale - 0.5f, position.z * scale - 0.5f});
  }
  glm::vec3 get_tint(int index) const { return job_.channels[index].tint; }
  Point<Floats> get_colour(const Floats& entry) const { return load_triples(&job_.table[0].x, truncate_to_int(entry)); }
  Floats get_opacity(const Floats& entry) const {
    return hn::GatherIndex(FloatTag(), &job_.table[0].w, hn::ShiftLeft<2>(truncate_to_int(entry)));
  }

 private:
  HWY_NOINLINE Floats compute_slice_indices(const Floats& z) const {
    auto values = std::bit_cast<std::array<float, lanes>>(z);
    const std::vector<float>& positions = job_.slice_positions;
    for (float& value : values)
      value = find_uneven_slice_index(positions.data(), static_cast<int>(positions.size()), value);
    return hn::LoadU(FloatTag(), values.data());
  }

  const Inputs& inputs_;
  const RenderJob& job_;
  const TileSums* sums_ = nullptr;
  int first_sum_ = 0;
};

// A vector of pixels. Each 32-bit word is one rgba8 pixel or half of an rgba16 pixel.
struct PackedPixels {
  std::array<std::int32_t, 2 * lanes> words;

  PackedPixels(const Colour<Floats>& colour, PixelFormat format) {
    const auto r = truncate_to_int(colour.rgb.x);
    const auto g = truncate_to_int(colour.rgb.y);
    const auto b = truncate_to_int(colour.rgb.z);
    const auto a = truncate_to_int(colour.alpha);
    if (format == PixelFormat::rgba8) {
      hn::StoreU(hn::Or(hn::Or3(r, hn::ShiftLeft<8>(g), hn::ShiftLeft<16>(b)), hn::ShiftLeft<24>(a)), IntTag(),
                 words.data());
    } else {
      hn::StoreInterleaved2(hn::Or(r, hn::ShiftLeft<16>(g)), hn::Or(b, hn::ShiftLeft<16>(a)), IntTag(), words.data());
    }
  }
};

// Writes the pixels of `count` cells starting at `first`, clipped to job.rect.
HWY_NOINLINE void fill_cells(const PaneJob& job, const RenderTarget& target, glm::ivec2 first, int count,
                             const PackedPixels& cells) {
  const std::size_t bytes = target.format == PixelFormat::rgba8 ? 4 : 8;
  for (int i = 0; i < count; ++i) {
    const Rect pixels = job.get_cell_pixels({first.x + i, first.y});
    for (std::int64_t y = pixels.begin.y; y < pixels.end.y; ++y) {
      for (int x = pixels.begin.x; x < pixels.end.x; ++x) {
        std::byte* const pixel = target.pixels + (y * target.size.x + x) * bytes;
        std::memcpy(pixel, &cells.words[i * bytes / 4], 4);
        if (bytes == 8) std::memcpy(pixel + 4, &cells.words[2 * i + 1], 4);
      }
    }
  }
}

// The components of the first pixel of each of `count` cells starting at `first`.
HWY_NOINLINE Colour<Floats> read_cells(const PaneJob& job, const RenderTarget& target, glm::ivec2 first, int count) {
  const auto get_pixel_index = [&](int i) {
    const glm::ivec2 pixel = job.get_cell_pixels({first.x + i, first.y}).begin;
    return std::int64_t{pixel.y} * target.size.x + pixel.x;
  };
  if (target.format == PixelFormat::rgba8 && job.cell_size == 1 && count == lanes) {
    const auto words = hn::LoadU(IntTag(), reinterpret_cast<const std::int32_t*>(target.pixels) + get_pixel_index(0));
    const auto extract_byte = [&](int shift) HWY_ATTR {
      return Floats(hn::ConvertTo(FloatTag(), hn::And(hn::ShiftRightSame(words, shift), hn::Set(IntTag(), 255))));
    };
    return {{extract_byte(0), extract_byte(8), extract_byte(16)}, extract_byte(24)};
  }
  std::array<std::array<float, lanes>, 4> components{};
  for (int i = 0; i < 4 * count; ++i) {
    const std::int64_t sample = 4 * get_pixel_index(i / 4) + i % 4;
    components[i % 4][i / 4] = target.format == PixelFormat::rgba8
                                   ? reinterpret_cast<const std::uint8_t*>(target.pixels)[sample]
                                   : reinterpret_cast<const std::uint16_t*>(target.pixels)[sample];
  }
  return {{load(components[0].data()), load(components[1].data()), load(components[2].data())},
          load(components[3].data())};
}

template <CellKind Kind>
HWY_NOINLINE HWY_FLATTEN void shade_tile(const PaneJob job, const Inputs& inputs, const TileSums* sums,
                                         const RenderTarget target, const Rect tile) {
  LaneSource source(inputs);
  const bool is_8_bit = target.format == PixelFormat::rgba8;
  const float max_value = is_8_bit ? 255 : 65535;
  for (int y = tile.begin.y; y < tile.end.y; ++y) {
    for (int x = tile.begin.x; x < tile.end.x; x += lanes) {
      if (Kind != CellKind::shaded && sums) source.use_sums(*sums, glm::ivec2(x, y) - tile.begin);
      const Floats columns = hn::Iota(FloatTag(), static_cast<float>(x));
      Colour<Floats> colour = compute_cell_colour<Kind>(job, source, columns, Floats(static_cast<float>(y)));
      if (job.blend != Blend::replace) {
        if (!is_any_set(colour.alpha > 0.0f)) continue;
        colour =
            blend_with_pixel(job, colour, read_cells(job, target, {x, y}, std::min(lanes, tile.end.x - x)), max_value);
      }
      const PackedPixels cells(composite_over_background(job, colour, max_value), target.format);
      if (is_8_bit && job.cell_size == 1 && x + lanes <= tile.end.x) {
        const std::int64_t pixel = std::int64_t{job.anchor.y + y} * target.size.x + job.anchor.x + x;
        std::memcpy(target.pixels + 4 * pixel, cells.words.data(), 4 * lanes);
      } else {
        fill_cells(job, target, {x, y}, std::min(lanes, tile.end.x - x), cells);
      }
    }
  }
}

void draw_tile(const Inputs& inputs, const RenderTarget& target, const Rect& tile) {
  const PaneJob& job = inputs.job.pane;
  const auto shade_cells = std::array{shade_tile<CellKind::projected>, shade_tile<CellKind::projected_layer>,
                                      shade_tile<CellKind::shaded>}[std::to_underlying(get_cell_kind(job))];
  if (!inputs.job.rows.empty()) {
    for (int y = tile.begin.y; y < tile.end.y; ++y)
      shade_cells(job.place_row(inputs.job.rows[y], y), inputs, nullptr, target,
                  {{tile.begin.x, y}, {tile.end.x, y + 1}});
    return;
  }
  if (inputs.aligned) {
    TileSums sums(*inputs.aligned, tile);
    if ((job.stage == Stage::after || sums.compute_levels(inputs.voxels[0], inputs.levels, 0)) &&
        (job.stage == Stage::before || sums.compute_levels(inputs.voxels[1], inputs.levels, 1))) {
      return shade_cells(inputs.aligned->colour_job, inputs, &sums, target, tile);
    }
  }
  shade_cells(job, inputs, nullptr, target, tile);
}

}  // namespace
}  // namespace rendering

void draw_job(const RenderJob& job, const VolumeView& source, const VolumeView& result, const VolumeView& brick_maxima,
              const RenderTarget& target) {
  constexpr std::size_t cache_bytes = 16 << 20;
  rendering::Inputs inputs{job, {source, result}, job.make_level_mappings(source.encoding, result.encoding)};
  for (const LevelMapping& level : inputs.levels) {
    for (const int volume_index : {0, 1})
      inputs.readers.emplace_back(inputs.voxels[volume_index], level, volume_index, job.pane.interpolation);
    if (job.pane.skip_distance > 0)
      inputs.brick_maxima.emplace_back(brick_maxima, level, job.pane.stage == Stage::after, Interpolation::nearest);
  }
  inputs.aligned = make_aligned_plane(job, source.size);
  // Without prefetching, an oblique plane through a large volume is limited by memory latency.
  if (source.get_byte_size() > cache_bytes && job.pane.depth_count == 1 && job.slice_positions.empty())
    inputs.prefetch_offset = 3.0f * job.pane.down;
  const Rect cells = job.pane.get_cells();
  // Two-dimensional tiles reuse cache lines for any orientation of the plane.
  const glm::ivec2 tile_size = inputs.aligned              ? glm::ivec2(256, 32)
                               : job.pane.depth_count == 1 ? glm::ivec2(64, 64)
                                                           : glm::ivec2(16, 16);
  const glm::ivec2 tiles = (cells.size() + tile_size - 1) / tile_size;
  parallel_for(std::int64_t{tiles.x} * tiles.y, [&](std::int64_t index) {
    const glm::ivec2 begin = cells.begin + glm::ivec2(index % tiles.x, index / tiles.x) * tile_size;
    rendering::draw_tile(inputs, target, Rect{begin, begin + tile_size}.clip_to(cells));
  });
}

}  // namespace clearslice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clearslice::cpu {

HWY_EXPORT(draw_job);

void HostRenderer::render(const RenderJob& job, const RenderTarget& target) {
  if (target.is_on_device)
    throw Error("the CPU renderer requires a target in host memory, but the target is in device memory");
  if (result_changed_.exchange(false)) brick_maxima_[1].reset();
  const bool is_result = job.pane.stage == Stage::after;
  const VolumeView& displayed = is_result ? result_ : source_;
  RenderJob planned = job;
  plan_empty_space_skipping(planned, displayed.encoding);
  std::optional<Image>& brick_maxima = brick_maxima_[is_result];
  if (planned.pane.skip_distance > 0 && !brick_maxima) brick_maxima = compute_brick_maxima(displayed);
  HWY_DYNAMIC_DISPATCH(draw_job)(planned, source_, result_,
                                 brick_maxima ? VolumeView(brick_maxima->get_frame()) : VolumeView{}, target);
}

void HostRenderer::read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
                        std::span<double> values) {
  parallel_for_ranges(std::ssize(indices), 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t point = begin; point < end; ++point) {
      for (int channel = 0; channel < source_.channel_count; ++channel) {
        values[point * source_.channel_count + channel] =
            sample_exact_value(source_, result_, stage, channel, interpolation, indices[point]);
      }
    }
  });
}

}  // namespace clearslice::cpu
#endif
