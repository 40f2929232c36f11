#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "solver/descent_state.hpp"
#include "solver/line_search.hpp"
#include "solver/newton.hpp"
#include "solver/preconditioner.hpp"

namespace centroda::detail {

// A descent on a Batch, whose cached projections let it search each line closely. That search finds
// a single bias exactly; several would need a system of equations, so they are in the point.
template <class Real>
class Descent : public DescentState {
 public:
  struct Scratch {
    Vector apart;
    typename Lbfgs<Real>::Array solved;
  };

  Descent(const RuleContext& context, const SolverOptions& options, int first)
      : DescentState(context, options, first, context.batch.vectors<Real>(first).side_weights,
                     {context.batch.space, kEpsilon, context.batch.noise,
                      context.outputs[first].n_outputs == 1}),
        context_(context),
        preconditioner_(stats_, context.batch.space, {options.by_variance}),
        lbfgs_(most_pairs(n_outputs_)) {}

  bool needs_centroids() const { return n_outputs_ > 1; }  // for the lower bound

  // The trial that is under way. The very first sets the best biases at w = 0.
  Trial trial(int k) const {
    if (point_.size() == 0) return {1, biases_at_zero_[k], 0, factors_};
    const double drift = inner_.n_biases > 0 ? line_[inner_.n_weights() + k] : 0;
    return {search_.trial().step, drift, search_.trial().shift, factors_,
            resumes_ ? totals_of(sums_[0]) : BySide<double>{}};
  }

  // Takes the loss at that trial, and returns whether there is another.
  bool take(const LossSums* sums) {
    if (std::exchange(resumes_, false)) return resume(*sums);
    sums_.assign(sums, sums + n_outputs_);
    for (int k = 0; k < n_outputs_ && !stats_.has_biases; ++k)
      sums_[k].bias_slope = sums_[k].cross = 0;
    sums = sums_.data();
    if (point_.size() == 0) {
      objectives_.reserve(16);
      objectives_.push_back(sums->value);
      return false;
    }
    // A start that is worse than no model, as when the features have moved, gives only a direction.
    if (std::exchange(tries_start_, false) && !(sums->value < objectives_[0])) {
      search_ = LineSearch({0, 0}, objectives_[0], 0, kEpsilon);
      return true;
    }
    if (newton_.is_fresh()) {
      const double by_bias = n_outputs_ == 1 ? sums->cross * sums->cross / sums->bias_curvature : 0;
      newton_.take_curvature(sums->curvature - by_bias + penalty_.along(products_, 0).curvature);
    }
    const LossSums along_line{sums->value, sums->slope, sums->curvature};
    return search_.take(n_outputs_ == 1 ? *sums : along_line,
                        penalty_.along(products_, search_.trial().step));
  }

  Move move(int k) const { return {trial(k), totals_of(sums_[k])}; }

  // At w = 0 a class's sum of rows is its weight times its centroid, less a vector that all share.
  // The centroids average to 0 under the shares that the classes have before their factors.
  void take_centroids(const Directions& sums) {
    const Index width = sums[first_].size();
    const double total = as_array(stats_.class_weights).sum();
    const auto apart = [&](int k) { return sums[first_ + k] * (1 / (shares_[k] * weight_)); };
    Vector common = Vector::Zero(width);
    for (int k = 0; k < n_outputs_; ++k) common += stats_.class_weights[k] / total * apart(k);
    centroids_.resize(width * n_outputs_);
    for (int k = 0; k < n_outputs_; ++k) centroids_.segment(k * width, width) = apart(k) - common;
  }

  // The first line runs from w = 0 through the start, so that its length suits the new penalty.
  // `directions` come with the sums of rows at w = 0, if it needs the centroids.
  void open_warm_line(Directions& directions) {
    if (needs_centroids()) take_centroids(directions);
    begin_at_zero(outcome(0).direction.size());
    take_warm_start();
    open_line(directions);
    const double shift = n_outputs_ == 1 ? outcome(0).bias - biases_at_zero_[0] : 0;
    search_ = LineSearch({1, shift}, objectives_[0], -objectives_[0], kEpsilon);
    tries_start_ = true;
  }

  bool has_hessian() const { return newton_.system().has_value(); }
  bool wants_hessian() const {
    if (unknowns() == 0 || point_.size() == 0) return false;
    return n_idle_ > 0 || outcome(0).iteration() >= newton_.paid_until() + hessian_cost();
  }
  void take_hessian() {
    newton_.take(context_.batch.hessian(first_, factors_, {}), outcome(0).iteration());
  }

  // Several outputs need the preconditioner's centres. They cost a pass, so they are renewed ever
  // more rarely; in the span they would cost two.
  bool wants_centres() const {
    const int count = outcome(0).iteration() + 2;
    return inner_.space == Space::features && stats_.has_biases && !has_hessian() && count > 2 &&
           (count & (count - 1)) == 0;
  }
  Move move_for_centres(int k) const { return {{}, {0, sums_[k].bias_curvature * weight_}, true}; }
  void take_centres(const Directions& sums) {
    update_curvatures();
    preconditioner_.centres.resize(inner_.n_weights());
    for (int k = 0; k < n_outputs_; ++k) {
      block(preconditioner_.centres, k) =
          (sums[first_ + k] / (curvatures_[k] * weight_)).template cast<Real>();
    }
  }

  // Turns the sums of rows into the next line, or stops.
  void choose_direction(Directions& directions, Scratch& scratch) {
    const bool is_first = point_.size() == 0;
    if (is_first) begin_at_zero(directions[first_].size());
    if (is_first && needs_centroids()) take_centroids(directions);
    const bool centroids_meet = is_first && n_outputs_ == 1 &&
                                stop_if_centroids_meet<Real>(context_, first_, directions[first_]);
    const Tangent tangent = tangent_of(sums_[0]);
    if (n_outputs_ == 1) line_.swap(directions[first_]);
    line_.resize(point_.size());
    for (int k = 0; k < n_outputs_; ++k) {
      const Vector& sum = n_outputs_ == 1 ? line_ : directions[first_ + k];
      block(line_, k) = tangent.scale * sum - penalty_.gradient(block(point_, k));
      if (inner_.n_biases > 0) line_[inner_.n_weights() + k] = -sums_[k].bias_slope;
    }
    const double lambda = penalty_.curvature();
    const double penalty = penalty_.along(products_, search_.trial().step).value;
    bound_.add(point_, tangent.share * (objectives_.back() - penalty) + penalty, penalty, line_,
               lambda, inner_, scratch.apart);
    if (centroids_meet) return stop(StopReason::same_centroid);
    if (is_near_optimum()) return stop(StopReason::converged);

    newton_.open_line(lambda, inner_, stats_.has_biases);
    if (newton_.is_fresh() || is_stuck_) lbfgs_.forget();
    const double slope = lbfgs_.turn(line_, inner_, [&](Real* v) {
      if (is_first && n_outputs_ == 1) return;  // the first line of two sides is CDB0 as it is
      update_curvatures();
      if (const std::optional<NewtonSystem>& system = newton_.system()) {
        system->solve(v);
      } else {
        preconditioner_.apply(v, lambda, curvatures_, lbfgs_.newest(), inner_, scratch.solved);
      }
      remove_common_part(v);
    });
    newton_.take_slope(slope / objectives_.back());
    if (!(slope < 0) || std::isinf(slope)) return stop_for_rounding();
    open_line(directions);
    // A bias that the line leaves out makes any step a poor guess, so that search starts from 0.
    const double step =
        n_outputs_ > 1 && !newton_.is_fresh() && (lbfgs_.newest() || has_hessian()) ? 1 : 0;
    search_ = LineSearch({step, 0}, objectives_.back(), slope, kEpsilon);
    resumes_ = n_outputs_ == 1 && !has_hessian();
  }

  // Moves to where the line search ended, and stops if that is the end.
  void take_step(const Directions& directions) {
    const auto [step, shift] = search_.trial();
    const int iteration = outcome(0).iteration();
    lbfgs_.moved(step);
    const Vector& line = n_outputs_ == 1 ? directions[first_] : line_;
    simd::vector_kernels<double>().add(step, line.data(), line.size(), point_.data());
    shift_ += shift;
    record(step, search_.value());
    if (newton_.promised() < std::min(options_.tol, threshold::kNewtonLeftOver))
      return stop(StopReason::converged);
    // With no residual left, every row is classed rightly and with certainty.
    if (!(tangent_of(sums_[0]).scale > 0) || is_near_optimum()) return stop(StopReason::converged);
    // After a step of 0, the next line forgets the earlier ones.
    const bool was_stuck = std::exchange(is_stuck_, step == 0 && objectives_.size() > 2);
    if ((was_stuck && step == 0) || (newton_.is_fresh() && n_idle_ > 1) ||
        n_idle_ > threshold::kMostIdleIterations) {
      return stop_for_rounding();
    }
    if (iteration >= options_.max_iter) return stop(StopReason::max_iter);
    // A problem that needs its Hessian has directions that rounding would blur.
    if (context_.batch.is_rounded() && wants_hessian()) stop_for_rounding();
  }

 private:
  static constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();

  // A single output's line is lent to `directions`, since thousands of copies would tell.
  void open_line(Directions& directions) {
    measure_line(point_);
    if (n_outputs_ == 1) return line_.swap(directions[first_]);
    for (int k = 0; k < n_outputs_; ++k) directions[first_ + k] = block(line_, k);
  }

  // A line's first trial is where the last one ended, so the loss there is known. If the search
  // would stay there, the trial is made in full.
  bool resume(LossSums sums) {
    sums.value = sums_[0].value;
    if (!stats_.has_biases) sums.bias_slope = sums.cross = 0;
    LineSearch tried = search_;
    if (tried.take(sums, penalty_.along(products_, 0))) search_ = tried;
    return true;
  }

  void update_curvatures() {
    curvatures_.resize(n_outputs_);
    for (int k = 0; k < n_outputs_; ++k) curvatures_[k] = sums_[k].bias_curvature;
    curvatures_ += kEpsilon * curvatures_.maxCoeff() + 1e-30;
  }

  void stop_for_rounding() { stop(reason_at_rounding(newton_.promised())); }

  void stop(StopReason reason) {
    lbfgs_.forget();
    newton_ = {};
    finish(reason, shift_);
  }

  const RuleContext& context_;
  double shift_ = 0;          // of a single bias
  bool tries_start_ = false;  // the trial is the warm start itself
  bool resumes_ = false;      // the trial is as Trial::resumes says
  bool is_stuck_ = false;     // the last step was 0

  NewtonSteps newton_;
  Preconditioner<Real> preconditioner_;
  Lbfgs<Real> lbfgs_;
  LineSearch search_;
};

}  // namespace centroda::detail
