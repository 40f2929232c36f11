#pragma once

// Products for fitted models, on the library's own loops: they need no BLAS, and a row's result
// does not depend on the rows beside it.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "data/moments.hpp"
#include "lfda/rows.hpp"
#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Pointers to up to a tile of evenly spaced rows, as the loops take them.
template <class Real>
std::array<const Real*, simd::kTileRows + simd::kLookahead> row_pointers(const Real* first,
                                                                         Index count,
                                                                         Index stride) {
  std::array<const Real*, simd::kTileRows + simd::kLookahead> rows;
  for (Index i = 0; i < count + simd::kLookahead; ++i) {
    rows[i] = first + std::min(i, count - 1) * stride;
  }
  return rows;
}

// out[i * n_directions + k] = rows[i] · directions[k], for up to a tile of rows.
template <class Real>
void project_block(const Real* rows, Index n_rows, Index stride, const Real* directions,
                   Index n_directions, Index n_features, Real* out) {
  constexpr Index kGroup = 16;
  const auto pointers = row_pointers(rows, n_rows, stride);
  std::array<Real, kGroup * simd::kTileRows> tile;
  for (Index first = 0; first < n_directions; first += kGroup) {
    const Index count = std::min(kGroup, n_directions - first);
    const auto group = row_pointers(directions + first * n_features, count, n_features);
    simd::matrix_kernels<Real>().dense.project(pointers.data(), static_cast<int>(n_rows),
                                               group.data(), static_cast<int>(count), n_features,
                                               tile.data());
    for (Index i = 0; i < n_rows; ++i) {
      for (Index k = 0; k < count; ++k) {
        out[i * n_directions + first + k] = tile[k * simd::kTileRows + i];
      }
    }
  }
}

// Calls body(range, block, stride) in parallel, for blocks of up to a tile of the rows.
// `work_per_row` is the body's arithmetic.
template <class Real, class Body>
void for_each_query_block(const Rows& rows, Index work_per_row, const Execution& execution,
                          Body body) {
  const Index n_rows = rows.x.n_rows, stride = round_up(rows.x.n_features, simd::kPadding);
  Workers workers(execution, static_cast<double>(n_rows) * static_cast<double>(work_per_row) / 20);
  const Index in_cache = (1 << 19) / (stride * Index{sizeof(Real)});
  const Index in_time = (Index{1} << 30) / work_per_row;
  const Index step = std::clamp<Index>(std::min(in_cache, in_time) / 12 * 12, 12, simd::kTileRows);
  std::vector<Buffer<Real>> blocks(workers.count());
  workers.parallel_for(ceil_div(n_rows, step), [&](Index task, int worker) {
    const Interval range{task * step, std::min((task + 1) * step, n_rows)};
    Real* block = blocks[worker].hold(range.size() * stride);
    rows.copy({range}, rows.all_features(), nullptr, block, stride);
    body(range, block, stride);
  });
}

// NaN or infinity in a row reaches its results, so X needs no check of its own.
template <class Real>
void check_results(const Real* results, Index count, const MatrixView& x) {
  if (!std::all_of(results, results + count, [](Real value) { return std::isfinite(value); })) {
    refuse_non_finite(x);
  }
}

}  // namespace centroda::detail
