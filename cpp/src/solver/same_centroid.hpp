#pragma once

#include "simd/score.hpp"
#include "solver/rule.hpp"

namespace centroda::detail {

// Stops a problem whose CDB0 is only rounding, with no line, and returns whether it did.
template <class Real>
bool stop_if_centroids_meet(const RuleContext& context, int problem, const Vector& cdb0) {
  if (!context.batch.vanishes(problem, cdb0)) return false;
  const BySide<double>& weights = context.batch.vectors<Real>(problem).side_weights;
  Outcome& outcome = context.outcomes[problem];
  outcome.direction.setZero(cdb0.size());
  outcome.record(simd::performance_score(0.0, weights[0], weights[1], weights[0]), 0);
  outcome.stop(StopReason::same_centroid);
  return true;
}

}  // namespace centroda::detail
