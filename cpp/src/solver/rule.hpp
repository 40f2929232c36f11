#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "centroda/cda.hpp"
#include "passes/batch_rows.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// What a rule makes of one output, in the normalised space: f(x) = gain ⟨direction, x⟩ + bias.
// A warm start arrives in the same fields.
struct Outcome {
  Vector direction;
  double gain = 1, bias = 0;
  ProblemSummary summary;
  bool stopped = false;

  void record(double score, double angle) {
    summary.scores.push_back(score);
    summary.angles.push_back(angle);
  }
  void stop(StopReason reason) {
    summary.stop_reason = reason;
    stopped = true;
  }
  // The rotation that is under way; the first line is number 0.
  int rotation() const { return static_cast<int>(summary.scores.size()); }
};

// What a rule works on. The vectors have an entry for each output.
template <class Real>
struct RuleContext {
  Batch<Real>& batch;
  Space space;
  const std::vector<Problem>& problems;
  const std::vector<double>& alphas;
  std::vector<Outcome>& outcomes;
  const TargetSet& target_set;
  Workers& workers;

  const TargetStats& stats(int output) const { return target_set.stats[problems[output].target]; }

  // Runs body(output, worker) for the active ones, in parallel.
  template <class Body>
  void for_each(const Active& active, Body body) const {
    workers.parallel_for(static_cast<Index>(active.size()),
                         [&](Index slot, int worker) { body(active[slot], worker); });
  }
};

// The part of a rotation that does not touch X.
class Rule {
 public:
  virtual ~Rule() = default;

  // Sets r for the first centroid basis.
  virtual void start(const Active& active) = 0;
  // Turns each accumulated centroid basis into the direction to project on, or stops.
  virtual void choose_planes(const Active& active, Directions& directions) = 0;
  // Moves within the plane, then sets r for the next centroid basis, or stops.
  virtual void rotate(const Active& active, const Directions& directions) = 0;
  // Runs once, after every problem has stopped.
  virtual void finish() {}
};

// What the rest of a fit must know of a rule.
struct Needs {
  LossKind loss = LossKind::none;
  int directions = 0;  // that it holds at once for an output
  int row_bytes = 0;   // that it holds for each row of an output
  int max_iter = 0;
  // The rows that a class needs for each feature before training rows behave like new ones.
  double rows_per_feature = 0;
  double tol = 0;  // the share of a penalised objective that may be left

  bool has_penalty() const { return loss != LossKind::none; }
};

template <class Real>
struct Method {
  Needs needs;
  std::function<std::unique_ptr<Rule>(const RuleContext<Real>&)> make_rule;
};

// The rule of options.weighting.
template <class Real>
Method<Real> method_of(const CdaOptions& options);

inline Needs needs_of(const CdaOptions& options) { return method_of<float>(options).needs; }

}  // namespace centroda::detail
