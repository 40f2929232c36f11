#include "lfda/unit_rows.hpp"

#include "lfda/queries.hpp"

namespace centroda::detail::lfda {

UnitRows::UnitRows(const MatrixView& x, Normalize normalize, const Scaling& scaling,
                   const Execution& execution)
    : rows_(rows_as_given(x)) {
  rows_.scale = reported_scales(scaling);
  if (normalize == Normalize::centred) rows_.mean = scaling.mean;
  if (x.scalar == Scalar::float64) {
    fill(doubles_, execution);
  } else {
    fill(floats_, execution);
  }
}

template <class Real>
void UnitRows::fill(Buffer<Real>& values, const Execution& execution) {
  const Index n_rows = rows_.x.n_rows, n_features = rows_.x.n_features;
  Eigen::Map<Dense<Real>> all(values.hold(n_rows * n_features), n_features, n_rows);
  const auto fill_block = [&](Interval range, double* block, Index stride) {
    QueryBlock rows(block, n_features, range.size(), stride);
    to_unit_length(rows);
    all.middleCols(range.begin, range.size()) = rows.cast<Real>();
  };
  for_each_query_block<double>(rows_, 20 * n_features, execution, fill_block);
  view_ = dense_view(all.data(), n_rows, n_features);
}

}  // namespace centroda::detail::lfda
