#pragma once

// The calls into LAPACK. Each throws LapackError with the cause of a failure.

#include <vector>

#include "lfda/blas.hpp"
#include "lfda/scatter.hpp"

namespace centroda::detail::lfda {

// Refuses a table with a routine missing.
void check_routines(const Lapack& lapack);

struct Eigenpairs {
  Eigen::VectorXd values;  // largest first
  Dense<double> vectors;   // with vᵀBv = 1
};

Eigenpairs leading_eigenpairs(Pencil pencil, Index count, const Lapack& lapack);

// B⁻¹ right. The metric is left holding L, where B = L Lᵀ.
Dense<double> solve_metric(Dense<double>& metric, Dense<double> right, const Lapack& lapack);

// Multiplies by L⁻¹, which turns lengths in the metric B⁻¹ into ordinary ones.
void whiten(const Eigen::Ref<const Dense<double>>& factor, Dense<double>& columns,
            const Lapack& lapack, Workers& workers);

// `count` orthonormal columns, of which the first span the first columns of `vectors`.
Dense<double> orthonormal_columns(Dense<double> vectors, Index count, const Lapack& lapack);

// G[order, order] = L Lᵀ for a semidefinite G, with as many columns in L as G's rank.
struct PivotedCholesky {
  Dense<double> lower;
  std::vector<int> order;
};

PivotedCholesky pivoted_cholesky(Dense<double> gram, const Lapack& lapack);

}  // namespace centroda::detail::lfda
