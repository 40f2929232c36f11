#pragma once

// The three rules.

#include "solver/rule.hpp"

namespace centroda::detail {

// How a penalised loss is minimised.
struct Descent {
  int max_iter = 0;
  double tol = 0;
  bool balanced = true;  // each side of a problem has half of its weight, whatever the weights say
  bool by_variance = false;  // features are in their own units, so steps must allow for them
};

template <class Real>
Method<Real> distance_method(const CdaOptions& options);

// Each problem minimises Σ weight · log(1 + exp(-margin)) + alpha ‖w‖² / 2.
template <class Real>
Method<Real> margin_method(Descent descent);

// Each problem minimises Σ weight · (-log probability of the label) + alpha Σ_k ‖w_k‖² / 2.
template <class Real>
Method<Real> softmax_method(Descent descent);

}  // namespace centroda::detail
