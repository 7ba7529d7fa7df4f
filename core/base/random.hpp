#pragma once

#include <cstdint>

namespace clearslice {

// Counter-based random numbers (SplitMix64), which are independent of the platform and of thread scheduling.
constexpr std::uint64_t generate_bits(std::uint64_t counter) {
  std::uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

// Uniformly distributed in [0, 1).
constexpr double generate_uniform(std::uint64_t counter) {
  return static_cast<double>(generate_bits(counter) >> 11U) * 0x1p-53;
}

// Approximately standard normal: the scaled sum of eight random bytes, bounded at 4.9 standard deviations.
constexpr float generate_normal(std::uint64_t counter) {
  constexpr std::uint64_t even_bytes = 0x00ff00ff00ff00ffU;
  const std::uint64_t bits = generate_bits(counter);
  const std::uint64_t sum = ((bits & even_bytes) + ((bits >> 8U) & even_bytes)) * 0x0001000100010001U >> 48U;
  return static_cast<float>(static_cast<int>(sum) - 1020) * (1 / 209.0215F);
}

}  // namespace clearslice
