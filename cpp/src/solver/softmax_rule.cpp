// Multinomial logistic regression. Class k's gradient is Σ weight · residual_k · x, a difference of
// two weighted centroids, so it takes the same two passes with an output for each class. L-BFGS
// works on one long vector: each class's direction, then the biases. The step is found on the
// cached projections.

#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "solver/lbfgs.hpp"
#include "solver/lower_bound.hpp"
#include "solver/penalty.hpp"
#include "solver/preconditioner.hpp"
#include "solver/step_search.hpp"

namespace centroda::detail {
namespace {

template <class Real>
using SoftmaxLbfgs = Lbfgs<Real, 8>;

// One problem. Its objective is divided by its weight.
template <class Real>
class Softmax {
 public:
  Softmax(const RuleContext<Real>& context, const Descent& descent, int first)
      : context_(context),
        descent_(descent),
        first_(first),
        n_classes_(context.problems[first].n_outputs),
        preconditioner_(context.stats(first), context.space, descent) {
    const TargetStats& stats = context.stats(first);
    const Eigen::ArrayXd weights =
        as_array(stats.class_weights) / stats.weight_unit * as_array(stats.class_factors);
    weight_ = weights.sum();
    penalty_ = penalty_of(context, first, weight_);
    // At w = 0 the best biases give every row the classes' shares as its probabilities.
    const Eigen::ArrayXd shares = weights / weight_;
    biases_at_zero_ = shares.log();
    objectives_ = {-(shares * shares.log()).sum()};
    sums_.assign(simd::kSoftmaxSums + 2 * n_classes_, 0);
    as_array(&sums_[simd::kSoftmaxSums + n_classes_], n_classes_) = weight_ * shares * (1 - shares);
  }

  bool is_warm() const { return outcome(0).direction.size() > 0 && penalty_.shrink == 1; }

  // The move that sets those biases.
  void start_cold(Numbers& moves) const {
    moves.push_back(1);
    moves.insert(moves.end(), biases_at_zero_.begin(), biases_at_zero_.end());
    moves.resize(moves.size() + n_classes_ + 1);
  }

  // The first line runs from w = 0 through the start, so that its length suits the new penalty.
  void start_warm(Directions& directions) {
    begin_at_zero(outcome(0).direction.size());
    for (int k = 0; k < n_classes_; ++k) {
      block(line_, k) = std::exchange(outcome(k).direction, {});
      line_[inner_.n_weights() + k] = outcome(k).bias - biases_at_zero_[k];
    }
    remove_common_part(line_.data());
    open_line(directions, 1, -objectives_[0]);
  }

  // The rows whose class is in doubt lie far from the mean of all, which ties each class's bias to
  // its weights. The centres of those rows untie them. They cost a pass, so they are renewed ever
  // more rarely; in the span they would cost two.
  bool wants_centres() const {
    const int rotation = outcome(0).rotation() + 2;
    return context_.space == Space::features && rotation > 2 && (rotation & (rotation - 1)) == 0;
  }
  void ask_for_centres(Numbers& moves) const {
    moves.resize(moves.size() + 1 + n_classes_);
    moves.insert(moves.end(), sums_.end() - n_classes_, sums_.end());
    moves.push_back(1);
  }
  void take_centres(const Directions& sums) {
    const Eigen::ArrayXd totals = curvatures() * weight_;
    centres_.resize(inner_.n_weights());
    for (int k = 0; k < n_classes_; ++k)
      block(centres_, k) = (sums[first_ + k] / totals[k]).template cast<Real>();
  }

  void choose_plane(Directions& directions) {
    if (point_.size() == 0) begin_at_zero(directions[first_].size());
    for (int k = 0; k < n_classes_; ++k) {
      block(line_, k) = directions[first_ + k] * (1 / weight_) - penalty_.lambda * block(point_, k);
    }
    line_.tail(n_classes_) = as_array(&sums_[simd::kSoftmaxSums], n_classes_) / weight_;

    // The biases have no penalty, but to move one costs the loss at least as much as a weight does.
    bound_.add(point_, objectives_.back(), line_, penalty_.lambda, inner_, descent_direction_);
    if (is_near_optimum()) return stop(StopReason::converged);
    descent_direction_ = line_;
    lbfgs_.turn(line_, inner_, [&](Real* v) { guess_inverse(v); });
    const double slope = -inner_(descent_direction_, line_);
    if (!(slope < 0) || std::isinf(slope)) return stop(StopReason::converged);
    // A first step of this length changes a typical score by less than 1.
    open_line(directions, lbfgs_.newest() ? 1 : 1 / std::sqrt(inner_(line_, line_)), slope);
  }

  void add_trial(Numbers& trials) const { add_step(search_.trial(), trials); }

  // Takes its sums from the front of `sums`, and returns whether the search goes on.
  bool take(const double*& sums) {
    const double step = search_.trial(), lambda = penalty_.lambda;
    const double value = sums[0] / weight_ + lambda * (ww_ + step * (2 * wd_ + step * dd_)) / 2;
    if (search_.take(value, sums[1] / weight_ + lambda * (wd_ + step * dd_),
                     std::max(sums[2], 0.0) / weight_ + lambda * dd_)) {
      sums_.assign(sums, sums + sums_.size());
    }
    sums += sums_.size();
    return !search_.is_done();
  }

  // Adds the move to `moves`, unless the problem stops.
  void take_step(Numbers& moves) {
    const int rotation = outcome(0).rotation();
    const double before = objectives_.back();
    lbfgs_.moved(search_.best());
    simd::vector_kernels<double>().add(search_.best(), line_.data(), line_.size(), point_.data());
    outcome(0).record(sums_[3] / weight_, 0);
    objectives_.push_back(search_.value());
    idle_ = before - search_.value() > kEpsilon * before ? 0 : idle_ + 1;
    const bool stuck = (search_.best() == 0 && lbfgs_.has_begun()) || idle_ > 5;
    if (stuck || is_near_optimum()) return stop(StopReason::converged);
    if (rotation == descent_.max_iter) return stop(StopReason::max_iter);
    add_step(search_.best(), moves);
    moves.insert(moves.end(), &sums_[simd::kSoftmaxSums], &sums_[simd::kSoftmaxSums + n_classes_]);
    moves.push_back(0);
  }

 private:
  static constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();

  Outcome& outcome(int k) const { return context_.outcomes[first_ + k]; }
  template <class V>
  auto block(V& v, int k) const {
    return v.segment(k * inner_.width, inner_.width);
  }

  // Of each class's loss by its bias.
  Eigen::ArrayXd curvatures() const {
    const auto sums = as_array(&sums_[simd::kSoftmaxSums + n_classes_], n_classes_) / weight_;
    return sums + kEpsilon * sums.maxCoeff() + 1e-30;
  }

  void begin_at_zero(Index width) {
    inner_ = {context_.space, width, n_classes_, n_classes_};
    point_.setZero(inner_.size());
    point_.tail(n_classes_) = biases_at_zero_;
    line_.resize(point_.size());
  }

  // About the centre c of its doubtful rows, a class's bias is on its own, and its curvature h is
  // known. So its weights solve for v_w - v_b c, and its bias is v_b / h less what they move c by.
  // The weights take the scale that fitted the last step.
  void guess_inverse(Real* v) {
    const Eigen::ArrayXd h = curvatures();
    const Index width = inner_.width, n_weights = inner_.n_weights();
    const bool centred = centres_.size() > 0;
    const auto centre = [&](const Real* whole, int k, Real* weights) {
      if (!centred) return;
      simd::vector_kernels<Real>().add(-whole[n_weights + k], &centres_[k * width], width, weights);
    };
    if (const auto* last = lbfgs_.newest()) {
      double along = last->curvature, size = 0;
      typename SoftmaxLbfgs<Real>::Array change, solved;
      for (int k = 0; k < n_classes_; ++k) {
        change = block(last->change, k);
        centre(last->change.data(), k, change.data());
        solved = change;
        preconditioner_.solve(penalty_.lambda, h[k], solved.data(), width);
        size += inner_.of_block(change.data(), solved.data());
        const double moved =
            centred ? inner_.of_block(&centres_[k * width], &last->step[k * width]) : 0;
        along -= (last->step[n_weights + k] + moved) * last->change[n_weights + k];
      }
      if (along > 0 && size > 0) scale_ = along / size;
    }
    for (int k = 0; k < n_classes_; ++k) {
      Real* weights = v + k * width;
      centre(v, k, weights);
      preconditioner_.solve(penalty_.lambda / scale_, h[k] / scale_, weights, width);
      const double moved = centred ? inner_.of_block(&centres_[k * width], weights) : 0;
      v[n_weights + k] = static_cast<Real>(v[n_weights + k] / h[k] - moved);
    }
    remove_common_part(v);
  }

  // Adding one vector to every class's weights changes only the penalty, so the optimum has none.
  template <class T>
  void remove_common_part(T* v) const {
    const auto add = simd::vector_kernels<T>().add;
    std::vector<T> sum(inner_.width);
    for (int k = 0; k < n_classes_; ++k) add(1, v + k * inner_.width, inner_.width, sum.data());
    for (int k = 0; k < n_classes_; ++k) {
      add(T{-1} / n_classes_, sum.data(), inner_.width, v + k * inner_.width);
    }
  }

  void open_line(Directions& directions, double first_trial, double slope) {
    for (int k = 0; k < n_classes_; ++k) directions[first_ + k] = block(line_, k);
    ww_ = inner_.of_weights(point_.data(), point_.data());
    wd_ = inner_.of_weights(point_.data(), line_.data());
    dd_ = inner_.of_weights(line_.data(), line_.data());
    search_ = StepSearch(first_trial, objectives_.back(), slope, kEpsilon);
  }

  void add_step(double step, Numbers& numbers) const {
    numbers.push_back(step);
    numbers.insert(numbers.end(), line_.end() - n_classes_, line_.end());
  }

  bool is_near_optimum() const { return has_converged(objectives_, bound_.value(), descent_.tol); }

  // Adding a number to every bias changes nothing, so their mean is made 0.
  void stop(StopReason reason) {
    const Vector biases =
        biases_at_zero_ + penalty_.shrink * (point_.tail(n_classes_) - biases_at_zero_);
    lbfgs_ = {};
    bound_ = {};
    for (int k = 0; k < n_classes_; ++k) {
      outcome(k).direction = block(point_, k);
      outcome(k).gain = penalty_.shrink;
      outcome(k).bias = biases[k] - biases.mean();
      outcome(k).stop(reason);
    }
  }

  const RuleContext<Real>& context_;
  const Descent& descent_;
  int first_, n_classes_;
  Preconditioner preconditioner_;
  SoftmaxLbfgs<Real> lbfgs_;
  Metric inner_;
  double weight_ = 0;
  Penalty penalty_;
  Vector biases_at_zero_;

  Vector point_, line_;
  Vector descent_direction_;  // the gradient, negated
  typename SoftmaxLbfgs<Real>::Array centres_;
  Numbers sums_;                    // of the loss, at the point
  std::vector<double> objectives_;  // at w = 0, and after each rotation
  int idle_ = 0;                    // rotations in a row that gained only rounding
  double scale_ = 1;
  double ww_ = 0, wd_ = 0, dd_ = 0;  // of the point's weights w, and the line's d
  LowerBound bound_;
  StepSearch search_;
};

template <class Real>
class SoftmaxRule final : public Rule {
 public:
  SoftmaxRule(const RuleContext<Real>& context, Descent descent)
      : context_(context), descent_(descent) {}

  void start(const Active& active) override {
    const Active firsts = first_outputs(active);
    Numbers moves;
    for (const int first : firsts) {
      problems_.try_emplace(first, context_, descent_, first).first->second.start_cold(moves);
    }
    context_.batch.loss().advance(firsts, moves);

    Active warm;
    Directions directions(context_.problems.size());
    for (const int first : firsts) {
      if (!problems_.at(first).is_warm()) continue;
      problems_.at(first).start_warm(directions);
      for (int k = 0; k < context_.problems[first].n_outputs; ++k) warm.push_back(first + k);
    }
    if (warm.empty()) return;
    context_.batch.project(warm, directions);
    rotate(warm, directions);
  }

  void choose_planes(const Active& active, Directions& directions) override {
    renew_centres(first_outputs(active));
    context_.for_each(first_outputs(active),
                      [&](int first, int) { problems_.at(first).choose_plane(directions); });
  }

  void rotate(const Active& active, const Directions& /*directions*/) override {
    const Active firsts = first_outputs(active);
    for (Active searching = firsts; !searching.empty();) {
      Numbers trials;
      for (const int first : searching) problems_.at(first).add_trial(trials);
      const Numbers sums = context_.batch.loss().evaluate(searching, trials);
      const double* next = sums.data();
      Active still;
      for (const int first : searching) {
        if (problems_.at(first).take(next)) still.push_back(first);
      }
      searching = std::move(still);
    }

    Active going_on;
    Numbers moves;
    for (const int first : firsts) {
      problems_.at(first).take_step(moves);
      if (!context_.outcomes[first].stopped) going_on.push_back(first);
    }
    if (!going_on.empty()) context_.batch.loss().advance(going_on, moves);
  }

 private:
  void renew_centres(const Active& firsts) {
    Active asking, outputs;
    Numbers moves;
    for (const int first : firsts) {
      if (!problems_.at(first).wants_centres()) continue;
      problems_.at(first).ask_for_centres(moves);
      asking.push_back(first);
      for (int k = 0; k < context_.problems[first].n_outputs; ++k) outputs.push_back(first + k);
    }
    if (asking.empty()) return;
    Directions sums(context_.problems.size());
    context_.batch.loss().advance(asking, moves);
    context_.batch.accumulate(outputs, sums);
    for (const int first : asking) problems_.at(first).take_centres(sums);
  }

  Active first_outputs(const Active& active) const {
    Active firsts;
    for (const int output : active) {
      if (context_.problems[output].column == 0) firsts.push_back(output);
    }
    return firsts;
  }

  RuleContext<Real> context_;
  Descent descent_;
  std::map<int, Softmax<Real>> problems_;  // by their first outputs
};

}  // namespace

template <class Real>
Method<Real> softmax_method(Descent descent) {
  return {
      {LossKind::softmax, SoftmaxLbfgs<Real>::kFootprint + 8, 0, descent.max_iter, 4, descent.tol},
      [descent](const RuleContext<Real>& context) {
        return std::make_unique<SoftmaxRule<Real>>(context, descent);
      }};
}

template Method<float> softmax_method(Descent);
template Method<double> softmax_method(Descent);

}  // namespace centroda::detail
