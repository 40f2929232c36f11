#pragma once

// Rows scaled to unit length.

#include <vector>

#include "centroda/lfda_proto.hpp"
#include "lfda/blas.hpp"
#include "lfda/rows.hpp"
#include "matrix/arrays.hpp"
#include "prepare/scaling.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail::lfda {

inline void to_unit_length(Eigen::Ref<Dense<double>> rows) {
  for (auto row : rows.colwise()) detail::to_unit_length(row.data(), row.size());
}

// A copy of X whose rows are (x - origin) * scales at unit length, in the precision of X.
class UnitRows {
 public:
  UnitRows(const MatrixView& x, Normalize normalize, const Scaling& scaling,
           const Execution& execution);

  MatrixView view() const { return view_; }
  const std::vector<double>& origin() const { return rows_.mean; }
  const std::vector<double>& scales() const { return rows_.scale; }

 private:
  template <class Real>
  void fill(Buffer<Real>& values, const Execution& execution);

  Rows rows_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  MatrixView view_;
};

}  // namespace centroda::detail::lfda
