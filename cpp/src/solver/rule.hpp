#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "runtime/workers.hpp"
#include "simd/score.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

// The penalty l2 ‖w‖² / 2 + l1 ‖w‖₁ in the normalised space, beside the caller's weights.
struct Strength {
  double l2 = 0, l1 = 0;
  bool is_token = false;  // it stands for no penalty, so it is not reported and gives no bound
};

struct Trail;  // what a descent leaves for the next on a path

// What a rule makes of one output, in the normalised space: f(x) = gain ⟨direction, x⟩ + bias.
// A warm start arrives in the same fields.
struct Outcome {
  Vector direction;
  double gain = 1, bias = 0;
  bool stopped = false;
  // The rest is in a problem's first output.
  ProblemSummary summary;
  double objective = 0, gap = 0;  // under the caller's weights
  bool met_rounding = false;      // before it was as near the optimum as was asked
  std::shared_ptr<const Trail> trail;

  void record(double score, double angle) {
    summary.scores.push_back(score);
    summary.angles.push_back(angle);
  }
  void stop(StopReason reason) {
    summary.stop_reason = reason;
    stopped = true;
  }
  // The one that is under way; the first line is number 0.
  int iteration() const { return static_cast<int>(summary.scores.size()); }
};

// Problems that are solved together. The vectors have an entry for each output.
struct Problems {
  const std::vector<Output>& outputs;
  const std::vector<Strength>& strengths;
  std::vector<Outcome>& outcomes;
  const Backend& backend;
  Workers& workers;

  const TargetStats& stats(int output) const { return backend.targets[outputs[output].target]; }

  // The progress, as a share, below which a problem may stop.
  double least_progress(int output, double tol) const {
    return outputs[output].only_calibrates ? threshold::kLooserToCalibrate * tol : tol;
  }

  // Runs body(output, worker) for the active ones, in parallel.
  template <class Body>
  void for_each(const Active& active, Body body) const {
    workers.parallel_for(static_cast<Index>(active.size()),
                         [&](Index slot, int worker) { body(active[slot], worker); });
  }
};

// What a rule works on.
struct RuleContext : Problems {
  Batch& batch;
};

// Stops a problem whose CDB0 is only rounding, with no line, and returns whether it did.
template <class Real>
bool stop_if_centroids_meet(const RuleContext& context, int problem, const Vector& cdb0) {
  if (!context.batch.vanishes(problem, cdb0)) return false;
  const BySide<double>& weights = context.batch.vectors<Real>(problem).side_weights;
  Outcome& outcome = context.outcomes[problem];
  outcome.direction.setZero(cdb0.size());
  outcome.record(simd::performance_score(0.0, weights[0], weights[1], weights[0]), 0);
  outcome.stop(StopReason::same_centroid);
  return true;
}

// The part of an iteration that does not touch X.
class Rule {
 public:
  virtual ~Rule() = default;

  // Sets r for the first sum of rows.
  virtual void start(const Active& active) = 0;
  // Turns each sum of rows into the direction to project on, or stops.
  virtual void choose_directions(const Active& active, Directions& directions) = 0;
  // Moves the model, then sets r for the next sum of rows, or stops.
  virtual void step(const Active& active, const Directions& directions) = 0;
  // Runs once, after every problem has stopped.
  virtual void finish() {}
};

// Hears the share of the work that is done.
using Report = std::function<void(double)>;

inline double share_done(int iteration, int max_iter, std::size_t n_active, std::size_t n_all) {
  const double to_come = 1 - iteration / (max_iter + 1.0);
  return 1 - to_come * static_cast<double>(n_active) / static_cast<double>(n_all);
}

// A rule, and what a plan must know of it.
struct Method {
  std::function<std::unique_ptr<Rule>(const RuleContext&)> make_rule;
  // The vectors of doubles that it holds for each output of a problem that has this many.
  std::function<int(int n_outputs, Index real_bytes)> directions;
  int row_bytes = 0;  // that it holds for each row of an output
  int max_iter = 0;
  double tol = 0;
  // Solves one model's problems by sweeps instead, if the method can.
  std::function<void(const Problems&, SweptRows&, const Report&)> run_sweeps = {};
  bool focuses = false;  // it needs Batch::focus
};

// Runs a batch's problems until all have stopped.
void run_lockstep(const RuleContext& context, const Method& method, const Report& report);

}  // namespace centroda::detail
