#pragma once

#include <vector>

#include "solver/metric.hpp"

namespace centroda::detail {

// A problem's exact Hessian, as its Cholesky factor.
class NewtonSystem {
 public:
  // From Batch::hessian, and the curvature of the penalty.
  NewtonSystem(std::vector<double> hessian, double lambda, const Metric& inner);

  // Otherwise some curvature was lost in the rounding of its sums, and may hide any gain.
  bool is_exact() const { return is_exact_; }

  // v = H⁻¹ v, for a vector under that metric. A single bias is not in it, and follows the weights.
  template <class Real>
  void solve(Real* v) const {
    Vector whole = Vector::Zero(size_);
    for (Index at = 0; at < inner_.size(); ++at) whole[place_of(at)] = v[at];
    solve(whole);
    for (Index at = 0; at < inner_.size(); ++at) v[at] = static_cast<Real>(whole[place_of(at)]);
  }

 private:
  Index place_of(Index at) const {
    const Index bias = at - inner_.n_weights();
    return bias < 0 ? at + at / inner_.width : bias * (inner_.width + 1) + inner_.width;
  }
  void solve(Vector& v) const;

  Metric inner_;
  Index size_;
  bool is_exact_ = true;
  std::vector<double> factor_;  // the lower triangle, by rows
};

}  // namespace centroda::detail
