#pragma once

#include <memory>
#include <vector>

#include "centroda/cda.hpp"
#include "data/rows.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// What a rule makes of one problem, in the normalised space: f(x) = ⟨direction, x⟩ + bias.
struct Outcome {
  Vector direction;
  double bias = 0;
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
  // The rotation that is under way; CDB0 is number 0.
  int rotation() const { return static_cast<int>(summary.scores.size()); }
};

// What a rule works on.
template <class Real>
struct Stage {
  Batch<Real>& batch;
  const std::vector<Problem>& problems;
  std::vector<Outcome>& outcomes;
  const CdaOptions& options;
  Workers& workers;

  // Runs body(problem, worker) for the active problems, in parallel.
  template <class Body>
  void for_each(const Active& active, Body body) const {
    workers.parallel_for(static_cast<Index>(active.size()),
                         [&](Index slot, int worker) { body(active[slot], worker); });
  }
};

// A weighting: the part of a rotation that does not touch X.
class Rule {
 public:
  virtual ~Rule() = default;

  // Turns each accumulated centroid basis into the unit direction to project on, or stops.
  virtual void choose_planes(const Active& active, Directions& directions) = 0;
  // Moves within the plane, then sets r for the next centroid basis, or stops.
  virtual void rotate(const Active& active, const Directions& directions) = 0;
  // Runs once, after every problem has stopped.
  virtual void finish() {}
};

// Directions that a problem holds at once, for the memory budget.
constexpr int kDistanceDirections = 5, kMarginDirections = 22;

template <class Real>
std::unique_ptr<Rule> make_distance_rule(const Stage<Real>& stage);

// Problem k minimises the mean of each side's mean loss, plus penalties[k] ‖w‖² / 2.
template <class Real>
std::unique_ptr<Rule> make_margin_rule(const Stage<Real>& stage, std::vector<double> penalties);

}  // namespace centroda::detail
