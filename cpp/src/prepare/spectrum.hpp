#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// The directions in which normalised rows vary most, from a sample. The covariance is taken to be
// C = Σ_i variance_i u_i u_iᵀ in those, and the least of their variances in all others.
class Spectrum {
 public:
  // Gives a spectrum to each of these targets that lacks one, where it pays and fits the budget.
  static void measure_all(Backend& backend, const Targets& some, Workers& workers);

  // v = (λ + curvature · C)⁻¹ v
  template <class Real>
  void solve(double lambda, double curvature, Real* v) const;

 private:
  // Null if the rows hardly vary.
  static std::shared_ptr<const Spectrum> measure(DenseSample rows, int n_classes, Index n_features,
                                                 Index rank, Workers& workers);

  Budget::Hold memory_;
  Index n_features_ = 0, stride_ = 0;
  Buffer<float> directions_;
  std::vector<double> variances_;  // falling
  double rest_ = 0;
};

}  // namespace centroda::detail
