#pragma once

// How a fitted model reads X.

#include <algorithm>
#include <vector>

#include "lfda/blas.hpp"
#include "lfda/rows.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"
#include "model/decoding.hpp"
#include "runtime/buffer.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail::lfda {

using QueryBlock = Eigen::Map<Dense<double>, 0, Eigen::OuterStride<>>;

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
  workers.for_parts(n_rows, step, [&](Interval range, int worker) {
    Real* block = blocks[worker].hold(range.size() * stride);
    rows.copy({range}, rows.all_features(), nullptr, block, stride);
    body(range, block, stride);
  });
}

// NaN or infinity in a row reaches its results, so X needs no check of its own.
template <class Real>
void check_results(const Real* results, Index count, const MatrixView& x) {
  if (!all_finite(results, count)) refuse_non_finite(x);
}

// The place of the first largest score in each row.
inline std::vector<std::int32_t> best_of_each_row(const std::vector<double>& scores, Index width) {
  std::vector<std::int32_t> best(scores.size() / width);
  for (std::size_t row = 0; row < best.size(); ++row)
    best[row] = first_largest(&scores[row * width], width);
  return best;
}

}  // namespace centroda::detail::lfda
