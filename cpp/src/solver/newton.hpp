#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "solver/metric.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

// A problem's exact Hessian, as its Cholesky factor.
class NewtonSystem {
 public:
  // From Batch::hessian, and the curvature of the penalty.
  NewtonSystem(std::vector<double> hessian, double lambda, const Metric& inner, bool has_biases);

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

// What a descent knows from its Hessians. The last one goes on preconditioning later lines.
class NewtonSteps {
 public:
  void take(std::vector<double> hessian, int iteration) {
    hessian_ = std::move(hessian);
    paid_until_ = iteration;
  }
  // Later iterations count towards the cost of the next Hessian.
  int paid_until() const { return paid_until_; }
  const std::optional<NewtonSystem>& system() const { return system_; }

  // Factors a Hessian that has been taken since the last line.
  void open_line(double lambda, const Metric& inner, bool has_biases);
  // Whether the line is from the Hessian at its start.
  bool is_fresh() const { return is_fresh_; }
  // The line's slope at its start, over the objective.
  void take_slope(double slope);
  // The curvature along a fresh line at 0, then at Newton's step, and so on.
  void take_curvature(double curvature);
  // The share of the objective that is left to gain, or 1 if that is not known.
  double promised() const { return promised_; }

 private:
  std::vector<double> hessian_;  // until it is factored
  std::optional<NewtonSystem> system_;
  int paid_until_ = threshold::kLongDescent, n_trials_ = 0;
  bool is_fresh_ = false;
  double promised_ = 1, first_curvature_ = 0;
};

}  // namespace centroda::detail
