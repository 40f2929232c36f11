#pragma once

#include "lfda/blas.hpp"
#include "lfda/rows.hpp"
#include "lfda/solvers.hpp"

namespace centroda::detail::lfda {

// An orthonormal basis Q of the span of the rows, for data with more features than rows.
//
// If the pivoted Cholesky factor of X Xᵀ is L, with L₁ its leading square and X₁ the pivot rows,
// then Q = X₁ᵀ L₁⁻ᵀ and the rows of L are the coordinates of X. Q itself is never formed.
class Span {
 public:
  Span(const Rows& rows, const Lapack& lapack, Workers& workers);

  Index rank() const { return factor_.lower.cols(); }

  // The rows in the basis, valid while this lives. Rank 0 gives one feature of zeros.
  Rows coordinates() const;

  // Q times each column.
  Dense<double> lift(Dense<double> vectors) const;

 private:
  const Rows& rows_;
  const Lapack& lapack_;
  Workers& workers_;
  PivotedCholesky factor_;
  Dense<double> coordinates_;
};

}  // namespace centroda::detail::lfda
