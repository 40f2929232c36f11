#include "lfda/span.hpp"

#include <algorithm>
#include <utility>

namespace centroda::detail::lfda {
namespace {

// Calls body(features, block) for runs of features, with a column in the block for each row.
template <class Body>
void for_each_block(const Rows& rows, RowRange selection, Workers& workers, Body body) {
  const Index n = selection.range.size(), n_features = rows.x.n_features;
  const Index step = std::min(n_features, std::clamp<Index>(kWorkPerCall / (n * n), 32, 512));
  Dense<double> block(step, n);
  for (Index first = 0; first < n_features; first += step) {
    const Interval features{first, std::min(first + step, n_features)};
    rows.copy(selection, features, nullptr, block.data(), step);
    body(features, block.topRows(features.size()));
    workers.poll();
  }
}

}  // namespace

Span::Span(const Rows& rows, const Lapack& lapack, Workers& workers)
    : rows_(rows), lapack_(lapack), workers_(workers) {
  const Index n = rows.x.n_rows;
  Dense<double> gram = Dense<double>::Zero(n, n);
  for_each_block(rows, {{0, n}}, workers,
                 [&](Interval, const auto& block) { add_square(lapack, block, 'T', gram); });
  factor_ = pivoted_cholesky(std::move(gram), lapack);
  workers.poll();
  coordinates_.setZero(std::max<Index>(rank(), 1), n);
  if (rank() == 0) return;
  for (Index i = 0; i < n; ++i) coordinates_.col(factor_.order[i]) = factor_.lower.row(i);
}

Rows Span::coordinates() const {
  return rows_as_given(dense_view(coordinates_.data(), coordinates_.cols(), coordinates_.rows()));
}

Dense<double> Span::lift(Dense<double> vectors) const {
  Dense<double> lifted = Dense<double>::Zero(rows_.x.n_features, vectors.cols());
  if (rank() == 0) return lifted;
  lapack_.dtrsm(Flag('L'), Flag('L'), Flag('T'), Flag('N'), Size(rank()), Size(vectors.cols()),
                ByAddress<double>(1), entries(factor_.lower), stride(factor_.lower), vectors.data(),
                stride(vectors));
  for_each_block(rows_, {{0, rank()}, factor_.order.data()}, workers_,
                 [&](Interval features, const auto& block) {
                   multiply(lapack_, 1, block, 'N', vectors,
                            lifted.middleRows(features.begin, features.size()));
                 });
  return lifted;
}

}  // namespace centroda::detail::lfda
