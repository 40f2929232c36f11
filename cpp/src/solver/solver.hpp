#pragma once

#include "solver/rule.hpp"

namespace centroda::detail {

struct SolverOptions {
  int max_iter = 0;
  double tol = 0;
  bool balanced = true;  // each side of a problem has half of its weight, whatever the weights say
  bool by_variance = false;  // see Preconditioner
};

// Each problem minimises Σ weight · loss + l2 ‖w‖² / 2, with the loss of its target, by
// preconditioned L-BFGS. The step along each direction is found on the cached projections.
Method lbfgs_method(SolverOptions options);

// The same with an L1 penalty as well, by proximal quasi-Newton steps on working sets.
// `by_features` is as Sparsity::features.
Method proximal_method(SolverOptions options, bool by_features);

// As lbfgs_method for one model's problems, by sweeps. Most of its steps are taken on samples of
// the rows.
void run_sweeps(const Problems& problems, const SolverOptions& options, SweptRows& rows,
                const Report& report);

// The rows that its first corrected sample is to have.
double sample_count(const Shape& shape, const TargetStats& stats);

}  // namespace centroda::detail
