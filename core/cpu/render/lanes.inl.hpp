// The SIMD `Real` type of the rendering formulas. Highway includes this file once per instruction set.
#if defined(CLEARSLICE_RENDER_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEARSLICE_RENDER_LANES_INL
#undef CLEARSLICE_RENDER_LANES_INL
#else
#define CLEARSLICE_RENDER_LANES_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <concepts>

HWY_BEFORE_NAMESPACE();
namespace clearslice::cpu::HWY_NAMESPACE::rendering {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, 8>;
using IntTag = hn::RebindToSigned<FloatTag>;
constexpr int lanes = hn::MaxLanes(FloatTag());

// These functions are not always_inline: the calling formulas have no target instruction set until they are inlined.
struct Floats {
  Floats() = default;
  Floats(hn::Vec<FloatTag> vector) : v(vector) {}
  Floats(float value) : v(hn::Set(FloatTag(), value)) {}

  hn::Vec<FloatTag> v;
};

struct Ints {
  hn::Vec<IntTag> v;
};

struct Mask {
  hn::Mask<FloatTag> m;
};

inline Floats operator+(const Floats& a, const Floats& b) { return hn::Add(a.v, b.v); }
inline Floats operator-(const Floats& a, const Floats& b) { return hn::Sub(a.v, b.v); }
inline Floats operator*(const Floats& a, const Floats& b) { return hn::Mul(a.v, b.v); }
inline Floats operator/(const Floats& a, const Floats& b) { return hn::Div(a.v, b.v); }
inline Mask operator==(const Floats& a, const Floats& b) { return {hn::Eq(a.v, b.v)}; }
inline Mask operator<(const Floats& a, const Floats& b) { return {hn::Lt(a.v, b.v)}; }
inline Mask operator>(const Floats& a, const Floats& b) { return {hn::Gt(a.v, b.v)}; }
inline Mask operator<=(const Floats& a, const Floats& b) { return {hn::Le(a.v, b.v)}; }
inline Mask operator>=(const Floats& a, const Floats& b) { return {hn::Ge(a.v, b.v)}; }
inline Mask operator&&(const Mask& a, const Mask& b) { return {hn::And(a.m, b.m)}; }
inline Ints operator+(const Ints& a, const Ints& b) { return {hn::Add(a.v, b.v)}; }

inline bool is_any_set(const Mask& mask) { return !hn::AllFalse(FloatTag(), mask.m); }
inline Mask is_nan(const Floats& a) { return {hn::IsNaN(a.v)}; }
inline Floats select_lanes(const Mask& mask, const Floats& if_true, const Floats& if_false) {
  return hn::IfThenElse(mask.m, if_true.v, if_false.v);
}
// Only the x86 instructions return `b` when `a` is NaN, as the formulas require.
inline Floats min(const Floats& a, const Floats& b) {
  return HWY_ARCH_X86 ? hn::Min(a.v, b.v) : select_lanes(a < b, a, b);
}
inline Floats max(const Floats& a, const Floats& b) {
  return HWY_ARCH_X86 ? hn::Max(a.v, b.v) : select_lanes(a > b, a, b);
}
inline Floats floor(const Floats& a) { return hn::Floor(a.v); }
inline Floats abs(const Floats& a) { return hn::Abs(a.v); }
inline Floats sqrt(const Floats& a) { return hn::Sqrt(a.v); }
inline Floats pow(const Floats& base, float exponent) {
  const Floats logarithm = hn::CallLog(FloatTag(), max(base, 1e-30f).v);
  return select_lanes(base > 0.0f, hn::CallExp(FloatTag(), (logarithm * exponent).v), 0.0f);
}

inline Floats load(const float* values) { return hn::LoadU(FloatTag(), values); }
template <std::integral Integer>
Floats load(const Integer* values) {
  return hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<Integer, FloatTag>(), values)));
}
inline void store(const Floats& a, float* destination) { hn::StoreU(a.v, FloatTag(), destination); }

inline hn::Vec<IntTag> truncate_to_int(const Floats& a) { return hn::ConvertInRangeTo(IntTag(), a.v); }

}  // namespace clearslice::cpu::HWY_NAMESPACE::rendering
HWY_AFTER_NAMESPACE();

#endif
