// Logistic regression of two sides. With the bias at its optimum, both sides have the same mass
// Σ c σ(-y f), so the gradient of the loss is that mass times a centroid basis. L-BFGS turns it
// into a direction, and the step and the bias are found on the cached projections.

#include <cmath>
#include <limits>
#include <utility>

#include "cda/plane.hpp"
#include "solver/lbfgs.hpp"
#include "solver/line_search.hpp"
#include "solver/lower_bound.hpp"
#include "solver/penalty.hpp"
#include "solver/preconditioner.hpp"
#include "solver/same_centroid.hpp"

namespace centroda::detail {
namespace {

template <class Real>
using MarginLbfgs = Lbfgs<Real, 24>;

// The degrees between w and w + step d.
double angle_turned(const LineSearch::Setting& line, double step) {
  if (!(line.ww > 0)) return 0;
  const double length = std::sqrt(line.ww), cosine = line.wd / length;
  const double sine = std::sqrt(std::max(0.0, 1 - cosine * cosine));
  return std::atan2(std::abs(step) * sine, length + step * cosine) / kDegree;
}

template <class Real>
class MarginRule final : public Rule {
 public:
  MarginRule(const RuleContext<Real>& context, Descent descent)
      : context_(context),
        descent_(descent),
        states_(context.problems.size()),
        scratch_(context.workers.count()) {}

  // From w = 0 each side's r gets a sum of ±1, so that the first direction is CDB0. A warm start is
  // the first direction instead, and the search along it suits its length to the new penalty.
  void start(const Active& active) override {
    Active cold, warm;
    std::vector<Move> moves;
    Directions directions(states_.size());
    for (const int problem : active) {
      Outcome& outcome = context_.outcomes[problem];
      const double bias = std::exchange(outcome.bias, 0), length = outcome.direction.norm();
      set_up(problem);
      if (length > 0 && states_[problem].penalty.shrink == 1) {
        directions[problem] = outcome.direction / length;
        outcome.direction.setZero();
        open_line(problem, directions[problem], {length, bias});
        warm.push_back(problem);
      } else {
        const BySide<double>& weights = context_.batch.vectors(problem).side_weights;
        moves.push_back({{}, {-1 / weights[0], 1 / weights[1]}});
        cold.push_back(problem);
      }
    }
    if (!cold.empty()) context_.batch.loss().advance(cold, regroup<double>(moves));
    if (warm.empty()) return;
    context_.batch.project(warm, directions);
    rotate(warm, directions);
  }

  void choose_planes(const Active& active, Directions& directions) override {
    context_.for_each(active, [&](int problem, int worker) {
      choose_plane(problem, directions[problem], scratch_[worker]);
    });
  }

  void rotate(const Active& active, const Directions& directions) override {
    search_lines(active);
    context_.for_each(active, [&](int problem, int) { take_step(problem, directions[problem]); });

    Active going_on;
    std::vector<Move> moves;
    for (const int problem : active) {
      if (context_.outcomes[problem].stopped) continue;
      const LineSearch& line = states_[problem].line;
      going_on.push_back(problem);
      moves.push_back({line.best(), {-1 / line.best_sums()[0].r, 1 / line.best_sums()[1].r}});
    }
    if (!going_on.empty()) context_.batch.loss().advance(going_on, regroup<double>(moves));
  }

 private:
  struct State {
    BySide<double> shares{0.5, 0.5};  // of the problem's weight
    Penalty penalty;
    double mass = 0, curvature = 0;  // of a side's σ(-margin), and the mean of σ (1 - σ)
    std::vector<double> objectives;  // at w = 0, and after each rotation
    int idle = 0;                    // rotations in a row that gained only rounding
    Preconditioner preconditioner;
    MarginLbfgs<Real> lbfgs;
    double length = 1;  // of its direction
    LowerBound bound;
    LineSearch line;

    double bias_at_zero() const { return std::log(shares[1] / shares[0]); }
  };

  struct Scratch {
    Vector apart;
    typename MarginLbfgs<Real>::Array change;
  };

  Metric metric_of(const Vector& direction) const { return {context_.space, direction.size()}; }

  // At w = 0 every row gets the sides' shares as its probabilities.
  void set_up(int problem) {
    State& state = states_[problem];
    BySide<double> weights = context_.batch.vectors(problem).side_weights;
    if (!descent_.balanced) {
      for (const int side : {0, 1}) weights[side] *= context_.stats(problem).class_factors[side];
      state.shares = {weights[0] / (weights[0] + weights[1]),
                      weights[1] / (weights[0] + weights[1])};
    }
    const auto [negative, positive] = state.shares;
    state.penalty = penalty_of(context_, problem, weights[0] + weights[1]);
    state.mass = state.curvature = negative * positive;
    state.preconditioner = {context_.stats(problem), context_.space, descent_};
    state.objectives.reserve(16);
    state.objectives.push_back(-negative * std::log(negative) - positive * std::log(positive));
  }

  void open_line(int problem, const Vector& d, Trial first) {
    State& state = states_[problem];
    const Vector& w = context_.outcomes[problem].direction;
    state.line = LineSearch(
        {context_.batch.vectors(problem).side_weights, state.shares, state.penalty.lambda,
         metric_of(d)(w, w), metric_of(d)(w, d), std::numeric_limits<Real>::epsilon()},
        first);
  }

  void choose_plane(int problem, Vector& d, Scratch& scratch) {
    Outcome& outcome = context_.outcomes[problem];
    State& state = states_[problem];
    const bool first = outcome.rotation() == 0;
    if (first && stop_if_centroids_meet(context_, problem, d)) {
      outcome.bias = state.bias_at_zero();
      return;
    }
    Vector& w = outcome.direction;
    if (first) w.setZero(d.size());

    const double lambda = state.penalty.lambda;
    d = state.mass * d - lambda * w;  // the gradient, negated
    const Metric inner = metric_of(d);
    state.bound.add(w, state.objectives.back(), d, lambda, inner, scratch.apart);
    if (is_near_optimum(state)) return stop(problem, StopReason::converged);
    state.lbfgs.turn(d, inner, [&](Real* v) { guess_inverse(state, inner, v, scratch); });
    const double length = state.length = std::sqrt(inner(d, d));
    if (!(length > 0) || std::isinf(length)) return stop(problem, StopReason::converged);
    d *= 1 / length;
    open_line(problem, d, {0, first ? state.bias_at_zero() : 0});
  }

  // The first line is CDB0 as it is. After that the preconditioner gives the shape, and the last
  // step the scale.
  static void guess_inverse(const State& state, const Metric& inner, Real* v, Scratch& scratch) {
    const auto* last = state.lbfgs.newest();
    if (last == nullptr && (state.objectives.size() == 1 || !state.preconditioner.has_spectrum()))
      return;
    const auto solve = [&](Real* vector) {
      state.preconditioner.solve(state.penalty.lambda, state.curvature, vector, inner.width);
    };
    if (last == nullptr) return solve(v);
    const Real* solved = last->change.data();
    if (!state.preconditioner.is_flat()) {
      solve(v);
      scratch.change = last->change;
      solve(scratch.change.data());
      solved = scratch.change.data();
    }
    as_array(v, inner.width) *=
        static_cast<Real>(last->curvature / inner(last->change.data(), solved));
  }

  bool is_near_optimum(const State& state) const {
    return has_converged(state.objectives, state.bound.value(), descent_.tol);
  }

  void stop(int problem, StopReason reason) {
    Outcome& outcome = context_.outcomes[problem];
    State& state = states_[problem];
    outcome.gain = state.penalty.shrink;
    if (outcome.gain < 1) {
      outcome.bias = state.bias_at_zero() + outcome.gain * (outcome.bias - state.bias_at_zero());
    }
    outcome.stop(reason);
    state = State{};
  }

  void search_lines(Active searching) {
    std::vector<Trial> trials;
    while (!searching.empty()) {
      trials.clear();
      for (const int problem : searching) trials.push_back(states_[problem].line.trial());
      const auto sums = regroup<BySide<simd::LogisticSums>>(
          context_.batch.loss().evaluate(searching, regroup<double>(trials)));
      std::size_t kept = 0;
      for (std::size_t slot = 0; slot < sums.size(); ++slot) {
        if (states_[searching[slot]].line.take(sums[slot])) searching[kept++] = searching[slot];
      }
      searching.resize(kept);
    }
  }

  void take_step(int problem, const Vector& direction) {
    Outcome& outcome = context_.outcomes[problem];
    State& state = states_[problem];
    const LineSearch& line = state.line;
    const BySide<simd::LogisticSums>& sums = line.best_sums();
    const BySide<double>& weights = line.setting().side_weights;
    const BySide<double> factors{state.shares[0] / weights[0], state.shares[1] / weights[1]};
    const int rotation = outcome.rotation();
    state.lbfgs.moved(line.best().step / state.length);
    state.mass = (factors[0] * sums[0].r + factors[1] * sums[1].r) / 2;
    state.curvature = factors[0] * sums[0].h + factors[1] * sums[1].h;
    simd::vector_kernels<double>().add(line.best().step, direction.data(), direction.size(),
                                       outcome.direction.data());
    outcome.bias += line.best().shift;
    outcome.record(
        simd::performance_score(std::min(sums[1].correct, weights[1]),
                                std::min(sums[0].correct, weights[0]), weights[1], weights[0]),
        angle_turned(line.setting(), line.best().step));

    state.objectives.push_back(line.objective());
    state.idle = line.decrease() > line.setting().epsilon * line.objective() ? 0 : state.idle + 1;
    const bool stuck = line.best().step == 0 || state.idle > 2 || !(sums[0].r > 0 && sums[1].r > 0);
    if (stuck || is_near_optimum(state)) {
      stop(problem, StopReason::converged);
    } else if (rotation == descent_.max_iter) {
      stop(problem, StopReason::max_iter);
    }
  }

  RuleContext<Real> context_;
  Descent descent_;
  std::vector<State> states_;
  std::vector<Scratch> scratch_;
};

}  // namespace

template <class Real>
Method<Real> margin_method(Descent descent) {
  return {
      {LossKind::logistic, MarginLbfgs<Real>::kFootprint + 4, 0, descent.max_iter, 4, descent.tol},
      [descent](const RuleContext<Real>& context) {
        return std::make_unique<MarginRule<Real>>(context, descent);
      }};
}

template Method<float> margin_method(Descent);
template Method<double> margin_method(Descent);

}  // namespace centroda::detail
