#pragma once

#include <memory>
#include <vector>

#include "centroda/cda.hpp"
#include "prepare/scaling.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// The directions in which normalised rows vary most, from a sample. The covariance is taken to be
// C = Σ_i variance_i u_i u_iᵀ in those, and the least of their variances in all others.
class Spectrum {
 public:
  // The directions that cost about three rotations to measure, or 0 if too few would. `uses` adds
  // up the rows of all problems.
  static Index rank_for(Index n_features, double n_rows, double rows_per_problem, double uses);

  // Rows are centred within the target's classes. Null if they hardly vary, or if the
  // sample would not fit in the budget.
  static std::shared_ptr<const Spectrum> measure(const MatrixView& x, const Target& target,
                                                 const Scaling& scaling, Index rank,
                                                 Workers& workers);

  // v = (λ + curvature · C)⁻¹ v
  template <class Real>
  void solve(double lambda, double curvature, Real* v) const;

 private:
  Index n_features_ = 0, stride_ = 0;
  Buffer<float> directions_;
  std::vector<double> variances_;  // falling
  double rest_ = 0;
};

}  // namespace centroda::detail
