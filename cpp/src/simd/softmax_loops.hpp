#pragma once

// The softmax over a problem's outputs. Vectors run along the rows, a block at a time, so that a
// block's exponentials stay in the cache until their total is known.

#include "simd/dense_loops.hpp"
#include "simd/vector_loops.hpp"

namespace centroda::simd {
namespace {

template <class Real>
constexpr int kSoftmaxVectors = kSoftmaxRows / kWidth<Real>;

// Leaves z = q + step (p + shift) in the scratch, and each row's largest in `top`.
template <class Real>
CENTRODA_INLINE void softmax_scores(const SoftmaxRows<Real>& rows, Index first, int n, Real step,
                                    const Real* shifts, Real* scratch, Vec<Real>* top) {
  constexpr int W = kWidth<Real>;
  for (int v = 0; v < n; ++v) top[v] = broadcast(-static_cast<Real>(__builtin_inf()));
  for (Index k = 0; k < rows.n_classes; ++k) {
    const Real *q = rows.q + k * rows.stride + first, *p = rows.p + k * rows.stride + first;
    for (int v = 0; v < n; ++v) {
      const Vec<Real> z =
          multiply_add(load<Real>(p + v * W) + shifts[k], broadcast(step), load<Real>(q + v * W));
      store(scratch + k * kSoftmaxRows + v * W, z);
      top[v] = z > top[v] ? z : top[v];
    }
  }
}

// From the odds of a row's other classes, and how far its own score is behind its best. `inverse`
// gets what turns odds into chances. With 1 + e = 2^k (1 + f), the logarithm is k log 2 + log(1 +
// f).
template <class Real>
CENTRODA_INLINE Vec<Real> softmax_loss(Vec<Real> others, Vec<Real> behind, Vec<Real>& inverse) {
  using Bits = Vec<typename BitsOf<Real>::Type>;
  constexpr int kMantissaBits = sizeof(Real) == 4 ? 23 : 52;
  const Vec<Real> own = exp_of_negative<Real>(-behind), beyond_one = others + (own - Real{1});
  inverse = Real{1} / (others + own);
  const Vec<Real> one = broadcast(Real{1}), whole = beyond_one > one ? beyond_one + one : one;
  const Bits k = ((Bits)whole - (Bits)one) >> kMantissaBits;
  const Vec<Real> rest = (Vec<Real>)((Bits)whole - (k << kMantissaBits)) - one;
  return log_one_plus<Real>(beyond_one > one ? rest : beyond_one) + behind +
         __builtin_convertvector(k, Vec<Real>) * Real(0.6931471805599453);
}

// u is taken from that of the row's own class, and the other classes' odds are summed apart, so
// that a confident row's small loss and slope are not lost in rounding.
template <class Real>
void softmax_sums(const SoftmaxRows<Real>& rows, Index begin, Index end, Real step,
                  const Real* shifts, Real* scratch, double* sums) {
  constexpr int W = kWidth<Real>, V = kSoftmaxVectors<Real>;
  const Vec<Real> zero = {};
  for (Index first = begin; first < end; first += kSoftmaxRows) {
    const int n = static_cast<int>(lesser<Index>(kSoftmaxRows, end - first) / W);
    const Real *labels = rows.labels + first, *weights = rows.weights + first;
    Vec<Real> top[V], others[V] = {}, mean[V] = {}, square[V] = {};
    softmax_scores(rows, first, n, step, shifts, scratch, top);
    Real own_z[kSoftmaxRows], own_u[kSoftmaxRows];
    for (int i = 0; i < n * W; ++i) {
      const auto label = static_cast<Index>(labels[i]);
      own_z[i] = scratch[label * kSoftmaxRows + i];
      own_u[i] = rows.p[label * rows.stride + first + i] + shifts[label];
    }
    for (Index k = 0; k < rows.n_classes; ++k) {
      Real* z = scratch + k * kSoftmaxRows;
      const Real* p = rows.p + k * rows.stride + first;
      for (int v = 0; v < n; ++v) {
        const Vec<Real> odds = exp_of_negative<Real>(load<Real>(z + v * W) - top[v]);
        const Vec<Real> u = load<Real>(p + v * W) + shifts[k] - load<Real>(own_u + v * W);
        store(z + v * W, odds);
        others[v] += load<Real>(labels + v * W) == static_cast<Real>(k) ? zero : odds;
        mean[v] += odds * u;
        square[v] += odds * u * u;
      }
    }

    Vec<Real> inverse[V];
    for (int v = 0; v < n; ++v) {
      const Vec<Real> weight = load<Real>(weights + v * W),
                      behind = top[v] - load<Real>(own_z + v * W);
      const Vec<Real> loss = softmax_loss<Real>(others[v], behind, inverse[v]);
      const Vec<Real> slope = mean[v] * inverse[v];
      const Vec<Real> terms[kSoftmaxSums] = {weight * loss, weight * slope,
                                             weight * (square[v] * inverse[v] - slope * slope),
                                             behind > zero ? zero : weight};
      for (int s = 0; s < kSoftmaxSums; ++s) sums[s] += sum_each<Real, 1>(terms + s)[0];
    }
    for (Index k = 0; k < rows.n_classes; ++k) {
      Vec<Real> totals[2] = {};
      for (int v = 0; v < n; ++v) {
        const Vec<Real> chance = load<Real>(scratch + k * kSoftmaxRows + v * W) * inverse[v];
        const auto is_own = load<Real>(labels + v * W) == static_cast<Real>(k);
        const Vec<Real> rest = is_own ? others[v] * inverse[v] : Real{1} - chance;
        totals[0] += load<Real>(weights + v * W) * (is_own ? rest : -chance);
        totals[1] += load<Real>(weights + v * W) * chance * rest;
      }
      const Vec<Real> both = sum_each<Real, 2>(totals);
      sums[kSoftmaxSums + k] += both[0];
      sums[kSoftmaxSums + rows.n_classes + k] += both[1];
    }
  }
}

template <class Real>
void softmax_advance(const SoftmaxRows<Real>& rows, Index begin, Index end, Real step,
                     const Real* shifts, const Real* totals, bool variances, Real* scratch) {
  constexpr int W = kWidth<Real>, V = kSoftmaxVectors<Real>;
  const Vec<Real> zero = {};
  for (Index first = begin; first < end; first += kSoftmaxRows) {
    const int n = static_cast<int>(lesser<Index>(kSoftmaxRows, end - first) / W);
    const Real* labels = rows.labels + first;
    Vec<Real> top[V], others[V] = {}, factor[V] = {};
    softmax_scores(rows, first, n, step, shifts, scratch, top);
    for (Index k = 0; k < rows.n_classes; ++k) {
      Real* z = scratch + k * kSoftmaxRows;
      for (int v = 0; v < n; ++v) {
        store(rows.q + k * rows.stride + first + v * W, load<Real>(z + v * W));
        const Vec<Real> odds = exp_of_negative<Real>(load<Real>(z + v * W) - top[v]);
        store(z + v * W, odds);
        others[v] += load<Real>(labels + v * W) == static_cast<Real>(k) ? zero : odds;
        factor[v] += odds;
      }
    }
    for (int v = 0; v < n; ++v) factor[v] = Real{1} / factor[v];
    for (Index k = 0; k < rows.n_classes; ++k) {
      for (int v = 0; v < n; ++v) {
        const auto is_own = load<Real>(labels + v * W) == static_cast<Real>(k);
        const Vec<Real> odds = load<Real>(scratch + k * kSoftmaxRows + v * W);
        Vec<Real> r = (is_own ? others[v] : -odds) * factor[v];
        if (variances) r = is_own ? r * odds * factor[v] : -r * (Real{1} + r);
        store(rows.r + k * rows.stride + first + v * W,
              r * load<Real>(rows.weights + first + v * W) -
                  load<Real>(rows.shares + first + v * W) * totals[k]);
      }
    }
  }
}

// One vector of rows at a time would take a line of the cache from each of many columns, so V of
// them go together, with their sums in registers.
template <int V, class Real>
CENTRODA_INLINE void softmax_of_vectors(const ScoreTile<Real>& tile, int first, const Real* biases,
                                        const Real* doubt_units, Real factor, Real least,
                                        double* totals, Real* by_class) {
  constexpr int W = kWidth<Real>;
  using Words = Vec<std::uint32_t, W>;
  const Vec<Real> zero = {};
  const Index n = tile.n_columns;
  Real* const scores = tile.scores + first;
  Real own_z[V * W];
  for (int i = 0; i < V * W; ++i) {
    const auto label = static_cast<Index>(tile.labels[first + i]);
    own_z[i] = scores[label * kTileRows + i] + biases[label];
  }
  Vec<Real> labels[V], top[V], others[V] = {};
  CENTRODA_UNROLL
  for (int v = 0; v < V; ++v) {
    labels[v] = load<Real>(tile.labels + first + v * W);
    top[v] = load<Real>(own_z + v * W);
  }
  for (Index k = 0; k < n; ++k) {
    CENTRODA_UNROLL
    for (int v = 0; v < V; ++v) {
      const Vec<Real> z = load<Real>(scores + k * kTileRows + v * W) + biases[k];
      top[v] = z > top[v] ? z : top[v];
    }
  }
  for (Index k = 0; k < n; ++k) {
    CENTRODA_UNROLL
    for (int v = 0; v < V; ++v) {
      Real* at = scores + k * kTileRows + v * W;
      const Vec<Real> odds = exp_of_negative<Real>(load<Real>(at) + biases[k] - top[v]);
      store(at, odds);
      others[v] += labels[v] == static_cast<Real>(k) ? zero : odds;
    }
  }
  Vec<Real> inverse[V], weights[V], doubts[V] = {}, sums[3] = {};
  CENTRODA_UNROLL
  for (int v = 0; v < V; ++v) {
    const Vec<Real> weight = load<Real>(tile.weights + first + v * W);
    const Vec<Real> behind = top[v] - load<Real>(own_z + v * W);
    sums[0] += weight * softmax_loss<Real>(others[v], behind, inverse[v]);
    sums[1] += behind > zero ? zero : weight;
    others[v] *= inverse[v];
    weights[v] = weight * factor;
  }
  const Vec<Real> total = sum_each<Real, 2>(sums);
  totals[0] += total[0], totals[1] += total[1];

  for (Index word = 0; word * 32 < n; ++word) {
    Words likely[V] = {};
    for (Index k = word * 32; k < lesser(n, word * 32 + 32); ++k) {
      sums[0] = sums[1] = sums[2] = zero;
      CENTRODA_UNROLL
      for (int v = 0; v < V; ++v) {
        const Index at = k * kTileRows + v * W;
        const Vec<Real> chance = load<Real>(scores + at) * inverse[v];
        const auto is_own = labels[v] == static_cast<Real>(k);
        const Vec<Real> size = weights[v] * (is_own ? others[v] : chance);
        const Vec<Real> residual = is_own ? size : -size;
        const Vec<Real> curvature = size * (is_own ? chance : Real{1} - chance);
        store(scores + at, residual);
        if (tile.curvatures != nullptr) store(tile.curvatures + first + at, curvature);
        sums[0] += residual, sums[1] += curvature, sums[2] += size;
        doubts[v] += size * doubt_units[k];
        likely[v] |= __builtin_convertvector(chance > least, Words) & (1U << k % 32);
      }
      const Vec<Real> first_two = sum_each<Real, 2>(sums);
      by_class[3 * k] += first_two[0], by_class[3 * k + 1] += first_two[1];
      by_class[3 * k + 2] += sum_each<Real, 1>(sums + 2)[0];
    }
    for (int v = 0; v < V && tile.rivals != nullptr; ++v)
      store(tile.rivals + word * kTileRows + first + v * W, likely[v]);
  }
  for (int v = 0; v < V; ++v) store(tile.doubts + first + v * W, doubts[v]);
}

template <class Real>
void softmax_residuals(const ScoreTile<Real>& tile, const Real* biases, const Real* doubt_units,
                       Real factor, Real least, double* totals, Real* by_class) {
  constexpr int W = kWidth<Real>, kMost = 4;
  for (int first = 0; first < tile.n_rows; first += kMost * W) {
    with_count<kMost>((tile.n_rows - first + W - 1) / W, [&](auto count) {
      softmax_of_vectors<decltype(count)::value>(tile, first, biases, doubt_units, factor, least,
                                                 totals, by_class);
    });
  }
}

}  // namespace
}  // namespace centroda::simd
