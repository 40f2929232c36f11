#pragma once

// Register-blocked loops over dense rows. The passes are thin matrix products: each value loaded
// from a row serves every problem that uses the row, and the next rows are prefetched meanwhile.

#include "simd/vec.hpp"

namespace centroda::simd {
namespace {

constexpr int kMostProblems = kRegisters == 32 ? 9 : 5;

// P problems leave registers for this many vectors of rows, and P sums for each.
template <int P>
constexpr int kDepth = lesser(4, (kRegisters - 1) / (P + 1));

template <int N>
struct Count {
  static constexpr int value = N;
};

// Calls body(Count<n>) for a run-time n in [1, Most].
template <int Most, class Body>
CENTRODA_INLINE void with_count(int n, Body body) {
  if constexpr (Most > 1) {
    if (n < Most) return with_count<Most - 1>(n, body);
  }
  body(Count<Most>{});
}

// Calls body(first, Count<size>) on nearly equal chunks of the problems.
template <int Most = kMostProblems, class Body>
CENTRODA_INLINE void for_each_chunk(int n_problems, Body body) {
  int chunks = (n_problems + Most - 1) / Most;
  for (int first = 0; first < n_problems; --chunks) {
    const int size = (n_problems - first + chunks - 1) / chunks;
    with_count<Most>(size, [&](auto count) { body(first, count); });
    first += size;
  }
}

CENTRODA_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// out[i] = the sum of the lanes of vectors[i]. Inlined, its shuffle patterns would take registers
// from the caller's loop.
template <int N, class Real>
__attribute__((noinline)) void sum_lanes(const Vec<Real>* vectors, Real* out) {
  constexpr int W = kWidth<Real>, kWhole = N / W * W;
  for (int v = 0; v < kWhole; v += W) store(out + v, sum_each<Real, W>(vectors + v));
  if constexpr (N > kWhole) store(out + kWhole, sum_each<Real, N - kWhole>(vectors + kWhole));
}

// R rows by P directions, over the features [begin, end); all but the first slab add to the tile.
// Rows past n_rows are lookahead, and land in the tile's spare entries.
template <int P, class In, class Real>
void project_rows(const In* const* rows, int n_rows, const Real* const* directions, Index begin,
                  Index end, Real* tile) {
  constexpr int R = kDepth<P>, W = kWidth<Real>;
  const Index whole = end / W * W;
  for (int i = 0; i < n_rows; i += R) {
    Vec<Real> sums[P * R] = {};
    const auto add_products = [&](Index j, auto load_at) __attribute__((always_inline)) {
      Vec<Real> x[R];
      CENTRODA_UNROLL
      for (int r = 0; r < R; ++r) {
        x[r] = load_at(rows[i + r] + j);
        prefetch(rows[i + r + 3 * R] + j);
      }
      CENTRODA_UNROLL
      for (int k = 0; k < P; ++k) {
        const Vec<Real> w = in_register(load_at(directions[k] + j));
        CENTRODA_UNROLL
        for (int r = 0; r < R; ++r) sums[k * R + r] = multiply_add(x[r], w, sums[k * R + r]);
      }
    };
    for (Index j = begin; j < whole; j += W)
      add_products(j, [](auto* at) { return load<Real>(at); });
    if (const int rest = static_cast<int>(end - whole)) {
      add_products(whole, [rest](auto* at) { return load_first<Real>(at, rest); });
    }

    Vec<Real> finished[P * R];
    CENTRODA_UNROLL
    for (int v = 0; v < P * R; ++v) finished[v] = sums[v];
    Real dots[P * R + W];
    sum_lanes<P * R>(finished, dots);
    CENTRODA_UNROLL
    for (int k = 0; k < P; ++k) {
      Real* out = tile + k * kTileRows + i;
      CENTRODA_UNROLL
      for (int r = 0; r < R; ++r) out[r] = begin == 0 ? dots[k * R + r] : out[r] + dots[k * R + r];
    }
  }
}

template <class In, class Real>
void project_dense(const In* const* rows, int n_rows, const Real* const* directions, int n_problems,
                   Index n_features, Real* tile) {
  // A slab of a chunk's directions stays in the first-level cache, beside the rows streaming
  // through.
  constexpr Index kSlabBytes = 16 << 10;
  static_assert(kTileRows % 12 == 0 && kLookahead >= 16);
  const Index bytes = n_features * lesser(n_problems, kMostProblems) * Index{sizeof(Real)};
  const Index n_slabs = 1 + bytes / kSlabBytes;
  const Index width = ((n_features - 1) / n_slabs / kPadding + 1) * kPadding;
  for (Index begin = 0; begin < n_features; begin += width) {
    for_each_chunk(n_problems, [&](int first, auto count) {
      project_rows<decltype(count)::value>(rows, n_rows, directions + first, begin,
                                           lesser(begin + width, n_features),
                                           tile + first * kTileRows);
    });
  }
}

// V vectors of features by P problems, summed over the rows in registers. The next columns
// are prefetched into the first-level cache, and as many rows again into the second.
template <int P, int V, class In, class Real, class Load>
CENTRODA_INLINE void accumulate_columns(const In* const* rows, int n_rows, const Real* tile,
                                        Index j, Real* const* sums, Load load_at) {
  constexpr int W = kWidth<Real>;
  Vec<Real> block[P][V] = {};
  for (int i = 0; i < n_rows; ++i) {
    Vec<Real> x[V];
    CENTRODA_UNROLL
    for (int v = 0; v < V; ++v) {
      x[v] = load_at(rows[i] + j + v * W);
      if (v * W * sizeof(In) % 64 != 0) continue;
      prefetch(rows[i + n_rows] + j + v * W);
      if (sizeof(In) > 1) __builtin_prefetch(rows[i] + j + (V + v) * W);
    }
    CENTRODA_UNROLL
    for (int k = 0; k < P; ++k) {
      const Vec<Real> weight = broadcast(tile[k * kTileRows + i]);
      CENTRODA_UNROLL
      for (int v = 0; v < V; ++v) block[k][v] = multiply_add(x[v], weight, block[k][v]);
    }
  }
  CENTRODA_UNROLL
  for (int k = 0; k < P; ++k) {
    CENTRODA_UNROLL
    for (int v = 0; v < V; ++v) {
      Real* sum = sums[k] + j + v * W;
      store(sum, load<Real>(sum) + block[k][v]);
    }
  }
}

template <int P, class In, class Real>
void accumulate_rows(const In* const* rows, int n_rows, const Real* tile, Index begin, Index end,
                     Real* const* sums) {
  constexpr int V = kDepth<P>, W = kWidth<Real>;
  const auto whole = [](const In* at) { return load<Real>(at); };
  Index j = begin;
  for (; j + V * W <= end; j += V * W) accumulate_columns<P, V>(rows, n_rows, tile, j, sums, whole);
  for (; j < end; j += W) {
    const int rest = static_cast<int>(lesser<Index>(W, end - j));
    accumulate_columns<P, 1>(rows, n_rows, tile, j, sums,
                             [rest](const In* at) { return load_first<Real>(at, rest); });
  }
}

template <class In, class Real>
void accumulate_dense(const In* const* rows, int n_rows, const Real* tile, int n_problems,
                      Index begin, Index end, Real* const* sums) {
  // Few problems wait for memory, which likes few streams. Many wait for their sums' traffic.
  const int step = n_problems <= kMostProblems && sizeof(In) > 1 ? 16 : kLookahead;
  for (int i = 0; i < n_rows; i += step) {
    for_each_chunk(n_problems, [&](int first, auto count) {
      accumulate_rows<decltype(count)::value>(rows + i, lesser(step, n_rows - i),
                                              tile + first * kTileRows + i, begin, end,
                                              sums + first);
    });
  }
}

// Calls body(j, load_at) for each vector of doubles across a row.
template <class Body>
CENTRODA_INLINE void for_each_column(Index n_features, Body body) {
  constexpr int W = kWidth<double>;
  Index j = 0;
  for (; j + W <= n_features; j += W) body(j, [](auto* at) { return load<double>(at); });
  if (const int rest = static_cast<int>(n_features - j)) {
    body(j, [rest](auto* at) { return load_first<double>(at, rest); });
  }
}

constexpr int kRowsPerSum = 8;

template <class In>
void dense_moments(const In* const* rows, int n_rows, const double* weights, const double* shift,
                   Index n_features, double* first, double* second) {
  for (int top = 0; top < n_rows; top += kRowsPerSum) {
    const int bottom = lesser(top + kRowsPerSum, n_rows);
    for_each_column(n_features, [&](Index j, auto load_at) __attribute__((always_inline)) {
      const Vec<double> origin = load<double>(shift + j);
      Vec<double> sum = load<double>(first + j), squares = load<double>(second + j);
      for (int i = top; i < bottom; ++i) {
        const Vec<double> d = load_at(rows[i] + j) - origin, weighted = d * weights[i];
        prefetch(rows[i + kRowsPerSum] + j);
        sum += weighted;
        squares = multiply_add(weighted, d, squares);
      }
      store(first + j, sum);
      store(second + j, squares);
    });
  }
}

template <class In>
void dense_deviations(const In* const* rows, int n_rows, const double* weights, const double* shift,
                      Index n_features, double* sums) {
  using Bits = Vec<std::int64_t>;
  for (int top = 0; top < n_rows; top += kRowsPerSum) {
    const int bottom = lesser(top + kRowsPerSum, n_rows);
    for_each_column(n_features, [&](Index j, auto load_at) __attribute__((always_inline)) {
      const Vec<double> origin = load<double>(shift + j);
      Vec<double> sum = load<double>(sums + j);
      for (int i = top; i < bottom; ++i) {
        const Bits d = (Bits)(load_at(rows[i] + j) - origin);
        prefetch(rows[i + kRowsPerSum] + j);
        sum = multiply_add((Vec<double>)(d & INT64_MAX), broadcast(weights[i]), sum);
      }
      store(sums + j, sum);
    });
  }
}

inline void count_gaps(const double* values, Index n_rows, Index width, const double* units,
                       double share, GapCounts* counts) {
  using Bits = Vec<std::int64_t>;
  for_each_column(width, [&](Index j, auto load_at) __attribute__((always_inline)) {
    const Vec<double> zero = {}, close = load_at(units + j) * share;
    Vec<double> last = load_at(values + j);
    Bits n_near = {}, n_equal = {}, n_zeros = -(Bits)(last == zero);  // true is -1
    for (Index i = 1; i < n_rows; ++i) {
      const Vec<double> value = load_at(values + i * width + j);
      const auto gap = (Vec<double>)((Bits)(value - last) & INT64_MAX);
      n_near -= (Bits)(gap < close), n_equal -= (Bits)(gap <= zero),
          n_zeros -= (Bits)(value == zero);
      last = value;
    }
    for (int lane = 0; lane < lesser<Index>(kWidth<double>, width - j); ++lane)
      counts[j + lane] = {n_near[lane], n_equal[lane], n_zeros[lane]};
  });
}

template <class In>
void dense_lengths(const In* const* rows, int n_rows, const double* shift, const double* scale,
                   Index n_features, double* out) {
  constexpr int R = 4;  // rows past n_rows are lookahead
  for (int i = 0; i < n_rows; i += R) {
    Vec<double> sums[R] = {};
    for_each_column(n_features, [&](Index j, auto load_at) __attribute__((always_inline)) {
      CENTRODA_UNROLL
      for (int r = 0; r < R; ++r) {
        const Vec<double> d =
            (load_at(rows[i + r] + j) - load<double>(shift + j)) * load<double>(scale + j);
        sums[r] = multiply_add(d, d, sums[r]);
      }
    });
    for (int r = 0; r < lesser(R, n_rows - i); ++r) out[i + r] = sum_each<double, 1>(sums + r)[0];
  }
}

template <class In, class Real>
void subtract_shift(const In* row, const Real* shift, Index n_features, Real* out) {
  Index j = 0;
  for (; j + kWidth<Real> <= n_features; j += kWidth<Real>) {
    store(out + j, load<Real>(row + j) - load<Real>(shift + j));
  }
  for (; j < n_features; ++j) out[j] = static_cast<Real>(row[j]) - shift[j];
}

// Squares of W by W values are transposed by log2 W rounds of interleaving.
template <class In, class Real>
void transpose_columns(const In* columns, Index stride, Index n_rows, Index n_features, Real* out,
                       Index out_stride) {
  constexpr int W = kWidth<Real>;
  const Index whole_rows = n_rows / W * W;
  for (Index j = 0; j < n_features; j += W) {
    const In* column[W];
    for (int c = 0; c < W; ++c) column[c] = columns + lesser(j + c, n_features - 1) * stride;
    const Index ahead = j + 2 * W <= n_features ? W * stride : 0;
    for (Index i = 0; i < whole_rows; i += W) {
      Vec<Real> square[W], next[W];
      CENTRODA_UNROLL
      for (int c = 0; c < W; ++c) {
        square[c] = load<Real>(column[c] + i);
        prefetch(column[c] + ahead + i);
      }
      CENTRODA_UNROLL
      for (int round = 1; round < W; round *= 2) {
        CENTRODA_UNROLL
        for (int c = 0; c < W / 2; ++c) {
          next[2 * c] = interleave<0>(square[c], square[c + W / 2], AllLanes<Real>{});
          next[2 * c + 1] = interleave<1>(square[c], square[c + W / 2], AllLanes<Real>{});
        }
        CENTRODA_UNROLL
        for (int c = 0; c < W; ++c) square[c] = next[c];
      }
      CENTRODA_UNROLL
      for (int r = 0; r < W; ++r) store(out + (i + r) * out_stride + j, square[r]);
    }
    for (Index i = whole_rows; i < n_rows; ++i) {
      for (int c = 0; c < W; ++c) out[i * out_stride + j + c] = static_cast<Real>(column[c][i]);
    }
  }
}

}  // namespace
}  // namespace centroda::simd
