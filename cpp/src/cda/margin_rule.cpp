// Class-balanced logistic regression. With the bias at its optimum, both sides have the same mass
// Σ c σ(-y f), so the gradient of the loss is that mass times a centroid basis. L-BFGS turns it
// into a direction, and the step and the bias are found on the cached projections.

#include <cmath>
#include <limits>

#include "cda/lbfgs.hpp"
#include "cda/line_search.hpp"
#include "cda/lower_bound.hpp"
#include "cda/plane.hpp"
#include "cda/rule.hpp"
#include "simd/score.hpp"

namespace centroda::detail {
namespace {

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
  MarginRule(const Stage<Real>& stage, std::vector<double> penalties)
      : stage_(stage), penalties_(std::move(penalties)), states_(penalties_.size()) {}

  void choose_planes(const Active& active, Directions& directions) override {
    stage_.for_each(active, [&](int problem, int) {
      const auto inner = [&](const Vector& a, const Vector& b) { return stage_.batch.inner(a, b); };
      Outcome& outcome = stage_.outcomes[problem];
      State& state = states_[problem];
      Vector &w = outcome.direction, &d = directions[problem];
      if (outcome.rotation() == 0) w.setZero(d.size());

      d = state.mass * d - penalties_[problem] * w;  // the gradient, negated
      state.bound.add(w, state.objectives.back(), d, penalties_[problem], inner);
      if (is_near_optimum(state)) return stop(problem, StopReason::converged);
      if (outcome.rotation() > 0) {
        state.descent -= d;
        state.lbfgs.remember(std::move(state.step), std::move(state.descent), inner);
      }
      state.descent = d;
      state.lbfgs.apply(d, inner);
      const double length = std::sqrt(inner(d, d));
      if (!(length > 0) || std::isinf(length)) return outcome.stop(StopReason::converged);
      d /= length;
      state.line = LineSearch({stage_.batch.vectors(problem).side_weights, penalties_[problem],
                               inner(w, w), inner(w, d), std::numeric_limits<Real>::epsilon()});
    });
  }

  void rotate(const Active& active, const Directions& directions) override {
    search_lines(active);
    stage_.for_each(active, [&](int problem, int) { take_step(problem, directions[problem]); });

    Active going_on;
    std::vector<Move> moves;
    for (const int problem : active) {
      if (stage_.outcomes[problem].stopped) continue;
      const LineSearch& line = states_[problem].line;
      going_on.push_back(problem);
      moves.push_back({line.best(), {-1 / line.best_sums()[0].r, 1 / line.best_sums()[1].r}});
    }
    if (!going_on.empty()) stage_.batch.advance(going_on, moves);
  }

 private:
  struct State {
    Lbfgs lbfgs;
    Vector step, descent;                           // of the last rotation
    double mass = 0.25;                             // σ(0) on half of the weight
    std::vector<double> objectives{std::log(2.0)};  // at the start, and after each rotation
    int idle = 0;                                   // rotations in a row that gained only rounding
    LowerBound bound;
    LineSearch line;
  };

  bool is_near_optimum(const State& state) const {
    return has_converged(state.objectives, state.bound.value(), stage_.options.tol);
  }

  void stop(int problem, StopReason reason) {
    stage_.outcomes[problem].stop(reason);
    states_[problem] = State{};
  }

  void search_lines(Active searching) {
    std::vector<Trial> trials;
    while (!searching.empty()) {
      trials.clear();
      for (const int problem : searching) trials.push_back(states_[problem].line.trial());
      const auto sums = stage_.batch.logistic_sums(searching, trials);
      std::size_t kept = 0;
      for (std::size_t slot = 0; slot < sums.size(); ++slot) {
        if (states_[searching[slot]].line.take(sums[slot])) searching[kept++] = searching[slot];
      }
      searching.resize(kept);
    }
  }

  void take_step(int problem, const Vector& direction) {
    Outcome& outcome = stage_.outcomes[problem];
    State& state = states_[problem];
    const LineSearch& line = state.line;
    const BySide<simd::LogisticSums>& sums = line.best_sums();
    const BySide<double>& weights = line.setting().side_weights;
    const int rotation = outcome.rotation();
    state.step = line.best().step * direction;
    state.mass = (sums[0].r / weights[0] + sums[1].r / weights[1]) / 4;
    outcome.direction += state.step;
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
    } else if (rotation == stage_.options.max_iter) {
      stop(problem, StopReason::max_iter);
    }
  }

  Stage<Real> stage_;
  std::vector<double> penalties_;
  std::vector<State> states_;
};

}  // namespace

template <class Real>
std::unique_ptr<Rule> make_margin_rule(const Stage<Real>& stage, std::vector<double> penalties) {
  return std::make_unique<MarginRule<Real>>(stage, std::move(penalties));
}

template std::unique_ptr<Rule> make_margin_rule(const Stage<float>&, std::vector<double>);
template std::unique_ptr<Rule> make_margin_rule(const Stage<double>&, std::vector<double>);

}  // namespace centroda::detail
