// The steps of a proximal descent on its working set.

#include "proximal/proximal_descent.hpp"

#include <utility>

namespace centroda::detail {

Trial ProximalDescent::trial(int k) const {
  if (is_at_zero_) return {1, biases_at_zero_[k], 0, factors_};
  return {step_, n_biases_ > 0 ? line_[set_.size() + k] : 0, trial_shift_, factors_};
}

// A bound on the sum of the sizes of the residuals.
double ProximalDescent::mass() const {
  if (n_outputs_ > 1) return 2 * std::min(loss_, 1.0);
  return factors_[0] * sums_[0].residuals[0] + factors_[1] * sums_[0].residuals[1];
}

// Newton's method, until the two sides have nearly the same mass. The bound loses what they lack,
// and a slope errs by up to as much, which must be small beside the penalty.
bool ProximalDescent::take_shift(const LossSums& sums) {
  constexpr double kMostImbalance = 1e-3;
  if (n_outputs_ > 1 || !stats_.has_biases || ++n_shifts_ > threshold::kMostTrials) return false;
  const double enough = std::min(options_.tol, kMostImbalance) *
                        std::min(mass(), threshold::kBoundSlack / 10 * penalty_.l1);
  if (!(std::abs(sums.bias_slope) > std::max(enough, 16 * batch_.epsilon() * mass()))) return false;
  // A unit of shift changes each side's mass by at most a factor of e, so this is never too far.
  const double safe =
      std::log(factors_[1] * sums.residuals[1] / (factors_[0] * sums.residuals[0])) / 2;
  const double newton = -sums.bias_slope / sums.bias_curvature;
  trial_shift_ += std::abs(newton) < 1
                      ? newton
                      : std::clamp(safe, -threshold::kCertainLogOdds, threshold::kCertainLogOdds);
  return true;
}

// Backtracks until the line has gained a small share of what its slope promised.
bool ProximalDescent::take(const LossSums* sums) {
  constexpr double kLeastGain = 1e-4;  // as Nocedal and Wright advise
  sums_.assign(sums, sums + n_outputs_);
  if (is_at_zero_) return false;
  if (take_shift(*sums)) return true;
  n_shifts_ = 0;
  if (step_ == 0) return gained_ = 0, false;
  double change = sums->value - loss_;
  // Where values differ only by rounding, the slopes at the two ends still tell the change.
  if (!is_starting_ && std::abs(change) <= 64 * batch_.epsilon() * loss_)
    change = step_ * (sums->slope - descent_.dot(line_)) / 2;
  gained_ = -change - penalty_.change(point_, step_ == 1 ? end_ : Vector(point_ + step_ * line_));
  if (gained_ > kLeastGain * step_ * promised_) return false;
  // A start that is worse than no model, as when the features have moved, is dropped.
  const bool gives_up = is_starting_ || ++n_trials_ >= threshold::kMostSweptTrials;
  const double parabola = step_ * promised_ / (2 * (step_ * promised_ - gained_));
  const double share = gives_up ? 0 : parabola > 0.1 ? std::min(parabola, 0.5) : 0.1;
  step_ *= share, trial_shift_ *= share;
  return true;
}

void ProximalDescent::take_bias_slopes() {
  for (Index k = 0; k < n_biases_; ++k) descent_[set_.size() + k] = -sums_[k].bias_slope;
}

void ProximalDescent::remember(SecantPair pair) {
  if (!(pair.step.dot(pair.change) > 0)) return;
  if (static_cast<int>(pairs_.size()) == threshold::kProximalPairs) pairs_.erase(pairs_.begin());
  pairs_.push_back(std::move(pair));
}

bool ProximalDescent::take_step(const Directions& sums) {
  point_ = step_ == 1 ? end_ : Vector(point_ + step_ * line_);
  shift_ += std::exchange(trial_shift_, 0);
  loss_ = sums_[0].value;
  if (step_ == 0) pairs_.clear();
  const Vector before = std::exchange(descent_, Vector(point_.size()));
  set_.gather(&sums[first_], tangent_of(sums_[0]).scale, descent_);
  take_bias_slopes();
  if (std::exchange(is_starting_, false)) {
    if (outcome(0).iteration() < options_.max_iter) open_round();
    return round_.is_open;
  }
  remember({step_ * line_, before - descent_});
  round_.gain += gained_;
  ++round_.n_steps, ++n_steps_;
  return round_goes_on();
}

bool ProximalDescent::wants_hessian() const {
  const auto width = static_cast<Index>(features_.size()), unknowns = n_outputs_ * (width + 1);
  if (unknowns > threshold::kMostUnknowns || width == 0) return false;
  return is_resumed_ || n_idle_ > 0 ||
         n_steps_ >= threshold::kLongDescent +
                         threshold::kHessiansOfADescent * hessian_cost(unknowns, width);
}

// The outputs' mean curvature by their biases, times a feature's variance.
Vector ProximalDescent::diagonal_shape() const {
  Eigen::ArrayXd curvatures(n_outputs_);
  for (int k = 0; k < n_outputs_; ++k) curvatures[k] = sums_[k].bias_curvature + 1e-30;
  const double mean = curvatures.mean();
  Vector shape(point_.size());
  for (Index entry = 0; entry < set_.size(); ++entry)
    shape[entry] = variances_[set_.feature(entry)] * mean;
  shape.tail(n_biases_) = curvatures.head(n_biases_) + threshold::kLeastDoubt * mean;
  return shape;
}

// Over the entries of the point. A single bias follows the weights, so it is eliminated.
Eigen::MatrixXd ProximalDescent::hessian() const {
  const auto width = static_cast<Index>(features_.size()) + 1, size = n_outputs_ * width;
  const std::vector<double> sums = batch_.hessian(first_, factors_, features_);
  const auto at = [&](Index i, Index j) { return sums[std::max(i, j) * size + std::min(i, j)]; };
  std::vector<Index> places = set_.places_in(features_, width);
  for (Index k = 1; k <= n_biases_; ++k) places.push_back(k * width - 1);
  const Index bias = size - 1;
  const double by_bias =
      n_outputs_ == 1 && stats_.has_biases && at(bias, bias) > 0 ? 1 / at(bias, bias) : 0;
  Eigen::MatrixXd result(point_.size(), point_.size());
  for (Index j = 0; j < result.cols(); ++j) {
    for (Index i = 0; i < result.rows(); ++i)
      result(i, j) = at(places[i], places[j]) - at(places[i], bias) * at(places[j], bias) * by_bias;
  }
  // Only to keep it positive. A far row with no curvature left may hold nearly all of a variance.
  const double least_share = batch_.epsilon() * batch_.epsilon();
  result.diagonal() = result.diagonal().cwiseMax(least_share * diagonal_shape());
  return result;
}

void ProximalDescent::choose_line() {
  end_ = !batch_.is_rounded() && wants_hessian()
             ? minimise_model(hessian(), point_, descent_, penalty_, problems_.workers)
             : minimise_model(BfgsMatrix(diagonal_shape(), pairs_), point_, descent_, penalty_);
  line_ = end_ - point_;
  promised_ = descent_.dot(line_) - penalty_.change(point_, end_);
  step_ = promised_ > 0 && std::isfinite(promised_) ? 1 : 0;
  if (step_ == 0) line_.setZero();
  n_trials_ = 0;
}

}  // namespace centroda::detail
