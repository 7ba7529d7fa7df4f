// The lane type of the CPU kernels. It is included once for each instruction set, inside that set's namespace.

namespace hn = hwy::HWY_NAMESPACE;

// `vector_count` SIMD vectors that are processed together. A tap is a long dependency chain, so interleaving
// independent chains hides instruction latency.
template <class Real, int vector_count, int max_vector_width = 64>
struct Lanes {
  using Tag = hn::CappedTag<Real, max_vector_width>;
  static constexpr int vector_width = hn::MaxLanes(Tag());
  static constexpr int width = vector_count * vector_width;

  hn::Vec<Tag> parts[vector_count];

  Lanes() = default;
  HWY_INLINE explicit Lanes(Real value) {
    CLEARSLICE_UNROLL
    for (int i = 0; i < vector_count; ++i) parts[i] = hn::Set(Tag(), value);
  }

  template <class Generator>
  HWY_INLINE static Lanes generate_parts(Generator make_part) {
    Lanes lanes;
    CLEARSLICE_UNROLL
    for (int i = 0; i < vector_count; ++i) lanes.parts[i] = make_part(i);
    return lanes;
  }

  HWY_INLINE static Lanes load(const Real* source) {
    return generate_parts([&](int i) HWY_ATTR { return hn::LoadU(Tag(), source + i * vector_width); });
  }
  HWY_INLINE void store(Real* destination) const {
    CLEARSLICE_UNROLL
    for (int i = 0; i < vector_count; ++i) hn::StoreU(parts[i], Tag(), destination + i * vector_width);
  }

  HWY_INLINE Lanes operator+(const Lanes& other) const {
    return generate_parts([&](int i) HWY_ATTR { return hn::Add(parts[i], other.parts[i]); });
  }
  HWY_INLINE Lanes operator-(const Lanes& other) const {
    return generate_parts([&](int i) HWY_ATTR { return hn::Sub(parts[i], other.parts[i]); });
  }
  HWY_INLINE Lanes operator*(const Lanes& other) const {
    return generate_parts([&](int i) HWY_ATTR { return hn::Mul(parts[i], other.parts[i]); });
  }
};

template <class Real, int n, int width>
HWY_INLINE Lanes<Real, n, width> divide_fast(const Lanes<Real, n, width>& a, const Lanes<Real, n, width>& b) {
  return a.generate_parts([&](int i) HWY_ATTR { return hn::Div(a.parts[i], b.parts[i]); });
}

template <class Real, int n, int width>
HWY_INLINE Lanes<Real, n, width> is_at_most(const Lanes<Real, n, width>& value, const Lanes<Real, n, width>& limit) {
  return value.generate_parts([&](int i) HWY_ATTR {
    return hn::IfThenElseZero(hn::Le(value.parts[i], limit.parts[i]), Lanes<Real, n, width>(1).parts[i]);
  });
}

template <class Real, int n>
HWY_INLINE Lanes<Real, n> mul_add(const Lanes<Real, n>& a, const Lanes<Real, n>& b, const Lanes<Real, n>& c) {
  return a.generate_parts([&](int i) HWY_ATTR { return hn::MulAdd(a.parts[i], b.parts[i], c.parts[i]); });
}

template <class Real, int n>
HWY_INLINE Lanes<Real, n> neg_mul_add(const Lanes<Real, n>& a, const Lanes<Real, n>& b, const Lanes<Real, n>& c) {
  return a.generate_parts([&](int i) HWY_ATTR { return hn::NegMulAdd(a.parts[i], b.parts[i], c.parts[i]); });
}

template <class Real, int n>
HWY_INLINE Lanes<Real, n> maximum(const Lanes<Real, n>& value, const Lanes<Real, n>& limit) {
  return value.generate_parts([&](int i) HWY_ATTR { return hn::Max(value.parts[i], limit.parts[i]); });
}

template <class Real, int n>
HWY_INLINE Lanes<Real, n> round_to_integer(const Lanes<Real, n>& value) {
  return value.generate_parts([&](int i) HWY_ATTR { return hn::Round(value.parts[i]); });
}

template <class Real, int n>
HWY_INLINE Lanes<Real, n> add_exponent(const Lanes<Real, n>& value, const Lanes<Real, n>& exponent) {
  return value.generate_parts([&](int i) HWY_ATTR {
#if HWY_TARGET == HWY_AVX3
    return hn::MulByFloorPow2(value.parts[i], exponent.parts[i]);  // a single instruction on AVX-512 only
#else
    const hn::ScalableTag<Real> real;
    const hn::RebindToUnsigned<decltype(real)> bits;
    const auto low_bits =
        hn::BitCast(bits, hn::Add(exponent.parts[i], hn::Set(real, FloatFormat<Real>::rounding_bias)));
    return hn::BitCast(
        real, hn::Add(hn::BitCast(bits, value.parts[i]), hn::ShiftLeft<FloatFormat<Real>::mantissa_bits>(low_bits)));
#endif
  });
}
