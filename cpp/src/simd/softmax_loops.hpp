#pragma once

// The softmax over a problem's outputs. Vectors run along the rows, a block at a time, so that a
// block's exponentials stay in the cache until their total is known.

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
      const Vec<Real> own = exp_of_negative<Real>(-behind),
                      beyond_one = others[v] + (own - Real{1});
      inverse[v] = Real{1} / (others[v] + own);
      Vec<Real> loss = log_one_plus<Real>(beyond_one);
      for (int lane = 0; lane < W; ++lane) {
        if (beyond_one[lane] > 1)
          loss[lane] = static_cast<Real>(__builtin_log(1.0 + beyond_one[lane]));
      }
      const Vec<Real> slope = mean[v] * inverse[v];
      const Vec<Real> terms[kSoftmaxSums] = {weight * (loss + behind), weight * slope,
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

}  // namespace
}  // namespace centroda::simd
