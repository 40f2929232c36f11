#pragma once

// From narrow types to float. The loops are plain, and the compiler vectorises them.

#include "simd/vec.hpp"

namespace centroda::simd {
namespace {

void widen_int8(const void* values, Index n, float* __restrict out) {
  for (Index i = 0; i < n; ++i) out[i] = static_cast<const std::int8_t*>(values)[i];
}

CENTRODA_INLINE std::uint32_t half_word(const void* values, Index i) {
  return read<std::uint16_t>(static_cast<const char*>(values) + 2 * i);
}

void widen_bfloat16(const void* values, Index n, float* __restrict out) {
  for (Index i = 0; i < n; ++i) store(out + i, half_word(values, i) << 16);
}

// The exponent's bias goes from 15 to 127, and twice as far for infinity and NaN. A subnormal
// number is its mantissa times 2^-24.
void widen_float16(const void* values, Index n, float* __restrict out) {
  constexpr std::int32_t kBias = (127 - 15) << 23, kLeastNormal = 0x0400, kInfinity = 0x7c00;
  for (Index i = 0; i < n; ++i) {
    const std::uint32_t bits = half_word(values, i);
    const auto size = static_cast<std::int32_t>(bits & 0x7fff);
    const float subnormal = static_cast<float>(size) * 0x1p-24F;
    const std::int32_t normal = (size << 13) + (size >= kInfinity ? 2 * kBias : kBias);
    const std::int32_t is_small = size < kLeastNormal ? -1 : 0;
    const std::int32_t wide = (read<std::int32_t>(&subnormal) & is_small) | (normal & ~is_small);
    store(out + i, static_cast<std::uint32_t>(wide) | (bits & 0x8000) << 16);
  }
}

}  // namespace
}  // namespace centroda::simd
