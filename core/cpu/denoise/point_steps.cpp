#include "core/cpu/denoise/point_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/denoise/point_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE {

// Flattening compiles the step's loops for this function's instruction set.
template <class Step>
HWY_FLATTEN void apply_to_rows(const Step& step, const Box& tile) {
  constexpr int run_length = 64;
  constexpr int short_run_length = 8;  // for the rest of a row, such as all of a plane across the rows
  for (int z = tile.begin.z; z < tile.end.z; ++z) {
    for (int y = tile.begin.y; y < tile.end.y; ++y) {
      int x = tile.begin.x;
      for (; tile.end.x - x >= run_length; x += run_length) step.template apply<run_length, 1>({x, y, z}, run_length);
      for (; x < tile.end.x; x += short_run_length)
        step.template apply<short_run_length, 1>({x, y, z}, std::min(short_run_length, tile.end.x - x));
    }
  }
}

void apply_point_step_simd(const PointStep& step, const Box& tile) {
  std::visit([&](const auto& alternative) { apply_to_rows(alternative, tile); }, step);
}

}  // namespace clearslice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clearslice::cpu {

HWY_EXPORT(apply_point_step_simd);

void apply_point_step(const PointStep& step, const Box& tile) {
  HWY_DYNAMIC_DISPATCH(apply_point_step_simd)(step, tile);
}

}  // namespace clearslice::cpu
#endif
