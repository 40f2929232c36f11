#pragma once

#include "loss/table.hpp"
#include "solver/solver.hpp"

namespace centroda::detail {

// What any descent knows of its problem's loss, which is divided by the problem's weight.
class WeightedProblem {
 protected:
  WeightedProblem(const Problems& problems, const SolverOptions& options, int first,
                  BySide<double> side_weights);

  Outcome& outcome(int k) const { return problems_.outcomes[first_ + k]; }
  // A strength of the penalty beside that loss.
  double beside_loss(double strength) const { return strength / stats_.weight_unit / weight_; }

  // Every row's probabilities at w = 0: the shares, or equal ones without biases. And the loss
  // there.
  Eigen::ArrayXd chances_at_zero() const;
  double loss_at_zero() const { return -(shares_.array() * chances_at_zero().log()).sum(); }

  // A Move's totals, and the tangent after that move. Without a bias, r need not sum to 0, and the
  // sum of rows is the gradient as it is.
  BySide<double> totals_of(const LossSums& sums) const;
  Tangent tangent_of(const LossSums& sums) const;

  // Gives the outcome its objective and its gap, under the caller's weights.
  void report(double objective, double penalty, double gap) const;

  // What a Hessian of this many weights and biases costs, in iterations that read this many
  // features.
  double hessian_cost(Index unknowns, Index n_features) const;

  const Problems& problems_;
  const SolverOptions& options_;
  const TargetStats& stats_;
  int first_, n_outputs_;
  BySide<double> side_weights_, factors_{};
  Vector shares_, biases_at_zero_;
  double weight_;  // in the target's weight_unit

 private:
  Vector class_weights() const;
};

}  // namespace centroda::detail
