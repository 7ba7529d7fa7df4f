#include "core/cpu/denoise/simd.hpp"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <algorithm>
#include <utility>

#include "core/image/boxes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/denoise/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

// Declares to the vectoriser that the arrays in the next loop do not alias.
#ifdef __clang__
#define CLEARSLICE_NO_OVERLAP _Pragma("clang loop vectorize(assume_safety)")
#else
#define CLEARSLICE_NO_OVERLAP _Pragma("GCC ivdep")
#endif

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "core/cpu/denoise/lanes.inl.hpp"
#include "core/denoise/bilateral/tap.inl.hpp"
#include "core/cpu/denoise/rows.inl.hpp"
#include "core/cpu/denoise/blur.inl.hpp"
#include "core/cpu/denoise/bilateral_tile.inl.hpp"
// clang-format on

// Calls `visit` with a float or a double, and with `channel_count` as a compile-time constant.
template <int max_count = max_tiled_channels, class Visit>
void visit_kernel_variant(bool uses_double, int channel_count, Visit visit) {
  if constexpr (max_count > 1) {
    if (channel_count < max_count) return visit_kernel_variant<max_count - 1>(uses_double, channel_count, visit);
  }
  const std::integral_constant<int, max_count> count;
  uses_double ? visit(double{}, count) : visit(float{}, count);
}

void filter_tile_simd(const TileJob& job) {
  const auto run_filter = [&]<class Real>(Real, auto channel_count) HWY_ATTR {
    job.step.is_guided() ? TileFilter<Real, channel_count, 1>(job).run()
                         : TileFilter<Real, channel_count, 0>(job).run();
  };
  if (job.step.count_guide_parts() == 2) return TileFilter<float, 1, 2>(job).run();
  if (job.step.channel_count <= max_tiled_channels)
    return visit_kernel_variant(job.step.uses_double, job.step.channel_count, run_filter);
  visit_kernel_variant<0>(job.step.uses_double, 0, run_filter);
}

void blur_tile_simd(const BlurStep& step, const Box& tile, int axis) {
  visit_kernel_variant(step.out.get_type() == VoxelType::float64, step.channels,
                       [&]<class Real>(Real, auto channel_count)
                           HWY_ATTR { blur_rows<Real, channel_count>(step, tile, axis); });
}

const char* get_target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace clearslice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clearslice::cpu {

HWY_EXPORT(filter_tile_simd);
HWY_EXPORT(blur_tile_simd);
HWY_EXPORT(get_target_name);

void filter_tile(const TileJob& job) { HWY_DYNAMIC_DISPATCH(filter_tile_simd)(job); }

void blur_tile(const BlurStep& step, const Box& tile, int axis) {
  HWY_DYNAMIC_DISPATCH(blur_tile_simd)(step, tile, axis);
}

std::string get_instruction_set() {
  const std::string name = HWY_DYNAMIC_DISPATCH(get_target_name)();
  return name == "AVX3" ? "AVX-512" : name;
}

}  // namespace clearslice::cpu
#endif
