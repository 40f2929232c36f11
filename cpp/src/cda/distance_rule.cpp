// The paper's method. Rows near the boundary gain weight, the reweighted centroid basis and the
// current line span a plane, and the line turns to the angle of the best score in that plane.

#include "cda/distance_rule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cda/angle_search.hpp"
#include "cda/plane.hpp"
#include "matrix/typed.hpp"
#include "runtime/random.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

bool has_settled(const std::vector<double>& scores, double tol) {
  if (static_cast<Index>(scores.size()) < threshold::kSettledScores) return false;
  const auto last = as_array(scores).tail(threshold::kSettledScores);
  return std::sqrt((last - last.mean()).square().mean()) < tol * last.mean();
}

// r ← r (max d + min d - d) with d = |q - cut|, and each side back to a sum of ±1. Returns
// false if a side has no weight left.
template <class Real>
bool reweight(const RowVectors<Real>& rows, double cut) {
  // Weights decay geometrically, and subnormal numbers would slow the pass.
  constexpr Real kNegligible = sizeof(Real) == 4 ? 1e-18 : 1e-150;
  constexpr Index kBlock = 1024;  // summed in Real
  auto distance = as_array(rows.p, rows.n);
  distance = (as_array(rows.q, rows.n) - static_cast<Real>(cut)).abs();
  // One far row would make every other look near. It counts as the farthest of the others.
  const Real fence = Real{threshold::kFarFromBoundary} * distance.mean();
  if (distance.maxCoeff() > fence) {
    distance = distance.min((distance > fence).select(Real{0}, distance).maxCoeff());
  }
  const Real ends = distance.maxCoeff() + distance.minCoeff();
  for (const int side : {0, 1}) {
    auto r = as_array(rows.r + rows.begin(side), rows.size(side));
    r = (r * (ends - distance.segment(rows.begin(side), r.size()))).abs().max(kNegligible);
    double total = 0;
    for (Index first = 0; first < r.size(); first += kBlock) {
      total += r.segment(first, std::min(kBlock, r.size() - first)).sum();
    }
    if (!(total > 2.0 * kNegligible * r.size())) return false;
    r *= static_cast<Real>((side == 0 ? -1 : 1) / total);
  }
  return true;
}

template <class Real>
class DistanceRule final : public Rule {
 public:
  DistanceRule(const RuleContext& context, const CdaOptions& options)
      : context_(context),
        options_(options),
        states_(context.outputs.size()),
        scorers_(context.workers.count()) {}

  // Each side's r gets a sum of ±1, so that the first direction is CDB0.
  void start(const Active& active) override {
    context_.for_each(active, [&](int problem, int) {
      const RowVectors<Real>& rows = rows_of(problem);
      as_array(rows.r, rows.size(0)) *= static_cast<Real>(-1 / rows.side_weights[0]);
      as_array(rows.r + rows.begin(1), rows.size(1)) *= static_cast<Real>(1 / rows.side_weights[1]);
    });
  }

  // The plane is that of the line w and the part u of the centroid basis that is orthogonal to it.
  void choose_directions(const Active& active, Directions& directions) override {
    context_.for_each(active, [&](int problem, int) {
      const Batch& batch = context_.batch;
      Vector& u = directions[problem];
      if (context_.outcomes[problem].iteration() > 0) {
        // In the span, the length of what is left is known only to about ε of the whole.
        const Vector& w = states_[problem].w;
        const double whole = batch.inner(u, u);
        u -= batch.inner(u, w) / batch.inner(w, w) * w;
        if (batch.inner(u, u) <= 16 * std::numeric_limits<Real>::epsilon() * whole ||
            batch.vanishes(problem, u)) {
          return context_.outcomes[problem].stop(StopReason::no_direction);
        }
      } else if (stop_if_centroids_meet<Real>(context_, problem, u)) {
        return;
      }
      u /= std::sqrt(batch.inner(u, u));
    });
  }

  // One rotation: turn to the best line in the plane, keep it if it is the best so far, and
  // reweight.
  void step(const Active& active, const Directions& directions) override {
    context_.for_each(active, [&](int problem, int worker) {
      Outcome& outcome = context_.outcomes[problem];
      State& state = states_[problem];
      const int rotation = outcome.iteration();
      const Line line = rotation == 0 ? first_line(problem, directions[problem], worker)
                                      : turn(problem, directions[problem], worker);
      outcome.record(line.point.score, line.angle);
      if (rotation == 0 || is_record(state, line)) {
        state.best_score = line.point.score;
        outcome.direction = state.w;
        outcome.bias = -line.point.threshold;
      }

      if (line.point.score >= 1 - kTie) return outcome.stop(StopReason::perfect_score);
      if (has_settled(outcome.summary.scores, context_.least_progress(problem, options_.tol))) {
        return outcome.stop(StopReason::converged);
      }
      if (rotation == options_.max_iter) return outcome.stop(StopReason::max_iter);
      if (!reweight(rows_of(problem), line.point.threshold)) {
        outcome.stop(StopReason::no_direction);
      }
    });
  }

  // A line has length 1 among the standardised features.
  void finish() override {
    if (options_.n_null > 0) check_searches();
    for (int problem = 0; problem < static_cast<int>(states_.size()); ++problem) {
      Outcome& outcome = context_.outcomes[problem];
      outcome.gain = std::sqrt(context_.stats(problem).scaling->total_variance);
      outcome.bias *= outcome.gain;
    }
  }

 private:
  // Projects each best rotation's plane again, and checks the search there.
  void check_searches() {
    Active active;
    Directions from(states_.size()), towards(states_.size());
    for (int problem = 0; problem < static_cast<int>(states_.size()); ++problem) {
      State& state = states_[problem];
      if (state.best_score >= 1 - kTie) {
        context_.outcomes[problem].summary.p_value = 0;
      } else if (state.plane_rotation > 0) {
        active.push_back(problem);
        from[problem].swap(state.plane_from);
        towards[problem].swap(state.plane_towards);
      }
    }
    if (active.empty()) return;
    context_.batch.project(active, from);
    context_.for_each(active, [&](int problem, int) { keep_projections(problem); });
    context_.batch.project(active, towards);
    context_.for_each(active, [&](int problem, int worker) {
      check_search(problem, from[problem], towards[problem], worker);
    });
  }

  struct State {
    Vector w;
    double best_score = 0;
    std::vector<std::int32_t> folds;
    // With n_null: the plane that holds the best line, its rotation, and the line's angle in it.
    Vector plane_from, plane_towards;
    int plane_rotation = 0;
    double plane_angle = 0;
  };

  const RowVectors<Real>& rows_of(int problem) const {
    return context_.batch.vectors<Real>(problem);
  }

  static bool is_record(const State& state, const Line& line) {
    return line.point.score > state.best_score + kTie;
  }

  ScoreAngle scorer(int problem, int worker) {
    return [this, problem, worker](double angle, double floor) {
      if (worker == 0) context_.workers.poll();
      return scorers_[worker].score(rows_of(problem), states_[problem].folds, angle, floor);
    };
  }

  void keep_projections(int problem) {
    const RowVectors<Real>& rows = rows_of(problem);
    std::copy_n(rows.p, rows.n, rows.q);
  }

  Line first_line(int problem, const Vector& cdb0, int worker) {
    State& state = states_[problem];
    state.w = cdb0;
    state.folds = PlaneScorer<Real>::deal_folds(rows_of(problem), options_.n_folds, options_.seed,
                                                2 * context_.outputs[problem].column);
    keep_projections(problem);
    return {0, scorer(problem, worker)(0, 0).value_or(OperatingPoint{})};
  }

  Line turn(int problem, const Vector& u, int worker) {
    State& state = states_[problem];
    const int rotation = context_.outcomes[problem].iteration();
    const Line line =
        search_angle(options_.search, scorer(problem, worker),
                     std::min(threshold::kFewestAngles + rotation, threshold::kMostAngles));
    // The first plane also holds CDB0, at angle 0.
    if (options_.n_null > 0 && (rotation == 1 || is_record(state, line))) {
      state.plane_from = state.w;
      state.plane_towards = u;
      state.plane_rotation = rotation;
      state.plane_angle = is_record(state, line) ? line.angle : 0;
    }
    const RowVectors<Real>& rows = rows_of(problem);
    PlaneScorer<Real>::turn(rows, line.angle, rows.q);
    state.w = std::cos(line.angle * kDegree) * state.w + std::sin(line.angle * kDegree) * u;
    return line;
  }

  void check_search(int problem, const Vector& from, const Vector& towards, int worker) {
    const State& state = states_[problem];
    const ScoreAngle score = scorer(problem, worker);
    const Line found{state.plane_angle, score(state.plane_angle, 0).value_or(OperatingPoint{})};
    Random random(options_.seed, 2 * context_.outputs[problem].column + 1);
    std::vector<Line> rivals;  // the random lines that beat the search
    for (int drawn = 0; drawn < options_.n_null; ++drawn) {
      const double angle = 180 * random.uniform() - 90;
      if (const auto point = score(angle, found.point.score)) rivals.push_back({angle, *point});
    }
    Line best = found;
    const auto drop_beaten = [&] {
      const auto beaten = [&](const Line& line) {
        return line.point.score <= best.point.score + kTie;
      };
      rivals.erase(std::remove_if(rivals.begin(), rivals.end(), beaten), rivals.end());
    };
    drop_beaten();
    for (int evaluations = 10; evaluations <= 30 && !rivals.empty(); evaluations += 10) {
      const Line line = search_angle(options_.search, score, evaluations);
      if (line.point.score > best.point.score + kTie) best = line;
      drop_beaten();
    }
    Outcome& outcome = context_.outcomes[problem];
    outcome.summary.p_value = static_cast<double>(rivals.size()) / options_.n_null;
    for (const Line& rival : rivals) best = beats(rival, best) ? rival : best;
    if (best.point.score <= found.point.score + kTie) return;
    outcome.direction =
        std::cos(best.angle * kDegree) * from + std::sin(best.angle * kDegree) * towards;
    outcome.bias = -best.point.threshold;
    outcome.summary.scores[state.plane_rotation] = best.point.score;
    outcome.summary.angles[state.plane_rotation] = best.angle;
  }

  RuleContext context_;
  CdaOptions options_;
  std::vector<State> states_;
  std::vector<PlaneScorer<Real>> scorers_;
};

}  // namespace

Method distance_method(const CdaOptions& options, Scalar scalar) {
  const auto make_rule = [options, scalar](const RuleContext& context) {
    return with_real(scalar, [&](auto real) -> std::unique_ptr<Rule> {
      return std::make_unique<DistanceRule<decltype(real)>>(context, options);
    });
  };
  return {make_rule, [](auto...) { return 5; }, options.n_folds > 1 ? 4 : 0, options.max_iter,
          options.tol};
}

}  // namespace centroda::detail
