#pragma once

// Loops over per-row vectors: the logistic line search and the operating point's buckets.

#include "simd/score.hpp"
#include "simd/vec.hpp"

namespace centroda::simd {
namespace {

template <class Real>
struct BitsOf {
  using Type = std::uint64_t;
};
template <>
struct BitsOf<float> {
  using Type = std::uint32_t;
};

// 1 / n!
constexpr double kInverseFactorial[] = {1.,
                                        1.,
                                        1. / 2,
                                        1. / 6,
                                        1. / 24,
                                        1. / 120,
                                        1. / 720,
                                        1. / 5040,
                                        1. / 40320,
                                        1. / 362880,
                                        1. / 3628800,
                                        1. / 39916800,
                                        1. / 479001600,
                                        1. / 6227020800};

// exp(x) for x <= 0, as 2^k exp(r) with |r| <= log(2) / 2 and a Taylor series. The floor on x keeps
// the result, and its products with the data, clear of slow subnormal numbers.
template <class Real>
CENTRODA_INLINE Vec<Real> exp_of_negative(Vec<Real> x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int kTerms = single ? 7 : 13, kMantissaBits = single ? 23 : 52;
  constexpr Real kFloor = single ? -40 : -300;
  constexpr Real kRounder = single ? 0x1.8p23 : 0x1.8p52;  // adding it leaves k in the low bits
  constexpr Real kLogTwoHigh = 0x1.62ep-1, kLogTwoLow = 0x1.0bfbe8e7bcd5ep-15;
  using Bits = Vec<typename BitsOf<Real>::Type>;

  x = x < kFloor ? broadcast(kFloor) : x;
  const Vec<Real> shifted = x * Real(1.4426950408889634) + kRounder, k = shifted - kRounder;
  const Vec<Real> r = x - k * kLogTwoHigh - k * kLogTwoLow;
  const auto term = [](int n) { return broadcast(static_cast<Real>(kInverseFactorial[n])); };
  // Two terms at a time halve the chain of operations that wait for each other.
  Vec<Real> series = multiply_add(term(kTerms), r, term(kTerms - 1));
  CENTRODA_UNROLL
  for (int n = kTerms - 2; n > 1; n -= 2)
    series = multiply_add(series, r * r, multiply_add(term(n), r, term(n - 1)));
  series = multiply_add(series, r * r, r) + Real{1};
  return (Vec<Real>)((Bits)series + ((Bits)shifted << kMantissaBits));
}

// log(1 + e) for e in [0, 1], as 2 atanh(z) with z = e / (2 + e) <= 1/3.
template <class Real>
CENTRODA_INLINE Vec<Real> log_one_plus(Vec<Real> e) {
  constexpr int kTerms = sizeof(Real) == 4 ? 7 : 16;
  const Vec<Real> z = e / (e + Real{2}), square = z * z;
  Vec<Real> series = {};
  CENTRODA_UNROLL
  for (int n = kTerms - 1; n >= 0; --n) {
    series = multiply_add(series, square, broadcast(Real{2} / static_cast<Real>(2 * n + 1)));
  }
  return series * z;
}

// log(x) = k log(2) + log(m), where x = 2^k m and m is in [1, 2).
template <class Real>
CENTRODA_INLINE Vec<Real> log_of_positive(Vec<Real> x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int kMantissaBits = single ? 23 : 52;
  constexpr Real kBias = single ? 127 : 1023;
  constexpr Real kWhole = single ? 0x1p23 : 0x1p52;  // the low bits of its mantissa count ones
  using Bits = Vec<typename BitsOf<Real>::Type>;

  const Bits exponent = (Bits)x >> kMantissaBits;
  const auto m = (Vec<Real>)((Bits)x - (exponent << kMantissaBits) + (Bits)broadcast(Real{1}));
  const Vec<Real> k = (Vec<Real>)(exponent | (Bits)broadcast(kWhole)) - (kWhole + kBias);
  return k * Real(0.6931471805599453) + log_one_plus<Real>(m - Real{1});
}

template <class Real>
double dot_product(const Real* a, const Real* b, Index n) {
  constexpr int W = kWidth<Real>;
  constexpr Index kBlock = 256 * W;  // summed in Real; the blocks add up in double
  double total = 0;
  for (Index i = 0; i < n;) {
    const Index end = lesser(n, i + kBlock);
    Vec<Real> sums[4] = {};
    for (; i + 4 * W <= end; i += 4 * W) {
      CENTRODA_UNROLL
      for (int v = 0; v < 4; ++v) {
        sums[v] = multiply_add(load<Real>(a + i + v * W), load<Real>(b + i + v * W), sums[v]);
      }
    }
    for (; i + W <= end; i += W)
      sums[0] = multiply_add(load<Real>(a + i), load<Real>(b + i), sums[0]);
    for (; i < end; ++i) total += a[i] * b[i];
    const Vec<Real> sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    total += sum_each<Real, 1>(&sum)[0];
  }
  return total;
}

template <class Real>
void add_multiple(Real factor, const Real* values, Index n, Real* out) {
  constexpr int W = kWidth<Real>;
  Index i = 0;
  for (; i + W <= n; i += W) {
    store(out + i, multiply_add(broadcast(factor), load<Real>(values + i), load<Real>(out + i)));
  }
  for (; i < n; ++i) out[i] += factor * values[i];
}

// Adds up a loop over n rows. add(i, load_at, weights, sums, count) takes a vector of rows, and
// then finish(sums) ends a block of them. Lanes past the end have a weight of 0.
template <class Real, class Add, class Finish>
CENTRODA_INLINE MarginSums sum_margins(const Real* weights, Index n, Add add, Finish finish) {
  constexpr int W = kWidth<Real>, kSums = 8, kAtOnce = lesser(W, kSums);  // the last is spare
  constexpr Index kBlock = 64 * W;  // summed in Real; the blocks add up in double
  const Vec<Real> one = broadcast(Real{1});
  Real ones[W];
  store(ones, one);
  double totals[kSums] = {};
  for (Index begin = 0; begin < n; begin += kBlock) {
    const Index end = lesser(begin + kBlock, n);
    Vec<Real> sums[kSums] = {};
    const auto whole = [](const Real* at) { return load<Real>(at); };
    Index i = begin;
    for (; i + W <= end; i += W) add(i, whole, weights ? whole(weights + i) : one, sums, W);
    if (const int rest = static_cast<int>(end - i)) {
      const auto part = [rest](const Real* at) { return load_first<Real>(at, rest); };
      add(i, part, part(weights ? weights + i : ones), sums, rest);
    }
    finish(sums);
    CENTRODA_UNROLL
    for (int first = 0; first < kSums; first += kAtOnce) {
      const Vec<Real> each = sum_each<Real, kAtOnce>(sums + first);
      CENTRODA_UNROLL
      for (int s = 0; s < kAtOnce; ++s) totals[first + s] += each[s];
    }
  }
  return {totals[0], totals[1], totals[2], totals[3], totals[4], totals[5], totals[6]};
}

template <class Real>
CENTRODA_INLINE void add_derivatives(Vec<Real> residual, Vec<Real> curvature, Vec<Real> along,
                                     Vec<Real>* sums) {
  sums[2] += residual;
  sums[3] += residual * along;
  sums[4] += curvature;
  sums[5] += curvature * along;
  sums[6] += curvature * along * along;
}

// Without weights, Σ log(1 + e) is the logarithm of a product, which a block takes once. The
// product is at most 2^64, and is held less 1 so that small terms keep their digits.
template <bool Weighted, class Real>
CENTRODA_INLINE MarginSums sum_logistic(const Real* q, const Real* p, const Real* weights, Index n,
                                        Real sign, Real step, Real shift, Real* r) {
  const Vec<Real> zero = {}, one = broadcast(Real{1});
  const auto add = [&](Index i, auto load_at, Vec<Real> weight, Vec<Real>* sums,
                       int count) __attribute__((always_inline)) {
    const Vec<Real> along = load_at(p + i), margin = (load_at(q + i) + along * step + shift) * sign;
    const auto correct = margin > zero;
    const Vec<Real> e = exp_of_negative<Real>(correct ? -margin : margin);
    const Vec<Real> larger = one / (one + e), smaller = e * larger;
    const Vec<Real> residual = weight * (correct ? smaller : larger);
    sums[0] += weight * ((Weighted ? log_one_plus<Real>(e) : zero) - (correct ? zero : margin));
    if (!Weighted) sums[7] = multiply_add(sums[7], one + weight * e, weight * e);
    sums[1] += correct ? weight : zero;
    add_derivatives<Real>(residual, weight * smaller * larger, along, sums);
    count == kWidth<Real> ? store(r + i, residual) : store_first(r + i, residual, count);
  };
  const auto finish = [&](Vec<Real>* sums) __attribute__((always_inline)) {
    if (Weighted) return;
    const auto is_small = sums[7] < one;
    sums[0] += is_small ? log_one_plus<Real>(is_small ? sums[7] : one)
                        : log_of_positive<Real>(sums[7] + one);
  };
  return sum_margins(Weighted ? weights : nullptr, n, add, finish);
}

template <class Real>
MarginSums logistic_sums(const Real* q, const Real* p, const Real* weights, Index n, Real sign,
                         Real step, Real shift, Real* r) {
  if (weights == nullptr) return sum_logistic<false>(q, p, weights, n, sign, step, shift, r);
  return sum_logistic<true>(q, p, weights, n, sign, step, shift, r);
}

// A row's curvature is its residual times the probability of its own side.
template <class Real>
MarginSums logistic_derivatives(const Real* r, const Real* p, const Real* weights, Index n,
                                Real factor) {
  const Vec<Real> zero = {}, one = broadcast(Real{1});
  const auto add = [&](Index i, auto load_at, Vec<Real> weight, Vec<Real>* sums,
                       int /*count*/) __attribute__((always_inline)) {
    const Vec<Real> residual = load_at(r + i) * factor;
    const Vec<Real> own = one - (weights ? residual / (weight > zero ? weight : one) : residual);
    add_derivatives<Real>(residual, own > zero ? residual * own : zero, load_at(p + i), sums);
  };
  return sum_margins(weights, n, add, [](Vec<Real>* /*sums*/) {});
}

template <class Real>
Range<Real> combine_vectors(const Real* q, const Real* p, Real a, Real b, Index n, Real* out) {
  constexpr int W = kWidth<Real>;
  const auto mix = [a, b](Vec<Real> first, Vec<Real> second) {
    return multiply_add(first, broadcast(a), second * b);
  };
  Vec<Real> low = broadcast(static_cast<Real>(__builtin_inf())), high = -low;
  Index i = 0;
  for (; i + W <= n; i += W) {
    const Vec<Real> value = mix(load<Real>(q + i), load<Real>(p + i));
    store(out + i, value);
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  Range<Real> range = {low[0], high[0]};
  for (int lane = 1; lane < W; ++lane) {
    range = {lesser(range.low, Real{low[lane]}), greater(range.high, Real{high[lane]})};
  }
  // The same arithmetic as above, so that equal rows stay tied.
  const int rest = static_cast<int>(n - i);
  const Vec<Real> last = mix(load_first<Real>(q + i, rest), load_first<Real>(p + i, rest));
  for (int lane = 0; lane < rest; ++lane) {
    const Real value = out[i + lane] = last[lane];
    range = {lesser(range.low, value), greater(range.high, value)};
  }
  return range;
}

template <class Real>
void bucket_values(const Real* values, Index n, Real low, Real scale, int last,
                   std::int32_t* buckets) {
  constexpr int W = kWidth<Real>;
  const Vec<Real> top = broadcast(static_cast<Real>(last));
  const auto bucket_of = [&](Vec<Real> value) {
    const Vec<Real> place = (value - low) * scale;
    return __builtin_convertvector(place < top ? place : top, Vec<std::int32_t, W>);
  };
  Index i = 0;
  for (; i + W <= n; i += W) store(buckets + i, bucket_of(load<Real>(values + i)));
  Vec<Real> rest = broadcast(low);
  __builtin_memcpy(&rest, values + i, (n - i) * sizeof(Real));
  const Vec<std::int32_t, W> tail = bucket_of(rest);
  __builtin_memcpy(buckets + i, &tail, (n - i) * sizeof(std::int32_t));
}

inline Index select_buckets(const std::int32_t* buckets, Index n, int first, int last,
                            std::int32_t* positions) {
  const auto span = static_cast<unsigned>(last - first);
  Index count = 0, i = 0;
#if defined(__AVX512F__)
  Vec<std::int32_t> here = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (; i + 16 <= n; i += 16, here += 16) {
    const auto offset = (__m512i)(read<Vec<std::int32_t>>(buckets + i) - first);
    const __mmask16 inside = _mm512_cmple_epu32_mask(offset, _mm512_set1_epi32(last - first));
    store(positions + count, _mm512_maskz_compress_epi32(inside, (__m512i)here));
    count += __builtin_popcount(inside);
  }
#elif defined(__AVX2__)
  for (; i + 32 <= n; i += 32) {
    unsigned inside = 0;
    for (int v = 0; v < 32; v += 8) {
      const auto offset = read<Vec<unsigned>>(buckets + i + v) - static_cast<unsigned>(first);
      inside |= static_cast<unsigned>(_mm256_movemask_ps((__m256)(offset <= span))) << v;
    }
    for (; inside != 0; inside &= inside - 1) {
      positions[count++] = static_cast<std::int32_t>(i + __builtin_ctz(inside));
    }
  }
#endif
  for (; i < n; ++i) {
    positions[count] = static_cast<std::int32_t>(i);
    count += static_cast<unsigned>(buckets[i] - first) <= span;
  }
  return count;
}

template <class Real>
Real least_above(const Real* values, Index n, Real bound) {
  constexpr int W = kWidth<Real>;
  const Vec<Real> none = broadcast(static_cast<Real>(__builtin_inf()));
  Vec<Real> lanes = none;
  Index i = 0;
  for (; i + W <= n; i += W) {
    const Vec<Real> value = load<Real>(values + i), above = value > bound ? value : none;
    lanes = above < lanes ? above : lanes;
  }
  Real least = lanes[0];
  for (int lane = 1; lane < W; ++lane) least = lesser(least, Real{lanes[lane]});
  for (; i < n; ++i) least = values[i] > bound ? lesser(least, values[i]) : least;
  return least;
}

inline void performance_scores(const double* tp, const double* tn, int n, double positives,
                               double negatives, double* out) {
  for (int i = 0; i < n; i += kWidth<double>) {
    store(out + i,
          performance_score(load<double>(tp + i), load<double>(tn + i), positives, negatives));
  }
}

template <class Real, Vec<Real> (*Function)(Vec<Real>)>
void in_place(Real* values, Index n) {
  constexpr int W = kWidth<Real>;
  Index i = 0;
  for (; i + W <= n; i += W) store(values + i, Function(load<Real>(values + i)));
  const int rest = static_cast<int>(n - i);
  store_first(values + i, Function(load_first<Real>(values + i, rest)), rest);
}

}  // namespace
}  // namespace centroda::simd
