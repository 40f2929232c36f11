#include "solver/weighted_problem.hpp"

namespace centroda::detail {

WeightedProblem::WeightedProblem(const Problems& problems, const SolverOptions& options, int first,
                                 BySide<double> side_weights)
    : problems_(problems),
      options_(options),
      stats_(problems.stats(first)),
      first_(first),
      n_outputs_(problems.outputs[first].n_outputs),
      side_weights_(side_weights),
      shares_(class_weights()),
      weight_(shares_.sum()) {
  shares_ /= weight_;
  if (options.balanced) shares_.setConstant(0.5);
  factors_ = {1 / weight_, 1 / weight_};
  for (const int side : {0, 1}) {
    if (n_outputs_ == 1 && side_weights_[side] > 0)
      factors_[side] = shares_[side] / side_weights_[side];
  }
  biases_at_zero_ = loss_of<double>(stats_.loss).biases_at_zero(shares_);
  if (!stats_.has_biases) biases_at_zero_.setZero();
}

// Of the two sides, or of the classes.
Vector WeightedProblem::class_weights() const {
  Vector weights = Eigen::Vector2d(side_weights_[0], side_weights_[1]);
  if (n_outputs_ > 1) weights = as_array(stats_.class_weights) / stats_.weight_unit;
  if (!options_.balanced) weights.array() *= as_array(stats_.class_factors);
  return weights;
}

Eigen::ArrayXd WeightedProblem::chances_at_zero() const {
  if (stats_.has_biases) return shares_;
  return Eigen::ArrayXd::Constant(shares_.size(), 1 / static_cast<double>(shares_.size()));
}

BySide<double> WeightedProblem::totals_of(const LossSums& sums) const {
  if (stats_.has_biases) return sums.residuals;
  return n_outputs_ == 1 ? BySide<double>{1 / factors_[0], 1 / factors_[1]} : BySide<double>{};
}

Tangent WeightedProblem::tangent_of(const LossSums& sums) const {
  if (!stats_.has_biases && n_outputs_ == 1) return {1, 1};
  return loss_of<double>(stats_.loss).tangent(sums, factors_);
}

void WeightedProblem::report(double objective, double penalty, double gap) const {
  if (problems_.strengths[first_].is_token) gap = objective = std::max(objective - penalty, 0.0);
  outcome(0).objective = weight_ * stats_.weight_unit * objective;
  outcome(0).gap = weight_ * stats_.weight_unit * std::clamp(gap, 0.0, objective);
}

// From the products for each row. The constants were measured: a class's work on a row is worth
// some features, and a pass waits for memory.
double WeightedProblem::hessian_cost(Index unknowns, Index n_features) const {
  const Shape& shape = problems_.backend.shape;
  const double classes = n_outputs_, size = static_cast<double>(unknowns) + 16 * classes;
  const double rows = as_array(stats_.class_rows).sum() * stats_.outputs_per_row() /
                      static_cast<double>(stats_.n_outputs());
  const double values = shape.density * static_cast<double>(n_features);
  const double to_sum = (classes + 1) / (2 * classes), to_factor = size / (3 * rows);
  return size * size * (to_sum + to_factor) / (3 * (classes + 2) * (values + 32));
}

}  // namespace centroda::detail
