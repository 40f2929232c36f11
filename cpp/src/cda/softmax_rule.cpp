// Multinomial logistic regression. Class k's gradient is Σ weight · residual_k · x, a difference of
// two weighted centroids, so it takes the same two passes with an output for each class. L-BFGS
// works on one long vector: each class's direction, then the biases. The step is found on the
// cached projections.

#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "cda/lbfgs.hpp"
#include "cda/lower_bound.hpp"
#include "cda/penalty.hpp"
#include "cda/step_search.hpp"

namespace centroda::detail {
namespace {

// One problem. Its objective is divided by its weight.
template <class Real>
class Softmax {
 public:
  Softmax(const Stage<Real>& stage, const Descent& descent, int first)
      : stage_(stage),
        descent_(descent),
        first_(first),
        n_classes_(stage.problems[first].n_outputs) {
    const Census& census = stage.census(first);
    const Eigen::ArrayXd weights =
        as_array(census.class_weights) / census.weight_unit * as_array(census.class_factors);
    weight_ = weights.sum();
    penalty_ = penalty_of(stage, first, weight_);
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
    moves.resize(moves.size() + n_classes_);
  }

  // The first line runs from w = 0 through the start, so that its length suits the new penalty.
  void start_warm(Directions& directions) {
    begin_at_zero(outcome(0).direction.size());
    for (int k = 0; k < n_classes_; ++k) {
      block(line_, k) = std::exchange(outcome(k).direction, {});
      line_[width_ * n_classes_ + k] = outcome(k).bias - biases_at_zero_[k];
    }
    open_line(directions, 1, -objectives_[0]);
  }

  void choose_plane(Directions& directions) {
    if (point_.size() == 0) begin_at_zero(directions[first_].size());
    for (int k = 0; k < n_classes_; ++k) {
      block(line_, k) = directions[first_ + k] * (1 / weight_) - penalty_.lambda * block(point_, k);
    }
    line_.tail(n_classes_) = as_array(&sums_[simd::kSoftmaxSums], n_classes_) / weight_;

    // The biases have no penalty, but to move one costs the loss at least as much as a weight does.
    bound_.add(point_, objectives_.back(), line_, penalty_.lambda, inner());
    if (is_near_optimum()) return stop(StopReason::converged);
    if (descent_direction_.size() > 0) {
      descent_direction_ -= line_;
      lbfgs_.remember(step_, descent_direction_, inner());
    }
    descent_direction_ = line_;
    lbfgs_.apply(line_, inner(), [&](Vector& v) { guess_inverse(v); });
    const double slope = -inner()(descent_direction_, line_);
    if (!(slope < 0) || std::isinf(slope)) return stop(StopReason::converged);
    // A first step of this length changes a typical score by less than 1.
    open_line(directions, lbfgs_.newest() ? 1 : 1 / std::sqrt(inner()(line_, line_)), slope);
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
    step_ = search_.best() * line_;
    point_ += step_;
    outcome(0).record(sums_[3] / weight_, 0);
    objectives_.push_back(search_.value());
    idle_ = before - search_.value() > kEpsilon * before ? 0 : idle_ + 1;
    const bool stuck = (search_.best() == 0 && descent_direction_.size() > 0) || idle_ > 5;
    if (stuck || is_near_optimum()) return stop(StopReason::converged);
    if (rotation == descent_.max_iter) return stop(StopReason::max_iter);
    add_step(search_.best(), moves);
    moves.insert(moves.end(), &sums_[simd::kSoftmaxSums], &sums_[simd::kSoftmaxSums + n_classes_]);
  }

 private:
  static constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();

  Outcome& outcome(int k) const { return stage_.outcomes[first_ + k]; }
  template <class V>
  auto block(V& v, int k) const {
    return v.segment(k * width_, width_);
  }

  double inner_of_weights(const Vector& a, const Vector& b) const {
    double sum = 0;
    for (int k = 0; k < n_classes_; ++k) sum += stage_.batch.inner(block(a, k), block(b, k));
    return sum;
  }
  auto inner() const {
    return [this](const Vector& a, const Vector& b) {
      return inner_of_weights(a, b) + a.tail(n_classes_).dot(b.tail(n_classes_));
    };
  }

  void begin_at_zero(Index width) {
    width_ = width;
    point_.setZero((width + 1) * n_classes_);
    point_.tail(n_classes_) = biases_at_zero_;
    line_.resize(point_.size());
  }

  // The rows are centred, so each bias is nearly on its own, and its curvature is known. The
  // weights take the scale that fitted the last step.
  void guess_inverse(Vector& v) {
    const auto curvatures = as_array(&sums_[simd::kSoftmaxSums + n_classes_], n_classes_) / weight_;
    v.tail(n_classes_).array() /= curvatures + kEpsilon * curvatures.maxCoeff() + 1e-300;
    const Vector diagonal =
        inverse_diagonal(stage_, descent_, first_, penalty_.lambda, curvatures.mean());
    if (const Lbfgs::Pair* last = lbfgs_.newest()) {
      double size = diagonal.size() > 0 ? 0 : inner_of_weights(last->change, last->change);
      for (int k = 0; k < n_classes_ && diagonal.size() > 0; ++k) {
        size += block(last->change, k).cwiseAbs2().dot(diagonal);
      }
      const double along =
          last->curvature - last->step.tail(n_classes_).dot(last->change.tail(n_classes_));
      if (along > 0 && size > 0) scale_ = along / size;
    }
    v.head(width_ * n_classes_) *= scale_;
    for (int k = 0; k < n_classes_ && diagonal.size() > 0; ++k)
      block(v, k).array() *= diagonal.array();
  }

  void open_line(Directions& directions, double first_trial, double slope) {
    for (int k = 0; k < n_classes_; ++k) directions[first_ + k] = block(line_, k);
    ww_ = inner_of_weights(point_, point_);
    wd_ = inner_of_weights(point_, line_);
    dd_ = inner_of_weights(line_, line_);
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

  const Stage<Real>& stage_;
  const Descent& descent_;
  int first_, n_classes_;
  Index width_ = 0;  // of one class's direction
  double weight_ = 0;
  Penalty penalty_;
  Vector biases_at_zero_;

  Vector point_, line_;
  Vector step_, descent_direction_;  // of the last rotation
  Numbers sums_;                     // of the loss, at the point
  std::vector<double> objectives_;   // at w = 0, and after each rotation
  int idle_ = 0;                     // rotations in a row that gained only rounding
  double scale_ = 1;
  double ww_ = 0, wd_ = 0, dd_ = 0;  // of the point's weights w, and the line's d
  Lbfgs lbfgs_;
  LowerBound bound_;
  StepSearch search_;
};

template <class Real>
class SoftmaxRule final : public Rule {
 public:
  SoftmaxRule(const Stage<Real>& stage, Descent descent) : stage_(stage), descent_(descent) {}

  void start(const Active& active) override {
    const Active firsts = first_outputs(active);
    Numbers moves;
    for (const int first : firsts) {
      problems_.try_emplace(first, stage_, descent_, first).first->second.start_cold(moves);
    }
    stage_.batch.loss().advance(firsts, moves);

    Active warm;
    Directions directions(stage_.problems.size());
    for (const int first : firsts) {
      if (!problems_.at(first).is_warm()) continue;
      problems_.at(first).start_warm(directions);
      for (int k = 0; k < stage_.problems[first].n_outputs; ++k) warm.push_back(first + k);
    }
    if (warm.empty()) return;
    stage_.batch.project(warm, directions);
    rotate(warm, directions);
  }

  void choose_planes(const Active& active, Directions& directions) override {
    stage_.for_each(first_outputs(active),
                    [&](int first, int) { problems_.at(first).choose_plane(directions); });
  }

  void rotate(const Active& active, const Directions& /*directions*/) override {
    const Active firsts = first_outputs(active);
    for (Active searching = firsts; !searching.empty();) {
      Numbers trials;
      for (const int first : searching) problems_.at(first).add_trial(trials);
      const Numbers sums = stage_.batch.loss().evaluate(searching, trials);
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
      if (!stage_.outcomes[first].stopped) going_on.push_back(first);
    }
    if (!going_on.empty()) stage_.batch.loss().advance(going_on, moves);
  }

 private:
  Active first_outputs(const Active& active) const {
    Active firsts;
    for (const int output : active) {
      if (stage_.problems[output].column == 0) firsts.push_back(output);
    }
    return firsts;
  }

  Stage<Real> stage_;
  Descent descent_;
  std::map<int, Softmax<Real>> problems_;  // by their first outputs
};

}  // namespace

template <class Real>
Method<Real> softmax_method(Descent descent) {
  return {{LossKind::softmax, 2 * Lbfgs::kPairs + 8, 0, descent.max_iter, 4},
          [descent](const Stage<Real>& stage) {
            return std::make_unique<SoftmaxRule<Real>>(stage, descent);
          }};
}

template Method<float> softmax_method(Descent);
template Method<double> softmax_method(Descent);

}  // namespace centroda::detail
