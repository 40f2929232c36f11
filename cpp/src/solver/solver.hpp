#pragma once

#include "solver/rule.hpp"

namespace centroda::detail {

struct SolverOptions {
  int max_iter = 0;
  double tol = 0;
  bool balanced = true;  // each side of a problem has half of its weight, whatever the weights say
  bool by_variance = false;  // see Preconditioner
};

// Each problem minimises Σ weight · loss + alpha ‖w‖² / 2, with the loss of its target, by
// preconditioned L-BFGS. The step along each direction is found on the cached projections.
Method lbfgs_method(SolverOptions options);

}  // namespace centroda::detail
