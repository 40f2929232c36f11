#pragma once

// The penalty of a problem whose objective is divided by its weight.

#include <algorithm>

#include "passes/passes.hpp"
#include "solver/methods.hpp"

namespace centroda::detail {

// Under a huge penalty the optimum is the first direction shrunk by 1 / λ, and the objective moves
// by less than its rounding. So the problem is solved at a large one, and shrunk by the rest.
struct Penalty {
  double lambda = 0, shrink = 1;
};

// `weight` is in the target's weight_unit.
template <class Real>
Penalty penalty_of(const RuleContext<Real>& context, int output, double weight) {
  constexpr double kLargest = sizeof(Real) == 4 ? 1e2 : 1e8, kLeastShrink = 1e-12;
  const double lambda = context.alphas[output] / context.stats(output).weight_unit / weight;
  return {std::min(lambda, kLargest), std::clamp(kLargest / lambda, kLeastShrink, 1.0)};
}

}  // namespace centroda::detail
