#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "loss/table.hpp"
#include "solver/line_search.hpp"
#include "solver/lower_bound.hpp"
#include "solver/newton.hpp"
#include "solver/preconditioner.hpp"
#include "solver/solver.hpp"

namespace centroda::detail {

// The descent of one problem, whose objective is divided by its weight. The point is one long
// vector of each output's weights. The line search finds a single bias exactly; several would need
// a system of equations, so they follow the weights in the point.
template <class Real>
class Descent {
 public:
  struct Scratch {
    Vector apart;
    typename Lbfgs<Real>::Array solved;
  };

  Descent(const RuleContext& context, const SolverOptions& options, int first)
      : context_(context),
        options_(options),
        stats_(context.stats(first)),
        loss_(loss_of<Real>(stats_.loss)),
        first_(first),
        n_outputs_(context.outputs[first].n_outputs),
        side_weights_(context.batch.vectors<Real>(first).side_weights),
        shares_(class_weights()),
        weight_(shares_.sum()),
        penalty_(context.alphas[first] / stats_.weight_unit / weight_, sizeof(Real) == 4),
        preconditioner_(stats_, context.batch.space, options.by_variance),
        lbfgs_(n_outputs_) {
    shares_ /= weight_;
    if (options.balanced) shares_.setConstant(0.5);
    factors_ = {1 / weight_, 1 / weight_};
    if (n_outputs_ == 1) factors_ = {shares_[0] / side_weights_[0], shares_[1] / side_weights_[1]};
    biases_at_zero_ = loss_.biases_at_zero(shares_);
  }

  bool is_warm() const { return outcome(0).direction.size() > 0 && penalty_.shrink() == 1; }

  bool needs_centroids() const { return n_outputs_ > 1; }  // for the lower bound

  // The trial that is under way. The very first sets the best biases at w = 0.
  Trial trial(int k) const {
    if (point_.size() == 0) return {1, biases_at_zero_[k], 0, factors_};
    const double drift = inner_.n_biases > 0 ? line_[inner_.n_weights() + k] : 0;
    return {search_.trial().step, drift, search_.trial().shift, factors_};
  }

  // Takes the loss at that trial, and returns whether there is another.
  bool take(const LossSums* sums) {
    sums_.assign(sums, sums + n_outputs_);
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

  Move move(int k) const { return {trial(k), sums_[k].residuals}; }

  // At w = 0 a class's sum of rows is its weight times its centroid, less a vector that all share.
  // The centroids average to 0 under the shares that the classes have before their factors.
  void take_centroids(const Directions& sums) {
    const Index width = sums[first_].size();
    const double total = as_array(stats_.class_weights).sum();
    const auto apart = [&](int k) { return sums[first_ + k] * (1 / (shares_[k] * weight_)); };
    Vector common = Vector::Zero(width);
    for (int k = 0; k < n_outputs_; ++k) common += stats_.class_weights[k] / total * apart(k);
    centroids_.resize(width * n_outputs_);
    for (int k = 0; k < n_outputs_; ++k) {
      centroids_.segment(k * width, width) = (apart(k) - common).template cast<Real>();
    }
  }

  // The first line runs from w = 0 through the start, so that its length suits the new penalty.
  // `directions` come with the sums of rows at w = 0, if it needs the centroids.
  void open_warm_line(Directions& directions) {
    if (needs_centroids()) take_centroids(directions);
    begin_at_zero(outcome(0).direction.size());
    line_.resize(point_.size());
    for (int k = 0; k < n_outputs_; ++k) {
      block(line_, k) = std::exchange(outcome(k).direction, {});
      if (inner_.n_biases > 0) line_[inner_.n_weights() + k] = outcome(k).bias - biases_at_zero_[k];
    }
    remove_common_part(line_.data());
    open_line(directions);
    const double shift = n_outputs_ == 1 ? outcome(0).bias - biases_at_zero_[0] : 0;
    search_ = LineSearch({1, shift}, objectives_[0], -objectives_[0], kEpsilon);
    tries_start_ = true;
  }

  // The weights and biases, or 0 if they are too many for a Hessian.
  Index unknowns() const {
    const Index count = n_outputs_ * (context_.backend.shape.n_features + 1);
    return context_.batch.space == Space::features && count <= threshold::kMostUnknowns ? count : 0;
  }
  bool has_hessian() const { return newton_.system().has_value(); }
  bool wants_hessian() const {
    if (unknowns() == 0 || point_.size() == 0) return false;
    return n_idle_ > 0 || outcome(0).iteration() >= newton_.paid_until() + hessian_cost();
  }
  void take_hessian() {
    newton_.take(context_.batch.hessian(first_, factors_), outcome(0).iteration());
  }

  // Several outputs need the preconditioner's centres. They cost a pass, so they are renewed ever
  // more rarely; in the span they would cost two.
  bool wants_centres() const {
    const int count = outcome(0).iteration() + 2;
    return inner_.space == Space::features && !has_hessian() && count > 2 &&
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
    const Tangent tangent = loss_.tangent(sums_[0], factors_);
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

    newton_.open_line(lambda, inner_);
    if (newton_.is_fresh() || is_stuck_) lbfgs_ = Lbfgs<Real>(n_outputs_);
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
  }

  // Moves to where the line search ended, and stops if that is the end.
  void take_step(const Directions& directions) {
    const auto [step, shift] = search_.trial();
    const int iteration = outcome(0).iteration();
    const double before = objectives_.back();
    lbfgs_.moved(step);
    const Vector& line = n_outputs_ == 1 ? directions[first_] : line_;
    simd::vector_kernels<double>().add(step, line.data(), line.size(), point_.data());
    shift_ += shift;
    outcome(0).record(loss_.score(sums_[0], side_weights_), degrees_turned(step));
    objectives_.push_back(search_.value());
    n_idle_ = before - search_.value() > kEpsilon * before ? 0 : n_idle_ + 1;
    if (newton_.promised() < std::min(options_.tol, threshold::kNewtonLeftOver))
      return stop(StopReason::converged);
    // With no residual left, every row is classed rightly and with certainty.
    if (!(loss_.tangent(sums_[0], factors_).scale > 0) || is_near_optimum())
      return stop(StopReason::converged);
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

  Outcome& outcome(int k) const { return context_.outcomes[first_ + k]; }
  template <class V>
  auto block(V& v, int k) const {
    return v.segment(k * inner_.width, inner_.width);
  }

  // Of the two sides, or of the classes.
  Vector class_weights() const {
    Vector weights = Eigen::Vector2d(side_weights_[0], side_weights_[1]);
    if (n_outputs_ > 1) weights = as_array(stats_.class_weights) / stats_.weight_unit;
    if (!options_.balanced) weights.array() *= as_array(stats_.class_factors);
    return weights;
  }

  void begin_at_zero(Index width) {
    inner_ = {context_.batch.space, width, n_outputs_, n_outputs_ > 1 ? n_outputs_ : 0};
    point_.setZero(inner_.size());
    point_.tail(inner_.n_biases) = biases_at_zero_.head(inner_.n_biases);
  }

  // A single output's line is lent to `directions`, since thousands of copies would tell.
  void open_line(Directions& directions) {
    products_ = {inner_.of_weights(point_.data(), point_.data()),
                 inner_.of_weights(point_.data(), line_.data()),
                 inner_.of_weights(line_.data(), line_.data())};
    if (n_outputs_ == 1) return line_.swap(directions[first_]);
    for (int k = 0; k < n_outputs_; ++k) directions[first_ + k] = block(line_, k);
  }

  void update_curvatures() {
    curvatures_.resize(n_outputs_);
    for (int k = 0; k < n_outputs_; ++k) curvatures_[k] = sums_[k].bias_curvature;
    curvatures_ += kEpsilon * curvatures_.maxCoeff() + 1e-30;
  }

  // Adding one vector to every class's weights changes only the penalty, so the optimum has none.
  template <class T>
  void remove_common_part(T* v) const {
    if (n_outputs_ == 1) return;
    const auto add = simd::vector_kernels<T>().add;
    std::vector<T> sum(inner_.width);
    for (int k = 0; k < n_outputs_; ++k) add(1, v + k * inner_.width, inner_.width, sum.data());
    for (int k = 0; k < n_outputs_; ++k) {
      add(T{-1} / n_outputs_, sum.data(), inner_.width, v + k * inner_.width);
    }
  }

  // Between w and w + step d.
  double degrees_turned(double step) const {
    const auto [ww, wd, dd] = products_;
    if (!(ww > 0)) return 0;
    const double across = std::abs(step) * std::sqrt(std::max(0.0, ww * dd - wd * wd));
    return std::atan2(across, ww + step * wd) * (180 / 3.14159265358979323846);
  }

  // The objective is itself rounded, so the bound cannot be known to be any nearer than that.
  bool bound_shows(double tol) const {
    return bound_is_near(objectives_, bound_.estimate() - kEpsilon * objectives_.back(), tol);
  }

  bool is_near_optimum() const {
    const double now = objectives_.back();
    return objectives_.size() > 2 && objectives_.end()[-2] - now <= options_.tol * now &&
           bound_shows(options_.tol);
  }

  // A smaller tol than the root of the rounding asks for more than this arithmetic can show.
  void stop_for_rounding() {
    const auto is_shown = [this](double tol) {
      return newton_.promised() < tol || bound_shows(tol);
    };
    outcome(0).met_rounding = !is_shown(options_.tol);
    stop(is_shown(std::max(options_.tol, std::sqrt(kEpsilon))) ? StopReason::converged
                                                               : StopReason::stalled);
  }

  // In iterations, from the products for each row. The constants were measured: a class's work on a
  // row is worth some features, and a pass waits for memory.
  double hessian_cost() const {
    const Shape& shape = context_.backend.shape;
    const double classes = n_outputs_, size = static_cast<double>(unknowns()) + 16 * classes;
    const double rows = as_array(stats_.class_rows).sum() * stats_.outputs_per_row() /
                        static_cast<double>(stats_.n_outputs());
    const double values = shape.density * static_cast<double>(shape.n_features);
    const double to_sum = (classes + 1) / (2 * classes), to_factor = size / (3 * rows);
    return size * size * (to_sum + to_factor) / (3 * (classes + 2) * (values + 32));
  }

  // Rounding moves a score by up to `blur` times ‖w‖. A residual's square is at most 4h times the
  // loss, so that is like an error of blur · √(4h loss) in the gradient; it is allowed for twice,
  // since it also blurs the objective.
  void report_objective() {
    const double now = objectives_.back();
    const double blur = 8 * kEpsilon * (std::sqrt(stats_.scaling->stretch) + stats_.uncentred) +
                        std::sqrt(context_.batch.noise);
    const double error = 2 * blur * std::sqrt(4 * most_curvature(stats_.loss) * now);
    const double least =
        bound_.certain(penalty_.curvature(), error, shares_, centroids_.data(), inner_);
    const double objective = now + (1 - penalty_.shrink()) * (objectives_[0] - now);
    const double total = weight_ * stats_.weight_unit;
    outcome(0).objective = total * objective;
    outcome(0).gap = total * std::clamp(objective * (1 + 8 * kEpsilon) - least, 0.0, objective);
  }

  // Adding a number to every class's bias changes nothing, so their mean is made 0.
  void stop(StopReason reason) {
    report_objective();
    Vector biases = biases_at_zero_.array() + penalty_.shrink() * shift_;
    if (n_outputs_ > 1) {
      biases += penalty_.shrink() * (point_.tail(n_outputs_) - biases_at_zero_);
      biases.array() -= biases.mean();
    }
    lbfgs_ = Lbfgs<Real>(n_outputs_);
    bound_ = {};
    newton_ = {};
    for (int k = 0; k < n_outputs_; ++k) {
      if (n_outputs_ > 1) outcome(k).direction = block(point_, k);
      outcome(k).gain = penalty_.shrink();
      outcome(k).bias = biases[k];
      outcome(k).stop(reason);
    }
    if (n_outputs_ == 1) outcome(0).direction.swap(point_);
  }

  const RuleContext& context_;
  const SolverOptions& options_;
  const TargetStats& stats_;
  const Loss<Real>& loss_;
  int first_, n_outputs_;
  BySide<double> side_weights_, factors_{};
  Vector shares_, biases_at_zero_;
  double weight_;  // in the target's weight_unit
  L2Penalty penalty_;

  Metric inner_;
  Vector point_, line_;
  double shift_ = 0;  // of a single bias
  LineProducts products_;
  std::vector<LossSums> sums_;  // at the last trial
  Eigen::ArrayXd curvatures_;
  typename Lbfgs<Real>::Array centroids_;
  std::vector<double> objectives_;  // at w = 0, and after each iteration
  int n_idle_ = 0;                  // iterations in a row that gained only rounding

  bool tries_start_ = false;  // the trial is the warm start itself
  bool is_stuck_ = false;     // the last step was 0

  NewtonSteps newton_;
  Preconditioner<Real> preconditioner_;
  Lbfgs<Real> lbfgs_;
  LineSearch search_;
  LowerBound bound_;
};

}  // namespace centroda::detail
