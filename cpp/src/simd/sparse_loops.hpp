#pragma once

// Loops over CSR rows. Weights are feature-major, so one stored value costs one vector operation
// for all the problems in its lanes.

#include "simd/vec.hpp"

namespace centroda::simd {
namespace {

// L lanes as `count` registers.
template <class Real, int L>
struct Pack {
  static constexpr int width = lesser(L, kWidth<Real>), count = L / width;
  using Part = Vec<Real, width>;
};
template <class Real>
struct Pack<Real, 1> {
  static constexpr int width = 1, count = 1;
  using Part = Real;
};

// A class's rows lie apart, so the processor cannot foresee the next one.
template <class In, class I>
CENTRODA_INLINE void prefetch_row(CsrArrays<In, I> x, Index row) {
  const Index begin = x.offsets[row], end = lesser<Index>(x.offsets[row + 1], begin + 128);
  for (Index at = begin; at < end; at += 16) {
    prefetch(x.indices + at);
    prefetch(x.values + at);
  }
}

template <int L, class In, class I, class Real>
void project_lanes(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, const Real* table,
                   Real* tile) {
  using Part = typename Pack<Real, L>::Part;
  constexpr int kParts = Pack<Real, L>::count, W = Pack<Real, L>::width;
  constexpr int kChains = greater(1, 4 / kParts);  // independent sums hide the adder's latency
  for (int i = 0; i < n_rows; ++i) {
    if (i + 2 < n_rows) prefetch_row(x, rows[i + 2]);
    Part sums[kChains][kParts] = {};
    const auto add = [&](Index at, Part* sum) __attribute__((always_inline)) {
      const Real* weights = table + Index{x.indices[at]} * L;
      const auto value = static_cast<Real>(x.values[at]);
      CENTRODA_UNROLL
      for (int v = 0; v < kParts; ++v) sum[v] += read<Part>(weights + v * W) * value;
    };
    Index at = x.offsets[rows[i]];
    const Index end = x.offsets[rows[i] + 1];
    for (; at + kChains <= end; at += kChains) {
      CENTRODA_UNROLL
      for (int c = 0; c < kChains; ++c) add(at + c, sums[c]);
    }
    for (; at < end; ++at) add(at, sums[0]);
    CENTRODA_UNROLL
    for (int v = 0; v < kParts; ++v) {
      CENTRODA_UNROLL
      for (int c = 1; c < kChains; ++c) sums[0][v] += sums[c][v];
      store(tile + i * L + v * W, sums[0][v]);
    }
  }
}

template <int L, class In, class I, class Real>
void accumulate_lanes(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, const Real* tile,
                      Real* table) {
  using Part = typename Pack<Real, L>::Part;
  constexpr int kParts = Pack<Real, L>::count, W = Pack<Real, L>::width;
  for (int i = 0; i < n_rows; ++i) {
    if (i + 2 < n_rows) prefetch_row(x, rows[i + 2]);
    Part weights[kParts];
    CENTRODA_UNROLL
    for (int v = 0; v < kParts; ++v) weights[v] = read<Part>(tile + i * L + v * W);
    const Index end = x.offsets[rows[i] + 1];
    for (Index at = x.offsets[rows[i]]; at < end; ++at) {
      Real* sum = table + Index{x.indices[at]} * L;
      const auto value = static_cast<Real>(x.values[at]);
      CENTRODA_UNROLL
      for (int v = 0; v < kParts; ++v) {
        store(sum + v * W, read<Part>(sum + v * W) + weights[v] * value);
      }
    }
  }
}

template <class In, class I, class Real>
void project_sparse(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, int lanes,
                    const Real* table, Real* tile) {
  if (lanes == 1) return project_lanes<1>(x, rows, n_rows, table, tile);
  if (lanes == 4) return project_lanes<4>(x, rows, n_rows, table, tile);
  project_lanes<kMostLanes>(x, rows, n_rows, table, tile);
}

template <class In, class I, class Real>
void accumulate_sparse(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, int lanes,
                       const Real* tile, Real* table) {
  if (lanes == 1) return accumulate_lanes<1>(x, rows, n_rows, tile, table);
  if (lanes == 4) return accumulate_lanes<4>(x, rows, n_rows, tile, table);
  accumulate_lanes<kMostLanes>(x, rows, n_rows, tile, table);
}

}  // namespace
}  // namespace centroda::simd
