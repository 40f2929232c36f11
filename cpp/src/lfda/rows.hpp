#pragma once

#include <cstdint>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail::lfda {

// Some rows of a matrix: list[range], or the range itself if there is no list.
struct RowRange {
  Interval range;
  const std::int32_t* list = nullptr;
  Index operator[](Index i) const { return list ? list[range.begin + i] : range.begin + i; }
};

// The rows (x - mean) * scale of a dense matrix, copied out a block at a time.
struct Rows {
  MatrixView x;
  std::vector<double> mean, scale;

  // out[i * stride + j] = feature features.begin + j of row rows[i], less that entry of `centre`
  // unless it is null. The subtractions are in double whatever Real is.
  template <class Real>
  void copy(RowRange rows, Interval features, const double* centre, Real* out, Index stride) const;

  // The same, on all the workers.
  template <class Real>
  void copy(RowRange rows, Interval features, const double* centre, Real* out, Index stride,
            Workers& workers) const;

  Interval all_features() const { return {0, x.n_features}; }
};

inline Rows rows_as_given(const MatrixView& x) {
  return {x, std::vector<double>(x.n_features, 0.0), std::vector<double>(x.n_features, 1.0)};
}

// Refuses a view that is unsafe or sparse.
void check_dense(const MatrixView& x);

// The rows of X less a model's mean. Refuses X unless it is dense with the model's features.
Rows centred_queries(const MatrixView& x, const double* mean, Index n_features);

}  // namespace centroda::detail::lfda
