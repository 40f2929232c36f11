#pragma once

// The two passes over compact rows (see kernels.hpp). x86 and Arm multiply 16-bit integers and add
// the products to 32-bit sums in one instruction, and those sums are exact.

#include "simd/dense_loops.hpp"

namespace centroda::simd {
namespace {

// Adding 1.5 · 2^23 leaves a small float, rounded, in the low bits.
CENTRODA_INLINE std::int16_t rounded(float value) {
  const float shifted = value + 0x1.8p23F;
  return static_cast<std::int16_t>(read<std::int32_t>(&shifted));
}

constexpr float kCompactLength = 32760;

template <class Real>
float make_compact(const Real* values, const Real* scale, Index n, std::int16_t* __restrict out) {
  constexpr int W = kWidth<Real>;
  Vec<Real> sums[4] = {};
  Index j = 0;
  for (; j + 4 * W <= n; j += 4 * W) {
    CENTRODA_UNROLL
    for (int v = 0; v < 4; ++v) {
      const Vec<Real> scaled = load<Real>(values + j + v * W) * load<Real>(scale + j + v * W);
      sums[v] = multiply_add(scaled, scaled, sums[v]);
    }
  }
  const Vec<Real> sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double square = sum_each<Real, 1>(&sum)[0];
  for (; j < n; ++j) square += (values[j] * scale[j]) * (values[j] * scale[j]);
  if (!(square > 1e-36 && square < 1e36)) {
    __builtin_memset(out, 0, n * sizeof *out);
    return 0;
  }
  const double unit = __builtin_sqrt(square) / kCompactLength;
  const auto factor = static_cast<Real>(1 / unit);
  for (j = 0; j < n; ++j) out[j] = rounded(static_cast<float>(values[j] * scale[j] * factor));
  return static_cast<float>(unit);
}

#if defined(__x86_64__) || defined(__aarch64__)

using Shorts = Vec<std::int16_t>;
using Sums = Vec<std::uint32_t>;  // signed numbers, which may wrap on their way
constexpr int kShorts = kWidth<std::int16_t>;

#if defined(__aarch64__)

// Adds two of the products of a and b to each lane.
template <bool>
CENTRODA_INLINE Sums add_pairs(Sums sum, Shorts a, Shorts b) {
  const auto x = (int16x8_t)a, y = (int16x8_t)b;
  return (Sums)vmlal_high_s16(vmlal_s16((int32x4_t)sum, vget_low_s16(x), vget_low_s16(y)), x, y);
}

CENTRODA_INLINE Vec<float, 4> sum_four(Sums a, Sums b, Sums c, Sums d) {
  const auto add = [](auto x, auto y) { return vpaddq_s32((int32x4_t)x, (int32x4_t)y); };
  return (Vec<float, 4>)vcvtq_f32_s32(add(add(a, b), add(c, d)));
}

// The same features of two rows. Their sums are two vectors, already in the features' order.
class RowPair {
 public:
  CENTRODA_INLINE RowPair(Shorts a, Shorts b) : a_((int16x8_t)a), b_((int16x8_t)b) {}

  template <bool>
  CENTRODA_INLINE void add(const std::int16_t* two_factors, Sums& low, Sums& high) const {
    const auto both = (int16x4_t)vdup_n_u32(read<std::uint32_t>(two_factors));
    low = (Sums)vmlal_lane_s16(vmlal_lane_s16((int32x4_t)low, vget_low_s16(a_), both, 0),
                               vget_low_s16(b_), both, 1);
    high =
        (Sums)vmlal_high_lane_s16(vmlal_high_lane_s16((int32x4_t)high, a_, both, 0), b_, both, 1);
  }

  template <int Half>
  static CENTRODA_INLINE Sums in_order(Sums low, Sums high) {
    return Half == 0 ? low : high;
  }

 private:
  int16x8_t a_, b_;
};

#else

// Adds a[2i] b[2i] + a[2i + 1] b[2i + 1] to lane i. Fused, that is one instruction of VNNI, which
// most processors with AVX-512 have. The result is the same.
template <bool Fused>
CENTRODA_INLINE Sums add_pairs(Sums sum, Shorts a, Shorts b) {
#if defined(__AVX512F__)
  if constexpr (Fused) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
  return in_register(sum + (Sums)_mm512_madd_epi16((__m512i)a, (__m512i)b));
#elif defined(__AVX2__)
  return in_register(sum + (Sums)_mm256_madd_epi16((__m256i)a, (__m256i)b));
#else
  return in_register(sum + (Sums)_mm_madd_epi16((__m128i)a, (__m128i)b));
#endif
}

// As `interleave`, within each 16 bytes, which is one instruction.
template <int Half, class V, int... I>
CENTRODA_INLINE V zip(V a, V b, Lanes<I...>) {
  constexpr int n = sizeof...(I), kPart = n * 16 / kVectorBytes;
  return shuffle<(I / kPart * kPart + Half * kPart / 2 + I % kPart / 2 + I % 2 * n)...>(a, b);
}

// Puts the sums of zipped rows back in the order of the features.
template <int Half, int... I>
CENTRODA_INLINE Sums unzip(Sums low, Sums high, Lanes<I...>) {
  constexpr int n = sizeof...(I), kFirst = Half * n;
  return shuffle<((kFirst + I) / 8 * 4 + I % 4 + (kFirst + I) % 8 / 4 * n)...>(low, high);
}

template <class T>
CENTRODA_INLINE Sums add_zipped(Sums a, Sums b) {
  return (Sums)zip<0>((Vec<T>)a, (Vec<T>)b, AllLanes<T>{}) +
         (Sums)zip<1>((Vec<T>)a, (Vec<T>)b, AllLanes<T>{});
}

// The sums of the lanes of four vectors.
CENTRODA_INLINE Vec<float, 4> sum_four(Sums a, Sums b, Sums c, Sums d) {
  const Sums parts =
      add_zipped<std::uint64_t>(add_zipped<std::uint32_t>(a, b), add_zipped<std::uint32_t>(c, d));
  Vec<std::uint32_t, 4> total = {};
  CENTRODA_UNROLL
  for (int at = 0; at < kVectorBytes; at += 16) {
    total += read<Vec<std::uint32_t, 4> >(reinterpret_cast<const char*>(&parts) + at);
  }
  return __builtin_convertvector((Vec<std::int32_t, 4>)total, Vec<float, 4>);
}

// The same features of two rows, zipped so that each lane adds one feature of both.
class RowPair {
 public:
  CENTRODA_INLINE RowPair(Shorts a, Shorts b)
      : first_(zip<0>(a, b, AllLanes<std::int16_t>{})),
        second_(zip<1>(a, b, AllLanes<std::int16_t>{})) {}

  template <bool Fused>
  CENTRODA_INLINE void add(const std::int16_t* two_factors, Sums& low, Sums& high) const {
    const auto both = (Shorts)(Sums{} + read<std::uint32_t>(two_factors));
    low = add_pairs<Fused>(low, first_, both);
    high = add_pairs<Fused>(high, second_, both);
  }

  template <int Half>
  static CENTRODA_INLINE Sums in_order(Sums low, Sums high) {
    return unzip<Half>(low, high, AllLanes<float>{});
  }

 private:
  Shorts first_, second_;
};

#endif

constexpr Index compact_width(Index n) {
  return (n + kCompactPadding - 1) / kCompactPadding * kCompactPadding;
}

CENTRODA_INLINE float unit_of_row(const std::int16_t* row, Index n_features) {
  return read<float>(row + compact_width(n_features + 2) - 2);
}

// Rows past n_rows are lookahead, and land in the tile's spare entries.
template <bool Fused, int P>
void project_compact_rows(const std::int16_t* const* rows, int n_rows,
                          const std::int16_t* const* directions, Index n_features, float* tile) {
  constexpr int R = lesser(4, (kRegisters - 2) / (P + 1));
  for (int i = 0; i < n_rows; i += R) {
    Sums sums[P * R + 3] = {};
    for (Index j = 0; j < n_features; j += kShorts) {
      Shorts x[R];
      CENTRODA_UNROLL
      for (int r = 0; r < R; ++r) {
        x[r] = in_register(read<Shorts>(rows[i + r] + j));
        prefetch(rows[i + r + 3 * R] + j);
      }
      CENTRODA_UNROLL
      for (int k = 0; k < P; ++k) {
        const Shorts w = in_register(read<Shorts>(directions[k] + j));
        CENTRODA_UNROLL
        for (int r = 0; r < R; ++r) sums[k * R + r] = add_pairs<Fused>(sums[k * R + r], x[r], w);
      }
    }
    float dots[P * R + 3];
    CENTRODA_UNROLL
    for (int v = 0; v < P * R; v += 4) {
      store(dots + v, sum_four(sums[v], sums[v + 1], sums[v + 2], sums[v + 3]));
    }
    CENTRODA_UNROLL
    for (int k = 0; k < P; ++k)
      __builtin_memcpy(tile + k * kTileRows + i, dots + k * R, R * sizeof(float));
  }
}

template <bool Fused>
void project_compact(const std::int16_t* const* rows, int n_rows,
                     const std::int16_t* const* directions, int n_problems, Index n_features,
                     float* tile) {
  constexpr int kRowsInCache = 60;
  constexpr int kMost = 5;  // problems; with more, the compiler spills their sums
  static_assert(kRowsInCache % 12 == 0);
  for (int i = 0; i < n_rows; i += kRowsInCache) {
    for_each_chunk<kMost>(n_problems, [&](int first, auto count) {
      project_compact_rows<Fused, decltype(count)::value>(
          rows + i, lesser(kRowsInCache, n_rows - i), directions + first, n_features,
          tile + first * kTileRows + i);
    });
  }
  float units[kTileRows];
  for (int i = 0; i < n_rows; ++i) units[i] = unit_of_row(rows[i], n_features);
  for (int k = 0; k < n_problems; ++k) {
    const auto unit = read<float>(directions[k] + compact_width(n_features));
    for (int i = 0; i < n_rows; ++i) tile[k * kTileRows + i] *= unit * units[i];
  }
}

// What one problem multiplies some rows by, as integers whose sizes add up to less than 2^16, so
// that no feature's sum overflows.
struct RowFactors {
  std::int16_t values[kCompactLookahead];
  float unit;
};

// `units` has zeros after the rows, up to a whole vector.
CENTRODA_INLINE void round_factors(const float* r, const float* units, int n_rows,
                                   RowFactors& out) {
  constexpr int W = kWidth<float>;
  float products[kCompactLookahead];
  Vec<float> sum = {}, top = {};
  int n = 0;
  for (; n < n_rows; n += W) {
    const Vec<float> factor =
        n + W <= n_rows ? load<float>(r + n) : load_first<float>(r + n, n_rows - n);
    const Vec<float> product = factor * load<float>(units + n);
    const auto size = (Vec<float>)((Sums)product & 0x7fffffffU);
    store(products + n, product);
    sum += size;
    top = size > top ? size : top;
  }
  float largest = sum_each<float, 1>(&sum)[0] / 2;
  for (int lane = 0; lane < W; ++lane) largest = greater(largest, top[lane]);
  out.unit = greater(largest, 1e-30F) / (kCompactLength - kCompactLookahead);
  const float inverse = 1 / out.unit;
  for (int i = 0; i < n; ++i) out.values[i] = rounded(products[i] * inverse);
}

template <bool Fused, int P>
void accumulate_compact_rows(const std::int16_t* const* rows, int n_rows, const RowFactors* factors,
                             Index begin, Index end, float* const* sums) {
  constexpr int W = kWidth<float>;
  for (Index j = begin; j < end; j += kShorts) {
    Sums low[P] = {}, high[P] = {};
    // Where a cache line holds several vectors, the two rows of a pair are prefetched by turns.
    const std::int16_t* const* ahead = rows + n_rows + (kShorts == 32 ? 0 : j / kShorts % 2);
    for (int i = 0; i < n_rows; i += 2) {
      const RowPair pair(read<Shorts>(rows[i] + j), read<Shorts>(rows[i + 1] + j));
      prefetch(ahead[i] + j);
      if (kShorts == 32) prefetch(ahead[i + 1] + j);
      CENTRODA_UNROLL
      for (int k = 0; k < P; ++k) pair.add<Fused>(factors[k].values + i, low[k], high[k]);
    }
    CENTRODA_UNROLL
    for (int k = 0; k < P; ++k) {
      const auto add = [unit = broadcast(factors[k].unit)](Sums part, float* sum) {
        const auto value = __builtin_convertvector((Vec<std::int32_t>)part, Vec<float>);
        store(sum, multiply_add(value, unit, load<float>(sum)));
      };
      add(RowPair::in_order<0>(low[k], high[k]), sums[k] + j);
      add(RowPair::in_order<1>(low[k], high[k]), sums[k] + j + W);
    }
  }
}

template <bool Fused>
void accumulate_compact(const std::int16_t* const* rows, int n_rows, const float* tile,
                        int n_problems, Index n_features, Index begin, Index end,
                        float* const* sums) {
  constexpr int kMost = (kRegisters - 6) / 2;  // problems, each with two sums in registers
  // Few problems wait for memory, which likes few streams.
  const int step = n_problems <= 2 ? 16 : kCompactLookahead;
  for (int i = 0; i < n_rows; i += step) {
    const int n = lesser(step, n_rows - i);
    float units[kCompactLookahead] = {};
    for (int row = 0; row < n; ++row) units[row] = unit_of_row(rows[i + row], n_features);
    for_each_chunk<kMost>(n_problems, [&](int first, auto count) {
      constexpr int P = decltype(count)::value;
      RowFactors factors[P];
      for (int k = 0; k < P; ++k)
        round_factors(tile + (first + k) * kTileRows + i, units, n, factors[k]);
      accumulate_compact_rows<Fused, P>(rows + i, n, factors, begin, end, sums + first);
    });
  }
}

template <bool Fused>
constexpr CompactKernels kCompactKernels = {project_compact<Fused>, accumulate_compact<Fused>};
#else
template <bool Fused>
constexpr CompactKernels kCompactKernels = {};
#endif

}  // namespace
}  // namespace centroda::simd
